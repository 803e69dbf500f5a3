/* Classes whose dips have a period that is not simply the gap from one to the next. */
#include <math.h>

#include "classes.h"

#define FEWEST_PERIODS 15
#define MOST_PERIODS 150
#define LARGEST_GROUP 5
/* Of the period. */
#define LONGEST_GROUP_SHARE 0.3
/* Of a rhythm's dips, this share may give way to the other's. */
#define MOST_MISSED_SHARE 0.25
/* Two periods' ratio is this far from any whole number, or whole number and a half. */
#define RATIO_CLEARANCE 0.12
#define FEWEST_DRIFTING_DIPS 30

static void size_dips(struct trial *trial, struct fault *fault, double longest)
{
	fault->length = log_between(&trial->dice, 1, fmax(1, longest));
	fault->spread = between(&trial->dice, 1, 1.3);
	fault->jitter = chance(&trial->kept, 0.7) ? log_between(&trial->dice, 0.002, 0.02) : 0;
}

static double jittered(struct trial *trial, const struct fault *fault, double due)
{
	return due + fault->period * fault->jitter * gaussian(&trial->dice);
}

static bool finish(struct trial *trial)
{
	sort_dips(trial);
	return shape_dips(trial) && record(trial);
}

/* Returns whether all of them found room. */
static bool place_group(struct trial *trial, double onset, int dips, double gap, double spread)
{
	struct fault *fault = &trial->faults[0];

	for (int i = 0; i < dips; i++) {
		double length = draw_length(trial, fault);

		if (length > 2 * fault->length || !place(trial, fault, onset, length))
			return false;
		onset += length + gap * between(&trial->dice, 1, spread);
	}
	return true;
}

bool plant_dip_groups(struct trial *trial, enum cause unused)
{
	enum cause cause = draw_cause(trial, false);
	int dips = 2 + below(&trial->kept, LARGEST_GROUP - 1), groups = 0;
	bool alike = chance(&trial->kept, 0.7);
	double spread = chance(&trial->kept, 0.5) ? 1 : between(&trial->dice, 1, 2), room, gap, due;
	struct fault *fault = &trial->faults[0];

	draw_sound_scene(trial, BIT(cause), FOLDER_SHARE);
	add_fault(trial, cause, true);
	fault->period = trial->rows / log_between(&trial->dice, FEWEST_PERIODS + 2, MOST_PERIODS);
	/* For each dip with the gap after it. */
	room = LONGEST_GROUP_SHARE * fault->period / dips;
	size_dips(trial, fault, room / 4);
	gap = log_between(&trial->dice, rest(trial) + 0.1, room / 2 / spread);
	if (room / 2 / spread <= rest(trial) + 0.1 || fault->period < 2 * shortest_cycle(trial))
		return false;
	due = margin(trial) + fault->period * between(&trial->dice, 0.1, 0.7);
	for (; due + (groups + 0.5) * fault->period + margin(trial) < trial->rows; groups++)
		if (!place_group(trial, jittered(trial, fault, due + groups * fault->period),
				 alike ? dips : 2 + below(&trial->dice, dips - 1), gap, spread))
			return false;
	remark(trial, "; %d groups of %s%d, %.1f to %.1f rows between dips", groups,
	       alike ? "" : "up to ", dips, gap, gap * spread);
	expect_period(trial, 0, fault->period, fault->jitter * M_SQRT2 / sqrt(groups));
	return finish(trial);
}

static bool lay_rhythm(struct trial *trial, int rhythm)
{
	struct fault *fault = &trial->faults[rhythm];
	double first = between(&trial->dice, 0, fault->period);
	int beats = (int)((trial->rows - first) / fault->period) + 1;

	for (int beat = 0; beat < beats; beat++) {
		double length = draw_length(trial, fault);

		place(trial, fault, jittered(trial, fault, first + beat * fault->period), length);
	}
	fault->missed_share = 1 - (double)fault->dips / beats;
	expect_period(trial, rhythm, fault->period, fault->jitter * M_SQRT2 / sqrt(beats));
	return fault->dips >= FEWEST_PERIODS && fault->missed_share <= MOST_MISSED_SHARE;
}

bool plant_two_rhythms(struct trial *trial, enum cause unused)
{
	enum cause first = draw_cause(trial, false), second = draw_cause(trial, false);
	double ratio = log_between(&trial->dice, 1.2, 6);
	struct fault *slow = &trial->faults[0], *fast = &trial->faults[1];

	draw_sound_scene(trial, BIT(first) | BIT(second), FOLDER_SHARE);
	add_fault(trial, first, true);
	add_fault(trial, second, true);
	slow->period =
		trial->rows / log_between(&trial->dice, FEWEST_PERIODS + 2, MOST_PERIODS / 2.0);
	fast->period = slow->period / ratio;
	size_dips(trial, slow, 0.1 * fast->period);
	size_dips(trial, fast, 0.1 * fast->period);
	return fabs(2 * ratio - round(2 * ratio)) >= 2 * RATIO_CLEARANCE &&
	       fast->period >= shortest_cycle(trial) && lay_rhythm(trial, 0) &&
	       lay_rhythm(trial, 1) && finish(trial);
}

/* The period at @time: it changes by @growth over the run, evenly or in @steps. */
static double period_at(const struct trial *trial, double growth, int steps, double time)
{
	double x = fmin(time / trial->rows, 1 - 1e-9);

	return trial->faults[0].period * pow(growth, steps ? floor(x * steps) / (steps - 1) : x);
}

/* A third of the run may be counted in time or in dips: the wider reading holds. */
static void expect_drift(struct trial *trial, double growth, int steps)
{
	struct fault *fault = &trial->faults[0];
	double early = fmax(trial->rows / 3.0, trial->dips[trial->dip_count / 3].onset);
	double late = fmin(trial->rows * 2 / 3.0, trial->dips[trial->dip_count * 2 / 3].onset);
	double times[] = { 0, early, late, trial->rows }, periods_s[COUNT(times)];

	for (int i = 0; i < COUNT(times); i++) {
		fault->periods[i] = period_at(trial, growth, steps, times[i]);
		periods_s[i] = fault->periods[i] * trial->interval_s;
	}
	trial->answer.period_drift_s = drift_through(periods_s);
	remark(trial, "; period from %.1f to %.1f rows in %d steps", fault->periods[0],
	       fault->periods[3], steps);
}

bool plant_drift(struct trial *trial, enum cause unused)
{
	enum cause cause = chance(&trial->kept, 0.5) ? CLOCK_MISMATCH : draw_cause(trial, false);
	double change = log_between(&trial->kept, 1.5, 4), shortest, onset;
	double growth = chance(&trial->kept, 0.5) ? change : 1 / change;
	int steps = chance(&trial->kept, 0.3) ? 4 + below(&trial->kept, 5) : 0;
	struct fault *fault = &trial->faults[0];

	draw_sound_scene(trial, BIT(cause), FOLDER_SHARE);
	add_fault(trial, cause, true);
	shortest = trial->rows / sqrt(change) /
		   log_between(&trial->dice, FEWEST_DRIFTING_DIPS, 2 * MOST_PERIODS);
	fault->period = growth > 1 ? shortest : shortest * change;
	size_dips(trial, fault, 0.3 * shortest);
	if (shortest < shortest_cycle(trial))
		return false;
	onset = margin(trial) + between(&trial->dice, 0, 0.6) * fault->period;
	for (;;) {
		double length = draw_length(trial, fault);

		if (length > 0.5 * shortest)
			return false;
		if (onset + length + margin(trial) > trial->rows)
			break;
		if (!place(trial, fault, onset, length))
			return false;
		onset += period_at(trial, growth, steps, onset) *
			 (1 + fault->jitter * gaussian(&trial->dice));
	}
	if (fault->dips < FEWEST_DRIFTING_DIPS)
		return false;
	expect_drift(trial, growth, steps);
	/* A clock's climb must not pass the threshold without a dip. */
	trial->rows = (int)fmin(trial->rows, onset);
	if (!finish(trial))
		return false;
	if (shortest < SHORTEST_DIP_PERIOD)
		trial->answer.kind = ANY_KIND;
	return true;
}
