/*
 * Each cycle is cut into blocks, and each block gives its median. The steps between neighbouring
 * blocks show the noise, drift included, against which the step across a pause is tested.
 */
#include "analysis/rtt_refill.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stats.h"
#include "analysis/welch.h"

/* Long blocks suit independent noise, and short ones drift. The fit with the least error is used.
 */
enum { MIN_BLOCKS = 4, MAX_BLOCKS = 32, MIN_ROWS_PER_BLOCK = 3, MIN_CYCLES = 4 };
#define MIN_DROP_ERRORS 4.5
/* The slopes of a cycle's halves may differ by this share of the slope, and so many errors. */
#define MAX_BEND_SHARE 0.15
#define MAX_BEND_ERRORS 3.5
/* An error that comes from the scatter of a few cycles may be too small by chance. */
#define SCATTER_MARGIN 1.5
/* Slopes that differ from the drops by more than this hold a steady drift. */
#define MAX_DISAGREEMENT_ERRORS 3.0

struct cycle {
	size_t rows;
	double shares[RS_MAX_ROWS_PER_REFILL]; /* Each row's time, as a share of the load's. */
	double rtts_us[RS_MAX_ROWS_PER_REFILL];
	double medians_us[MAX_BLOCKS];
	bool whole; /* Every block has a median. */
};

struct pass {
	double load_s, period_s;
	struct cycle cycles[RS_MAX_REFILLS];
};

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;
	double time_s = (row->start_s + row->end_s) / 2, index = floor(time_s / pass->period_s);
	double share = (time_s - index * pass->period_s) / pass->load_s;
	struct cycle *cycle;

	if (!(row->rtt_us > 0 && share < 1 && index >= 0 && index < RS_MAX_REFILLS))
		return;
	cycle = &pass->cycles[(size_t)index];
	if (cycle->rows == RS_MAX_ROWS_PER_REFILL)
		return;
	cycle->shares[cycle->rows] = share;
	cycle->rtts_us[cycle->rows++] = row->rtt_us;
}

static void take_medians(struct cycle *cycle, size_t blocks)
{
	double values[RS_MAX_ROWS_PER_REFILL];

	cycle->whole = true;
	for (size_t block = 0, first = 0; block < blocks; block++) {
		size_t end = rs_lower_bound(cycle->shares, cycle->rows,
					    (double)(block + 1) / (double)blocks);

		memcpy(values, cycle->rtts_us + first, (end - first) * sizeof(*values));
		cycle->medians_us[block] = rs_median(values, end - first);
		cycle->whole &= end - first >= MIN_ROWS_PER_BLOCK;
		first = end;
	}
}

/* By least squares, in microseconds for the whole cycle. */
static double rise_us(const struct cycle *cycle, size_t blocks)
{
	double products = 0, squares = 0;

	for (size_t block = 0; block < blocks; block++) {
		double share = ((double)block + 0.5) / (double)blocks - 0.5;

		products += share * cycle->medians_us[block];
		squares += share * share;
	}
	return products / squares;
}

/* The mean step in the first half of a cycle, less that in the second. The middle one is left out.
 */
static double bend_us(const struct rs_running_stats *steps, size_t blocks)
{
	size_t half = blocks / 2 - 1;
	double sum_us = 0;

	for (size_t i = 1; i <= half; i++)
		sum_us += steps[i].mean - steps[blocks - i].mean;
	return sum_us / (double)half;
}

static struct rs_refill fit(struct pass *pass, size_t blocks)
{
	/* By the block that they lead to. The first is the step across a pause. */
	struct rs_running_stats steps[MAX_BLOCKS] = { 0 }, rises = { 0 };
	double count = (double)blocks, step_us = 0, squares = 0, noise_us, scatter_ppm;
	struct rs_refill refill = { .ppm = NAN, .ppm_error = NAN };

	for (struct cycle *cycle = pass->cycles; cycle < pass->cycles + RS_MAX_REFILLS; cycle++) {
		take_medians(cycle, blocks);
		if (!cycle->whole)
			continue;
		if (cycle > pass->cycles && cycle[-1].whole)
			rs_running_stats_add(steps, cycle->medians_us[0] -
							    cycle[-1].medians_us[blocks - 1]);
		for (size_t i = 1; i < blocks; i++)
			rs_running_stats_add(&steps[i],
					     cycle->medians_us[i] - cycle->medians_us[i - 1]);
		rs_running_stats_add(&rises, rise_us(cycle, blocks) / pass->load_s);
	}
	if (steps->count + 1 < MIN_CYCLES)
		return refill;
	for (size_t i = 1; i < blocks; i++) {
		step_us += steps[i].mean / (count - 1);
		squares += steps[i].squares;
	}
	noise_us = sqrt(squares / (count - 1) / (double)(rises.count - 1));
	refill.cycles = rises.count;
	refill.ppm = (step_us - steps->mean) / pass->load_s;
	refill.ppm_error =
		noise_us / sqrt((double)steps->count) * count / (count - 1) / pass->load_s;
	refill.drains = refill.ppm > MIN_DROP_ERRORS * refill.ppm_error;
	refill.even = fabs(bend_us(steps, blocks)) <=
		      MAX_BEND_SHARE * refill.ppm * pass->load_s / count +
			      MAX_BEND_ERRORS * noise_us *
				      sqrt(2 / (count / 2 - 1) / (double)rises.count);
	/* Without drift, the slopes themselves are more exact than the drops. */
	scatter_ppm = SCATTER_MARGIN *
		      sqrt(rises.squares / (double)(rises.count - 1) / (double)rises.count);
	if (refill.drains && scatter_ppm < refill.ppm_error &&
	    fabs(rises.mean - refill.ppm) < MAX_DISAGREEMENT_ERRORS * refill.ppm_error) {
		refill.ppm = rises.mean;
		refill.ppm_error = scatter_ppm;
	}
	return refill;
}

int rs_fit_refills(const struct rs_rows *rows, double load_s, double pause_s,
		   struct rs_refill *refill, struct rs_error *err)
{
	struct pass *pass = calloc(1, sizeof(*pass));
	bool even = true;
	int ret;

	if (!pass)
		return rs_out_of_memory(err);
	pass->load_s = load_s;
	pass->period_s = load_s + pause_s;
	ret = rows->scan(rows->state, false, add_row, pass, err);
	for (size_t blocks = MIN_BLOCKS; !ret && blocks <= MAX_BLOCKS; blocks *= 2) {
		struct rs_refill candidate = fit(pass, blocks);

		even &= candidate.even || !candidate.drains;
		if (blocks == MIN_BLOCKS || candidate.ppm_error < refill->ppm_error)
			*refill = candidate;
	}
	refill->even = even;
	free(pass);
	return ret;
}
