/* What the counters count in each row, and then what their readers show of it. */
#include <math.h>
#include <string.h>

#include "trial.h"

#define PAUSE_TIME_COLUMNS (AT_SENDER(PAUSE_RX_US) | AT_RECEIVER(PAUSE_TX_US))
#define LINK_DOWN_COLUMNS (AT_SENDER(LINK_DOWN) | AT_RECEIVER(LINK_DOWN))
/* Background pauses take at most this share of a row, which is too little to see in the rate. */
#define BACKGROUND_PAUSED_SHARE 5e-4
/* Several marks share a CNP. */
#define MARKS_A_CNP 3

enum pattern { TRICKLE, RANDOM_BURSTS, PERIODIC_BURSTS, PATTERNS };

static void add(struct trial *trial, unsigned columns, int row, double events, double paused_share)
{
	for (columns &= trial->columns; columns; columns &= columns - 1) {
		int column = ffs((int)columns) - 1;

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
	unsigned repeated = fault->traces & ~LINK_DOWN_COLUMNS;
	double paused = fault->cause == PFC_BACKPRESSURE ? 1 : 0.3;
	/* The event comes a little before the fall, so at times in the row before. */
	int first = (int)(dip->onset - between(&trial->dice, 0, 0.2));
	double events = ceil(strength * between(&trial->dice, 0.5, 1));

	add(trial, fault->traces & LINK_DOWN_COLUMNS, first, 1, 0);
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

static void count_background(struct trial *trial, unsigned columns)
{
	struct dice *dice = &trial->dice;
	bool watching = trial->form == WATCH_FOLDER;
	enum pattern pattern = watching ? TRICKLE : below(&trial->kept, PATTERNS);
	double mean = log_between(dice, 0.003, watching ? 1 : 30);
	double spacing = log_between(dice, 10, trial->rows / 6.0), next = between(dice, 0, spacing);
	double burst = log_between(dice, 1, 300);

	for (int row = 0; row < trial->rows; row++) {
		double events = 0;

		/* A watched job has nothing to be marked while it is idle. */
		if (pattern == TRICKLE) {
			events = poisson(dice, watching ? mean * (1 - trial->loss[row]) : mean);
		} else if (row >= next) {
			events = 1 + poisson(dice, burst);
			next += spacing * (pattern == RANDOM_BURSTS ? exponential(dice) : 1);
		}
		add(trial, columns, row, events,
		    BACKGROUND_PAUSED_SHARE * events / (events + mean));
	}
}

/* Enough events in every row to hold the rate down, and the paused time that the shortfall takes.
 */
static void count_steady(struct trial *trial)
{
	double ceiling_gbps = trial->hosts[SENDER].link_gbps * payload_share(trial);
	double mean = fmax(2, log_between(&trial->dice, 2e3, 5e4) * trial->interval_s);

	for (int row = 0; row < trial->rows; row++)
		add(trial, trial->steady, row, poisson(&trial->dice, mean),
		    fmax(0, 1 - gbps_at(trial, row) / ceiling_gbps));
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
		if (row < next)
			continue;
		next += reader->pace + (reader->uneven ? below(&dice, reader->pace / 4 + 1) : 0);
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
	if (trial->background & ECN_COLUMNS)
		count_background(trial, ECN_COLUMNS);
	if (trial->background & PAUSE_COLUMNS)
		count_background(trial, trial->background & PAUSE_COLUMNS);
	if (trial->steady)
		count_steady(trial);
	for (int column = 0; column < COLUMNS; column++) {
		if (column % COUNTERS == 0 || column % COUNTERS == PAUSE_RX)
			readings = dice_from(&readings);
		if (trial->columns & BIT(column))
			read_column(trial, column, readings);
	}
}
