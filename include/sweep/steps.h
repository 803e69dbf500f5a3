/*
 * Steps: child runs that their parent's run.json lists, each with its failure if it had one. Size
 * sweeps, rails and the self-test use them. docs/sweep.md has the keys.
 */
#pragma once

#include "sweep/child_runs.h"

struct rs_steps_config {
	struct rs_session_config session;	/* Its folder is the parent. */
	const struct rs_simulation *simulation; /* NULL on a real link. */
	struct rs_notifier notifier;
};

/* -D, or else @otherwise_ns. Says so if -n was given, since steps are timed. */
int64_t rs_steps_duration_ns(const struct rs_steps_config *config, int64_t otherwise_ns);

/* Claims the parent, and returns its manifest with @keys, which it takes over. Or NULL, and @err.
 */
json_t *rs_steps_begin(const struct rs_steps_config *config, const char *kind, json_t *keys,
		       struct rs_error *err);
/* As rs_manifest_save_status(). */
int rs_steps_end(const struct rs_steps_config *config, json_t *manifest, int ret,
		 struct rs_error *err);

/* The parent's run.json, with from 1 to @max items in @list. On failure: NULL, with @err set. */
json_t *rs_steps_load(const char *parent, const char *list, size_t max, struct rs_error *err);

/* A step is an object in @manifest, with a "folder". This marks it as begun, and saves the file. */
int rs_step_begin(const char *parent, const json_t *manifest, json_t *step, int64_t duration_ns,
		  struct rs_error *err);
/* As rs_child_record(), and notes a failure in @step. */
int rs_step_record(struct rs_child_run *child, json_t *step);
void rs_step_fail(json_t *step, const struct rs_error *why);
/* Writes the step's own report, and returns its figures. After a failure it checks the link. */
json_t *rs_step_finish(struct rs_run_driver *driver, json_t *step);

/* Writes the report in the step's folder, if it can. */
void rs_step_save_report(const char *parent, const json_t *step);
/* A new object. A folder that cannot be read gives a failed step. */
json_t *rs_step_figures(const char *parent, const json_t *step);

bool rs_step_has_failed(const json_t *figures);
/* Fills @err from failed @figures, after @prefix. Returns -EIO. */
int rs_step_error(const json_t *figures, const char *prefix, struct rs_error *err);
