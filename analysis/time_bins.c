#include "time_bins.h"

#include <stdlib.h>

enum { PARTS = 16 };
/* Rounding in the times spills about this much of a count into the next slice. */
#define SPILL 1e-4

struct rs_time_bins *rs_time_bins_create(const struct rs_findings *findings)
{
	struct rs_time_bins *bins = calloc(1, sizeof(*bins));
	double span_s = findings->end_s - findings->start_s;

	if (bins) {
		bins->start_s = findings->start_s;
		bins->slices =
			(size_t)fmin(fmax(round(span_s / findings->row_s), 1), RS_TIME_BINS_SLICES);
		bins->slice_s = span_s / (double)bins->slices;
	}
	return bins;
}

/* In slices from the start, and short of the very end. */
static double position_of(const struct rs_time_bins *bins, double time_s)
{
	double position = (time_s - bins->start_s) / bins->slice_s;
	double last = (double)bins->slices - 1e-9;

	return position > 0 ? (position < last ? position : last) : 0;
}

void rs_time_bins_add(struct rs_time_bins *bins, double from_s, double to_s, double amount)
{
	double from = position_of(bins, from_s), to = position_of(bins, to_s);
	size_t first = (size_t)from, last = (size_t)to;

	if (first >= last) {
		bins->sums[first + 1] += amount;
		return;
	}
	for (size_t i = first; i <= last; i++)
		bins->sums[i + 1] +=
			amount * (fmin(to, (double)i + 1) - fmax(from, (double)i)) / (to - from);
}

void rs_time_bins_finish(struct rs_time_bins *bins)
{
	for (size_t i = 0; i < bins->slices; i++)
		bins->sums[i + 1] += bins->sums[i];
}

static double sum_before(const struct rs_time_bins *bins, double time_s)
{
	double position = position_of(bins, time_s);
	const double *sums = &bins->sums[(size_t)position];

	return sums[0] + (sums[1] - sums[0]) * (position - floor(position));
}

double rs_time_bins_sum(const struct rs_time_bins *bins, double from_s, double to_s)
{
	return bins ? sum_before(bins, to_s) - sum_before(bins, from_s) : 0;
}

double rs_time_bins_coverage(const struct rs_time_bins *bins, double from_s, double to_s)
{
	double part_s = (to_s - from_s) / PARTS;
	int nonzero = 0;

	for (int i = 0; i < PARTS; i++)
		nonzero += rs_time_bins_sum(bins, from_s + i * part_s, from_s + (i + 1) * part_s) >
			   SPILL;
	return (double)nonzero / PARTS;
}
