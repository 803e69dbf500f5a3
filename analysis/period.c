/*
 * The period of the onsets. Gaps between nearby onsets are the candidates; one is accepted if more
 * onsets have a successor at that distance than their density would give by chance. Only
 * neighbours are compared, so jitter and drift do not add up, and strays and missed beats cost
 * one comparison each.
 */
#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "stats.h"
#include "steps.h"

/* Up to five strays may lie between two beats. */
enum { MAX_STRIDE = 6, CANDIDATES_PER_STRIDE = 16, MAX_ONSETS_SCORED = 1000, MAX_BEATS_MISSED = 3 };

#define MAX_CHANCE 0.01
/* A fraction of an accepted period is one of few candidates, and needs less proof. */
#define MAX_DIVISOR_CHANCE 0.05
/* Beyond chance is not enough: the beat must fill this much of the time, or hold most dips. */
#define MIN_COVERAGE 0.4
#define MOST_DIPS 0.7
/* A looser beat than this is a beat only if most dips keep it. */
#define TIGHT 0.1

static const double tolerances[] = { 0.005, 0.01, 0.02, 0.045, TIGHT, 0.17, 0.25 };

struct onsets {
	double *times_s;
	size_t count;
	double row_s;
};

struct fit {
	double period_s, tolerance_s;
	size_t tried, hits;
	double mean_lag_s;
	double log_chance_alone; /* Had it been the only candidate. */
	double log_chance;
};

/* The onset after @from that lies nearest to @target_s. */
static size_t nearest(const struct onsets *onsets, size_t from, double target_s)
{
	const double *times_s = onsets->times_s;
	size_t at = rs_lower_bound(times_s, onsets->count, target_s);

	if (at == onsets->count ||
	    (at > from + 1 && target_s - times_s[at - 1] < times_s[at] - target_s))
		at--;
	return at;
}

static size_t count_between(const struct onsets *onsets, double from_s, double to_s)
{
	return rs_lower_bound(onsets->times_s, onsets->count, to_s) -
	       rs_lower_bound(onsets->times_s, onsets->count, from_s);
}

static struct fit score(const struct onsets *onsets, double period_s, double tolerance_s)
{
	struct fit fit = { .period_s = period_s, .tolerance_s = tolerance_s };
	size_t step = onsets->count / MAX_ONSETS_SCORED + 1, about = 0;
	double lag_sum_s = 0, chance, choices;

	for (size_t i = 0; i + 1 < onsets->count; i += step) {
		double due_s = onsets->times_s[i] + period_s, found_s;

		if (due_s - tolerance_s > onsets->times_s[onsets->count - 1])
			break;
		fit.tried++;
		about += count_between(onsets, due_s - period_s / 2, due_s + period_s / 2);
		found_s = onsets->times_s[nearest(onsets, i, due_s)];
		if (fabs(found_s - due_s) <= tolerance_s) {
			fit.hits++;
			lag_sum_s += found_s - onsets->times_s[i];
		}
	}
	if (!fit.hits)
		return fit;
	fit.mean_lag_s = lag_sum_s / (double)fit.hits;
	/*
	 * The onsets expected within the tolerance, which bounds the chance however they are
	 * spaced. By the density at this lag, not overall: dips that come in clusters are not
	 * periodic.
	 */
	chance = 2 * tolerance_s / period_s * fmax(1, (double)about / (double)fit.tried);
	/* One hit is the candidate itself. Every gap that disagrees was a candidate too. */
	choices =
		1 + MAX_STRIDE * fmin((double)(onsets->count - 1) / (double)step - (double)fit.hits,
				      CANDIDATES_PER_STRIDE);
	fit.log_chance_alone = rs_log_binomial_tail(fit.tried - 1, fit.hits - 1, chance);
	fit.log_chance = fit.log_chance_alone + log(fmax(choices, 1));
	return fit;
}

static bool is_convincing(const struct onsets *onsets, const struct fit *fit)
{
	double span_s = onsets->times_s[onsets->count - 1] - onsets->times_s[0];
	double share = (double)fit->hits / (double)fit->tried;
	double coverage = share * (double)(onsets->count - 1) * fit->period_s / span_s;
	bool tight = fit->tolerance_s <= fmax(TIGHT * fit->period_s, onsets->row_s) * 1.05;

	return fit->hits + 1 >= RS_MIN_DIPS_FOR_PERIOD && fit->log_chance < log(MAX_CHANCE) &&
	       (share >= MOST_DIPS || (tight && coverage >= MIN_COVERAGE));
}

static void try_candidate(const struct onsets *onsets, double period_s, struct fit *best)
{
	for (size_t i = 0; i < RS_COUNT_OF(tolerances); i++) {
		double tolerance_s = fmax(tolerances[i] * period_s, onsets->row_s / 2);
		struct fit fit = score(onsets, period_s, tolerance_s);

		if (fit.hits < 2)
			continue;
		/* A single gap is a noisy guess: centre on the gaps that agree with it. */
		fit = score(onsets, fit.mean_lag_s, tolerance_s);
		if (fit.log_chance < best->log_chance && is_convincing(onsets, &fit))
			*best = fit;
	}
}

/* Every multiple of a period fits as well as the period does. */
static void prefer_fundamental(const struct onsets *onsets, struct fit *best)
{
	for (int divisor = 2 * MAX_STRIDE; divisor > 1; divisor--) {
		double period_s = best->period_s / divisor;
		double tolerance_s =
			fmin(fmax(2 * best->tolerance_s, TIGHT * period_s), 0.25 * period_s);
		struct fit fit = score(onsets, period_s, tolerance_s);

		if ((double)fit.hits > MOST_DIPS * (double)best->hits &&
		    fit.log_chance_alone < log(MAX_DIVISOR_CHANCE)) {
			*best = score(onsets, fit.mean_lag_s, tolerance_s);
			return;
		}
	}
}

static struct fit best_fit(const struct onsets *onsets)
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

/* The next beat after onset @from, and how many periods away it is. 0 if there is none. */
static int next_beat(const struct onsets *onsets, const struct fit *fit, size_t from, size_t *to)
{
	/* Wider than the fit, which the best-placed onsets may have satisfied alone. */
	double tolerance_s = fmin(fmax(3 * fit->tolerance_s, onsets->row_s), 0.33 * fit->period_s);

	for (int beats = 1; beats <= MAX_BEATS_MISSED + 1; beats++) {
		double due_s = onsets->times_s[from] + beats * fit->period_s;

		*to = nearest(onsets, from, due_s);
		if (*to > from && fabs(onsets->times_s[*to] - due_s) <= tolerance_s)
			return beats;
	}
	return 0;
}

/* Walks from beat to beat. The sum of the steps telescopes, so the onsets' errors cancel. */
static struct rs_period follow(const struct onsets *onsets, const struct fit *fit,
			       struct rs_dip *const *dips)
{
	double time_s = 0, beats_sum = 0, squares = 0, links = 0, period_s;
	struct rs_period period = { 0 };

	for (size_t i = 0, to = 0; i + 1 < onsets->count;) {
		int beats = next_beat(onsets, fit, i, &to);
		double step_s = onsets->times_s[to] - onsets->times_s[i];

		/* A stray can pass for a beat, so a chain starts only with a step that fits well.
		 */
		if (!beats || (!dips[i]->on_beat &&
			       fabs(step_s - beats * fit->period_s) > 1.5 * fit->tolerance_s)) {
			i++;
			continue;
		}
		time_s += step_s;
		beats_sum += beats;
		squares += step_s * step_s / beats;
		links++;
		period.dips += dips[i]->on_beat ? 1 : 2;
		dips[i]->on_beat = dips[to]->on_beat = true;
		i = to;
	}
	period_s = time_s / beats_sum;
	period.period_s = period_s;
	period.spread_s = sqrt(fmax(0, squares - period_s * time_s) / fmax(links - 1, 1));
	return period;
}

/* Our own stalls and the fabric's dips never share a period, and a shortfall has none. */
static bool is_dip_of(const struct rs_dip *dip, bool stalls)
{
	return !dip->lasting && (dip->cause == RS_CAUSE_HOST_STALL) == stalls;
}

/* A period that it finds replaces any that was found before. */
static void search_among(struct rs_findings *findings, bool stalls, double least_lost_bytes,
			 struct onsets *onsets, struct rs_dip **dips)
{
	struct fit fit;

	onsets->count = 0;
	for (size_t i = 0; i < findings->fall_count; i++) {
		struct rs_dip *dip = &findings->falls[i];

		if (is_dip_of(dip, stalls) && dip->lost_bytes >= least_lost_bytes) {
			dips[onsets->count] = dip;
			onsets->times_s[onsets->count++] = dip->onset_s;
		}
	}
	if (onsets->count < RS_MIN_DIPS_FOR_PERIOD)
		return;
	fit = best_fit(onsets);
	if (!fit.hits)
		return;
	for (size_t i = 0; i < findings->fall_count; i++)
		findings->falls[i].on_beat = false;
	findings->period = follow(onsets, &fit, dips);
}

/* Half of all that was lost went in dips of at least this cost. @scratch has room for them all. */
static double weighty_lost_bytes(const struct rs_findings *findings, double *scratch)
{
	double left_bytes = 0;
	size_t count = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = &findings->falls[i];

		if (is_dip_of(dip, false)) {
			scratch[count++] = dip->lost_bytes;
			left_bytes += dip->lost_bytes / 2;
		}
	}
	rs_sort(scratch, count);
	while (count > 1 && left_bytes > scratch[count - 1])
		left_bytes -= scratch[--count];
	return count ? scratch[count - 1] : 0;
}

static bool beat_matters(const struct rs_findings *findings)
{
	double on_beat_bytes = 0, all_bytes = 0;

	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = &findings->falls[i];

		on_beat_bytes += dip->on_beat ? dip->lost_bytes : 0;
		all_bytes += is_dip_of(dip, false) ? dip->lost_bytes : 0;
	}
	return on_beat_bytes > all_bytes / 2;
}

int rs_find_period(struct rs_findings *findings, struct rs_error *err)
{
	struct onsets onsets = {
		.times_s = calloc(findings->fall_count + 1, sizeof(double)),
		.row_s = findings->detail_s,
	};
	struct rs_dip **dips = calloc(findings->fall_count + 1, sizeof(struct rs_dip *));
	int ret = 0;

	findings->period = (struct rs_period){ .period_s = NAN, .spread_s = NAN };
	if (onsets.times_s && dips) {
		search_among(findings, false, 0, &onsets, dips);
		/* A crowd of small dips can drown the beat of those that matter, or have its own.
		 */
		if (!beat_matters(findings))
			search_among(findings, false,
				     weighty_lost_bytes(findings, onsets.times_s) / 2, &onsets,
				     dips);
		if (!findings->period.dips && findings->cause == RS_CAUSE_HOST_STALL)
			search_among(findings, true, 0, &onsets, dips);
	} else {
		ret = rs_out_of_memory(err);
	}
	free(dips);
	free(onsets.times_s);
	return ret;
}
