/*
 * What sweeps over sizes and over rails share: ordinary runs, called steps, below a parent folder
 * whose run.json lists them. docs/sweep.md has the keys.
 */
#ifndef RS_SWEEP_STEPS_H
#define RS_SWEEP_STEPS_H

#include "run/session.h"
#include "sim/simulate.h"

struct rs_steps_config {
	struct rs_session_config session;	/* Its folder is the parent. */
	const struct rs_simulation *simulation; /* NULL on a real link. */
	struct rs_notifier notifier;
};

/* -D, or else @otherwise_ns. Says so if -n was given, since steps are timed. */
int64_t rs_steps_duration_ns(const struct rs_steps_config *config, int64_t otherwise_ns);

/*
 * The one look at a link before its steps, which refuses a busy port. Fixes in @session what they
 * must have in common. Returns the "settings" and "hosts" of a run.json, which @session then
 * borrows; on failure NULL, with @err set.
 */
json_t *rs_steps_preview(struct rs_session_config *session, const struct rs_notifier *notifier,
			 struct rs_error *err);
/* Lets a server go that was started for one command. */
void rs_release_server(const struct rs_session_config *session);

/* Makes the parent, and returns its run.json with @own, which it takes over. Or NULL, and @err. */
json_t *rs_steps_begin(const struct rs_steps_config *config, const char *kind, json_t *own,
		       struct rs_error *err);
int rs_steps_save(const char *parent, const json_t *manifest, struct rs_error *err);
/* Saves the outcome. If @ret is a failure, @err keeps its reason and this returns it. */
int rs_steps_end(const struct rs_steps_config *config, json_t *manifest, int ret,
		 struct rs_error *err);

/* The parent's run.json, with from 1 to @max items in @list. On failure: NULL, with @err set. */
json_t *rs_steps_load(const char *parent, const char *list, size_t max, struct rs_error *err);

/* A step is an object in that file, with a "folder". Save the file between these two calls. */
void rs_step_begin(json_t *step, int64_t duration_ns);
/* Notes a failure in @step, and returns it. Steps may be recorded on several threads at once. */
int rs_step_record(const struct rs_session_config *session, const struct rs_simulation *simulation,
		   json_t *step);

void rs_step_fail(json_t *step, const struct rs_error *why);
/* Notes in a failed @step what state the link is in now. Returns whether it can be used. */
bool rs_step_look_back(const struct rs_session_config *session, json_t *step);

/* Writes the report of the step's own folder, then gives its figures. */
json_t *rs_step_conclude(const char *parent, const json_t *step);
/* A new object. A folder that cannot be read gives a failed step. */
json_t *rs_step_figures(const char *parent, const json_t *step);

bool rs_step_has_failed(const json_t *figures);
/* Fills @err from failed @figures, after @lead. Returns -EIO. */
int rs_step_error(const json_t *figures, const char *lead, struct rs_error *err);

#endif
