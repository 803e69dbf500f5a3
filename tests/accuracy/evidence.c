/*
 * Judges the counters as recorded: the one that should tell the cause must be beyond chance, and
 * the background must not go with the dips by accident.
 */
#include <math.h>
#include <stdlib.h>

#include "trial.h"

#define BEYOND_CHANCE 1e-5
#define WITHIN_CHANCE 0.02
/* Paused time, as shares of the lost time. */
#define COVERING_SHARE 0.85
#define HARMLESS_SHARE 0.25
/* Rows before the onset in which its event may already show. */
#define EARLY_ROWS 2

static double binomial_tail(int tries, int hits, double share)
{
	double sum = 0;

	if (share >= 1)
		return 1;
	for (int k = hits; k <= tries; k++)
		sum += exp(lgamma(tries + 1) - lgamma(k + 1) - lgamma(tries - k + 1) +
			   k * log(share) + (tries - k) * log1p(-share));
	return sum;
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/*
 * Takes the rise that all but @share of the fault's onsets reach. Returns the chance that as many
 * would reach it if all the run's dips lay anywhere.
 */
static double coincidence(const struct trial *trial, const struct fault *fault, int column,
			  double share)
{
	static double totals[MAX_ROWS + 1];
	double at_onsets[MAX_DIPS], bar;
	int width = reach(reader_of(trial, column)) + 1, starts = trial->rows - width + 1;
	int count = 0, skipped, reached = 0;

	for (int row = 0; row < trial->rows; row++)
		totals[row + 1] = totals[row] +
				  (trial->rises[column][row] > 0 ? trial->rises[column][row] : 0);
	for (int i = 0; i < trial->dip_count; i++) {
		int start = (int)fmin(trial->dips[i].onset - EARLY_ROWS, starts - 1);

		if (trial->dips[i].fault == fault)
			at_onsets[count++] = totals[start + width] - totals[start];
	}
	qsort(at_onsets, count, sizeof(at_onsets[0]), ascending);
	skipped = (int)(share * count);
	bar = at_onsets[skipped];
	while (skipped && at_onsets[skipped - 1] == bar)
		skipped--;
	for (int start = 0; start < starts; start++)
		reached += totals[start + width] - totals[start] >= bar;
	return binomial_tail(trial->dip_count, count - skipped, (double)reached / starts);
}

static double lost_us(const struct trial *trial, const struct fault *fault)
{
	return fault->lost * trial->interval_s * 1e6;
}

static bool is_told(const struct trial *trial, const struct fault *fault)
{
	uint64_t telling = fault->traces & trial->columns & columns_of(fault->supported);

	/* Paused time that covers the lost time is enough, however slowly it was read. */
	if (fault->supported == PFC_BACKPRESSURE && trial->fault_count == 1 && !trial->background &&
	    largest_total(trial, telling & AT_SENDER(PAUSE_RX_US)) >=
		    COVERING_SHARE * lost_us(trial, fault))
		return true;
	/* One or two falls can do no better than their share of the time, which their class judges.
	 */
	if (trial->dip_count <= 2)
		return !telling || largest_total(trial, telling) > 0;
	for (int column = 0; column < COLUMNS; column++)
		if (telling & BIT(column) &&
		    coincidence(trial, fault, column, 0.05) <= BEYOND_CHANCE)
			return true;
	return !telling;
}

/* Paused time that covers the lost time would name the cause, whenever it was counted. */
static bool is_covered_by_background(const struct trial *trial, const struct fault *fault)
{
	for (int i = 0; i < trial->fault_count; i++)
		if (trial->faults[i].traces & PAUSE_COLUMNS && !(trial->over_level & PAUSE_COLUMNS))
			return false;
	return fault->supported != PFC_BACKPRESSURE &&
	       largest_total(trial, trial->background & PAUSE_TIME_COLUMNS) >
		       HARMLESS_SHARE * lost_us(trial, fault);
}

static bool is_framed(const struct trial *trial, const struct fault *fault)
{
	static const double shares[] = { 0.1, 0.5, 0.8, 0.99 };
	uint64_t unrelated = trial->background & trial->columns & ~fault->traces;

	/* That the readings after a stall are larger is the point of the class. */
	if (trial->held_samplers)
		return false;
	for (int column = 0; column < COLUMNS; column++)
		for (int i = 0; i < COUNT(shares) && unrelated & BIT(column); i++)
			if (coincidence(trial, fault, column, shares[i]) < WITHIN_CHANCE)
				return true;
	return is_covered_by_background(trial, fault);
}

bool evidence_is_fair(const struct trial *trial)
{
	for (int i = 0; i < trial->fault_count; i++)
		if (!is_told(trial, &trial->faults[i]) || is_framed(trial, &trial->faults[i]))
			return false;
	return true;
}
