#include "time_bins.h"

#include <stdlib.h>

enum { PARTS = 16, MIN_PARTS_WITH_SOME = 12 };
/* Rounding in the times spills about this much of a count into the next slice. */
#define SPILL 1e-4

struct rs_time_bins *rs_time_bins_create(const struct rs_findings *findings)
{
	struct rs_time_bins *profile = calloc(1, sizeof(*profile));
	double span_s = findings->end_s - findings->start_s;

	if (profile) {
		profile->start_s = findings->start_s;
		profile->slices =
			(size_t)fmin(fmax(round(span_s / findings->row_s), 1), RS_TIME_BINS_SLICES);
		profile->slice_s = span_s / (double)profile->slices;
	}
	return profile;
}

/* In slices from the start, and short of the very end. */
static double position_of(const struct rs_time_bins *profile, double time_s)
{
	double position = (time_s - profile->start_s) / profile->slice_s;
	double last = (double)profile->slices - 1e-9;

	return position > 0 ? (position < last ? position : last) : 0;
}

void rs_time_bins_add(struct rs_time_bins *profile, double from_s, double to_s, double amount)
{
	double from = position_of(profile, from_s), to = position_of(profile, to_s);
	size_t first = (size_t)from, last = (size_t)to;

	if (first >= last) {
		profile->sums[first + 1] += amount;
		return;
	}
	for (size_t i = first; i <= last; i++)
		profile->sums[i + 1] +=
			amount * (fmin(to, (double)i + 1) - fmax(from, (double)i)) / (to - from);
}

void rs_time_bins_finish(struct rs_time_bins *profile)
{
	for (size_t i = 0; i < profile->slices; i++)
		profile->sums[i + 1] += profile->sums[i];
}

static double sum_before(const struct rs_time_bins *profile, double time_s)
{
	double position = position_of(profile, time_s);
	const double *sums = &profile->sums[(size_t)position];

	return sums[0] + (sums[1] - sums[0]) * (position - floor(position));
}

double rs_time_bins_sum(const struct rs_time_bins *profile, double from_s, double to_s)
{
	return profile ? sum_before(profile, to_s) - sum_before(profile, from_s) : 0;
}

bool rs_time_bins_is_spread(const struct rs_time_bins *profile, double from_s, double to_s)
{
	double part_s = (to_s - from_s) / PARTS;
	int with_some = 0;

	for (int i = 0; i < PARTS; i++)
		with_some += rs_time_bins_sum(profile, from_s + i * part_s,
					      from_s + (i + 1) * part_s) > SPILL;
	return with_some >= MIN_PARTS_WITH_SOME;
}
