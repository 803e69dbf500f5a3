#include "noise_tail.h"

#include <math.h>

#include "analysis/stats.h"

/* A band of depths with this many excursions is still inside the noise... */
enum { CROWDED = 3 };
/* ...if the next band is thinner. Real dips crowd a band too, but do not thin out from nothing. */
#define THINNING 0.8
/* Downward excursions alone may be real dips, so they can widen the noise only this far. */
#define MAX_ONE_SIDED_REACH 3.0
/* A power-law tail throws a lone excursion this far beyond its last crowded band only rarely. */
#define LONE_FACTOR 3.0
/* Nearer the tail, falls count if there are this many, of like depth, and few rises match them. */
enum { MIN_CLUSTER = 4, FALLS_PER_RISE = 4 };
#define LIKE_DEPTH 0.6
/* No tail leaves a gap this wide under two or more of its own, with nothing to match them upward.
 */
#define CLEAR_GAP 1.7
enum { MAX_STRAGGLERS = 2 };
#define STRAGGLER_REACH 2.2

static double band_top_gbps(const struct rs_level *level, size_t band)
{
	return level->threshold_gbps * pow(RS_BAND_RATIO, (double)band);
}

/* More excursions beyond @sigmas than this, on one side, are more than normal noise makes. */
static double crowd_beyond(double sigmas, const struct rs_excursions *seen)
{
	return CROWDED + 3 * (double)seen->rows * erfc(sigmas / M_SQRT2) / 2;
}

static bool band_is_noise(const struct rs_level *level, const struct rs_excursions *seen,
			  size_t band)
{
	double crowd =
		band ? CROWDED
		     : crowd_beyond(RS_NEAR_MISS * level->threshold_gbps / level->noise_gbps, seen);
	double here = (double)seen->up[band], next = (double)seen->up[band + 1];

	if (here >= crowd)
		return true;
	if (band_top_gbps(level, band) < MAX_ONE_SIDED_REACH * level->reach_gbps) {
		here += (double)seen->down[band];
		next += (double)seen->down[band + 1];
	}
	return here >= crowd && next <= THINNING * here;
}

/* The middle of the first clear gap among sorted depths; infinite if there is none. */
static double gap_gbps(double noise_gbps, const double *depths_gbps, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++) {
		if (depths_gbps[i] >= CLEAR_GAP * noise_gbps)
			return sqrt(depths_gbps[i] * noise_gbps);
		noise_gbps = fmax(noise_gbps, depths_gbps[i]);
	}
	return INFINITY;
}

/*
 * A short series shows too little of a heavy tail to prove it. So one or two falls that barely
 * cross the threshold are noise too, if a rise went nearly as far, or if all the others are far
 * deeper.
 */
static double beyond_stragglers(const struct rs_level *level, double highest_gbps,
				const double *depths_gbps, size_t count)
{
	double depth_gbps = level->threshold_gbps;

	for (size_t i = 0; i < count && i < MAX_STRAGGLERS &&
			   depths_gbps[i] < STRAGGLER_REACH * level->reach_gbps;
	     i++) {
		bool last = i + 1 == count,
		     apart = last || depths_gbps[i + 1] >= CLEAR_GAP * depths_gbps[i];

		if (apart && (count - i > CROWDED || depths_gbps[i] < CLEAR_GAP * highest_gbps))
			depth_gbps = depths_gbps[i];
	}
	return depth_gbps;
}

double rs_depth_beyond_tail(const struct rs_level *level, const struct rs_excursions *excursions,
			    double *depths_gbps, size_t count)
{
	size_t band = 0, first;
	uint64_t rises = 0;
	double edge_gbps, like_gbps, depth_gbps;

	rs_sort(depths_gbps, count);
	while (band + 1 < RS_BANDS && band_is_noise(level, excursions, band))
		band++;
	if (!band && (double)excursions->far_up < crowd_beyond(RS_FAR_SIGMAS, excursions))
		return beyond_stragglers(level, excursions->highest_gbps, depths_gbps, count);

	/* A tail that is heavy but has not yet crowded the threshold will still cross it now and
	 * then. */
	edge_gbps = band ? band_top_gbps(level, band - 1)
			 : fmin(excursions->highest_gbps, level->threshold_gbps);
	first = rs_lower_bound(depths_gbps, count, band_top_gbps(level, band));
	like_gbps =
		fmax(edge_gbps, LIKE_DEPTH * rs_quantile(depths_gbps + first, count - first, 0.5));
	for (size_t i = band; i < RS_BANDS; i++)
		if (band_top_gbps(level, i) > like_gbps)
			rises += excursions->up[i];
	depth_gbps = fmin(LONE_FACTOR * edge_gbps,
			  gap_gbps(fmax(excursions->highest_gbps, edge_gbps / RS_BAND_RATIO),
				   depths_gbps, count));
	if (count - first >= MIN_CLUSTER + FALLS_PER_RISE * rises)
		depth_gbps = fmin(depth_gbps, like_gbps);
	return fmax(depth_gbps, level->threshold_gbps);
}
