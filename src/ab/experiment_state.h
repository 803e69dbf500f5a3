/* An experiment under way. */
#pragma once

#include "arm.h"
#include "compare/comparison.h"

struct rs_experiment_state {
	struct rs_ab_link link;
	struct rs_arm arms[1 + RS_MAX_REQUESTS]; /* The unchanged one first. */
	size_t arm_count;
	int64_t round_ns; /* After the settling time. */
	int64_t start_ns;
	json_t *manifest; /* Its run.json. */
};

/* Records a round of @length_ns after the settling time, and works out its figures. */
int rs_record_round(struct rs_experiment_state *state, const struct rs_arm *arm, const char *name,
		    int64_t length_ns, struct rs_round *figures, struct rs_error *err);

/* Refuses a step that the search could do nothing with. */
int rs_check_search(const struct rs_ab_link *link, struct rs_error *err);

/* @baseline is an unchanged round. Adds "search" to run.json, and the arm if it finds one. */
int rs_search_limit(struct rs_experiment_state *state, const struct rs_round *baseline,
		    struct rs_error *err);
