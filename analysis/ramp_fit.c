#include "ramp_fit.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/stats.h"

enum { MIN_POINTS = 12, MIN_BLOCK = 9, MAX_BLOCKS = 24, KNOTS = 40, CYCLE_GROUPS = 32 };

/* Six median deviations are four standard deviations of normal noise. */
#define OUTLIER_DEVIATIONS 6.0
#define MEDIAN_ERROR_PER_DEVIATION 1.86
#define DRAINING_ERRORS 5.0
/* In squared standard errors: what a knot must gain, being the best of many. */
#define MIN_KNOT_GAIN 8.0
#define MIN_SLOPE_ERRORS 4.5
/* A clock fills a queue over all the time between dips; another sender fills it quickly. */
#define LATEST_START 0.75
/* A step must fit this much better, in squared standard errors, to be preferred to a long ramp. */
#define MIN_STEP_GAIN 1.0
#define LONG_RAMP_START 0.5
/* The two halves of a linear climb differ by less than this share of its slope, errors aside. */
#define MAX_BEND 0.8

struct sample {
	const struct rs_ramp_point *points;
	size_t count;
};

struct line {
	double base, slope, error; /* The error allows for correlation within a cycle. */
	double squares, variance;  /* Of the residuals: their sum of squares, and variance. */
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

/* Compares with the medians of blocks, so no shape is assumed. Returns how many points stay. */
static size_t drop_outliers(struct rs_ramp_point *points, size_t count, double *scratch)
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
	/* A coarse timer can make the median deviation 0; then a higher quantile is used. */
	limit_us = usual_us > 0 ? OUTLIER_DEVIATIONS * usual_us : rs_quantile(scratch, count, 0.8);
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

static struct line fit(struct sample sample, double (*shape)(double, double), double knot)
{
	double n = (double)sample.count, mean_x = 0, mean_y = 0, xx = 0, xy = 0, clustered = 0;
	double groups[CYCLE_GROUPS] = { 0 };
	struct line line = { 0 };

	for (size_t i = 0; i < sample.count; i++) {
		mean_x += shape(sample.points[i].phase, knot) / n;
		mean_y += sample.points[i].rtt_us / n;
	}
	for (size_t i = 0; i < sample.count; i++) {
		double x = shape(sample.points[i].phase, knot) - mean_x;

		xx += x * x;
		xy += x * (sample.points[i].rtt_us - mean_y);
	}
	if (sample.count < 4 || xx < 1e-12)
		return (struct line){ .error = INFINITY, .squares = INFINITY };
	line.slope = xy / xx;
	line.base = mean_y - line.slope * mean_x;
	for (size_t i = 0; i < sample.count; i++) {
		double x = shape(sample.points[i].phase, knot) - mean_x;
		double residual = sample.points[i].rtt_us - mean_y - line.slope * x;

		line.squares += residual * residual;
		groups[sample.points[i].cycle % CYCLE_GROUPS] += x * residual;
	}
	for (size_t i = 0; i < CYCLE_GROUPS; i++)
		clustered += groups[i] * groups[i];
	line.variance = fmax(line.squares / (n - 2), clustered / xx);
	line.error = sqrt(line.variance / xx);
	return line;
}

static struct line best_of(struct sample sample, double (*shape)(double, double), double *best_knot)
{
	struct line best = { .squares = INFINITY };

	for (int i = 0; i < KNOTS; i++) {
		struct line line = fit(sample, shape, (double)i / KNOTS);

		if (line.squares < best.squares) {
			best = line;
			*best_knot = (double)i / KNOTS;
		}
	}
	return best;
}

static bool bends(struct sample sample, const struct rs_ramp *ramp)
{
	struct line early, late;
	size_t half;

	while (sample.count && sample.points->phase < ramp->start)
		sample = (struct sample){ sample.points + 1, sample.count - 1 };
	half = sample.count / 2;
	early = fit((struct sample){ sample.points, half }, hinge, 0);
	late = fit((struct sample){ sample.points + half, sample.count - half }, hinge, 0);
	return fabs(late.slope - early.slope) >
	       MAX_BEND * ramp->slope_us + 2 * hypot(early.error, late.error);
}

static struct rs_ramp fit_ramp(struct sample sample)
{
	struct rs_ramp ramp = { 0 };
	struct line straight = fit(sample, hinge, 0), line = best_of(sample, hinge, &ramp.start);
	double step_at = 0;
	double step_gain = (line.squares - best_of(sample, step, &step_at).squares) / line.variance;

	if (!(straight.squares - line.squares > MIN_KNOT_GAIN * line.variance)) {
		line = straight;
		ramp.start = 0;
	}
	ramp.base_us = line.base;
	ramp.slope_us = line.slope;
	/* A knot that was fitted too about doubles the slope's variance. */
	ramp.slope_error_us = line.error * (ramp.start > 0 ? M_SQRT2 : 1);
	ramp.rises = line.slope > MIN_SLOPE_ERRORS * line.error && line.slope > 1e-6;
	ramp.linear =
		ramp.rises && ramp.start <= LATEST_START &&
		!(step_gain > (ramp.start < LONG_RAMP_START ? MIN_STEP_GAIN : -MIN_STEP_GAIN)) &&
		!bends(sample, &ramp);
	return ramp;
}

bool rs_fit_ramp(struct rs_ramp_point *points, size_t count, struct rs_ramp *ramp)
{
	double *scratch = count >= MIN_POINTS ? calloc(count, sizeof(*scratch)) : NULL;

	if (!scratch)
		return false;
	qsort(points, count, sizeof(*points), by_phase);
	count = drop_outliers(points, count, scratch);
	free(scratch);
	*ramp = fit_ramp((struct sample){ points, count });
	ramp->kept = count;
	return true;
}
