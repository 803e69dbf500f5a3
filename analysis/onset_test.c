/*
 * Tests whether a counter rises with the dips, with each dip as one trial. The time since the
 * previous dip is cut into tiles as wide as a window about the onset, and the tiles are ranked by
 * the counter's rate. Under the null hypothesis the onset's tile is as likely as any other to rank
 * first.
 */
#include "onset_test.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "analysis/stats.h"
#include "base/queue.h"

/* An onset "has a rise" if it ranks this high in its cycle. Few dips must each rank higher. */
#define TOP_SHARE 0.1
#define P_VALUE_IF_ALL_RISE 1e-6
/* A counter with this share of its total at the dips has no background to stand out from. */
#define ONLY_AT_DIPS_SHARE 0.95
/* A cached counter's lag varies with its last refresh, so a long, fixed lag is not a cache's. */
#define MIN_LAG_SPREAD 0.12
/* Of a long cycle, the readings nearest before the onset are enough. */
enum { MAX_HISTORY = 8192 };
/* The running sum starts again once the dropped readings add up to this many times the kept. */
#define MAX_DROPPED_PER_KEPT 1000.0

/*
 * Counters lag by an unknown time, and a slow onset is seen late. So several windows are tested,
 * with a weighted Bonferroni correction. A counter that is read a few times a cycle leaves room
 * only for a single reading at a fixed lag. One that is read in every row may be a cached copy that
 * is refreshed far less often.
 */
static const struct window {
	enum { ANY, SLOW, FAST } pace; /* Of the counters that it is for. */
	double weight;		       /* Its share of the significance level; at most 1 in all. */
	double rows_before, rows_after, readings_before, readings_after, lengths_before,
		lengths_after;
} windows[] = {
	{ ANY, 0.28, 0.75, 0.5, 0, 0, 0, 0 },
	{ ANY, 0.28, 2, 2, 0, 1, 0, 0 },
	{ ANY, 0.08, 4, 4, 0, 6, 0, 0 },
	{ ANY, 0.08, 4, 4, 0, 6, 0.3, 1 },
	{ ANY, 0.08, 2, 1, 0, 0.5, 0.5, 0 },
	{ SLOW, 0.05, -0.5, 0.5, -0.25, 0.25, 0, 0 },
	{ SLOW, 0.05, -0.5, 0.5, -0.5, 0.5, 0, 0 },
	{ SLOW, 0.05, -0.5, 0.5, -0.75, 0.75, 0, 0 },
	{ SLOW, 0.05, -0.5, 0.5, -1, 1, 0, 0 },
	{ FAST, 0.07, 1, 22, 0, 0, 0, 0 },
	{ FAST, 0.07, 1, 45, 0, 0, 0, 0 },
	{ FAST, 0.06, 1, 100, 0, 0, 0, 0 },
};

enum {
	USUAL_WINDOW = 1,
	WHOLE_DIP_WINDOW = 3,
	WINDOWS = 12,
	MAX_ROWS_BEFORE = 4,
	MIN_ROWS_PER_SLOW_READING = 3
};

/*
 * Each window is compared with all the rest of its cycle, which suits one CNP at the onset, and
 * with the part outside dips, which suits a counter that rises for as long as the dip lasts. The
 * two seldom differ, and count as one comparison.
 */
enum { REST_OF_CYCLE, QUIET_PART, VARIANTS = 2 * WINDOWS };

struct reading {
	double start_s, end_s, rise;
	double sum_before; /* Of the rises since some earlier reading. */
};

/* What the counter did at one fall. */
struct response {
	uint32_t stood_out; /* A bit for each variant. */
	uint16_t moved;	    /* A bit for each window. */
};

struct rs_onset_test {
	const struct rs_findings *findings;
	const struct rs_evidence *evidence;
	double top_share;
	double reach_s;		 /* No window begins longer before its onset. */
	struct rs_queue history; /* Of struct reading. */
	double sum;		 /* The next reading's sum_before. */
	size_t next_to_test, best;
	double needed_from_s, due_s; /* The readings that the next fall's windows need. */
	struct rs_trials trials[VARIANTS];
	struct lags {
		double count, sum_s, squares;
	} lags[WINDOWS];	  /* From the onset to the largest rise. */
	struct response *by_fall; /* NULL until the counter rises. */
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
	const struct reading *last = &readings[end - 1];

	return (last->sum_before - readings[first].sum_before + last->rise) /
	       (last->end_s - readings[first].start_s);
}

static double window_end_s(const struct rs_onset_test *test, const struct window *window,
			   const struct rs_dip *fall)
{
	return fall->onset_s + window->lengths_after * rs_tested_length_s(fall) +
	       window->rows_after * test->findings->detail_s +
	       window->readings_after * test->evidence->pace_s;
}

/* The tiles before an onset's window, counted backwards from it as far as @end. */
struct tiles {
	size_t width, end, moving, matched;
	double onset_rate;
};

static inline void add_tile(struct tiles *tiles, const struct reading *readings, size_t first)
{
	double rate = rate_over(readings, first, tiles->end);

	tiles->moving += rate > 0;
	/* The margin keeps rounding in the times from separating equal rates. */
	tiles->matched += rate >= tiles->onset_rate * (1 - 1e-6);
	tiles->end = first;
}

/*
 * Returns whether the onset's window stands out from the readings of @rest, and adds the trial.
 * @whole keeps the tiles of full width, for a later call with a longer @rest.
 */
static bool compare(const struct rs_onset_test *test, const struct reading *readings,
		    struct tiles *whole, struct span rest, struct rs_trials *trials)
{
	struct tiles tiles = *whole;
	size_t width = tiles.width, others = rest.end - rest.first;
	double rate = tiles.onset_rate, share, rank, moving;

	/* A cycle in which the counter stood still could not have had a hit, so it is no trial. */
	if (!others || (rate == 0 && rate_over(readings, rest.first, rest.end) == 0))
		return rate > 0;
	while (tiles.end - rest.first >= 2 * width)
		add_tile(&tiles, readings, tiles.end - width);
	*whole = tiles;
	/* The last tile takes the remainder. */
	add_tile(&tiles, readings, rest.first);
	moving = (double)(tiles.moving + (rate > 0));
	share = others < width ? (double)width / (double)(width + others)
			       : 1 / (1 + floor((double)others / (double)width));
	rank = (double)(tiles.matched + 1);
	/* Of the tiles that rank high enough, only those with a rise could be a hit. */
	rs_trials_add(trials, share * fmin(moving, fmax(1, floor(test->top_share / share))),
		      rate > 0 && rank <= fmax(1, test->top_share / share));
	return rate > 0 && rank <= fmax(1, TOP_SHARE / share);
}

static bool applies_to(const struct rs_onset_test *test, const struct window *window)
{
	const struct rs_findings *findings = test->findings;
	bool slow = test->evidence->pace_s >= MIN_ROWS_PER_SLOW_READING * findings->detail_s;

	return window->pace == ANY || window->pace == (slow ? SLOW : FAST);
}

static void note_lag(const struct reading *readings, struct span onset, double onset_s,
		     struct lags *lags)
{
	const struct reading *largest = &readings[onset.first];

	for (size_t i = onset.first; i < onset.end; i++)
		if (readings[i].rise > largest->rise)
			largest = &readings[i];
	lags->count++;
	lags->sum_s += largest->end_s - onset_s;
	lags->squares += pow(largest->end_s - onset_s, 2);
}

static bool lag_is_fixed(const struct lags *lags)
{
	double mean_s = lags->sum_s / lags->count;

	return lags->squares / lags->count - mean_s * mean_s < pow(MIN_LAG_SPREAD * mean_s, 2);
}

static void test_fall(struct rs_onset_test *test, size_t fall_index)
{
	const struct rs_queue *history = &test->history;
	const struct reading *readings = rs_queue_at(history, 0);
	const struct rs_dip *fall = rs_fall_at(test->findings, fall_index);

	/* Our own stalls delay the readings, and so can make any counter seem to jump. */
	for (size_t w = 0; fall->cause != RS_CAUSE_HOST_STALL && w < WINDOWS; w++) {
		double from_s = fall->onset_s -
				windows[w].lengths_before * rs_tested_length_s(fall) -
				windows[w].rows_before * test->findings->detail_s -
				windows[w].readings_before * test->evidence->pace_s;
		size_t starts[2] = { 0, 0 }, last;
		struct tiles tiles;
		struct span onset;

		if (!applies_to(test, &windows[w]))
			continue;
		last = reading_at(history, window_end_s(test, &windows[w], fall));
		onset = (struct span){ reading_at(history, from_s), MIN(last + 1, history->count) };
		if (onset.first >= onset.end)
			continue;
		tiles = (struct tiles){ onset.end - onset.first, onset.first,
					.onset_rate = rate_over(readings, onset.first, onset.end) };
		if (tiles.onset_rate > 0 && test->by_fall) {
			test->by_fall[fall_index].moved |= (uint16_t)(1U << w);
			note_lag(readings, onset, fall->onset_s, &test->lags[w]);
		}
		if (fall_index) {
			double busy_s = window_end_s(test, &windows[w], fall - 1);

			starts[REST_OF_CYCLE] = reading_at(history, busy_s) + 1;
			busy_s = fmax(busy_s, fall[-1].onset_s + rs_tested_length_s(fall - 1));
			starts[QUIET_PART] = reading_at(history, busy_s) + 1;
		}
		/* The shorter first. */
		for (size_t kind = QUIET_PART + 1; kind-- > REST_OF_CYCLE;) {
			struct span rest = { MIN(starts[kind], onset.first), onset.first };
			size_t variant = 2 * w + kind;

			if (compare(test, readings, &tiles, rest, &test->trials[variant]) &&
			    test->by_fall)
				test->by_fall[fall_index].stood_out |= 1U << variant;
		}
	}
}

static void prepare_next_fall(struct rs_onset_test *test)
{
	const struct rs_dip *next;

	test->due_s = INFINITY;
	if (test->next_to_test == test->findings->fall_count)
		return;
	next = rs_fall_at(test->findings, test->next_to_test);
	test->needed_from_s = test->next_to_test
				      ? fmin(next[-1].onset_s, next->onset_s - test->reach_s)
				      : -INFINITY;
	test->due_s = fmax(window_end_s(test, &windows[WHOLE_DIP_WINDOW], next),
			   window_end_s(test, &windows[WINDOWS - 1], next));
}

/* Tests the falls whose windows all closed before @time_s. */
static void test_until(struct rs_onset_test *test, double time_s)
{
	while (test->due_s < time_s) {
		test_fall(test, test->next_to_test++);
		prepare_next_fall(test);
	}
}

struct rs_onset_test *rs_onset_test_create(const struct rs_findings *findings,
					   const struct rs_evidence *evidence)
{
	struct rs_onset_test *test = calloc(1, sizeof(*test));

	if (!test)
		return NULL;
	test->findings = findings;
	test->evidence = evidence;
	test->top_share = fmin(TOP_SHARE,
			       pow(P_VALUE_IF_ALL_RISE, 1 / fmax((double)findings->fall_count, 1)));
	for (size_t i = 0; i < findings->fall_count; i++)
		test->reach_s = fmax(test->reach_s, rs_tested_length_s(rs_fall_at(findings, i)));
	test->reach_s += MAX_ROWS_BEFORE * findings->detail_s;
	test->history = RS_QUEUE_OF(struct reading);
	prepare_next_fall(test);
	return test;
}

void rs_onset_test_destroy(struct rs_onset_test *test)
{
	if (!test)
		return;
	rs_queue_free(&test->history);
	rs_paged_free(test->by_fall);
	free(test);
}

/* Only the current cycle is needed, so memory does not grow with the series. */
static void drop_old_readings(struct rs_onset_test *test)
{
	struct rs_queue *history = &test->history;
	struct reading *oldest, *reading;

	while ((oldest = rs_queue_at(history, 0)) &&
	       (oldest->end_s < test->needed_from_s || history->count == MAX_HISTORY))
		rs_queue_pop(history);
	if (oldest && oldest->sum_before <= MAX_DROPPED_PER_KEPT * (test->sum - oldest->sum_before))
		return;
	/* Small rises would be lost in the rounding of a large sum. */
	test->sum = 0;
	for (size_t i = 0; (reading = rs_queue_at(history, i)); i++) {
		reading->sum_before = test->sum;
		test->sum += reading->rise;
	}
}

bool rs_onset_test_add(struct rs_onset_test *test, double start_s, double end_s, double rise)
{
	struct reading *reading;

	if (test->due_s == INFINITY)
		return true;
	if (!test->by_fall && rise > 0 &&
	    !(test->by_fall = rs_paged_calloc(test->findings->fall_count, sizeof(*test->by_fall))))
		return false;
	reading = rs_queue_extend(&test->history);
	if (!reading)
		return false;
	*reading = (struct reading){ start_s, end_s, rise, test->sum };
	test->sum += rise;
	if (test->due_s < end_s || test->history.count == MAX_HISTORY) {
		test_until(test, end_s);
		drop_old_readings(test);
	}
	return true;
}

double rs_onset_test_finish(struct rs_onset_test *test)
{
	double min = INFINITY;

	test_until(test, INFINITY);
	for (size_t variant = 0; variant < VARIANTS; variant++) {
		const struct window *window = &windows[variant / 2];
		double log_p_value =
			rs_trials_log_p_value(&test->trials[variant]) - log(window->weight);

		if (log_p_value < min &&
		    !(window->pace == FAST && lag_is_fixed(&test->lags[variant / 2]))) {
			min = log_p_value;
			test->best = variant;
		}
	}
	return exp(min);
}

/* The most significant variant may be too strict for single dips, whose lags differ. */
enum rs_counter_response rs_onset_test_response(const struct rs_onset_test *test, size_t fall)
{
	struct response response =
		test->by_fall ? RS_PAGED(test->by_fall[fall]) : (struct response){ 0 };
	unsigned its_windows = 1U << test->best / 2 | 1U << USUAL_WINDOW;
	bool only_at_dips =
		test->evidence->total_at_dips >= ONLY_AT_DIPS_SHARE * test->evidence->total;

	if (response.stood_out >> test->best & 1)
		return RS_STOOD_OUT;
	if (only_at_dips ? response.moved & its_windows
			 : response.stood_out >> (2 * USUAL_WINDOW + QUIET_PART) & 1)
		return RS_ROSE;
	/* The next window in the table reaches a little further. */
	return response.moved & (its_windows | 2U << test->best / 2 | 1U << WHOLE_DIP_WINDOW)
		       ? RS_ROSE_NEARBY
		       : RS_NO_RISE;
}
