/* Fits a linear ramp to round-trip times. rtt_cycles.c gathers the points. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Small, since tens of thousands are kept. */
struct rs_ramp_point {
	float phase; /* 0 where the dip before ended, 1 at the next onset. */
	float rtt_us;
	uint32_t cycle;
	float cycle_s;
};

/* Flat at @base_us up to @start, then rising by @slope_us for each unit of phase. */
struct rs_ramp {
	double start, base_us, slope_us, slope_error_us;
	size_t kept; /* So many points, at the front, are not outliers. */
	bool rises;  /* The slope is significant. */
	bool linear; /* It rises for long enough, and not as a step or a curve. */
};

/* Sorts @points, and drops the outliers. False if they are too few to tell, or memory is short. */
bool rs_fit_ramp(struct rs_ramp_point *points, size_t count, struct rs_ramp *ramp);
