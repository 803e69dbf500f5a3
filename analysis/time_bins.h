/* Amounts in a fixed number of time slices, to sum any interval without rereading rows. */
#pragma once

#include "analysis/findings.h"

enum { RS_TIME_BINS_SLICES = 4096 };

struct rs_time_bins {
	double start_s, slice_s;
	size_t slices;
	double sums[RS_TIME_BINS_SLICES + 1]; /* After the finish: of all before each slice. */
};

/* A short series gets a slice for each row. Free it with free(); NULL when memory runs out. */
struct rs_time_bins *rs_time_bins_create(const struct rs_findings *findings);
/* Spreads @amount evenly over that time. */
void rs_time_bins_add(struct rs_time_bins *bins, double from_s, double to_s, double amount);
void rs_time_bins_finish(struct rs_time_bins *bins);

/* These two take NULL for an amount that stayed at 0. */
double rs_time_bins_sum(const struct rs_time_bins *bins, double from_s, double to_s);
/* The share of the parts of that time that have an amount above 0. */
double rs_time_bins_coverage(const struct rs_time_bins *bins, double from_s, double to_s);

#define RS_SPREAD_COVERAGE 0.75

static inline bool rs_time_bins_is_spread(const struct rs_time_bins *bins, double from_s,
					  double to_s)
{
	return rs_time_bins_coverage(bins, from_s, to_s) >= RS_SPREAD_COVERAGE;
}
