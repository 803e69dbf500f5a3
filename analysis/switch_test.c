/*
 * Each fall is a trial. It is a hit if the counter is active at its onset, and under the null
 * hypothesis that is as likely as at any other time of the trial's own stretch. A counter that is
 * busy for a part of the run therefore gains nothing from falls that cluster in that part.
 */
#include "switch_test.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/stats.h"

/* Most clocks agree, so no offset gets most of the significance level, and the search the rest. */
#define WEIGHT_OF_NO_OFFSET 0.8
#define MAX_OFFSET_S 60.0
enum { MAX_OFFSETS_EACH_WAY = 500, MAX_TRIALS_IN_SEARCH = 100 };
#define OVER_MEDIAN 1.5
/* With thousands of falls a slight excess of hits is significant, but says nothing of one fall. */
#define MIN_HITS_PER_EXPECTED 1.4
#define MOST 0.7
/* Falls may come in groups of up to so many, and still have a period. */
enum { MAX_PER_PERIOD = 4, MIN_PERIODS = 2 };

/* The times at which an onset would be a hit, as intervals that do not touch. */
struct activity {
	const struct rs_switch_test *test;
	double first_s, last_s; /* Of the readings. */
	size_t count;
	double *starts_s, *ends_s;
	double *before_s; /* The length of all earlier intervals. */
	double *scratch;  /* Room for a value for each span, and two for each trial. */
};

static void find_activity(struct activity *activity, const struct rs_queue *spans, double threshold)
{
	const struct rs_switch_span *span;
	size_t count = 0;

	for (size_t i = 0; (span = rs_queue_at(spans, i)); i++) {
		double start_s = span->start_s - activity->test->after_s;

		if (span->height <= threshold)
			continue;
		if (!count || start_s > activity->ends_s[count - 1])
			activity->starts_s[count++] = start_s;
		activity->ends_s[count - 1] = span->end_s + activity->test->before_s;
	}
	for (size_t i = 0; i < count; i++)
		activity->before_s[i + 1] =
			activity->before_s[i] + activity->ends_s[i] - activity->starts_s[i];
	activity->count = count;
}

static bool is_active(const struct activity *activity, double time_s)
{
	size_t i = rs_lower_bound(activity->ends_s, activity->count, time_s);

	return i < activity->count && activity->starts_s[i] <= time_s;
}

static double active_s_before(const struct activity *activity, double time_s)
{
	size_t i = rs_lower_bound(activity->ends_s, activity->count, time_s);

	return activity->before_s[i] +
	       (i < activity->count ? fmax(0, time_s - activity->starts_s[i]) : 0);
}

static double active_share(const struct activity *activity, double from_s, double to_s)
{
	from_s = fmax(from_s, activity->first_s);
	to_s = fmin(to_s, activity->last_s);
	if (to_s <= from_s)
		return 1;
	return (active_s_before(activity, to_s) - active_s_before(activity, from_s)) /
	       (to_s - from_s);
}

/* Some of the trials' onsets, evenly spaced from the first to the last. */
struct sample {
	double onsets_s[MAX_TRIALS_IN_SEARCH];
	size_t count;
};

static struct sample sample_of(const struct rs_switch_test *test)
{
	size_t all = test->trial_count;
	struct sample sample = { .count = all < MAX_TRIALS_IN_SEARCH ? all : MAX_TRIALS_IN_SEARCH };

	for (size_t i = 0; i < sample.count; i++)
		sample.onsets_s[i] =
			RS_PAGED(test->trials[i ? i * (all - 1) / (sample.count - 1) : 0]).onset_s;
	return sample;
}

static size_t count_hits(const struct activity *activity, const struct sample *sample,
			 double offset_s)
{
	size_t hits = 0;

	for (size_t i = 0; i < sample->count; i++)
		hits += is_active(activity, sample->onsets_s[i] + offset_s);
	return hits;
}

/* The middle of the nearest range of offsets with the most hits. Sets how many were @tried. */
static double search_offset(const struct activity *activity, double *tried)
{
	const struct rs_switch_test *test = activity->test;
	double step_s = (test->before_s + test->after_s) / 3;
	int reach = (int)fmin(MAX_OFFSETS_EACH_WAY, MAX_OFFSET_S / step_s), near = 0, far;
	const struct sample sample = sample_of(test);
	size_t most = 0;

	for (int i = 0; i <= 2 * reach; i++) {
		int steps = i % 2 ? (i + 1) / 2 : -i / 2;
		size_t hits = count_hits(activity, &sample, steps * step_s);

		if (hits > most) {
			most = hits;
			near = steps;
		}
	}
	far = near;
	for (int outward = near < 0 ? -1 : 1;
	     near && abs(far) < reach &&
	     count_hits(activity, &sample, (far + outward) * step_s) == most;)
		far += outward;
	*tried = 2 * reach + 1;
	near = (near + far) / 2;
	return near * step_s;
}

/* The time after which most of @times_s recur, to within a window; 0 if there is none. */
static double period_of(const struct activity *activity, const double *times_s, size_t count)
{
	double *gaps_s = activity->scratch + activity->test->trial_count;
	double window_s = activity->test->before_s + activity->test->after_s;

	for (size_t apart = 1; apart <= MAX_PER_PERIOD && MIN_PERIODS * apart < count; apart++) {
		size_t gaps = count - apart;
		double median_s;

		for (size_t i = 0; i < gaps; i++)
			RS_PAGED(gaps_s[i]) = times_s[i + apart] - times_s[i];
		median_s = rs_median(gaps_s, gaps);
		if ((double)(rs_lower_bound(gaps_s, gaps, median_s + window_s / 2) -
			     rs_lower_bound(gaps_s, gaps, median_s - window_s / 2)) >=
		    MOST * (double)gaps)
			return median_s;
	}
	return 0;
}

/* Whether the readings cover that time, and show no activity in it. */
static bool is_silent(const struct activity *activity, double from_s, double to_s)
{
	return from_s >= activity->first_s && to_s <= activity->last_s &&
	       active_share(activity, from_s, to_s) == 0;
}

/*
 * Periodic hits are not independent: one coincidence of phase gives them all. So the counter must
 * have the very period of the falls, and not a multiple or a part of it. Some offset then always
 * fits, which shows nothing unless the counter also starts or stops when the falls do.
 */
static enum rs_switch_result judge_periodic(const struct activity *activity,
					    const struct rs_switch_evidence *fit, double period_s)
{
	const struct rs_switch_test *test = activity->test;
	double *times_s = activity->scratch, hits = (double)fit->falls_with_rise;
	double first_s = times_s[0] + fit->offset_s;
	double last_s = times_s[fit->falls_with_rise - 1] + fit->offset_s;
	size_t bursts =
		rs_lower_bound(activity->starts_s, activity->count, test->end_s + fit->offset_s) -
		rs_lower_bound(activity->ends_s, activity->count, test->start_s + fit->offset_s);

	for (size_t i = 0; i < test->trial_count; i++)
		times_s[i] = RS_PAGED(test->trials[i]).onset_s;
	if (hits < MOST * (double)bursts || (hits < MOST * (double)fit->falls &&
					     period_of(activity, times_s, test->trial_count) > 0))
		return RS_SWITCH_UNRELATED;
	if (fit->offset_s == 0)
		return RS_SWITCH_CORRELATED;
	/* A counter with nearly that period drifts out of step, and is not silent. */
	return is_silent(activity, first_s - 2 * period_s, first_s - period_s / 2) ||
			       is_silent(activity, last_s + period_s / 2, last_s + 2 * period_s)
		       ? RS_SWITCH_CORRELATED
		       : RS_SWITCH_SAME_PERIOD;
}

static void try_offset(const struct activity *activity, struct rs_switch_evidence fit,
		       double comparisons, struct rs_switch_fit *best)
{
	const struct rs_switch_test *test = activity->test;
	struct rs_trials trials = { 0 };
	double period_s;

	for (const struct rs_switch_trial *trial = test->trials;
	     trial < test->trials + test->trial_count; trial++) {
		double time_s = RS_PAGED(*trial).onset_s + fit.offset_s;

		if (time_s < activity->first_s || time_s > activity->last_s)
			continue;
		/* Only a hit's time is kept: the next trial overwrites any other. */
		activity->scratch[trials.hits] = trial->onset_s;
		rs_trials_add(&trials,
			      active_share(activity, trial->from_s + fit.offset_s,
					   trial->to_s + fit.offset_s),
			      is_active(activity, time_s));
	}
	fit.falls = trials.count;
	fit.falls_with_rise = trials.hits;
	fit.p_value = fmin(1, exp(rs_trials_log_p_value(&trials)) * comparisons);
	period_s = period_of(activity, activity->scratch, trials.hits);
	fit.periodic = period_s > 0;
	if (fit.p_value >= test->max_p_value ||
	    (double)trials.hits < MIN_HITS_PER_EXPECTED * trials.probability_sum)
		fit.result = RS_SWITCH_UNRELATED;
	else
		fit.result = fit.periodic ? judge_periodic(activity, &fit, period_s)
					  : RS_SWITCH_CORRELATED;
	/* What the search finds in an unrelated counter is noise, and is not reported. */
	if (fit.result < best->evidence.result ||
	    (fit.result == best->evidence.result &&
	     (fit.result == RS_SWITCH_UNRELATED || fit.p_value >= best->evidence.p_value)))
		return;
	best->evidence = fit;
	for (size_t i = 0; i < test->trial_count; i++)
		best->rose[i] =
			is_active(activity, RS_PAGED(test->trials[i]).onset_s + fit.offset_s);
}

/*
 * The first is above the counter's usual rate, which is most often 0. The second leaves two
 * readings for each fall, for a counter with a busy background. Returns how many there are.
 */
static size_t choose_thresholds(const struct activity *activity, const struct rs_queue *spans,
				double thresholds[2])
{
	const struct rs_switch_test *test = activity->test;
	const struct rs_switch_span *span;
	double *heights = activity->scratch;
	size_t count = 0;

	for (size_t i = 0; (span = rs_queue_at(spans, i)); i++)
		if (span->end_s > test->start_s && span->start_s < test->end_s)
			heights[count++] = span->height;
	thresholds[0] = OVER_MEDIAN * rs_median(heights, count);
	thresholds[1] =
		count > 2 * test->trial_count ? heights[count - 1 - 2 * test->trial_count] : 0;
	return thresholds[1] > 0 && thresholds[1] != thresholds[0] ? 2 : 1;
}

static void test_activity(struct activity *activity, const struct rs_queue *spans,
			  struct rs_switch_fit *best)
{
	double thresholds[2], offsets;
	size_t count = choose_thresholds(activity, spans, thresholds);
	double comparisons = activity->test->comparisons * (double)count;

	for (size_t i = 0; i < count; i++) {
		struct rs_switch_evidence fit = best->evidence;

		find_activity(activity, spans, thresholds[i]);
		fit.over_background = thresholds[i] > 0;
		fit.offset_s = 0;
		try_offset(activity, fit, comparisons / WEIGHT_OF_NO_OFFSET, best);
		fit.offset_s = search_offset(activity, &offsets);
		if (fit.offset_s != 0)
			try_offset(activity, fit, comparisons * offsets / (1 - WEIGHT_OF_NO_OFFSET),
				   best);
	}
}

bool rs_test_switch_spans(const struct rs_switch_test *test, const struct rs_queue *spans,
			  struct rs_switch_fit *best)
{
	const struct rs_switch_span *all = rs_queue_at(spans, 0);
	size_t room = spans->count + 1;
	double *memory = rs_paged_calloc(4 * room + 2 * test->trial_count, sizeof(*memory));

	if (!memory)
		return false;
	test_activity(&(struct activity){ test, all[0].start_s, all[spans->count - 1].end_s, 0,
					  memory, memory + room, memory + 2 * room,
					  memory + 3 * room },
		      spans, best);
	rs_paged_free(memory);
	return true;
}
