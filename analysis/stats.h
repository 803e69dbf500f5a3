/* The little statistics that the analysis needs. */
#ifndef RS_ANALYSIS_STATS_H
#define RS_ANALYSIS_STATS_H

#include <stddef.h>

void rs_sort(double *values, size_t count);

/* The first index of @sorted whose value is at least @value; @count if there is none. */
size_t rs_lower_bound(const double *sorted, size_t count, double value);

/* @share is from 0 to 1. NAN for no values. */
double rs_quantile(const double *sorted, size_t count, double share);

/* Sorts @values. */
double rs_median(double *values, size_t count);

/* The log of the chance of @hits or more in @trials. Logs, because it soon underflows. */
double rs_log_binomial_tail(size_t trials, size_t hits, double chance);

#endif
