#include "noise_tail.h"

#include <math.h>

#include "analysis/stats.h"
#include "base/paged.h"

/* A band of depths with this many excursions is still inside the noise... */
enum { MIN_NOISE_COUNT = 3 };
/* ...if the next band has fewer. Real dips fill a band too, but their counts do not decay. */
#define MAX_NEXT_BAND_SHARE 0.8
/* Downward excursions alone may be real dips, so they can widen the noise only this far. */
#define MAX_ONE_SIDED_REACH 3.0
/* A power-law tail seldom has an excursion this many times beyond its last well-filled band. */
#define LONE_FACTOR 3.0
/* Nearer the tail, it takes this many falls of similar depth, and few matching rises. */
enum { MIN_CLUSTER = 4, FALLS_PER_RISE = 4 };
#define SIMILAR_DEPTH 0.6
/* Two or more falls beyond a gap of this ratio, with no matching rises, are not noise. */
#define CLEAR_GAP 1.7
enum { MAX_MARGINAL_FALLS = 2 };
#define MARGINAL_FACTOR 2.2

static double band_top_gbps(const struct rs_level *level, size_t band)
{
	return level->threshold_gbps * pow(RS_BAND_RATIO, (double)band);
}

/* More excursions beyond @sigmas than this, on one side, are more than normal noise makes. */
static double max_normal_count(double sigmas, const struct rs_excursions *seen)
{
	return MIN_NOISE_COUNT + 3 * (double)seen->rows * erfc(sigmas / M_SQRT2) / 2;
}

static bool band_is_noise(const struct rs_level *level, const struct rs_excursions *seen,
			  size_t band)
{
	double min_count =
		band ? MIN_NOISE_COUNT
		     : max_normal_count(RS_NEAR_MISS * level->threshold_gbps / level->noise_gbps,
					seen);
	double here = (double)seen->up[band], next = (double)seen->up[band + 1];

	if (here >= min_count)
		return true;
	if (band_top_gbps(level, band) < MAX_ONE_SIDED_REACH * level->noise_bound_gbps) {
		here += (double)seen->down[band];
		next += (double)seen->down[band + 1];
	}
	return here >= min_count && next <= MAX_NEXT_BAND_SHARE * here;
}

/* The middle of the first clear gap among sorted depths; infinite if there is none. */
static double gap_gbps(double noise_gbps, const double *depths_gbps, size_t count)
{
	for (size_t i = 0; i + 1 < count; i++) {
		if (RS_PAGED(depths_gbps[i]) >= CLEAR_GAP * noise_gbps)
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
static double beyond_marginal_falls(const struct rs_level *level, double highest_gbps,
				    const double *depths_gbps, size_t count)
{
	double depth_gbps = level->threshold_gbps;

	for (size_t i = 0; i < count && i < MAX_MARGINAL_FALLS &&
			   depths_gbps[i] < MARGINAL_FACTOR * level->noise_bound_gbps;
	     i++) {
		bool last = i + 1 == count,
		     apart = last || depths_gbps[i + 1] >= CLEAR_GAP * depths_gbps[i];

		if (apart &&
		    (count - i > MIN_NOISE_COUNT || depths_gbps[i] < CLEAR_GAP * highest_gbps))
			depth_gbps = depths_gbps[i];
	}
	return depth_gbps;
}

double rs_depth_beyond_tail(const struct rs_level *level, const struct rs_excursions *excursions,
			    double *depths_gbps, size_t count)
{
	size_t band = 0, first;
	uint64_t rises = 0;
	double edge_gbps, similar_gbps, depth_gbps;

	rs_sort(depths_gbps, count);
	while (band + 1 < RS_BANDS && band_is_noise(level, excursions, band))
		band++;
	if (!band && (double)excursions->far_up < max_normal_count(RS_FAR_SIGMAS, excursions))
		return beyond_marginal_falls(level, excursions->highest_gbps, depths_gbps, count);

	/* A heavy tail that seldom reaches the threshold will still cross it sometimes. */
	edge_gbps = band ? band_top_gbps(level, band - 1)
			 : fmin(excursions->highest_gbps, level->threshold_gbps);
	first = rs_lower_bound(depths_gbps, count, band_top_gbps(level, band));
	similar_gbps = fmax(edge_gbps,
			    SIMILAR_DEPTH * rs_quantile(depths_gbps + first, count - first, 0.5));
	for (size_t i = band; i < RS_BANDS; i++)
		if (band_top_gbps(level, i) > similar_gbps)
			rises += excursions->up[i];
	depth_gbps = fmin(LONE_FACTOR * edge_gbps,
			  gap_gbps(fmax(excursions->highest_gbps, edge_gbps / RS_BAND_RATIO),
				   depths_gbps, count));
	if (count - first >= MIN_CLUSTER + FALLS_PER_RISE * rises)
		depth_gbps = fmin(depth_gbps, similar_gbps);
	return fmax(depth_gbps, level->threshold_gbps);
}
