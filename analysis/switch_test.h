/* Tests whether a switch's counter is active at the onsets of the falls, whatever its clock. */
#pragma once

#include "analysis/findings.h"

/* A fall, and the time around it that is nearer to it than to another and carries traffic. */
struct rs_switch_trial {
	struct rs_dip *fall;
	double onset_s, from_s, to_s;
};

struct rs_switch_test {
	const struct rs_switch_trial *trials;
	size_t trial_count;
	double start_s, end_s;	  /* Of the run. */
	double before_s, after_s; /* A reading this near an onset counts as being at it. */
	double max_p_value, comparisons;
};

/* One hypothesis about a counter: it is active above some rate, and its clock is off by so much. */
struct rs_switch_fit {
	struct rs_switch_evidence evidence;
	bool *rose; /* For each trial. The caller's memory. */
};

/* Replaces @best by what @spans show, if that is better. False when memory runs out. */
bool rs_test_switch_spans(const struct rs_switch_test *test, const struct rs_queue *spans,
			  struct rs_switch_fit *best);
