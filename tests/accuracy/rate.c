/* The throughput: a level, its noise, and what the dips or a job's pauses take from it. */
#include <math.h>
#include <string.h>

#include "trial.h"

#define LEAST_DEPTH 0.012
#define LEAST_DEVIATIONS 8
#define LEAST_EXCURSIONS 2
#define DEEPEST 0.95
/* Under noise that asks for deeper dips than this, no level is left to speak of. */
#define NOISIEST 0.6
#define SAMPLES_A_ROW 4

double gbps_at(const struct trial *trial, int row)
{
	return trial->level_gbps * (1 - trial->loss[row]) * (1 + trial->wobble[row]);
}

static double draw_shock(struct trial *trial, double freedom)
{
	struct dice *dice = &trial->dice;
	double size;

	switch (trial->noise) {
	case STUDENT:
		return student(dice, freedom);
	case LAPLACE:
		size = exponential(dice);
		return chance(dice, 0.5) ? size : -size;
	case SKEWED:
		return -fabs(gaussian(dice)) + sqrt(2 / M_PI);
	default:
		return gaussian(dice);
	}
}

bool draw_noise(struct trial *trial)
{
	double freedom = between(&trial->dice, 3, 6), value = 0, sum = 0, squares = 0;
	double mean, scale, rise = 0, fall = 0;

	memset(trial->loss, 0, trial->rows * sizeof(trial->loss[0]));
	for (int row = 0; row < trial->rows; row++) {
		value = trial->correlation * value + draw_shock(trial, freedom);
		trial->wobble[row] = value;
		sum += value;
		squares += value * value;
	}
	mean = sum / trial->rows;
	scale = trial->noise_sd / sqrt(squares / trial->rows - mean * mean);
	for (int row = 0; row < trial->rows; row++) {
		trial->wobble[row] = (trial->wobble[row] - mean) * scale;
		rise = fmax(rise, trial->wobble[row]);
		fall = fmax(fall, -trial->wobble[row]);
	}
	trial->least_depth = fmax(LEAST_DEVIATIONS * trial->noise_sd,
				  fmax(LEAST_EXCURSIONS * fmax(rise, fall), LEAST_DEPTH));
	/* A far fall with nothing like it above the level would be a dip to any reader. */
	return trial->least_depth <= NOISIEST && fall <= fmax(6 * trial->noise_sd, 1.5 * rise);
}

/* The share of the full depth, @x of the way through. */
static double profile(enum shape shape, double x)
{
	switch (shape) {
	case SAWTOOTH:
		return 1 - x;
	case EXPONENTIAL:
		return (exp(-4 * x) - exp(-4)) / (1 - exp(-4));
	case STAIRS:
		return exp2(-floor(5 * x));
	case TWIN:
		return x < 0.5 ? 1 - 0.8 * x : 2 - 2 * x;
	case VEE:
		return 1 - fabs(2 * x - 1);
	case BELL:
		return pow(sin(M_PI * x), 2);
	case SLIDE:
		return x;
	default:
		return 1;
	}
}

static double mean_in_row(const struct dip *dip, int row)
{
	double from = fmax(row, dip->onset), to = fmin(row + 1, dip->onset + dip->length), sum = 0;

	for (int i = 0; i < SAMPLES_A_ROW; i++) {
		double time = from + (to - from) * (i + 0.5) / SAMPLES_A_ROW;

		sum += profile(dip->fault->shape, (time - dip->onset) / dip->length);
	}
	return sum / SAMPLES_A_ROW * (to - from);
}

/* The depth of the lowest row, which has @peak of the profile in it. */
static double draw_depth(struct trial *trial, const struct dip *dip, double peak, double least)
{
	const struct fault *fault = dip->fault;
	double gap_us = dip->length * trial->interval_s * 1e6;

	if (fault->outage)
		return peak;
	/* The posted work completes during the gap, and its bytes are spread over it. */
	if (fault->cause == HOST_STALL)
		return peak * (1 - posted_us(trial) / gap_us);
	return fmax(least, fmin(DEEPEST, fault->depth * log_between(&trial->dice, 1 / fault->spread,
								    fault->spread)));
}

static bool carve(struct trial *trial, struct dip *dip)
{
	int first = (int)dip->onset, end = (int)ceil(dip->onset + dip->length), lowest = first;
	double *loss = trial->loss, peak, least;

	for (int row = first; row < end; row++) {
		loss[row] = mean_in_row(dip, row);
		lowest = loss[row] > loss[lowest] ? row : lowest;
	}
	peak = loss[lowest];
	/* Deep enough both without the noise and as recorded. */
	least = 1 - (1 - trial->least_depth) / (1 + fmax(trial->wobble[lowest], 0));
	dip->depth = draw_depth(trial, dip, peak, least);
	for (int row = first; row < end; row++) {
		loss[row] = loss[row] / peak * dip->depth;
		dip->fault->lost += loss[row];
	}
	return dip->depth >= least;
}

bool carve_dips(struct trial *trial)
{
	for (int i = 0; i < trial->fault_count; i++) {
		double deepest = chance(&trial->kept, 0.3) ? 1.2 * trial->least_depth : DEEPEST;

		trial->faults[i].depth = log_between(&trial->dice, trial->least_depth, deepest);
	}
	for (int i = 0; i < trial->dip_count; i++)
		if (!carve(trial, &trial->dips[i]))
			return false;
	return true;
}

/* A job that computes, then sends, in steps that are even or not. */
void draw_bursts(struct trial *trial)
{
	struct dice *dice = &trial->dice;
	double step = log_between(dice, 10, trial->rows / 8.0), busy = between(dice, 0.1, 0.9);
	double spread = chance(dice, 0.6) ? between(dice, 1, 1.05) : between(dice, 1.3, 4);
	double idle = chance(dice, 0.6) ? 1 : between(dice, 0.98, 1);
	double reverse = chance(dice, 0.6) ? 1 : log_between(dice, 0.001, 0.02);
	double time = between(dice, 0, step * busy);

	while (time < trial->rows) {
		double end = time + step * (1 - busy) * log_between(dice, 1 / spread, spread);

		for (int row = (int)time; row < fmin(end, trial->rows); row++)
			trial->loss[row] += idle * (fmin(row + 1, end) - fmax(row, time));
		time = end + step * busy * log_between(dice, 1 / spread, spread);
	}
	for (int row = 0; row < trial->rows; row++)
		trial->reverse_gbps[row] = gbps_at(trial, row) * reverse * between(dice, 0.99, 1);
}
