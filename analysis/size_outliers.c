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
/* However rough a sweep is, this is not its noise. */
#define SHARE_NEVER_IN_LINE 0.25
/* In median bends, of 0.83 standard deviations each; the best of many rows is itself high. */
#define BENDS_IN_LINE 8
/* One odd size makes three bends, which must not set the median. */
enum { MIN_BENDS = 10 };

struct top_two {
	double first, second;
};

static void offer(struct top_two *top, double value)
{
	top->second = fmax(top->second, fmin(top->first, value));
	top->first = fmax(top->first, value);
}

/* No size vouches for more than a second one reached, so one lucky row condemns no other. */
static void expect(struct rs_size_point *points, size_t count)
{
	struct top_two rates = { 0 }, paces = { 0 };
	double rate = 0, pace = 0; /* A pace is in messages, not bytes. */

	for (size_t i = 0; i < count; i++) {
		offer(&rates, points[i].rate);
		offer(&paces, points[i].rate / points[i].bytes);
	}
	for (size_t i = 0; i < count; i++) {
		points[i].expected_rate = fmin(rate, rates.second);
		rate = fmax(rate, points[i].rate);
	}
	for (size_t i = count; i-- > 0;) {
		points[i].expected_rate =
			fmax(points[i].expected_rate, fmin(pace, paces.second) * points[i].bytes);
		pace = fmax(pace, points[i].rate / points[i].bytes);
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
	expect(points, count);
	for (size_t i = 0; i < count; i++)
		points[i].out_of_line =
			points[i].rate + points[i].spread < share * points[i].expected_rate;
	return 0;
}
