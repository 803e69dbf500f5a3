/* Arms side by side: the rounds of an `ab` folder, or finished runs. See docs/compare.md. */
#pragma once

#include "analysis/ab_round.h"
#include "report/dashboard.h"

#define RS_COMPARISON_STEM "comparison"
#define RS_ARMS_FILE "arms.csv"
#define RS_ROUNDS_FILE "rounds.csv"

enum { RS_MAX_ARMS = 32, RS_MAX_ROUNDS = 4096 /* Of all arms together. */ };

/* Leaves out the first @settle_s of the run in @folder. Fails if no row is left. */
int rs_round_read(const char *folder, double settle_s, struct rs_round *round,
		  struct rs_error *err);

/*
 * Both return a new object, made from the files alone; or NULL, with @err set. A round of an `ab`
 * folder that cannot be read is left out, and the comparison says so.
 */
json_t *rs_comparison_of_ab(const char *folder, struct rs_error *err);
/*
 * @how gives the window and the columns for each of @paths; its own path is not used. @arms has the
 * name of each one's arm; with NULL, their settings decide.
 */
json_t *rs_comparison_of_runs(const char *const *paths, const char *const *arms, size_t count,
			      const struct rs_input *how, struct rs_error *err);

void rs_comparison_print(FILE *out, const json_t *comparison);

/* Writes the script, which rs_dashboard_draw() runs. Fails if no arm has a round. */
int rs_comparison_write_script(const json_t *comparison, const struct rs_picture *picture,
			       struct rs_error *err);

/*
 * Writes report.json, report.txt, arms.csv and rounds.csv and, if any arm has a round,
 * comparison.gp and comparison.png. Without gnuplot it tells @notifier, and succeeds.
 */
int rs_comparison_save(const json_t *comparison, const char *folder,
		       const struct rs_notifier *notifier, struct rs_error *err);

/* A new object of every setting in which runs can differ, each as text. */
json_t *rs_settings_of(const struct rs_run *run);
/* From a list of such objects, a new one of the keys that differ, each with a list of values. */
json_t *rs_differing_settings(const json_t *all);
