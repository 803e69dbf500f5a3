/* The switch's queue: it fills and drains as a fluid, and marks packets by its depth. */
#pragma once

#include "sim/scenario.h"

struct rs_switch_queue {
	const struct rs_scenario *scenario;
	double bytes;
	/* Marks are a Poisson process. This is how many are yet expected before the next comes. */
	double expected_marks_left;
};

/*
 * Moves on by @seconds, or to the next mark if that is sooner, and returns the time taken. At a
 * mark, expected_marks_left is 0, for the caller to draw again.
 */
double rs_switch_queue_advance(struct rs_switch_queue *queue, double growth_bytes_per_s,
			       double packets_per_s, double seconds);
