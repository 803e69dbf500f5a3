/*
 * Between a NIC and a log lie a cache, a scrape, an export step, rounding and a coarse clock. Each
 * makes a steady counter rise unevenly. This undoes that, as far as the readings show it.
 */
#pragma once

#include "byte_totals.h"

/* Each is NAN where it was not found. */
struct rs_sampling {
	double refresh_s;     /* The counter changed this often, and was logged more often. */
	double uncertainty_s; /* A reading may be off by the traffic of this long. */
};

/* Drops points, corrects times, and marks the corners. False when memory runs out. */
bool rs_undo_sampling(struct rs_byte_totals *totals, int64_t resolution_ns,
		      struct rs_sampling *sampling);
