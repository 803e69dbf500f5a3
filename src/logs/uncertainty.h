/* Measures how far the time of a logged counter's readings is off, from how unevenly they rise. */
#pragma once

#include "byte_totals.h"

static inline double rs_rise_bytes(const struct rs_byte_point *point)
{
	return (double)(point->total.bytes - point[-1].total.bytes);
}

static inline double rs_step_ns(const struct rs_byte_point *point)
{
	return (double)(point->total.time_ns - point[-1].total.time_ns);
}

/* Sorts @values. 0 if there is none. */
double rs_median_in_place(double *values, size_t count);

/* 0 if the traffic itself is what varies. Times must rise; @scratch has room for @count. */
double rs_reading_error_ns(const struct rs_byte_point *points, size_t count, double *scratch);
