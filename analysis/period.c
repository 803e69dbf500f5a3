/*
 * The period of the onsets. Gaps between nearby onsets are the candidates; one is accepted if more
 * onsets have a successor at that distance than their density would give under the null hypothesis
 * of random times. Only neighbours are compared, so jitter and drift do not add up, and unrelated
 * dips and missed cycles cost one comparison each.
 */
#include "period.h"

#include <stdlib.h>

#include "analysis/stats.h"
#include "analysis/welch.h"
#include "base/text.h"

/* Up to five unrelated dips may lie between two dips of the pattern. */
enum {
	MAX_STRIDE = 6,
	CANDIDATES_PER_STRIDE = 16,
	MAX_ONSETS_SCORED = 1000,
	MAX_CYCLES_MISSED = 3
};

#define MAX_P_VALUE 0.007
/* A fraction of an accepted period is one of few candidates, and needs less proof. */
#define MAX_DIVISOR_P_VALUE 0.05
/* Significance is not enough: the pattern must cover this much of the time, or most dips. */
#define MIN_COVERAGE 0.4
#define MOST_DIPS_SHARE 0.7
/* A fraction of an accepted period that fits this share of the onsets needs no further test. */
#define NEARLY_ALL_SHARE 0.8
/* A wider tolerance than this is accepted only if most dips fit. */
#define TIGHT 0.1
#define LOOSEST 0.25
enum { MIN_HITS_PER_SKIP = 3 };
/* A random gap matches one period or two at most this much more often than one alone. */
#define SKIP_P_VALUE_FACTOR 1.4
/* A pattern that covers this much of the time is accepted wherever its missed cycles lie. */
#define FULL_COVERAGE 0.48
/* A step fits the period within this many times the usual deviation of the steps. */
#define MAX_DEVIATIONS 6.0
#define MAX_P_VALUE_OF_MISSES 0.001
/* Groups lie this many times as far apart as the dips within them, and this many dips in each. */
#define GROUP_GAP_RATIO 2.5
#define MIN_GROUP_SIZE 1.7
/* A drift is at least this share of the figure, and so many standard errors. */
#define MIN_DRIFT 0.05
#define MIN_DRIFT_ERRORS 5.0
enum { NEIGHBOURS = 3, MIN_STEPS_PER_PART = 3 };

static const double tolerances[] = { 0.005, 0.01, 0.02, 0.045, TIGHT, 0.17, LOOSEST };

struct fit {
	double period_s, tolerance_s;
	size_t tried, hits;
	double mean_lag_s;
	double log_p_value_alone; /* Had it been the only candidate. */
	double log_p_value;
};

/*
 * The first onset at or after @time_s. It is looked for first about @ahead onsets after @from,
 * where the last search found it, and @ahead is updated.
 */
static size_t first_at(const struct rs_onsets *onsets, double time_s, size_t from, size_t *ahead)
{
	const double *times_s = onsets->times_s;
	size_t at = from + *ahead;

	if (at >= 2 && at < onsets->count - 1 && times_s[at - 2] < time_s &&
	    time_s <= times_s[at + 1])
		at = at - 1 + (times_s[at - 1] < time_s) + (times_s[at] < time_s);
	else
		at = rs_lower_bound(times_s, onsets->count, time_s);
	*ahead = at - from;
	return at;
}

/* The onset after @from that lies nearest to @target_s. @ahead is first_at()'s. */
static size_t nearest(const struct rs_onsets *onsets, size_t from, double target_s, size_t *ahead)
{
	const double *times_s = onsets->times_s;
	size_t at = first_at(onsets, target_s, from, ahead);

	if (at == onsets->count ||
	    (at > from + 1 && target_s - times_s[at - 1] < times_s[at] - target_s))
		at--;
	return at;
}

/* Onsets lie on the borders of rows, so a window is as wide as the borders that it holds. */
static double width_s(const struct rs_onsets *onsets, double period_s, double tolerance_s)
{
	double borders = floor((period_s + tolerance_s) / onsets->row_s) -
			 ceil((period_s - tolerance_s) / onsets->row_s) + 1;

	return fmax(2 * tolerance_s, borders * onsets->row_s);
}

static struct fit score(const struct rs_onsets *onsets, double period_s, double tolerance_s)
{
	struct fit fit = { .period_s = period_s, .tolerance_s = tolerance_s };
	size_t step = onsets->count / MAX_ONSETS_SCORED + 1, nearby = 0, skips = 0;
	size_t to_start = 0, to_expected = 0, to_end = 0;
	double lag_sum_s = 0, probability, choices;

	for (size_t i = 0; i + 1 < onsets->count; i += step) {
		double expected_s = RS_PAGED(onsets->times_s[i]) + period_s, found_s;

		if (expected_s - tolerance_s > onsets->times_s[onsets->count - 1])
			break;
		fit.tried++;
		nearby += first_at(onsets, expected_s + period_s / 2, i, &to_end) -
			  first_at(onsets, expected_s - period_s / 2, i, &to_start);
		found_s = onsets->times_s[nearest(onsets, i, expected_s, &to_expected)];
		if (fabs(found_s - expected_s) <= tolerance_s) {
			fit.hits++;
			lag_sum_s += found_s - onsets->times_s[i];
		} else if (fabs(onsets->times_s[i + 1] - expected_s - period_s) <= tolerance_s) {
			skips++;
		}
	}
	if (!fit.hits)
		return fit;
	fit.mean_lag_s = lag_sum_s / (double)fit.hits;
	/*
	 * The onsets expected within the tolerance, which bounds the probability however they are
	 * spaced. By the density at this lag, not overall: dips that come in clusters are not
	 * periodic.
	 */
	probability = width_s(onsets, period_s, tolerance_s) / period_s *
		      fmax(1, (double)nearby / (double)fit.tried);
	/* One hit is the candidate itself. Every gap that disagrees was a candidate too. */
	choices =
		1 + MAX_STRIDE * fmin((double)(onsets->count - 1) / (double)step - (double)fit.hits,
				      CANDIDATES_PER_STRIDE);
	fit.log_p_value_alone = rs_log_binomial_tail(fit.tried - 1, fit.hits - 1, probability);
	fit.log_p_value = fit.log_p_value_alone + log(fmax(choices, 1));
	/* A few gaps of just two periods are missed cycles, and are evidence for the period too. */
	if (skips && MIN_HITS_PER_SKIP * skips <= fit.hits)
		fit.log_p_value = fmin(fit.log_p_value,
				       rs_log_binomial_tail(fit.tried - 1, fit.hits + skips - 1,
							    SKIP_P_VALUE_FACTOR * probability) +
					       log(fmax(choices, 1)));
	return fit;
}

/* The share of the time that lies between consecutive dips of the pattern. */
static double coverage_of(const struct rs_onsets *onsets, const struct fit *fit)
{
	double span_s = onsets->times_s[onsets->count - 1] - onsets->times_s[0];

	return (double)fit->hits / (double)fit->tried * (double)(onsets->count - 1) *
	       fit->period_s / span_s;
}

static bool is_significant(const struct rs_onsets *onsets, const struct fit *fit)
{
	double share = (double)fit->hits / (double)fit->tried, coverage = coverage_of(onsets, fit);
	bool tight = fit->tolerance_s <= fmax(TIGHT * fit->period_s, onsets->row_s) * 1.05;

	return fit->hits + 1 >= RS_MIN_DIPS_FOR_PERIOD &&
	       fit->log_p_value < log(onsets->max_p_value) &&
	       (share >= MOST_DIPS_SHARE ||
		(tight && coverage >= MIN_COVERAGE && share * MAX_STRIDE >= 1));
}

static void try_candidate(const struct rs_onsets *onsets, double period_s, struct fit *best)
{
	for (size_t i = 0; i < RS_COUNT_OF(tolerances); i++) {
		double tolerance_s = fmax(tolerances[i] * period_s, onsets->row_s / 2);
		struct fit fit = score(onsets, period_s, tolerance_s);

		if (fit.hits < 2)
			continue;
		/* A single gap is a noisy guess: centre on the gaps that agree with it. */
		fit = score(onsets, fit.mean_lag_s, tolerance_s);
		if (fit.log_p_value < best->log_p_value && is_significant(onsets, &fit))
			*best = fit;
	}
}

/* @part is a fit at a whole fraction of @whole's period. */
static bool is_fundamental(const struct rs_onsets *onsets, const struct fit *whole,
			   const struct fit *part)
{
	double kept = (double)part->hits / (double)whole->hits, log_p_value;
	size_t misses = part->tried - part->hits;

	/*
	 * Cycles missed at random affect a period and its double alike. Far fewer hits, or far more
	 * misses, mean unrelated dips in between, or dips in groups.
	 */
	if (!(coverage_of(onsets, part) >= FULL_COVERAGE) &&
	    (rs_log_binomial_tail(whole->hits + part->hits, whole->hits, 0.5) < log(MAX_P_VALUE) ||
	     rs_log_binomial_tail(misses + whole->tried - whole->hits, misses, 0.5) <
		     log(MAX_P_VALUE_OF_MISSES) ||
	     coverage_of(onsets, part) < MIN_COVERAGE / 1.5))
		return false;
	/* Its own tolerance is wide, to count every hit. A narrower one may prove more. */
	log_p_value = fmin(part->log_p_value_alone,
			   score(onsets, part->period_s, TIGHT * part->period_s).log_p_value_alone);
	if (kept > MOST_DIPS_SHARE && (log_p_value < log(MAX_DIVISOR_P_VALUE) ||
				       (double)part->hits > NEARLY_ALL_SHARE * (double)part->tried))
		return true;
	/* Among a few dips, the missed cycles may by chance not affect the double period. */
	log_p_value = fmin(log_p_value,
			   score(onsets, part->period_s, whole->tolerance_s).log_p_value_alone);
	return kept > MIN_COVERAGE && log_p_value < log(MAX_P_VALUE);
}

/* Every multiple of a period fits as well as the period does. */
static void prefer_fundamental(const struct rs_onsets *onsets, struct fit *best)
{
	for (int divisor = 2 * MAX_STRIDE; divisor > 1; divisor--) {
		double period_s = best->period_s / divisor;
		double tolerance_s =
			fmin(fmax(2 * best->tolerance_s, TIGHT * period_s), LOOSEST * period_s);
		struct fit fit = score(onsets, period_s, tolerance_s);

		if (is_fundamental(onsets, best, &fit)) {
			*best = score(onsets, fit.mean_lag_s, tolerance_s);
			return;
		}
	}
}

static struct fit best_fit(const struct rs_onsets *onsets)
{
	struct fit best = { 0 };

	for (size_t stride = 1; stride <= MAX_STRIDE && stride < onsets->count; stride++) {
		size_t gaps = onsets->count - stride, step = gaps / CANDIDATES_PER_STRIDE + 1;

		for (size_t i = 0; i < gaps; i += step)
			try_candidate(onsets, onsets->times_s[i + stride] - onsets->times_s[i],
				      &best);
	}
	if (best.hits)
		prefer_fundamental(onsets, &best);
	return best;
}

/* The pattern's next dip after onset @from, and how many periods away it is. 0 if there is none. */
static int next_cycle(const struct rs_onsets *onsets, const struct fit *fit, double tolerance_s,
		      size_t from, size_t *to)
{
	for (int cycles = 1; cycles <= MAX_CYCLES_MISSED + 1; cycles++) {
		double expected_s = onsets->times_s[from] + cycles * fit->period_s;

		*to = nearest(onsets, from, expected_s, &(size_t){ 1 });
		if (*to > from && fabs(onsets->times_s[*to] - expected_s) <= tolerance_s)
			return cycles;
	}
	return 0;
}

/* From one onset of the pattern to the next. */
struct step {
	double length_s, cycles;
};

struct rs_extremes rs_drift_of(const double *values, const double *errors, size_t parts)
{
	size_t low = SIZE_MAX, high = SIZE_MAX;

	for (size_t i = 0; i < parts; i++) {
		if (isnan(values[i]))
			continue;
		low = low == SIZE_MAX || values[i] < values[low] ? i : low;
		high = high == SIZE_MAX || values[i] > values[high] ? i : high;
	}
	if (low == high ||
	    !(values[high] - values[low] >
	      fmax(MIN_DRIFT * values[low], MIN_DRIFT_ERRORS * hypot(errors[low], errors[high]))))
		return (struct rs_extremes){ NAN, NAN };
	return low < high ? (struct rs_extremes){ values[low], values[high] }
			  : (struct rs_extremes){ values[high], values[low] };
}

static struct rs_extremes drift_of_steps(const struct step *steps, size_t count)
{
	size_t parts = (size_t)fmin(floor((double)count / MIN_STEPS_PER_PART), RS_DRIFT_PARTS);
	double means_s[RS_DRIFT_PARTS], errors_s[RS_DRIFT_PARTS], squares = 0;

	for (size_t part = 0; part < parts; part++) {
		struct rs_running_stats periods = { 0 };

		for (size_t i = part * count / parts; i < (part + 1) * count / parts; i++)
			rs_running_stats_add(&periods,
					     RS_PAGED(steps[i]).length_s / steps[i].cycles);
		means_s[part] = periods.mean;
		squares += periods.squares;
	}
	for (size_t part = 0; part < parts; part++)
		errors_s[part] =
			sqrt(squares / (double)(count - parts) * (double)parts / (double)count);
	return rs_drift_of(means_s, errors_s, parts);
}

/* The sum of the steps telescopes, so the onsets' errors cancel. */
static struct rs_period add_up(const struct step *steps, size_t count)
{
	struct rs_period period = RS_NO_PERIOD;
	double time_s = 0, cycles = 0, squares = 0;

	for (const struct step *step = steps; step < steps + count; step++) {
		time_s += RS_PAGED(*step).length_s;
		cycles += step->cycles;
		squares += step->length_s * step->length_s / step->cycles;
	}
	period.period_s = time_s / cycles;
	period.spread_s =
		sqrt(fmax(0, squares - period.period_s * time_s) / fmax((double)count - 1, 1));
	period.drift_s = drift_of_steps(steps, count);
	return period;
}

static void clear(bool *on_cycle, size_t count)
{
	for (size_t i = 0; i < count; i++)
		RS_PAGED(on_cycle[i]) = false;
}

/* Follows the pattern from dip to dip, and returns the number of steps. */
static size_t walk(const struct rs_onsets *onsets, const struct fit *fit, double tolerance_s,
		   bool *on_cycle, struct step *steps)
{
	size_t count = 0;

	clear(on_cycle, onsets->count);
	for (size_t i = 0, to = 0; i + 1 < onsets->count;) {
		int cycles = next_cycle(onsets, fit, tolerance_s, i, &to);
		double step_s = onsets->times_s[to] - RS_PAGED(onsets->times_s[i]);

		/* An unrelated dip can fit by chance, so a chain starts only with a close fit. */
		if (!cycles || (!on_cycle[i] &&
				fabs(step_s - cycles * fit->period_s) > 1.5 * fit->tolerance_s)) {
			i++;
			continue;
		}
		steps[count++] = (struct step){ step_s, cycles };
		on_cycle[i] = on_cycle[to] = true;
		i = to;
	}
	return count;
}

/* First with a wide tolerance, then with one from the residuals, which excludes unrelated dips. */
static size_t follow(const struct rs_onsets *onsets, struct fit fit, bool *on_cycle,
		     struct step *steps)
{
	double tolerance_s = fmin(fmax(3 * fit.tolerance_s, onsets->row_s), 0.33 * fit.period_s);
	size_t count = fit.hits ? walk(onsets, &fit, tolerance_s, on_cycle, steps) : 0;
	size_t stride = count / MAX_ONSETS_SCORED + 1, sampled = 0;
	double deviations_s[MAX_ONSETS_SCORED];

	if (!count)
		return 0;
	fit.period_s = add_up(steps, count).period_s;
	for (size_t i = 0; i < count; i += stride)
		deviations_s[sampled++] =
			fabs(RS_PAGED(steps[i]).length_s - steps[i].cycles * fit.period_s);
	tolerance_s = fmin(tolerance_s, fmax(MAX_DEVIATIONS * rs_median(deviations_s, sampled),
					     1.5 * onsets->row_s + 0.01 * fit.period_s));
	return walk(onsets, &fit, tolerance_s, on_cycle, steps);
}

double rs_usual_gap_s(const double *times_s, size_t count, size_t index)
{
	double gaps_s[2 * NEIGHBOURS + 1];
	size_t gaps = 0;

	for (size_t i = index > NEIGHBOURS ? index - NEIGHBOURS : 1;
	     i <= index + NEIGHBOURS && i < count; i++)
		gaps_s[gaps++] = times_s[i] - times_s[i - 1];
	return rs_median(gaps_s, gaps);
}

/* A period that drifts far fits no one lag. Yet each gap is about as long as the one before. */
static size_t follow_drift(const struct rs_onsets *onsets, size_t steps_to_exceed, bool *on_cycle,
			   struct step *steps)
{
	const double *times_s = onsets->times_s;
	struct rs_trials similar = { 0 };
	size_t count = 0;

	for (size_t i = 2; i < onsets->count; i++) {
		double gap_s = RS_PAGED(times_s[i - 1]) - times_s[i - 2];
		double tolerance_s = fmax(TIGHT * gap_s, onsets->row_s / 2);

		rs_trials_add(&similar, fmin(1, width_s(onsets, gap_s, tolerance_s) / gap_s),
			      fabs(times_s[i] - times_s[i - 1] - gap_s) <= tolerance_s);
	}
	if ((double)similar.hits <
		    fmax(0.5 * (double)similar.count, 1.2 * (double)steps_to_exceed) ||
	    rs_trials_log_p_value(&similar) > log(onsets->max_p_value / 10))
		return 0;
	clear(on_cycle, onsets->count);
	for (size_t i = 1; i < onsets->count; i++) {
		double gap_s = RS_PAGED(times_s[i]) - times_s[i - 1];
		double usual_s = rs_usual_gap_s(times_s, onsets->count, i);
		double cycles = round(gap_s / usual_s);

		if (cycles < 1 || cycles > MAX_CYCLES_MISSED + 1 ||
		    fabs(gap_s - cycles * usual_s) > LOOSEST * usual_s)
			continue;
		steps[count++] = (struct step){ gap_s, cycles };
		on_cycle[i - 1] = on_cycle[i] = true;
	}
	return count;
}

/* The least gap between groups: where the sorted gaps jump most. INFINITY without groups. */
static double gap_between_groups_s(const struct rs_onsets *onsets, double *gaps_s)
{
	size_t gaps = onsets->count - 1;
	double best_ratio = 0, between_s = INFINITY, within_s = 0;
	double span_s = onsets->times_s[gaps] - onsets->times_s[0];

	for (size_t i = 0; i < gaps; i++)
		RS_PAGED(gaps_s[i]) = onsets->times_s[i + 1] - onsets->times_s[i];
	rs_sort(gaps_s, gaps);
	for (size_t i = 1; i + RS_MIN_DIPS_FOR_PERIOD - 1 <= gaps; i++) {
		double ratio = RS_PAGED(gaps_s[i]) / gaps_s[i - 1];

		within_s += gaps_s[i - 1];
		if (within_s < FULL_COVERAGE * span_s &&
		    (double)onsets->count >= MIN_GROUP_SIZE * (double)(gaps - i + 1) &&
		    gaps_s[i] >= GROUP_GAP_RATIO * gaps_s[i / 2] && ratio > fmax(best_ratio, 1.5)) {
			best_ratio = ratio;
			between_s = gaps_s[i];
		}
	}
	return between_s;
}

/* The period of groups is that of their first dips. @starts_s has room for every onset. */
static size_t follow_groups(const struct rs_onsets *onsets, double *starts_s, bool *on_cycle,
			    struct step *steps)
{
	double between_s = gap_between_groups_s(onsets, starts_s);
	struct rs_onsets groups = { starts_s, 0, onsets->row_s, onsets->max_p_value };
	struct fit fit;
	size_t count;

	if (isinf(between_s))
		return 0;
	for (size_t i = 0; i < onsets->count; i++)
		if (!i || RS_PAGED(onsets->times_s[i]) - onsets->times_s[i - 1] >= between_s)
			starts_s[groups.count++] = onsets->times_s[i];
	fit = best_fit(&groups);
	/* Otherwise they are single periodic dips, and the long gaps are missed cycles. */
	if (!fit.hits || (double)fit.hits < MOST_DIPS_SHARE * (double)fit.tried ||
	    fit.period_s < between_s * (1 - TIGHT))
		return 0;
	count = follow(&groups, fit, on_cycle, steps);
	/* Backwards, since a group's index is never above that of its dips. */
	for (size_t i = onsets->count, group = groups.count - 1; i-- > 0;) {
		on_cycle[i] = on_cycle[group];
		group -= group && RS_PAGED(onsets->times_s[i]) == starts_s[group];
	}
	return count;
}

int rs_period_of(const struct rs_onsets *onsets, struct rs_period *period, bool *on_cycle,
		 struct rs_error *err)
{
	struct step *steps = rs_paged_calloc(onsets->count + 1, sizeof(*steps));
	double *scratch = rs_paged_calloc(onsets->count + 1, sizeof(*scratch));
	bool allocated = steps && scratch;
	size_t count = 0;

	*period = RS_NO_PERIOD;
	if (allocated && onsets->count >= RS_MIN_DIPS_FOR_PERIOD &&
	    !(count = follow_groups(onsets, scratch, on_cycle, steps))) {
		size_t drifting;

		count = follow(onsets, best_fit(onsets), on_cycle, steps);
		drifting = follow_drift(onsets, count, on_cycle, steps);
		count = drifting ? drifting : count;
	}
	if (count)
		*period = add_up(steps, count);
	for (size_t i = 0; count && i < onsets->count; i++)
		period->dips += RS_PAGED(on_cycle[i]);
	rs_paged_free(scratch);
	rs_paged_free(steps);
	return allocated ? 0 : rs_out_of_memory(err);
}
