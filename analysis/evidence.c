/*
 * Does a counter rise with the dips more than chance allows? The dips are the samples. Each one's
 * cycle is cut into tiles as wide as a window about its onset. If the counter has nothing to do
 * with the dips, the onset's tile is as likely as any other to rank first.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/queue.h"
#include "cached.h"
#include "stats.h"
#include "steps.h"

/* The chance that any of the counters tried is called tied by luck. */
#define MAX_CHANCE 0.005
/* An onset "has a rise" if it ranks this high in its cycle. Few dips must each rank higher. */
#define TOP_SHARE 0.1
#define CHANCE_IF_ALL_RISE 1e-6
/* Of a long cycle, the readings nearest before the onset are enough. */
enum { MAX_HISTORY = 8192 };

/*
 * Counters lag by an unknown few readings, and a slow onset is seen late. So several windows are
 * tried, and paid for. The last and widest also takes in shares of the dip's own length.
 */
static const struct window {
	double rows_before, rows_after, readings_after, lengths_before, lengths_after;
} windows[] = { { 0.75, 0.5, 0, 0, 0 }, { 2, 2, 1, 0, 0 }, { 4, 4, 6, 0, 0 }, { 4, 4, 6, 0.3, 1 } };

/*
 * Each window is compared with all the rest of its cycle, which suits one CNP at the onset, and
 * with the part outside dips, which suits a counter that rises for as long as the dip lasts.
 */
enum { WINDOWS = 4, REST_OF_CYCLE = 0, QUIET_PART, TESTS = 2 * WINDOWS };

struct reading {
	double start_s, end_s, rise;
};

struct tally {
	size_t trials, hits;
	double chance_sum;
};

struct counter {
	struct rs_queue history; /* Of struct reading. */
	double first_s, last_s;
	size_t next_to_judge, next_to_pass; /* Falls. */
	struct tally tallies[TESTS];
	uint8_t *rose; /* For each fall, a bit for each test. */
};

struct pass {
	struct rs_findings *findings;
	struct counter *counters;
	size_t counter_count;
	double top_share, idle_gbps;
	bool cached[RS_MAX_COUNTERS];
	bool out_of_memory;
};

/* Indexes into a counter's history. */
struct span {
	size_t first, end;
};

/* The first reading that ends after @time_s. */
static size_t reading_at(const struct rs_queue *history, double time_s)
{
	const struct reading *readings = rs_queue_at(history, 0);
	size_t low = 0, high = history->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (readings[middle].end_s <= time_s)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static double rate_over(const struct reading *readings, size_t first, size_t end)
{
	double rise = 0;

	for (size_t i = first; i < end; i++)
		rise += readings[i].rise;
	return rise / (readings[end - 1].end_s - readings[first].start_s);
}

/* Only a shortfall's onset counts here: it may hold dips, and their cycles, of its own. */
static double length_s(const struct rs_dip *fall)
{
	return fall->lasting ? 0 : fall->end_s - fall->onset_s;
}

static double window_end_s(const struct pass *pass, size_t counter, const struct window *window,
			   const struct rs_dip *fall)
{
	return fall->onset_s + window->lengths_after * length_s(fall) +
	       window->rows_after * pass->findings->detail_s +
	       window->readings_after * pass->findings->evidence[counter].pace_s;
}

/* Returns whether the onset's window stands out from the readings of @rest, and tallies that. */
static bool compare(const struct pass *pass, const struct reading *readings, struct span onset,
		    struct span rest, struct tally *tally)
{
	size_t width = onset.end - onset.first, others = rest.end - rest.first, matched = 0;
	double rate = rate_over(readings, onset.first, onset.end), share, rank;

	/* A cycle in which the counter stood still could not have had a hit, so it is no trial. */
	if (!others || (rate == 0 && rate_over(readings, rest.first, rest.end) == 0))
		return rate > 0;
	for (size_t end = rest.end; rate > 0 && end > rest.first;) {
		/* The last tile takes the remainder. */
		size_t first = end - rest.first < 2 * width ? rest.first : end - width;

		/* The margin keeps rounding in the times from breaking a tie. */
		matched += rate_over(readings, first, end) >= rate * (1 - 1e-6);
		end = first;
	}
	share = others < width ? (double)width / (double)(width + others)
			       : 1 / (1 + floor((double)others / (double)width));
	rank = (double)(matched + 1);
	tally->trials++;
	tally->chance_sum += share * fmax(1, floor(pass->top_share / share));
	tally->hits += rate > 0 && rank <= fmax(1, pass->top_share / share);
	return rate > 0 && rank <= fmax(1, TOP_SHARE / share);
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static void judge_fall(struct pass *pass, size_t index, size_t fall_index)
{
	struct counter *counter = &pass->counters[index];
	const struct rs_queue *history = &counter->history;
	const struct rs_dip *fall = &pass->findings->falls[fall_index];

	for (size_t w = 0; w < WINDOWS; w++) {
		double from_s = fall->onset_s - windows[w].lengths_before * length_s(fall) -
				windows[w].rows_before * pass->findings->detail_s;
		size_t last = reading_at(history, window_end_s(pass, index, &windows[w], fall));
		struct span onset = { reading_at(history, from_s),
				      smaller(last + 1, history->count) };
		size_t starts[2] = { 0, 0 };

		if (onset.first >= onset.end)
			continue;
		if (fall_index) {
			double busy_s = window_end_s(pass, index, &windows[w], fall - 1);

			starts[REST_OF_CYCLE] = reading_at(history, busy_s) + 1;
			starts[QUIET_PART] =
				reading_at(history,
					   fmax(busy_s, fall[-1].onset_s + length_s(fall - 1))) +
				1;
		}
		for (size_t kind = REST_OF_CYCLE; kind <= QUIET_PART; kind++) {
			struct span rest = { smaller(starts[kind], onset.first), onset.first };
			size_t test = 2 * w + kind;

			if (compare(pass, rs_queue_at(history, 0), onset, rest,
				    &counter->tallies[test]))
				counter->rose[fall_index] |= (uint8_t)(1U << test);
		}
	}
}

/* Judges the falls whose widest window closed before @time_s. */
static void judge_until(struct pass *pass, size_t index, double time_s)
{
	struct counter *counter = &pass->counters[index];
	const struct rs_findings *findings = pass->findings;

	while (counter->next_to_judge < findings->fall_count &&
	       window_end_s(pass, index, &windows[WINDOWS - 1],
			    &findings->falls[counter->next_to_judge]) < time_s)
		judge_fall(pass, index, counter->next_to_judge++);
}

static bool is_beside_a_fall(struct pass *pass, size_t index, const struct reading *reading)
{
	const struct rs_findings *findings = pass->findings;
	size_t *next = &pass->counters[index].next_to_pass;
	double slack_s = 2 * findings->detail_s;

	while (*next < findings->fall_count &&
	       findings->falls[*next].onset_s + length_s(&findings->falls[*next]) + slack_s +
			       findings->evidence[index].pace_s <
		       reading->start_s)
		++*next;
	return *next < findings->fall_count &&
	       findings->falls[*next].onset_s - slack_s < reading->end_s;
}

static void add_reading(struct pass *pass, size_t index, const struct rs_row *row)
{
	struct rs_evidence *evidence = &pass->findings->evidence[index];
	struct counter *counter = &pass->counters[index];
	struct reading reading = { counter->last_s, row->end_s, row->rises[index] };

	if (!evidence->readings++)
		reading.start_s = counter->first_s = pass->findings->start_s;
	reading.start_s = fmin(reading.start_s, row->start_s);
	counter->last_s = row->end_s;
	evidence->pace_s =
		(row->end_s - fmin(counter->first_s, reading.start_s)) / (double)evidence->readings;
	evidence->total += reading.rise;
	if (is_beside_a_fall(pass, index, &reading))
		evidence->total_at_dips += reading.rise;
	/* Every counter rests while a job does, and would seem to rise with anything else. */
	if (counter->next_to_judge == pass->findings->fall_count || row->gbps < pass->idle_gbps)
		return;
	if (counter->history.count == MAX_HISTORY)
		rs_queue_pop(&counter->history);
	if (!rs_queue_push(&counter->history, &reading))
		pass->out_of_memory = true;
	judge_until(pass, index, row->end_s);
}

static void add_row(void *context, const struct rs_row *row)
{
	struct pass *pass = context;

	for (size_t i = 0; i < pass->counter_count; i++)
		if (row->rises[i] > 0 || (row->rises[i] == 0 && !pass->cached[i]))
			add_reading(pass, i, row);
}

/* Returns the test that chance explains least, and sets @chance to that of this test alone. */
static size_t best_test(const struct counter *counter, double *chance)
{
	double least = 1;
	size_t best = 0;

	for (size_t test = 0; test < TESTS; test++) {
		const struct tally *tally = &counter->tallies[test];
		/* Chances differ from dip to dip. Their mean gives an upper bound (Hoeffding). */
		double log_tail =
			tally->trials
				? rs_log_binomial_tail(tally->trials, tally->hits,
						       tally->chance_sum / (double)tally->trials)
				: 0;

		if (log_tail < least) {
			least = log_tail;
			best = test;
		}
	}
	*chance = exp(least);
	return best;
}

static void conclude(struct pass *pass, const char *const *names)
{
	struct rs_findings *findings = pass->findings;
	double tried = 0;

	for (size_t i = 0; i < pass->counter_count; i++)
		tried += findings->evidence[i].total > 0;
	for (size_t i = 0; i < pass->counter_count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];
		enum rs_cause cause = rs_cause_of_counter(names[i]);
		size_t test;

		judge_until(pass, i, INFINITY);
		test = best_test(&pass->counters[i], &evidence->chance);
		evidence->chance = fmin(1, evidence->chance * TESTS * fmax(tried, 1));
		/* A link that drops carries nothing, so once is proof. */
		evidence->tied = evidence->chance < MAX_CHANCE ||
				 (strstr(names[i], "_link_down") && evidence->total_at_dips > 0);
		for (size_t f = 0; f < findings->fall_count; f++) {
			if (!(pass->counters[i].rose[f] & (1U << test)))
				continue;
			evidence->dips_with_rise++;
			if (evidence->tied && cause < findings->falls[f].cause)
				findings->falls[f].cause = cause;
		}
	}
}

int rs_weigh_counters(const struct rs_rows *rows, double idle_gbps, struct rs_findings *findings,
		      struct rs_error *err)
{
	size_t count = rows->counter_count, falls = findings->fall_count;
	struct pass pass = {
		.findings = findings,
		.counters = calloc(count + 1, sizeof(*pass.counters)),
		.counter_count = count,
		.idle_gbps = idle_gbps,
		.top_share = fmin(TOP_SHARE, pow(CHANCE_IF_ALL_RISE, 1 / fmax((double)falls, 1))),
	};
	uint8_t *rose = calloc(count * falls + 1, sizeof(*rose));
	int ret = 0;

	findings->evidence = calloc(count + 1, sizeof(*findings->evidence));
	if (!pass.counters || !rose || !findings->evidence) {
		ret = rs_out_of_memory(err);
		goto free_arrays;
	}
	for (size_t i = 0; i < count; i++) {
		pass.counters[i].history = RS_QUEUE_OF(struct reading);
		pass.counters[i].rose = rose + i * falls;
	}
	if (count && falls)
		ret = rs_find_cached_counters(rows, falls, pass.cached, err);
	if (count && !ret)
		ret = rows->scan(rows->state, true, add_row, &pass, err);
	if (!ret && pass.out_of_memory)
		ret = rs_out_of_memory(err);
	if (!ret)
		conclude(&pass, rows->counter_names);
	for (size_t i = 0; i < count; i++)
		rs_queue_free(&pass.counters[i].history);
free_arrays:
	free(rose);
	free(pass.counters);
	return ret;
}
