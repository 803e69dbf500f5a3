/* Which message sizes of a sweep are out of line with the others. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* With fewer, one odd size cannot be told from the shape of the curve. */
enum { RS_MIN_SIZES = 4 };

struct rs_size_point {
	double bytes;
	double rate;   /* Bytes in a unit of time, on any scale. For latency: bytes over latency. */
	double spread; /* Of the rate over time; 0 if unknown. */
	/* Results. */
	double expected_rate; /* The least that the other sizes imply; 0 if they imply nothing. */
	bool out_of_line;
};

/* @points are in order of size, which may repeat. Sizes are above 0, and rates at least 0. */
int rs_check_sizes(struct rs_size_point *points, size_t count, struct rs_error *err);
