/*
 * A larger message should move no fewer bytes a second than a smaller one, and a smaller one no
 * fewer messages a second than a larger one. That holds on the rise, at the knee and on the
 * plateau, so no curve is fitted.
 */
#include "analysis/size_outliers.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/stats.h"

/* Healthy sweeps of real NICs stay above 0.8 of what is expected. */
#define SHARE_IN_LINE 0.75
/* However noisy a sweep is, a size below this share is an outlier. */
#define SHARE_NEVER_IN_LINE 0.25
/* In median bends, of 0.83 standard deviations each; the best of many rows is itself high. */
#define BENDS_IN_LINE 8
/* One odd size makes three bends, which must not set the median. */
enum { MIN_BENDS = 10 };

struct top_two {
	double first, second;
};

static void keep_if_top(struct top_two *top, double value)
{
	top->second = fmax(top->second, fmin(top->first, value));
	top->first = fmax(top->first, value);
}

/* Expectations are capped at the second best, so that one high outlier flags no other size. */
static void set_expected_rates(struct rs_size_point *points, size_t count)
{
	struct top_two rates = { 0 }, message_rates = { 0 };
	double rate = 0, message_rate = 0; /* The highest so far. */

	for (size_t i = 0; i < count; i++) {
		keep_if_top(&rates, points[i].rate);
		keep_if_top(&message_rates, points[i].rate / points[i].bytes);
	}
	for (size_t i = 0; i < count; i++) {
		points[i].expected_rate = fmin(rate, rates.second);
		rate = fmax(rate, points[i].rate);
	}
	for (size_t i = count; i-- > 0;) {
		points[i].expected_rate =
			fmax(points[i].expected_rate,
			     fmin(message_rate, message_rates.second) * points[i].bytes);
		message_rate = fmax(message_rate, points[i].rate / points[i].bytes);
	}
}

/* How far the middle of three points is from the line through the others, on log scales. */
static double bend(const struct rs_size_point *three)
{
	double span = log(three[2].bytes / three[0].bytes);
	double along = span > 0 ? log(three[1].bytes / three[0].bytes) / span : 0.5;

	return fabs(log(three[1].rate / three[0].rate) -
		    along * log(three[2].rate / three[0].rate));
}

static double share_in_line(const struct rs_size_point *points, size_t count, double *bends)
{
	size_t found = 0;

	for (size_t i = 0; i + 2 < count; i++) {
		bends[found] = bend(&points[i]);
		found += isfinite(bends[found]) != 0;
	}
	if (found < MIN_BENDS)
		return SHARE_IN_LINE;
	return fmax(SHARE_NEVER_IN_LINE,
		    fmin(SHARE_IN_LINE, exp(-BENDS_IN_LINE * rs_median(bends, found))));
}

int rs_check_sizes(struct rs_size_point *points, size_t count, struct rs_error *err)
{
	double *bends = calloc(count + 1, sizeof(*bends)), share;

	if (!bends)
		return rs_out_of_memory(err);
	share = count < RS_MIN_SIZES ? 0 : share_in_line(points, count, bends);
	free(bends);
	set_expected_rates(points, count);
	for (size_t i = 0; i < count; i++)
		points[i].out_of_line =
			points[i].rate + points[i].spread < share * points[i].expected_rate;
	return 0;
}
