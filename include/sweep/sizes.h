/* A sweep over the sizes of a message. */
#pragma once

#include "sweep/steps.h"

#define RS_SWEEP_KIND "sweep"

/*
 * Fails if a size did. @recorded says whether the folder was made, and so holds all that was
 * measured.
 */
int rs_sweep_sizes(const struct rs_steps_config *config, bool *recorded, struct rs_error *err);

/* What report.json holds, a new object. On failure: NULL, with @err set. */
json_t *rs_sweep_report(const char *folder, struct rs_error *err);

struct rs_size_step {
	int64_t duration_ns;
	int64_t depth, post_list;
};

/* Fits the time and the depth of @flow to a link that has just carried @gbps, or NAN. */
struct rs_size_step rs_plan_size(const struct rs_flow *flow, int64_t duration_ns, double gbps);
