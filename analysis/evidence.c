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
#include "signs.h"
#include "stats.h"
#include "steps.h"

/* The chance that any of the counters tried is called tied by luck. */
#define MAX_CHANCE 0.005
/* An onset "has a rise" if it ranks this high in its cycle. Few dips must each rank higher. */
#define TOP_SHARE 0.1
#define CHANCE_IF_ALL_RISE 1e-6
/* A counter that keeps to the dips this well has no background to stand out from. */
#define ONLY_AT_DIPS_SHARE 0.95
/* Of a long cycle, the readings nearest before the onset are enough. */
enum { MAX_HISTORY = 8192 };

/*
 * Counters lag by an unknown time, and a slow onset is seen late. So several windows are tried, and
 * paid for. A counter that is read a few times a cycle leaves room only for a single reading at a
 * fixed lag. One that is read in every row may be a copy that is refreshed far less often.
 */
static const struct window {
	enum { ANY, SLOW, FAST } pace; /* Of the counters that it is for. */
	double rows_before, rows_after, readings_before, readings_after, lengths_before,
		lengths_after;
} windows[] = {
	{ ANY, 0.75, 0.5, 0, 0, 0, 0 },
	{ ANY, 2, 2, 0, 1, 0, 0 },
	{ ANY, 4, 4, 0, 6, 0, 0 },
	{ ANY, 4, 4, 0, 6, 0.3, 1 },
	{ SLOW, -0.5, 0.5, -0.25, 0.25, 0, 0 },
	{ SLOW, -0.5, 0.5, -0.5, 0.5, 0, 0 },
	{ SLOW, -0.5, 0.5, -0.75, 0.75, 0, 0 },
	{ SLOW, -0.5, 0.5, -1, 1, 0, 0 },
	{ FAST, 1, 22, 0, 0, 0, 0 },
	{ FAST, 1, 45, 0, 0, 0, 0 },
	{ FAST, 1, 100, 0, 0, 0, 0 },
};

enum { USUAL_WINDOW = 1, WHOLE_DIP_WINDOW = 3, WINDOWS = 11, MIN_ROWS_PER_SLOW_READING = 3 };

/*
 * Each window is compared with all the rest of its cycle, which suits one CNP at the onset, and
 * with the part outside dips, which suits a counter that rises for as long as the dip lasts.
 */
enum { REST_OF_CYCLE, QUIET_PART, TESTS = 2 * WINDOWS };

/* What a counter did at one fall. */
struct mark {
	uint32_t stood_out; /* A bit for each test. */
	uint16_t moved;	    /* A bit for each window. */
};

struct reading {
	double start_s, end_s, rise;
};

struct counter {
	struct rs_queue history; /* Of struct reading. */
	double first_s, last_s;
	size_t next_to_judge, next_to_pass; /* Falls. */
	struct rs_trials tallies[TESTS];
	struct mark *marks; /* One for each fall. */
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
		    struct span rest, struct rs_trials *tally)
{
	size_t width = onset.end - onset.first, others = rest.end - rest.first, matched = 0;
	double rate = rate_over(readings, onset.first, onset.end), share, rank, moving = rate > 0;

	/* A cycle in which the counter stood still could not have had a hit, so it is no trial. */
	if (!others || (rate == 0 && rate_over(readings, rest.first, rest.end) == 0))
		return rate > 0;
	for (size_t end = rest.end; end > rest.first;) {
		/* The last tile takes the remainder. */
		size_t first = end - rest.first < 2 * width ? rest.first : end - width;
		double tile_rate = rate_over(readings, first, end);

		moving += tile_rate > 0;
		/* The margin keeps rounding in the times from breaking a tie. */
		matched += tile_rate >= rate * (1 - 1e-6);
		end = first;
	}
	share = others < width ? (double)width / (double)(width + others)
			       : 1 / (1 + floor((double)others / (double)width));
	rank = (double)(matched + 1);
	/* Of the tiles that rank high enough, only those in which it moved could have been a hit.
	 */
	rs_trials_add(tally, share * fmin(moving, fmax(1, floor(pass->top_share / share))),
		      rate > 0 && rank <= fmax(1, pass->top_share / share));
	return rate > 0 && rank <= fmax(1, TOP_SHARE / share);
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool suits(const struct pass *pass, size_t counter, const struct window *window)
{
	const struct rs_findings *findings = pass->findings;
	bool slow = findings->evidence[counter].pace_s >=
		    MIN_ROWS_PER_SLOW_READING * findings->detail_s;

	return window->pace == ANY || window->pace == (slow ? SLOW : FAST);
}

static void judge_fall(struct pass *pass, size_t index, size_t fall_index)
{
	struct counter *counter = &pass->counters[index];
	const struct rs_queue *history = &counter->history;
	const struct rs_dip *fall = &pass->findings->falls[fall_index];

	for (size_t w = 0; w < WINDOWS; w++) {
		double from_s = fall->onset_s - windows[w].lengths_before * length_s(fall) -
				windows[w].rows_before * pass->findings->detail_s -
				windows[w].readings_before * pass->findings->evidence[index].pace_s;
		size_t last = reading_at(history, window_end_s(pass, index, &windows[w], fall));
		struct span onset = { reading_at(history, from_s),
				      smaller(last + 1, history->count) };
		size_t starts[2] = { 0, 0 };

		if (onset.first >= onset.end || !suits(pass, index, &windows[w]))
			continue;
		if (rate_over(rs_queue_at(history, 0), onset.first, onset.end) > 0)
			counter->marks[fall_index].moved |= (uint16_t)(1U << w);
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
				counter->marks[fall_index].stood_out |= 1U << test;
		}
	}
}

static double last_window_end_s(const struct pass *pass, size_t counter, const struct rs_dip *fall)
{
	return fmax(window_end_s(pass, counter, &windows[WHOLE_DIP_WINDOW], fall),
		    window_end_s(pass, counter, &windows[WINDOWS - 1], fall));
}

/* Judges the falls whose windows all closed before @time_s. */
static void judge_until(struct pass *pass, size_t index, double time_s)
{
	struct counter *counter = &pass->counters[index];
	const struct rs_findings *findings = pass->findings;

	while (counter->next_to_judge < findings->fall_count &&
	       last_window_end_s(pass, index, &findings->falls[counter->next_to_judge]) < time_s)
		judge_fall(pass, index, counter->next_to_judge++);
}

static bool is_beside_a_fall(struct pass *pass, size_t index, const struct reading *reading)
{
	const struct rs_findings *findings = pass->findings;
	size_t *next = &pass->counters[index].next_to_pass;
	double slack_s = 2 * findings->detail_s;

	while (*next < findings->fall_count &&
	       findings->falls[*next].onset_s + length_s(&findings->falls[*next]) + slack_s +
			       2 * findings->evidence[index].pace_s <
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

/* Returns the test that chance explains least, and sets @chance, allowing for those tried. */
static size_t best_test(const struct pass *pass, size_t counter, double *chance)
{
	double least = 1, tried = 0;
	size_t best = 0;

	for (size_t test = 0; test < TESTS; test++) {
		double log_chance = rs_trials_log_chance(&pass->counters[counter].tallies[test]);

		tried += suits(pass, counter, &windows[test / 2]);
		if (log_chance < least) {
			least = log_chance;
			best = test;
		}
	}
	*chance = exp(least) * tried;
	return best;
}

/* The test that proves a tie may be too strict for single dips, whose lags and neighbours differ.
 */
static enum rs_sign sign_at(const struct rs_evidence *evidence, struct mark mark, size_t test)
{
	unsigned its_windows = 1U << test / 2 | 1U << USUAL_WINDOW;
	bool only_at_dips = evidence->total_at_dips >= ONLY_AT_DIPS_SHARE * evidence->total;

	if (mark.stood_out >> test & 1)
		return RS_STOOD_OUT;
	if (only_at_dips ? mark.moved & its_windows
			 : mark.stood_out >> (2 * USUAL_WINDOW + QUIET_PART) & 1)
		return RS_ROSE;
	/* The next window in the table reaches a little further. */
	return mark.moved & (its_windows | 2U << test / 2 | 1U << WHOLE_DIP_WINDOW)
		       ? RS_MOVED_NEARBY
		       : RS_STILL;
}

static void conclude(struct pass *pass, const char *const *names, struct rs_signs *signs)
{
	struct rs_findings *findings = pass->findings;
	double moving = 0, witnesses = 0;

	for (size_t i = 0; i < pass->counter_count; i++) {
		moving += findings->evidence[i].total > 0;
		witnesses += findings->evidence[i].total > 0 && rs_is_witness(names[i]);
	}
	for (size_t i = 0; i < pass->counter_count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];
		enum rs_cause cause = rs_cause_of_counter(names[i]);
		/* Byte counts and the like can name no cause, so they add nothing to the risk of a
		 * wrong one. */
		double tried = fmax(1, rs_is_witness(names[i]) ? witnesses : moving);
		size_t test;

		judge_until(pass, i, INFINITY);
		test = best_test(pass, i, &evidence->chance);
		evidence->chance = fmin(1, evidence->chance * tried);
		/* A link that drops carries nothing, so once is proof. */
		evidence->tied = evidence->chance < MAX_CHANCE ||
				 (strstr(names[i], "_link_down") && evidence->total_at_dips > 0);
		for (size_t f = 0; f < findings->fall_count; f++) {
			enum rs_sign sign = sign_at(evidence, pass->counters[i].marks[f], test);

			evidence->dips_with_rise +=
				sign >= (evidence->tied ? RS_ROSE : RS_STOOD_OUT);
			if (evidence->tied && cause < RS_CAUSE_HOST_STALL &&
			    sign > signs[f].of[cause])
				signs[f].of[cause] = (uint8_t)sign;
		}
	}
	rs_lay_falls_to_signs(findings, signs);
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
	struct mark *marks = calloc(count * falls + 1, sizeof(*marks));
	struct rs_signs *signs = calloc(falls + 1, sizeof(*signs));
	int ret = 0;

	findings->evidence = calloc(count + 1, sizeof(*findings->evidence));
	if (!pass.counters || !marks || !signs || !findings->evidence) {
		ret = rs_out_of_memory(err);
		goto free_arrays;
	}
	for (size_t i = 0; i < count; i++) {
		pass.counters[i].history = RS_QUEUE_OF(struct reading);
		pass.counters[i].marks = marks + i * falls;
	}
	if (count && falls)
		ret = rs_find_cached_counters(rows, falls, pass.cached, err);
	if (count && !ret)
		ret = rows->scan(rows->state, true, add_row, &pass, err);
	if (!ret && pass.out_of_memory)
		ret = rs_out_of_memory(err);
	if (!ret)
		conclude(&pass, rows->counter_names, signs);
	for (size_t i = 0; i < count; i++)
		rs_queue_free(&pass.counters[i].history);
free_arrays:
	free(signs);
	free(marks);
	free(pass.counters);
	return ret;
}
