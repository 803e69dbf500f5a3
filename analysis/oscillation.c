/*
 * Measures a rate that oscillates all the time, and so has no level to fall from. Its period is the
 * lag with the least mean squared difference, that is, a peak of the autocorrelation. For slow
 * noise and steps the difference grows with the lag, so they have no such peak.
 */
#include <stdlib.h>
#include <string.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "base/units.h"

/* Longer periods are sought in means of 16, 256, ... rows. */
enum { SCALES = 4, SCALE_FACTOR = 16, MAX_LAG = 160 };
/* Of a long series, some evenly spaced blocks are tried at each scale. */
enum { BLOCK = 4096, MAX_BLOCKS = 8, MIN_VALUES = 24, MIN_CYCLES = 4 };

/* Values are clipped to these quantiles, so that rare dips neither hide a period nor fake one. */
#define CLIPPED_SHARE 0.1
#define MIN_DEPTH 0.01
/* The share of the variation that must repeat, and by how many standard errors. */
#define MIN_REPEATED 0.3
#define MIN_ERRORS 4.5
/* It must repeat once more, no sooner than at this lag, which alternating noise does not reach. */
enum { MIN_SECOND_LAG = 8 };
#define MIN_SECOND_SHARE 0.55
/* A harmonic is taken for the period unless a lower one has this share of its power. */
#define MIN_FUNDAMENTAL_POWER 0.4
#define MIN_PERIOD_ROWS 3.8
/* With fewer rows to a period, the level never shows between the dips. */
#define MIN_ROWS_FOR_DIPS 6.1
/* It is reported as dips if they make this share of its cycles, or leave this share of its size. */
#define RESOLVED_CYCLES 0.7
#define RESOLVED_REST 0.5

struct fit {
	double period; /* In values; 0 for none. */
	double low_gbps, high_gbps, mean_gbps, cost_gbps, size_gbps;
	double start_s, end_s;
	bool only_in_dips;
};

/* A rate as it was, and with each dip replaced by the rate before it. */
enum version { WHOLE, WITHOUT_DIPS, VERSIONS };

struct scale {
	uint64_t group_rows, rows_in_group, blocks, block_stride;
	double group_sums_gbps[VERSIONS], start_s;
	size_t count;
	double gbps[VERSIONS][BLOCK];
	struct fit fit; /* Of the first block that has a period, stretched over all that do. */
};

struct pass {
	const struct rs_findings *findings;
	size_t next_dip;
	double last_gbps[VERSIONS];
	struct scale scales[SCALES];
	double sorted[BLOCK];
};

static double difference_at(const double *values, size_t count, size_t lag)
{
	double sum = 0;

	for (size_t i = lag; i < count; i++)
		sum += (values[i] - values[i - lag]) * (values[i] - values[i - lag]);
	return sum / (double)(count - lag);
}

/* Where the difference is least within @reach of @lag, between whole lags; and that difference. */
static double min_near(const double *values, size_t count, double lag, double reach, double *min)
{
	size_t best = 0, step = (size_t)(reach / 8) + 1;
	double before, after;

	*min = INFINITY;
	for (size_t k = (size_t)fmax(2, floor(lag - reach)); (double)k <= ceil(lag + reach);
	     k += step) {
		double difference = difference_at(values, count, k);

		if (difference < *min) {
			*min = difference;
			best = k;
		}
	}
	before = difference_at(values, count, best - 1);
	after = difference_at(values, count, best + 1);
	if (before <= *min || after <= *min)
		return (double)best;
	return (double)best + (before - after) / (2 * (before + after - 2 * *min));
}

/* A period that is no whole number of values repeats best at some multiple. Returns which. */
static double cycles_in(const double *differences, size_t lag)
{
	double powers[MAX_LAG / 2 + 1] = { 0 }, max = 0;
	size_t harmonic = 1;

	for (size_t m = 1; m <= lag / 2; m++) {
		for (size_t k = 1; k <= lag; k++)
			powers[m] -= differences[k] * cos(2 * M_PI * (double)(m * k) / (double)lag);
		max = fmax(max, powers[m]);
	}
	while (harmonic < lag / 2 && powers[harmonic] < MIN_FUNDAMENTAL_POWER * max)
		harmonic++;
	return (double)harmonic;
}

/* The repeat after many cycles gives the period more exactly than the first. */
static double refine(const double *values, size_t count, double lag, double cycles, double usual)
{
	double min, period = min_near(values, count, lag, 0, &min) / cycles;

	while (2 * (cycles + 1) * period < (double)count / 2) {
		double found = min_near(values, count, 2 * cycles * period, period / 4, &min);

		if (min > (1 - MIN_REPEATED) * usual)
			break;
		cycles *= 2;
		period = found / cycles;
	}
	return period;
}

static bool repeats(const double *values, size_t count, const double *differences, size_t lag,
		    double usual)
{
	double repeated = 1 - differences[lag] / usual, variance = 1, second;
	double second_lag = (double)lag * fmax(2, ceil((double)MIN_SECOND_LAG / (double)lag));

	/* Autocorrelation reduces the effective number of samples (Bartlett's formula). */
	for (size_t k = 1; k < lag && differences[k] < usual; k++)
		variance += 2 * pow(1 - differences[k] / usual, 2);
	if (repeated < fmax(MIN_REPEATED, MIN_ERRORS * sqrt(variance / (double)(count - lag))))
		return false;
	min_near(values, count, second_lag, fmax(1, (double)lag / 8), &second);
	return 1 - second / usual > MIN_SECOND_SHARE * repeated;
}

/* Sets the period, and returns the standard deviation of what repeats. */
static double find_period(const double *values, size_t count, struct fit *fit)
{
	size_t last = count / MIN_CYCLES < MAX_LAG ? count / MIN_CYCLES : MAX_LAG;
	double differences[MAX_LAG + 2] = { 0 }, sum;

	for (size_t lag = 1; lag <= last + 1; lag++)
		differences[lag] = difference_at(values, count, lag);
	sum = differences[1];
	for (size_t lag = 2; lag <= last; lag++) {
		double usual = (sum += differences[lag]) / (double)lag;

		if (differences[lag] >= differences[lag - 1] ||
		    differences[lag] > differences[lag + 1] ||
		    !repeats(values, count, differences, lag, usual))
			continue;
		fit->period =
			refine(values, count, (double)lag, cycles_in(differences, lag), usual);
		return sqrt((usual - differences[lag]) / 2);
	}
	return 0;
}

static struct fit fit_block(double *gbps, size_t count, double *sorted)
{
	struct fit fit = { 0 };
	double sigma_gbps;

	memcpy(sorted, gbps, count * sizeof(*gbps));
	rs_sort(sorted, count);
	fit.low_gbps = rs_quantile(sorted, count, CLIPPED_SHARE);
	fit.high_gbps = rs_quantile(sorted, count, 1 - CLIPPED_SHARE);
	if (fit.high_gbps - fit.low_gbps < 0.8 * MIN_DEPTH * fit.high_gbps)
		return fit;
	for (size_t i = 0; i < count; i++) {
		gbps[i] = fmin(fmax(gbps[i], fit.low_gbps), fit.high_gbps);
		fit.mean_gbps += gbps[i] / (double)count;
	}
	sigma_gbps = find_period(gbps, count, &fit);
	/* A step in the block widens its range, but not what repeats. */
	fit.size_gbps = fmin(fit.high_gbps - fit.low_gbps, 3.5 * sigma_gbps);
	fit.cost_gbps = fmin(fit.high_gbps - fit.mean_gbps, 3 * sigma_gbps);
	if (fit.size_gbps < MIN_DEPTH * fit.high_gbps)
		fit.period = 0;
	return fit;
}

static void close_block(struct pass *pass, struct scale *scale, double end_s)
{
	struct fit fit = { 0 };

	if (scale->blocks++ % scale->block_stride == 0 && scale->count >= MIN_VALUES)
		fit = fit_block(scale->gbps[WHOLE], scale->count, pass->sorted);
	if (fit.period > 0 && pass->findings->dip_count)
		fit.only_in_dips =
			fit_block(scale->gbps[WITHOUT_DIPS], scale->count, pass->sorted).size_gbps <
			RESOLVED_REST * fit.size_gbps;
	/* A block's result also applies to the skipped blocks after it. */
	fit.start_s = scale->start_s;
	fit.end_s = fmin(fit.start_s + (end_s - fit.start_s) * (double)scale->block_stride,
			 pass->findings->end_s);
	if (fit.period > 0 && scale->fit.period > 0)
		scale->fit.end_s = fit.end_s;
	else if (fit.period > 0)
		scale->fit = fit;
	scale->count = 0;
	scale->start_s = end_s;
}

static void add_value(struct pass *pass, double end_s)
{
	double gbps[VERSIONS] = { pass->last_gbps[WHOLE], pass->last_gbps[WITHOUT_DIPS] };

	for (struct scale *scale = pass->scales; scale < pass->scales + SCALES; scale++) {
		for (enum version version = 0; version < VERSIONS; version++)
			scale->group_sums_gbps[version] += gbps[version];
		if (++scale->rows_in_group < scale->group_rows)
			return;
		for (enum version version = 0; version < VERSIONS; version++) {
			gbps[version] = scale->group_sums_gbps[version] / (double)scale->group_rows;
			scale->gbps[version][scale->count] = gbps[version];
			scale->group_sums_gbps[version] = 0;
		}
		scale->rows_in_group = 0;
		if (++scale->count == BLOCK)
			close_block(pass, scale, end_s);
	}
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	double rows = 1;

	/* Time that was not measured repeats the last rate, which keeps the phase. */
	if (isnan(row->gbps))
		rows = fmin(round((row->end_s - row->start_s) / pass->findings->row_s), MAX_LAG);
	else
		pass->last_gbps[WHOLE] = row->gbps;
	if (!isnan(row->gbps) &&
	    !rs_dip_touching(pass->findings, &pass->next_dip, row->start_s, row->end_s))
		pass->last_gbps[WITHOUT_DIPS] = row->gbps;
	for (int i = 0; i < rows && !isnan(pass->last_gbps[WHOLE]); i++)
		add_value(pass, row->end_s);
}

/* A fall that is much deeper than the oscillation is something else. */
static bool is_apart_from(const struct rs_dip *fall, const void *context)
{
	const struct fit *fit = context;

	if (fall->lasting)
		return fall->lost_bytes > 0;
	return fall->end_s <= fit->start_s || fall->onset_s >= fit->end_s ||
	       fall->lowest_gbps < fit->low_gbps - 0.75 * (fit->high_gbps - fit->low_gbps);
}

static bool is_resolved(const struct rs_findings *findings, const struct fit *fit,
			const struct rs_oscillation *oscillation)
{
	double dips = 0, dips_s = 0, merged_s = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);
		double length_s = dip->end_s - dip->onset_s;

		if (dip->lasting || dip->end_s <= fit->start_s || dip->onset_s >= fit->end_s)
			continue;
		dips++;
		dips_s += length_s;
		merged_s += length_s > 1.5 * oscillation->cycle_s ? length_s : 0;
	}
	if (!(oscillation->period_s >= MIN_ROWS_FOR_DIPS * findings->row_s) &&
	    dips_s > (oscillation->end_s - oscillation->start_s) / 5)
		return false;
	return (fit->only_in_dips && merged_s < dips_s / 4) ||
	       dips * oscillation->cycle_s >=
		       RESOLVED_CYCLES * (oscillation->end_s - oscillation->start_s);
}

/* The oscillation replaces the falls that are only parts of it. */
static void publish(struct rs_analysis *analysis, const struct fit *fit, double period_rows)
{
	struct rs_findings *findings = analysis->findings;
	double seconds = fit->end_s - fit->start_s;
	/* Rows cannot pass the ceiling, so an oscillation about it is a measurement artefact. */
	double expected_gbps =
		rs_ceiling_of(analysis->conditions, fit->high_gbps, NAN).expected_gbps;
	double cost_gbps = fmin(fit->cost_gbps, expected_gbps - fit->mean_gbps);
	const struct rs_oscillation oscillation = {
		.period_s = period_rows < MIN_PERIOD_ROWS ? NAN : period_rows * findings->row_s,
		.start_s = fit->start_s,
		.end_s = fit->end_s,
		.cycle_s = period_rows * findings->row_s,
	};

	if (cost_gbps < fit->cost_gbps / 2)
		return;
	analysis->oscillation = oscillation;
	if (is_resolved(findings, fit, &oscillation))
		return;
	analysis->oscillation.depth = fit->size_gbps / fit->high_gbps;
	analysis->oscillation.lost_bytes = rs_bytes_from_gbit(cost_gbps * seconds);
	for (size_t i = 0; i < analysis->lasting_count; i++) {
		struct rs_dip *fall = analysis->lasting[i];
		double shared_s = fmin(fall->end_s, fit->end_s) - fmax(fall->onset_s, fit->start_s);
		double shared_bytes = rs_bytes_from_gbit(cost_gbps * fmax(shared_s, 0));

		fall->lost_bytes =
			fall->lost_bytes > 2 * shared_bytes ? fall->lost_bytes - shared_bytes : 0;
	}
	rs_keep_falls(analysis, is_apart_from, fit);
	if (seconds > rs_span_s(findings) / 2)
		findings->baseline_gbps = fmax(findings->baseline_gbps, fit->mean_gbps + cost_gbps);
}

int rs_measure_oscillation(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_findings *findings = analysis->findings;
	uint64_t rows_in_value = 1;
	struct pass *pass;
	int ret;

	if (analysis->job_idles)
		return 0;
	pass = calloc(1, sizeof(*pass));
	if (!pass)
		return rs_out_of_memory(err);
	pass->findings = findings;
	pass->last_gbps[WHOLE] = NAN;
	pass->last_gbps[WITHOUT_DIPS] = findings->baseline_gbps;
	for (size_t i = 0; i < SCALES; i++, rows_in_value *= SCALE_FACTOR) {
		pass->scales[i].group_rows = i ? SCALE_FACTOR : 1;
		pass->scales[i].block_stride =
			findings->rows / rows_in_value / BLOCK / MAX_BLOCKS + 1;
		pass->scales[i].start_s = findings->start_s;
	}
	ret = rs_scan(analysis, false, add_row, pass, err);
	rows_in_value = 1;
	for (size_t i = 0; !ret && i < SCALES; i++, rows_in_value *= SCALE_FACTOR) {
		struct scale *scale = &pass->scales[i];

		/* A last block that is too short to tell goes with the one before it. */
		if (scale->fit.period > 0 && scale->fit.end_s >= scale->start_s &&
		    (double)scale->count < 4 * MIN_CYCLES * scale->fit.period)
			scale->fit.end_s = findings->end_s;
		close_block(pass, scale, findings->end_s);
		if (scale->fit.period > 0) {
			publish(analysis, &scale->fit, scale->fit.period * (double)rows_in_value);
			break;
		}
	}
	free(pass);
	return ret;
}
