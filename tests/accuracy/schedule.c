/* Places the dips in time: on a beat or at random, and never touching. */
#include <math.h>
#include <stdlib.h>

#include "trial.h"

#define MOST_BEATS 300
#define MOST_IRREGULAR 150
#define LONGEST_SHARE 0.6 /* Of the period. */
#define SCORED_PERIODS 10
/* Of the gaps between the beat's dips, at least this share are one period. */
#define LEAST_SINGLE_SHARE 0.6
/* The gaps between irregular dips deviate by at least this share of their mean. */
#define LEAST_IRREGULARITY 0.4

/* The gaps between the beat's dips, less those in which another dip restarted the cycle. */
struct gaps {
	double span, last_onset;
	int periods, singles, since_last;
};

double rest(const struct trial *trial)
{
	return 3 + 1 / (1 - fmax(trial->correlation, 0));
}

double margin(const struct trial *trial)
{
	return rest(trial) + longest_reach(trial);
}

double shortest_cycle(const struct trial *trial)
{
	return 3 * fmax(rest(trial), longest_reach(trial));
}

static double shortest_dip(const struct trial *trial, const struct fault *fault)
{
	if (fault->cause == HOST_STALL)
		return fmax(0.1, 2e-6 * posted_us(trial) / trial->interval_s);
	return 1;
}

double draw_length(struct trial *trial, const struct fault *fault)
{
	double length = fault->length * log_between(&trial->dice, 1 / fault->spread, fault->spread);

	if (fault->periodic)
		length = fmin(length, LONGEST_SHARE * fault->period);
	return fmax(length, shortest_dip(trial, fault));
}

/* Dips of different faults lie far enough apart for the slowest counter to tell them apart. */
bool place(struct trial *trial, struct fault *fault, double onset, double length)
{
	double near = rest(trial), far = margin(trial);

	if (onset < far || onset + length + far > trial->rows || trial->dip_count == MAX_DIPS)
		return false;
	for (int i = 0; i < trial->dip_count; i++) {
		const struct dip *other = &trial->dips[i];
		double apart = other->fault == fault ? near : far;

		if (onset < other->onset + other->length + apart &&
		    other->onset < onset + length + apart)
			return false;
	}
	trial->dips[trial->dip_count++] = (struct dip){ onset, length, 0, fault };
	fault->dips++;
	return true;
}

static void size_irregular(struct trial *trial, struct fault *fault, double spacing)
{
	double longest = fmin(0.15 * spacing, 0.01 * trial->rows);

	fault->length = log_between(&trial->dice, fault->cause == HOST_STALL ? 0.2 : 1, longest);
	fault->spread = between(&trial->dice, 1, 2.5);
}

static void scatter(struct trial *trial, struct fault *fault, int count)
{
	struct dice *dice = &trial->dice;
	double clustered_share = chance(dice, 0.3) ? 0.6 : 0, onset = 0;
	double spacing = (double)trial->rows / (count + trial->dip_count);

	size_irregular(trial, fault, spacing);
	for (int tries = 0; tries < 20 * count && fault->dips < count; tries++) {
		if (chance(dice, clustered_share))
			onset += 0.3 * spacing * exponential(dice);
		else
			onset = between(dice, 0, trial->rows);
		place(trial, fault, onset, draw_length(trial, fault));
	}
}

static void size_beat(struct trial *trial, struct fault *fault)
{
	struct dice *kept = &trial->kept, *dice = &trial->dice;
	double most = fmin(MOST_BEATS, trial->rows / shortest_cycle(trial));
	double kind = between(kept, 0, 1), longest;

	fault->period = trial->rows / log_between(dice, fmin(6, most), most);
	longest = LONGEST_SHARE * fault->period;
	fault->length = log_between(dice, fault->cause == HOST_STALL ? 0.2 : 1, longest);
	fault->spread = chance(dice, 0.4) ? 1 : between(dice, 1, 1.3);
	if (kind < 0.12)
		fault->length = fault->spread = 1;
	else if (kind < 0.27)
		fault->length = longest * between(dice, 0.8, 1);
	fault->jitter = chance(kept, 0.75) ? log_between(dice, 0.002, 0.08) : 0;
	fault->drift = chance(kept, 0.25) ? between(dice, -0.1, 0.1) : 0;
	fault->missed_share = chance(kept, 0.25) ? between(dice, 0.02, 0.25) : 0;
}

static void count_gap(struct gaps *gaps, double onset)
{
	if (gaps->last_onset > 0) {
		gaps->span += onset - gaps->last_onset;
		gaps->periods += gaps->since_last;
		gaps->singles += gaps->since_last == 1;
	}
	gaps->last_onset = onset;
	gaps->since_last = 0;
}

/* Any dip drains the queue, so a clock mismatch starts its climb again. Returns the new @due. */
static double interrupt(struct trial *trial, struct gaps *gaps, double due)
{
	struct fault *beat = &trial->faults[0], *intruder = &trial->faults[1];
	double climb = beat->period - beat->length, length = draw_length(trial, intruder);
	double onset = due - between(&trial->dice, 0, climb);

	if (!place(trial, intruder, onset, length))
		return due;
	gaps->last_onset = 0;
	return onset + length + climb;
}

/* A wandering beat carries each error forward; the other kind keeps to a timer. */
static struct gaps lay_beat(struct trial *trial, bool wandering, double interrupted_share)
{
	struct fault *fault = &trial->faults[0];
	struct dice *dice = &trial->dice;
	double due = margin(trial) + between(dice, 0, fault->period - fault->length);
	double last_end = trial->rows - margin(trial);
	bool whole_rows = chance(dice, 0.2);
	struct gaps gaps = { 0 };

	for (;; gaps.since_last++) {
		double length = draw_length(trial, fault), onset;

		if (chance(dice, interrupted_share))
			due = interrupt(trial, &gaps, due);
		onset = due + fault->period * fault->jitter * gaussian(dice);
		due = wandering ? onset : due;
		onset = whole_rows ? round(onset) : onset;
		if (onset + length > last_end) {
			/* Half a dip may or may not count, so the run ends before it. */
			trial->rows = (int)fmin(trial->rows, onset);
			return gaps;
		}
		if (!chance(dice, fault->missed_share) && place(trial, fault, onset, length))
			count_gap(&gaps, onset);
		due += fault->period * (1 + fault->drift * (due / trial->rows - 0.5));
	}
}

static bool schedule_beat(struct trial *trial, double most_intruders_a_beat)
{
	struct fault *fault = &trial->faults[0], *intruder = &trial->faults[1];
	double share = most_intruders_a_beat * between(&trial->dice, 0.1, 1), error;
	bool restarts = fault->cause == CLOCK_MISMATCH && share > 0;
	bool wandering = chance(&trial->kept, 0.5) || fault->cause == CLOCK_MISMATCH;
	struct gaps gaps;

	size_beat(trial, fault);
	if (shortest_dip(trial, fault) > LONGEST_SHARE * fault->period)
		return false;
	if (restarts)
		size_irregular(trial, intruder, fault->period);
	gaps = lay_beat(trial, wandering, restarts ? share : 0);
	if (fault->dips < 5 || gaps.singles < LEAST_SINGLE_SHARE * (fault->dips - 1))
		return false;
	if (share > 0 && !restarts)
		scatter(trial, intruder, (int)ceil(share * fault->dips));
	if (gaps.periods < SCORED_PERIODS || 3 * intruder->dips > fault->dips)
		return true;
	error = fault->jitter * (wandering ? 1 : M_SQRT2) / sqrt(gaps.periods);
	expect_period(trial, 0, gaps.span / gaps.periods, error);
	return true;
}

/* Of the dips of @fault, or of all if it is NULL. Too few for a period cannot look regular. */
static bool looks_irregular(const struct trial *trial, const struct fault *fault)
{
	double sum = 0, squares = 0, last = 0;
	int gaps = -1;

	for (const struct dip *dip = trial->dips; dip < trial->dips + trial->dip_count; dip++) {
		if (fault && dip->fault != fault)
			continue;
		if (++gaps) {
			sum += dip->onset - last;
			squares += pow(dip->onset - last, 2);
		}
		last = dip->onset;
	}
	return gaps < 3 || squares * gaps / (sum * sum) - 1 >= pow(LEAST_IRREGULARITY, 2);
}

static int by_onset(const void *left, const void *right)
{
	const struct dip *a = left, *b = right;

	return (a->onset > b->onset) - (a->onset < b->onset);
}

void sort_dips(struct trial *trial)
{
	qsort(trial->dips, trial->dip_count, sizeof(trial->dips[0]), by_onset);
}

bool schedule_dips(struct trial *trial, double most_intruders_a_beat)
{
	double most = fmin(MOST_IRREGULAR, trial->rows / shortest_cycle(trial) / 2);
	bool periodic = trial->faults[0].periodic;

	if (periodic && !schedule_beat(trial, most_intruders_a_beat))
		return false;
	for (int i = 0; i < trial->fault_count && !periodic; i++)
		scatter(trial, &trial->faults[i], (int)log_between(&trial->dice, 3, most));
	sort_dips(trial);
	for (const struct fault *f = trial->faults; f < trial->faults + trial->fault_count; f++)
		if (!f->dips || (!f->periodic && !looks_irregular(trial, f)))
			return false;
	if (!periodic) {
		trial->answer.aperiodic = trial->dip_count >= 4;
		/* Fewer are an event, which has its own class and rules. */
		return trial->dip_count >= 3 && looks_irregular(trial, NULL);
	}
	return trial->dips[trial->dip_count - 1].onset + trial->dips[trial->dip_count - 1].length +
		       rest(trial) <=
	       trial->rows;
}
