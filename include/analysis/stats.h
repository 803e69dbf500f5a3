/* Quantiles and binomial tests. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

void rs_sort(double *values, size_t count);

/* The first index of @sorted whose value is at least @value; @count if there is none. */
size_t rs_lower_bound(const double *sorted, size_t count, double value);

/* @share is from 0 to 1. NAN for no values. */
double rs_quantile(const double *sorted, size_t count, double share);

/* Sorts @values. */
double rs_median(double *values, size_t count);

/* The log of the probability of @hits or more in @trials. Logs, because it soon underflows. */
double rs_log_binomial_tail(size_t trials, size_t hits, double probability);

enum { RS_EXACT_TRIALS = 32 };

/* Trials that each have their own probability of a hit. Starts as all zeros. */
struct rs_trials {
	size_t count, hits;
	double probability_sum;
	double at_least[RS_EXACT_TRIALS + 1]; /* The probability of so many hits, from 1 on. */
};

void rs_trials_add(struct rs_trials *trials, double probability, bool hit);
/* The log of the p-value of the hits: exact for a few trials, else an upper bound. */
double rs_trials_log_p_value(const struct rs_trials *trials);
