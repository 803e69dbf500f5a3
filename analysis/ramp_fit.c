#include "ramp_fit.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/stats.h"

enum { MIN_POINTS = 12, MIN_BLOCK = 9, MAX_BLOCKS = 24, KNOTS = 40, CYCLE_GROUPS = 32 };

/* Six median deviations are four standard deviations of normal noise. */
#define WILD_DEVIATIONS 6.0
#define MEDIAN_ERROR_PER_DEVIATION 1.86
#define DRAINING_ERRORS 5.0
/* In squared standard errors: what a knot must gain, being the best of many. */
#define MIN_KNOT_GAIN 8.0
#define MIN_SLOPE_ERRORS 4.5
/* A queue that a clock fills has all the time between dips for it; another sender is quick. */
#define LATEST_START 0.75
/* A step must fit this much better, in squared standard errors, to stand against a long ramp. */
#define MIN_STEP_GAIN 1.0
#define LONG_RAMP_START 0.5
/* The two halves of an even climb differ by less than this share of its slope, errors aside. */
#define MAX_BEND 0.8

struct cloud {
	const struct rs_ramp_point *points;
	size_t count;
};

struct line {
	double base, slope, error; /* The error allows for points of one cycle straying together. */
	double squares,
		variance; /* The sum of squared residuals, and what one point is worth of it. */
};

static int by_phase(const void *left, const void *right)
{
	const struct rs_ramp_point *a = left, *b = right;

	return (a->phase > b->phase) - (a->phase < b->phase);
}

/* The queue may still be draining when a dip seems over. Returns the first block after that. */
static size_t first_drained(const double *medians_us, size_t blocks, double error_us)
{
	size_t lowest = 0, first = 0;

	for (size_t block = 1; block < blocks / 2; block++)
		if (medians_us[block] < medians_us[lowest])
			lowest = block;
	while (medians_us[first] > medians_us[lowest] + DRAINING_ERRORS * error_us)
		first++;
	/* The block after them holds the last of it. */
	return first ? first + 1 : 0;
}

/* Against the medians of blocks of neighbours, so that no shape is assumed. Returns how many stay.
 */
static size_t drop_wild(struct rs_ramp_point *points, size_t count, double *scratch)
{
	size_t blocks = (size_t)fmax(1, fmin(floor((double)count / MIN_BLOCK), MAX_BLOCKS)),
	       kept = 0, from;
	double medians_us[MAX_BLOCKS] = { 0 }, usual_us, limit_us;

	for (size_t block = 0; block < blocks; block++) {
		size_t first = block * count / blocks, end = (block + 1) * count / blocks;

		for (size_t i = first; i < end; i++)
			scratch[i] = points[i].rtt_us;
		medians_us[block] = rs_median(scratch + first, end - first);
		for (size_t i = first; i < end; i++)
			scratch[i] = fabs(points[i].rtt_us - medians_us[block]);
	}
	usual_us = rs_median(scratch, count);
	/* Where over half of the points agree exactly, as coarse timers make them, the next step
	 * counts. */
	limit_us = usual_us > 0 ? WILD_DEVIATIONS * usual_us : rs_quantile(scratch, count, 0.8);
	from = first_drained(medians_us, blocks,
			     MEDIAN_ERROR_PER_DEVIATION * usual_us /
				     sqrt((double)count / (double)blocks));
	for (size_t block = from; block < blocks; block++)
		for (size_t i = block * count / blocks; i < (block + 1) * count / blocks; i++)
			if (fabs(points[i].rtt_us - medians_us[block]) <= limit_us)
				points[kept++] = points[i];
	return kept;
}

static double hinge(double phase, double knot)
{
	return phase > knot ? phase - knot : 0;
}

static double step(double phase, double knot)
{
	return phase > knot;
}

static struct line fit(struct cloud cloud, double (*shape)(double, double), double knot)
{
	double n = (double)cloud.count, mean_x = 0, mean_y = 0, xx = 0, xy = 0, together = 0;
	double groups[CYCLE_GROUPS] = { 0 };
	struct line line = { 0 };

	for (size_t i = 0; i < cloud.count; i++) {
		mean_x += shape(cloud.points[i].phase, knot) / n;
		mean_y += cloud.points[i].rtt_us / n;
	}
	for (size_t i = 0; i < cloud.count; i++) {
		double x = shape(cloud.points[i].phase, knot) - mean_x;

		xx += x * x;
		xy += x * (cloud.points[i].rtt_us - mean_y);
	}
	if (cloud.count < 4 || xx < 1e-12)
		return (struct line){ .error = INFINITY, .squares = INFINITY };
	line.slope = xy / xx;
	line.base = mean_y - line.slope * mean_x;
	for (size_t i = 0; i < cloud.count; i++) {
		double x = shape(cloud.points[i].phase, knot) - mean_x;
		double residual = cloud.points[i].rtt_us - mean_y - line.slope * x;

		line.squares += residual * residual;
		groups[cloud.points[i].cycle % CYCLE_GROUPS] += x * residual;
	}
	for (size_t i = 0; i < CYCLE_GROUPS; i++)
		together += groups[i] * groups[i];
	line.variance = fmax(line.squares / (n - 2), together / xx);
	line.error = sqrt(line.variance / xx);
	return line;
}

static struct line best_of(struct cloud cloud, double (*shape)(double, double), double *best_knot)
{
	struct line best = { .squares = INFINITY };

	for (int i = 0; i < KNOTS; i++) {
		struct line line = fit(cloud, shape, (double)i / KNOTS);

		if (line.squares < best.squares) {
			best = line;
			*best_knot = (double)i / KNOTS;
		}
	}
	return best;
}

static bool bends(struct cloud cloud, const struct rs_ramp *ramp)
{
	struct line early, late;
	size_t half;

	while (cloud.count && cloud.points->phase < ramp->start)
		cloud = (struct cloud){ cloud.points + 1, cloud.count - 1 };
	half = cloud.count / 2;
	early = fit((struct cloud){ cloud.points, half }, hinge, 0);
	late = fit((struct cloud){ cloud.points + half, cloud.count - half }, hinge, 0);
	return fabs(late.slope - early.slope) >
	       MAX_BEND * ramp->slope_us + 2 * hypot(early.error, late.error);
}

static struct rs_ramp judge(struct cloud cloud)
{
	struct rs_ramp ramp = { 0 };
	struct line straight = fit(cloud, hinge, 0), line = best_of(cloud, hinge, &ramp.start);
	double step_at = 0;
	double step_gain = (line.squares - best_of(cloud, step, &step_at).squares) / line.variance;

	if (!(straight.squares - line.squares > MIN_KNOT_GAIN * line.variance)) {
		line = straight;
		ramp.start = 0;
	}
	ramp.base_us = line.base;
	ramp.slope_us = line.slope;
	/* A knot that was fitted too about doubles the slope's variance. */
	ramp.slope_error_us = line.error * (ramp.start > 0 ? M_SQRT2 : 1);
	ramp.rises = line.slope > MIN_SLOPE_ERRORS * line.error && line.slope > 1e-6;
	ramp.even =
		ramp.rises && ramp.start <= LATEST_START &&
		!(step_gain > (ramp.start < LONG_RAMP_START ? MIN_STEP_GAIN : -MIN_STEP_GAIN)) &&
		!bends(cloud, &ramp);
	return ramp;
}

bool rs_fit_ramp(struct rs_ramp_point *points, size_t count, struct rs_ramp *ramp)
{
	double *scratch = count >= MIN_POINTS ? calloc(count, sizeof(*scratch)) : NULL;

	if (!scratch)
		return false;
	qsort(points, count, sizeof(*points), by_phase);
	count = drop_wild(points, count, scratch);
	free(scratch);
	*ramp = judge((struct cloud){ points, count });
	ramp->kept = count;
	return true;
}
