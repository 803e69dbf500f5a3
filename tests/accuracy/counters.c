/* What the counters count in each row, and then what their readers show of it. */
#include <math.h>
#include <string.h>

#include "trial.h"

/* Several marks share a CNP. */
#define MARKS_A_CNP 3

enum pattern { TRICKLE, RANDOM_BURSTS, PERIODIC_BURSTS, PATTERNS };

static void add(struct trial *trial, uint64_t columns, int row, double events, double paused_share)
{
	for (columns &= trial->columns; columns; columns &= columns - 1) {
		int column = ffsll((long long)columns) - 1;

		if (BIT(column) & PAUSE_TIME_COLUMNS)
			trial->rises[column][row] += paused_share * trial->interval_s * 1e6;
		else if (column % COUNTERS == ECN_MARKED)
			trial->rises[column][row] += MARKS_A_CNP * events;
		else
			trial->rises[column][row] += events;
	}
}

static void count_dip(struct trial *trial, const struct dip *dip, double strength)
{
	const struct fault *fault = dip->fault;
	uint64_t repeated = fault->traces & ~AT_EITHER(LINK_DOWN);
	double paused = fault->cause == PFC_BACKPRESSURE ? 1 : 0.3;
	/* The event comes a little before the fall, so at times in the row before. */
	int first = (int)(dip->onset - between(&trial->dice, 0, 0.2));
	double events = ceil(strength * between(&trial->dice, 0.5, 1));

	add(trial, fault->traces & AT_EITHER(LINK_DOWN), first, 1, 0);
	add(trial, repeated, first, fault->throughout ? 1 : events, 0);
	for (int row = (int)dip->onset; row < dip->onset + dip->length; row++)
		add(trial, repeated, row,
		    fault->throughout ? events * trial->loss[row] / dip->depth : 0,
		    paused * trial->loss[row]);
}

static void count_fault(struct trial *trial, const struct fault *fault)
{
	double strength = chance(&trial->dice, 0.25) ? 1 : log_between(&trial->dice, 1, 500);

	for (int i = 0; i < trial->dip_count; i++)
		if (trial->dips[i].fault == fault)
			count_dip(trial, &trial->dips[i], strength);
}

/* A multiple of a level that is clearly under it or clearly over it. */
static double draw_multiple(struct trial *trial, bool over, double most)
{
	return over ? log_between(&trial->dice, 2.5, most) : log_between(&trial->dice, 0.003, 0.35);
}

static double draw_total(struct trial *trial, enum cause cause, bool over)
{
	switch (cause) {
	case ECN_CONGESTION:
		return cnp_level(trial) * draw_multiple(trial, over, 50);
	case PFC_BACKPRESSURE:
		/* Frames that are many but short are harmless, where their time is read. */
		over |= trial->columns & AT_SENDER(PAUSE_RX_US) && chance(&trial->kept, 0.3);
		return PAUSE_LEVEL_A_SECOND * trial->rows * trial->interval_s *
		       draw_multiple(trial, over, 50);
	case RECEIVER_NOT_READY:
		return RNR_LEVEL * draw_multiple(trial, over, 500);
	default:
		return log_between(&trial->dice, 2 * ALL_THROUGH_EVENTS, 5.0 * trial->rows);
	}
}

static double draw_paused_share(struct trial *trial, bool over)
{
	double share = PAUSED_LEVEL * draw_multiple(trial, over, 6);

	for (int i = 0; i < trial->fault_count && !over; i++)
		share = fmin(share, 0.2 * trial->faults[i].lost / trial->rows);
	return share;
}

static void count_background(struct trial *trial, enum cause cause)
{
	struct dice *dice = &trial->dice;
	uint64_t columns = trial->background & columns_of(cause);
	bool over = trial->over_level & columns, watching = trial->form == WATCH_FOLDER;
	bool losing = cause == LINK_ERRORS || cause == PACKET_LOSS;
	enum pattern pattern = below(&trial->kept, PATTERNS);
	double mean = draw_total(trial, cause, over) / trial->rows;
	double paused_share = draw_paused_share(trial, over);
	double spacing = fmax(log_between(dice, 10, trial->rows / 6.0), 1 / mean);
	double next = between(dice, 0, spacing);

	if (losing && chance(&trial->kept, 0.4)) {
		add(trial, columns, below(dice, trial->rows), 1, 0);
		return;
	}
	/* Pauses this long would be dips if they came in bursts. */
	if (watching || losing || trial->held_samplers || (over && cause == PFC_BACKPRESSURE))
		pattern = TRICKLE;
	for (int row = 0; row < trial->rows; row++) {
		double events = 0;

		/* A watched job has nothing to be marked while it is idle. */
		if (pattern == TRICKLE)
			events = poisson(dice, watching ? mean * (1 - trial->loss[row]) : mean);
		while (pattern != TRICKLE && row >= next) {
			events += 1 + poisson(dice, mean * spacing - 1);
			next += spacing * (pattern == RANDOM_BURSTS ? exponential(dice) : 1);
		}
		/* No pause in a burst takes enough of its row to show in the rate. */
		add(trial, columns, row, events,
		    fmin(paused_share * events / mean, pattern == TRICKLE ? 1 : PAUSED_LEVEL));
	}
}

void count_while_down(struct trial *trial, uint64_t columns)
{
	double mean = fmax(2, log_between(&trial->dice, 2e3, 5e4) * trial->interval_s), down = 0;

	for (int row = 0; row < trial->rows; row++)
		down += trial->loss[row] > 0;
	if (columns & ECN_COLUMNS)
		mean = fmax(mean, cnp_level(trial) * draw_multiple(trial, true, 20) / down);
	trial->steady = columns;
	for (int row = 0; row < trial->rows; row++) {
		bool is_down = trial->loss[row] > 0;

		trial->events[row] = is_down ? poisson(&trial->dice, mean) : 0;
		trial->paused[row] =
			is_down ? fmax(0, 1 - gbps_at(trial, row) / trial->level_gbps) : 0;
	}
}

/* @dice is a copy, so that the columns of one reader are read in the same rows. */
static void read_column(struct trial *trial, int column, struct dice dice)
{
	static double totals[MAX_ROWS];
	const struct reader *reader = reader_of(trial, column);
	double *rises = trial->rises[column], total = 0, shown = 0;
	int next = below(&dice, reader->pace);

	for (int row = 0; row < trial->rows; row++)
		totals[row] = total += rises[row];
	for (int row = 0; row < trial->rows; row++) {
		int seen = row - reader->lag < trial->rows ? row - reader->lag : row;

		rises[row] = reader->cached ? 0 : NAN;
		if (row < next || (is_local(trial, column) && is_held(trial, row)))
			continue;
		next = row + reader->pace +
		       (reader->uneven ? below(&dice, reader->pace / 4 + 1) : 0);
		if (chance(&dice, reader->failing_share))
			continue;
		rises[row] = seen < 0 ? 0 : floor(totals[seen]) - shown;
		shown += rises[row];
	}
}

void draw_counters(struct trial *trial)
{
	struct dice readings = dice_from(&trial->dice);

	for (int column = 0; column < COLUMNS; column++)
		memset(trial->rises[column], 0, trial->rows * sizeof(double));
	for (int i = 0; i < trial->fault_count; i++)
		count_fault(trial, &trial->faults[i]);
	for (enum cause cause = 0; cause < UNEXPLAINED; cause++)
		if (trial->background & columns_of(cause))
			count_background(trial, cause);
	for (int row = 0; row < trial->rows && trial->steady; row++)
		add(trial, trial->steady, row, trial->events[row], trial->paused[row]);
	for (int column = 0; column < COLUMNS; column++) {
		if (column % COUNTERS == 0 || column % COUNTERS == PAUSE_RX)
			readings = dice_from(&readings);
		if (trial->columns & BIT(column))
			read_column(trial, column, readings);
	}
}
