/*
 * Tests counters against falls that are too few for onset_test.c. The null hypothesis is that each
 * burst of a counter comes at a random time, so that it lands in a fall with a probability equal to
 * that fall's share of the time. Falls that are close together get a test of their own.
 */
#include <sys/param.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "base/text.h"

/* The costliest falls are tested in order, with the n-th p-value multiplied by n. */
enum { MAX_TESTED = 8, FEW_FALLS = 3 };
/* With more falls than this, onset_test.c needs no help, however close together they are. */
enum { MAX_LISTED = 32 };
/* Lenient: no other test works on so few falls, and the counter is known to cost rate. */
#define MAX_P_VALUE_AMONG_FEW 0.05
#define MAX_P_VALUE 0.0005
/* A few collapses that each cost so much more than any other fall are a set of their own. */
#define COLLAPSE_FACTOR 10.0
/* A cached counter is tested with a lag of up to so many rows. */
#define CACHED_ROWS 50.0
/* A burst elsewhere is comparable if it has this share of the rate of the one in the fall. */
#define SIMILAR_SHARE 0.33
/* A counter that rises all through a fall fills at least this much of it. */
#define FILLED_SHARE 0.75
/* Less is no step, but the unevenness of a steady count. */
#define MIN_STEP_RATIO 1.25

/* When a counter shows what happened in a fall. */
enum timing { SAME_ROWS, READING_LATE, CACHED };

struct window {
	double from_s, to_s;
};

static size_t list_costliest(const struct rs_findings *findings, struct rs_dip **falls)
{
	size_t count = 0;

	for (size_t index = 0; index < findings->fall_count; index++) {
		struct rs_dip *fall = rs_fall_at(findings, index);
		size_t at = count;

		if (fall->cause == RS_CAUSE_HOST_STALL)
			continue;
		for (; at && falls[at - 1]->lost_bytes < fall->lost_bytes; at--)
			falls[at] = falls[at - 1];
		falls[at] = fall;
		count += count <= MAX_LISTED;
	}
	return count;
}

/* A counter may be a reading late. Of a lasting fall, only the onset is tested. */
static struct window window_of(const struct rs_analysis *analysis, size_t counter,
			       const struct rs_dip *fall, enum timing timing)
{
	const struct rs_findings *findings = analysis->findings;
	double slack_s = fmax(2 * findings->detail_s, analysis->rises[counter]->slice_s);
	double pace_s = findings->evidence[counter].pace_s;
	double cache_s = timing == CACHED ? fmin(RS_MAX_CACHE_S, CACHED_ROWS * findings->row_s) : 0;

	if (timing == SAME_ROWS && !fall->lasting && fall->end_s > fall->onset_s)
		return (struct window){ fall->onset_s, fall->end_s };
	return (struct window){ fall->onset_s - slack_s - pace_s / 2,
				(fall->lasting ? fall->onset_s : fall->end_s) + slack_s +
					1.5 * pace_s + cache_s };
}

struct burst {
	struct window window;
	double per_s;
	double free_s; /* How much earlier or later it could have come, and still lie inside. */
};

static struct burst burst_in(const struct rs_analysis *analysis, size_t counter,
			     const struct rs_dip *fall, enum timing timing)
{
	const struct rs_time_bins *rises = analysis->rises[counter];
	const struct window window = window_of(analysis, counter, fall, timing);
	double sum = rs_time_bins_sum(rises, window.from_s, window.to_s);
	struct burst burst = { window, 0, window.to_s - window.from_s };

	/* Less than that is the edge of a reading that was spread over the window's border. */
	if (sum >= 0.5)
		burst.per_s = sum / burst.free_s;
	if (!fall->lasting && rs_time_bins_is_spread(rises, fall->onset_s, fall->end_s))
		burst.free_s -= FILLED_SHARE * (fall->end_s - fall->onset_s);
	/* No burst is placed more finely than it was read. */
	burst.free_s = fmax(burst.free_s,
			    fmax(rises->slice_s, analysis->findings->evidence[counter].pace_s));
	return burst;
}

/* The stretches as long as the last of @bursts, outside them all, that reach @min_per_s. */
static size_t count_others(const struct rs_analysis *analysis, size_t counter,
			   const struct burst *bursts, size_t count, double min_per_s)
{
	const struct rs_findings *findings = analysis->findings;
	const struct rs_time_bins *rises = analysis->rises[counter];
	double width_s = bursts[count - 1].window.to_s - bursts[count - 1].window.from_s;
	size_t others = 0;

	for (size_t tile = 0; (double)tile * width_s < rs_span_s(findings); tile++) {
		double from_s = findings->start_s + (double)tile * width_s, to_s = from_s + width_s;
		double outside = rs_time_bins_sum(rises, from_s, to_s);

		for (size_t i = 0; outside > 0 && i < count; i++)
			if (bursts[i].window.from_s < to_s && from_s < bursts[i].window.to_s)
				outside -= rs_time_bins_sum(rises,
							    fmax(from_s, bursts[i].window.from_s),
							    fmin(to_s, bursts[i].window.to_s));
		others += outside >= min_per_s * width_s;
	}
	return others;
}

/* The probability that so many bursts like the last of @bursts land in these falls. */
static double p_value_of(const struct rs_analysis *analysis, size_t counter,
			 const struct burst *bursts, size_t count)
{
	double min_per_s = SIMILAR_SHARE * bursts[count - 1].per_s, share = 0, free_share = 0;
	size_t hits = 0, others;

	if (min_per_s == 0)
		return 1;
	for (size_t i = 0; i < count; i++) {
		hits += bursts[i].per_s >= min_per_s;
		share += (bursts[i].window.to_s - bursts[i].window.from_s) /
			 rs_span_s(analysis->findings);
		free_share += bursts[i].free_s / rs_span_s(analysis->findings);
	}
	others = count_others(analysis, counter, bursts, count, min_per_s);
	return exp(rs_log_binomial_tail(hits + others, hits, others ? share : free_share));
}

/* The p-value that a counter needs if it is tested on the first @tested of @falls. */
static double max_p_value(struct rs_dip *const *falls, size_t count, size_t tested)
{
	if (count <= FEW_FALLS)
		return MAX_P_VALUE_AMONG_FEW;
	for (size_t i = tested; i <= FEW_FALLS; i++)
		if (falls[i - 1]->lost_bytes >= COLLAPSE_FACTOR * falls[i]->lost_bytes)
			return MAX_P_VALUE_AMONG_FEW;
	return MAX_P_VALUE;
}

static void test_counter(struct rs_analysis *analysis, size_t counter, struct rs_dip *const *falls,
			 size_t count, enum timing timing)
{
	struct rs_evidence *evidence = &analysis->findings->evidence[counter];
	double min = 1;
	struct burst bursts[MAX_TESTED];
	size_t best = 0;

	for (size_t i = 0; i < count; i++) {
		double p_value;

		bursts[i] = burst_in(analysis, counter, falls[i], timing);
		p_value = p_value_of(analysis, counter, bursts, i + 1) * (double)(i + 1);
		if (p_value < fmin(min, max_p_value(falls, count, i + 1))) {
			min = p_value;
			best = i + 1;
		}
	}
	if (!best)
		return;
	evidence->correlated = true;
	evidence->p_value = fmin(evidence->p_value, min);
	evidence->dips_with_rise = 0;
	for (size_t i = 0; i < count; i++) {
		if (bursts[i].per_s < SIMILAR_SHARE * bursts[best - 1].per_s)
			continue;
		evidence->dips_with_rise++;
		if (evidence->cause < falls[i]->cause)
			falls[i]->cause = evidence->cause;
	}
}

/* Where a step may lie, in rows from the start of a fall. A counter may be a row early or late. */
static const struct lag {
	double from_rows, to_rows;
} lags[] = { { 0, 1 }, { 1, 2 }, { -1, 0 }, { 0, 2 }, { -1, 1 } };

enum { LAGS = RS_COUNT_OF(lags) };

/*
 * Whether the counter rose faster than just before. So a long burst is one step, and a counter that
 * follows the traffic has none when the rate recovers.
 */
static bool steps_up(const struct rs_time_bins *rises, double time_s, const struct lag *lag)
{
	double slice = floor((time_s - rises->start_s) / rises->slice_s + 0.01);
	double start_s = rises->start_s + slice * rises->slice_s;
	double from_s = start_s + lag->from_rows * rises->slice_s;
	double width_s = (lag->to_rows - lag->from_rows) * rises->slice_s;
	double before_s = fmin(from_s, start_s);

	return rs_time_bins_sum(rises, from_s, from_s + width_s) >=
	       MIN_STEP_RATIO * rs_time_bins_sum(rises, before_s - width_s, before_s) + 0.5;
}

static double p_value_of_steps(const struct rs_time_bins *rises, struct rs_dip *const *falls,
			       size_t count, const struct lag *lag)
{
	size_t hits = 0, steps = 0;

	for (size_t i = 0; i < count; i++)
		hits += steps_up(rises, falls[i]->onset_s, lag);
	for (size_t slice = 0; slice < rises->slices; slice++)
		steps += steps_up(rises, rises->start_s + (double)slice * rises->slice_s, lag);
	return exp(rs_log_binomial_tail(count, hits, (double)steps / (double)rises->slices));
}

/*
 * Falls that are a few rows apart leave no time outside the other tests' windows, and those tests
 * miss a small burst. This one counts the falls at whose first rows the counter steps up, by any
 * amount, against the share of all rows at which it does.
 */
static void test_steps(struct rs_analysis *analysis, size_t counter, struct rs_dip *const *falls,
		       size_t count)
{
	struct rs_evidence *evidence = &analysis->findings->evidence[counter];
	const struct rs_time_bins *rises = analysis->rises[counter];
	const struct lag *best = NULL;
	double min = MAX_P_VALUE;
	size_t hits = 0, own = 0;

	/* A slower counter steps only at its readings, which the falls may keep time with. */
	if (evidence->pace_s > 1.5 * rises->slice_s)
		return;
	for (size_t i = 0; i < count; i++)
		own += falls[i]->cause == evidence->cause;
	/* A correlated counter that was given no fall is a side effect, or was overruled. */
	if (evidence->correlated && !own)
		return;
	for (const struct lag *lag = lags; lag < lags + LAGS; lag++) {
		double p_value = p_value_of_steps(rises, falls, count, lag) * LAGS;

		if (p_value < min) {
			min = p_value;
			best = lag;
		}
	}
	if (!best)
		return;
	for (size_t i = 0; i < count; i++) {
		if (!steps_up(rises, falls[i]->onset_s, best))
			continue;
		hits++;
		if (evidence->correlated ? falls[i]->cause == RS_CAUSE_UNEXPLAINED
					 : evidence->cause < falls[i]->cause)
			falls[i]->cause = evidence->cause;
	}
	evidence->correlated = true;
	evidence->p_value = fmin(evidence->p_value, min);
	evidence->dips_with_rise = MAX(evidence->dips_with_rise, hits);
}

int rs_attribute_to_bursts(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_dip *falls[MAX_LISTED + 2];
	size_t listed = list_costliest(analysis->findings, falls), count = MIN(listed, MAX_TESTED);

	(void)err;
	for (size_t i = 0; count && i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &analysis->findings->evidence[i];

		if (!analysis->rises[i] || evidence->cause == RS_CAUSE_UNEXPLAINED)
			continue;
		/* Every counter steps up when an idle job resumes. */
		if (listed > FEW_FALLS && listed <= MAX_LISTED && !analysis->job_idles)
			test_steps(analysis, i, falls, listed);
		if (!evidence->correlated)
			test_counter(analysis, i, falls, count, READING_LATE);
		/* Readings that were logged together need no allowance, and so tell more. */
		if (!evidence->correlated && analysis->conditions->from_log)
			test_counter(analysis, i, falls, count, SAME_ROWS);
		if (!evidence->correlated && rs_may_be_cached(evidence))
			test_counter(analysis, i, falls, count, CACHED);
	}
	return 0;
}
