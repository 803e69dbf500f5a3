/* Two arms of an experiment, with rounds as the samples. docs/compare.md explains the test. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

enum { RS_MIN_ROUNDS_TO_TEST = 3 };

/* The probability that all the confidence intervals of one figure hold together. */
#define RS_CONFIDENCE 0.95
/* No interval is narrower than this share of the figure, even if rounds repeat exactly. */
#define RS_MIN_DIFFERENCE 1e-4

/* Starts as all zeros. */
struct rs_running_stats {
	size_t count;
	double mean, squares; /* @squares is the sum of squared deviations from the mean. */
};

/* Ignores NAN. */
void rs_running_stats_add(struct rs_running_stats *samples, double value);

static inline double rs_running_stats_mean(const struct rs_running_stats *samples)
{
	return samples->count ? samples->mean : NAN;
}

struct rs_welch {
	double difference; /* NAN if either has no sample. */
	double margin;	   /* Half of the interval. This and the next are NAN with too few. */
	double p_value;	   /* Corrected for the number of comparisons. */
	bool shown;	   /* The interval excludes 0. */
};

/* @arm less @base, as one of @comparisons that are made with @base. */
struct rs_welch rs_welch_of(const struct rs_running_stats *base, const struct rs_running_stats *arm,
			    size_t comparisons);
