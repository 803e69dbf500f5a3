/* Any number of durations in fixed memory. Count, extremes, mean and deviation are exact. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* 128 bins to each doubling, up to 2^40 ns (18 minutes). The last also takes all beyond. */
enum { RS_OCTAVE_BITS = 7, RS_HISTOGRAM_BINS = 34 << RS_OCTAVE_BITS };

/* How far a percentile can be from the true one, as a share of it: half a bin. */
#define RS_HISTOGRAM_ERROR (1.0 / (2 << RS_OCTAVE_BITS))

/* Starts as all zeros. */
struct rs_histogram {
	uint64_t count;
	int64_t min_ns, max_ns;
	double sum_ns, sum_squares;
	uint64_t bins[RS_HISTOGRAM_BINS];
};

size_t rs_histogram_bin(int64_t ns);
/* The least value of @bin, which may be one past the last. */
int64_t rs_histogram_edge_ns(size_t bin);

/* @ns is not negative. */
void rs_histogram_add(struct rs_histogram *histogram, int64_t ns);
void rs_histogram_merge(struct rs_histogram *into, const struct rs_histogram *other);

/* The least value that @share of all do not exceed. These are NAN without samples. */
double rs_histogram_quantile_ns(const struct rs_histogram *histogram, double share);
double rs_histogram_mean_ns(const struct rs_histogram *histogram);
/* NAN for a single sample too. */
double rs_histogram_deviation_ns(const struct rs_histogram *histogram);
/* A quantile, but NAN if so few samples lie above it that it is little more than the maximum. */
double rs_histogram_tail_ns(const struct rs_histogram *histogram, double share);

/* How many are in @bin and above. */
uint64_t rs_histogram_count_from(const struct rs_histogram *histogram, size_t bin);
