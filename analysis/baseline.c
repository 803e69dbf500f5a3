#include "analysis/baseline.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "analysis/stats.h"
#include "base/random.h"

enum { SAMPLE_CAPACITY = 16384, MAX_STEPS = 100, ENOUGH_ROWS = 100 };

#define MIN_DIP_DEPTH 0.01
/* A level is sustained if a twentieth of all pairs of neighbouring rows reach it. */
#define SUSTAINED_QUANTILE 0.95
/* With pure noise, steps among the top third of pairs are at least half as large as among all. */
#define TOP_ROWS_SHARE 0.33
#define TOP_ROWS_STEP 0.5
#define OUTAGE_SHARE 0.2
/* The probability, in a whole series, that normal noise is taken for a dip. */
#define FALSE_DIP_P_VALUE 0.001
/* Normal noise: standard deviation over median absolute deviation. */
#define SIGMA_PER_MAD 1.4826

/*
 * Half-widths of the window that finds the level, in standard deviations. The wide one ignores the
 * local peaks of autocorrelated noise, but drifts down a ramp. The narrow one stays on a ramp's
 * top.
 */
#define WIDE_WINDOW 3.0
#define NARROW_WINDOW 1.2
/* With a lag-one autocorrelation of 0.99, noise spreads ten times as far as its steps. */
#define MAX_SPREAD_PER_STEP 12.0
/* Beyond these, the rows in the wide window are skewed, and so are more than noise. */
#define MAX_LOWER_PER_UPPER_SPREAD 1.5
#define SHARP_STEP_SIGMAS 4.0

/* A brief level must be this far above the usual one, and three times as far as it varies. */
enum { BRIEF_ROWS = 10 };
#define BRIEF_THRESHOLDS 1.5
#define BRIEF_RISE_PER_RANGE 3.0
/* The range of ten rows of normal noise, in standard deviations. */
#define BRIEF_RANGE_SIGMAS 3.0
/* At either end of the series fewer rows will do, if they are far higher and nearly constant. */
enum { EDGE_ROWS = 3 };
#define EDGE_RISE 0.2
#define EDGE_RISE_PER_RANGE 8.0
/* Rates that were rounded to whole Gb/s often step by one, without a cause. */
#define MIN_DIP_IF_WHOLE_GBPS 1.5
#define MIN_ROUNDED_SHARE 0.05

struct consecutive {
	double lowest_gbps, highest_gbps, mean_gbps;
};

struct rs_level_sample {
	double recent_gbps[BRIEF_ROWS];
	uint64_t rows;
	struct consecutive first, brief; /* @brief has the highest minimum. */
	uint64_t steps_of_one;		 /* Between rows of whole Gb/s. */
	struct {
		double before_gbps, gbps;
	} pairs[SAMPLE_CAPACITY];
	double sorted[SAMPLE_CAPACITY];
	size_t count;
	uint64_t seen;
	double last_gbps;
	struct rs_random random;
};

struct rs_level_sample *rs_level_sample_create(void)
{
	struct rs_level_sample *sample = calloc(1, sizeof(*sample));

	if (sample)
		sample->last_gbps = NAN;
	return sample;
}

/* Of the last @count rows; all 0 unless each is above @floor_gbps. */
static struct consecutive last_rows(const struct rs_level_sample *sample, uint64_t count,
				    double floor_gbps)
{
	struct consecutive rows = { INFINITY, 0, 0 };

	for (uint64_t i = 1; i <= count; i++) {
		double gbps = i <= sample->rows
				      ? sample->recent_gbps[(sample->rows - i) % BRIEF_ROWS]
				      : 0;

		if (!(gbps > floor_gbps))
			return (struct consecutive){ 0 };
		rows.lowest_gbps = fmin(rows.lowest_gbps, gbps);
		rows.highest_gbps = fmax(rows.highest_gbps, gbps);
		rows.mean_gbps += gbps / (double)count;
	}
	return rows;
}

static void add_to_recent(struct rs_level_sample *sample, double gbps)
{
	struct consecutive rows;

	sample->recent_gbps[sample->rows++ % BRIEF_ROWS] = gbps;
	/* The very first row may hold the start-up. */
	if (sample->rows <= EDGE_ROWS + 1 &&
	    (rows = last_rows(sample, EDGE_ROWS, sample->first.lowest_gbps)).mean_gbps > 0)
		sample->first = rows;
	rows = last_rows(sample, BRIEF_ROWS, sample->brief.lowest_gbps);
	if (rows.mean_gbps > 0)
		sample->brief = rows;
}

void rs_level_sample_add(struct rs_level_sample *sample, double gbps)
{
	double before_gbps = isnan(sample->last_gbps) ? gbps : sample->last_gbps;
	size_t slot;

	sample->last_gbps = gbps;
	add_to_recent(sample, gbps);
	/* An outage is no level, however long it lasts. */
	if (!(gbps > 0))
		return;
	sample->steps_of_one += gbps == floor(gbps) && fabs(gbps - before_gbps) == 1;
	slot = rs_reservoir_slot(&sample->random, sample->seen++, SAMPLE_CAPACITY);
	if (slot == SAMPLE_CAPACITY)
		return;
	sample->pairs[slot].before_gbps = before_gbps;
	sample->pairs[slot].gbps = gbps;
	if (slot == sample->count)
		sample->count++;
}

static double step_gbps(const struct rs_level_sample *sample, size_t index)
{
	return sample->pairs[index].gbps - sample->pairs[index].before_gbps;
}

static double sustained_gbps(struct rs_level_sample *sample, double quantile)
{
	double top_gbps;

	for (size_t i = 0; i < sample->count; i++)
		sample->sorted[i] = fmin(sample->pairs[i].before_gbps, sample->pairs[i].gbps);
	rs_sort(sample->sorted, sample->count);
	top_gbps = rs_quantile(sample->sorted, sample->count, quantile);
	/* Lone bursts between idle rows: any of them will do as a start. */
	return top_gbps > 0 ? top_gbps : sample->pairs[0].gbps;
}

/* The noise as the steps from row to row show it, among rows of at least @min_gbps. */
static double step_noise_above(struct rs_level_sample *sample, double min_gbps)
{
	size_t count = 0;
	double slope_gbps;

	for (size_t i = 0; i < sample->count; i++)
		if (fmin(sample->pairs[i].before_gbps, sample->pairs[i].gbps) >= min_gbps)
			sample->sorted[count++] = step_gbps(sample, i);
	if (!count)
		return 0;
	slope_gbps = rs_median(sample->sorted, count);
	for (size_t i = 0; i < count; i++)
		sample->sorted[i] = fabs(sample->sorted[i] - slope_gbps);
	return SIGMA_PER_MAD * rs_median(sample->sorted, count) / M_SQRT2;
}

/* Where ramps fill most rows, their slopes look like noise; the top rows alone show that. */
static double step_noise_gbps(struct rs_level_sample *sample, double top_gbps)
{
	double top_rows_gbps = sustained_gbps(sample, 1 - TOP_ROWS_SHARE);
	/* Rows near 0 hardly step at all, and say nothing of the noise at the level. */
	double noise_gbps = step_noise_above(sample, OUTAGE_SHARE * top_gbps);
	double top_noise_gbps = step_noise_above(sample, top_rows_gbps) / TOP_ROWS_STEP;
	double margin = pow(ENOUGH_ROWS / (double)sample->count, 2);
	size_t above = 0;

	for (size_t i = 0; i < sample->count; i++)
		above += sample->pairs[i].gbps > top_rows_gbps + noise_gbps;
	/* A few steps may be small by chance, or by rounding, which also leaves rows far above
	 * them. */
	if (margin > 1 &&
	    (top_noise_gbps == 0 || margin * top_noise_gbps > noise_gbps || above > 1))
		return noise_gbps;
	return fmin(noise_gbps, top_noise_gbps);
}

static double median_between(const struct rs_level_sample *sample, double low, double high)
{
	size_t first = rs_lower_bound(sample->sorted, sample->count, low);
	size_t end = rs_lower_bound(sample->sorted, sample->count, nextafter(high, INFINITY));

	return rs_quantile(sample->sorted + first, end - first, 0.5);
}

/*
 * Moves a window to the median of the rows in it until it converges. The noise is judged from the
 * rows above the level, because dips cannot reach those.
 */
static struct rs_level find_mode(const struct rs_level_sample *sample, double gbps,
				 double min_noise_gbps, double half_width)
{
	struct rs_level level = { .gbps = gbps };

	for (int step = 0; step < MAX_STEPS; step++) {
		double upper_gbps = median_between(sample, level.gbps, INFINITY) - level.gbps;
		double next_gbps;

		level.noise_gbps = fmax(min_noise_gbps, SIGMA_PER_MAD * upper_gbps);
		next_gbps = median_between(sample, level.gbps - half_width * level.noise_gbps,
					   level.gbps + half_width * level.noise_gbps);
		if (isnan(next_gbps) || next_gbps == level.gbps)
			break;
		level.gbps = next_gbps;
	}
	return level;
}

/* A sawtooth falls in one step and climbs in many. Noise does the same both ways. */
static bool falls_faster_than_it_climbs(const struct rs_level_sample *sample, double min_gbps,
					double max_gbps)
{
	size_t down = 0, up = 0;

	for (size_t i = 0; i < sample->count; i++) {
		double step = step_gbps(sample, i);

		down += -step > min_gbps && -step < max_gbps;
		up += step > min_gbps;
	}
	return down >= 4 * (up + 1);
}

static bool contains_more_than_noise(const struct rs_level_sample *sample,
				     const struct rs_level *wide, double step_noise)
{
	double span_gbps = 2 * WIDE_WINDOW * wide->noise_gbps;
	double lower_gbps = wide->gbps - median_between(sample, wide->gbps - span_gbps, wide->gbps);

	return wide->noise_gbps > MAX_SPREAD_PER_STEP * step_noise ||
	       SIGMA_PER_MAD * lower_gbps > MAX_LOWER_PER_UPPER_SPREAD * wide->noise_gbps ||
	       falls_faster_than_it_climbs(sample, SHARP_STEP_SIGMAS * M_SQRT2 * step_noise,
					   1.5 * span_gbps);
}

struct rs_level rs_level_estimate(struct rs_level_sample *sample)
{
	double rows = (double)sample->seen, top_gbps, step_noise, sigmas;
	struct rs_level level = { 0 };

	if (!sample->count)
		return level;
	top_gbps = sustained_gbps(sample, SUSTAINED_QUANTILE);
	step_noise = step_noise_gbps(sample, top_gbps);
	for (size_t i = 0; i < sample->count; i++)
		sample->sorted[i] = sample->pairs[i].gbps;
	rs_sort(sample->sorted, sample->count);

	level = find_mode(sample, top_gbps, step_noise, WIDE_WINDOW);
	if (contains_more_than_noise(sample, &level, step_noise))
		level = find_mode(sample, top_gbps, step_noise, NARROW_WINDOW);

	/* The second factor covers the error of a noise figure taken from few rows. */
	sigmas = sqrt(2 * log(rows / FALSE_DIP_P_VALUE)) * (1 + 2 / sqrt(rows));
	level.noise_bound_gbps = sigmas * level.noise_gbps;
	level.threshold_gbps = fmax(level.noise_bound_gbps, MIN_DIP_DEPTH * level.gbps);
	if ((double)sample->steps_of_one > MIN_ROUNDED_SHARE * rows &&
	    level.gbps > 4 * MIN_DIP_IF_WHOLE_GBPS)
		level.threshold_gbps = fmax(level.threshold_gbps, MIN_DIP_IF_WHOLE_GBPS);
	return level;
}

static bool raise_to(struct consecutive rows, double min_rise_gbps, double rise_per_range,
		     struct rs_level *level)
{
	double rise_gbps = rows.lowest_gbps - level->gbps;
	double range_gbps = rows.highest_gbps - rows.lowest_gbps;

	if (rise_gbps <= fmax(min_rise_gbps, BRIEF_THRESHOLDS * level->threshold_gbps) ||
	    rise_gbps <= rise_per_range * range_gbps)
		return false;
	level->gbps = rows.mean_gbps;
	level->noise_gbps = range_gbps / BRIEF_RANGE_SIGMAS;
	/* So few rows say little of their own noise. */
	level->noise_bound_gbps =
		fmin(fmax(level->noise_bound_gbps, 3 * range_gbps), rise_gbps / 2);
	level->threshold_gbps = fmax(level->noise_bound_gbps, MIN_DIP_DEPTH * level->gbps);
	return true;
}

void rs_level_raise_to_brief(const struct rs_level_sample *sample, struct rs_level *level)
{
	if (!raise_to(sample->brief, 0, BRIEF_RISE_PER_RANGE, level) &&
	    !raise_to(sample->first, EDGE_RISE * level->gbps, EDGE_RISE_PER_RANGE, level))
		raise_to(last_rows(sample, EDGE_ROWS, 0), EDGE_RISE * level->gbps,
			 EDGE_RISE_PER_RANGE, level);
}
