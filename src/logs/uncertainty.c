#include "uncertainty.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"

enum { WINDOW_ROWS = 48, SHORT_WINDOW_ROWS = 24, MIN_WINDOW_ROWS = 12, MIN_EVEN_OUTLIERS = 3 };
enum { NEIGHBOURS = 2, BOTH_SIDES = 2 * NEIGHBOURS };
/* A late reading takes from one row what it gives to the next. Real traffic makes up for nothing.
 */
#define MAX_CORRELATION (-0.15)
/* So its errors do not add up: over a window, to at most this many times those of one row. */
#define MAX_DRIFT 1.6
#define MIN_UNEVEN_SHARE 0.25
/* A window that strays further than this from the usual holds a real dip. */
#define MAX_OVER_MEDIAN 1.3
#define MARGIN 1.1
/* Rows that differ by less than this share make no dip. */
#define MIN_SWING 0.008
#define SAME_SIZE 0.25
/* Of the largest outlier; smaller ones come from rounding. */
#define MIN_OUTLIER_SHARE 0.6
/* Drivers refresh "once a second" by timers of 0.977 to 1.024 s. */
#define SAME_SECOND 0.03

/* The periods that people give to scrapes and drivers to caches. */
static const double round_periods_s[] = { 0.01, 0.05,  0.1, 0.2, 0.25, 0.5, 1000.0 / 1024,
					  1,	1.024, 2,   2.5, 3,    4,   5,
					  10,	15,    20,  30,	 60,   120, 300 };

static int by_value(const void *left, const void *right)
{
	const double *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

double rs_median_in_place(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return count ? values[(count - 1) / 2] : 0;
}

static double mean_bytes_per_ns(const struct rs_byte_point *points, size_t rows)
{
	return (double)(points[rows].total.bytes - points[0].total.bytes) /
	       (double)(points[rows].total.time_ns - points[0].total.time_ns);
}

/* How far the readings stray from an even rate. 0 if sampling is not why; NAN if there is no rate.
 */
static double window_error_ns(const struct rs_byte_point *points, size_t rows)
{
	double length_ns = (double)(points[rows].total.time_ns - points[0].total.time_ns);
	double bytes_per_ns = mean_bytes_per_ns(points, rows);
	double sum = 0, sum_low = 0, sum_high = 0, low = 0, high = 0;
	/* Chance gives more in fewer rows. */
	double max_correlation = MAX_CORRELATION * fmin((double)WINDOW_ROWS / (double)rows, 2.5);
	double before = 0, squares = 0, products = 0;

	for (size_t i = 1; i <= rows; i++) {
		double error_ns = rs_rise_bytes(&points[i]) / bytes_per_ns - rs_step_ns(&points[i]);

		if (!points[i].total.measured || !(bytes_per_ns > 0))
			return NAN;
		sum += error_ns;
		sum_low = fmin(sum_low, sum);
		sum_high = fmax(sum_high, sum);
		low = fmin(low, error_ns);
		high = fmax(high, error_ns);
		squares += error_ns * error_ns;
		products += error_ns * before;
		before = error_ns;
	}
	if (high - low < MIN_SWING * length_ns / (double)rows ||
	    products > max_correlation * squares || sum_high - sum_low > MAX_DRIFT * (high - low))
		return 0;
	/* Two periods that nearly keep step show only part of their error in one window. */
	return fmax(sum_high - sum_low, high - low);
}

/* The error of readings of which many are off. */
static double frequent_error_ns(const struct rs_byte_point *points, size_t count, double *errors_ns)
{
	size_t rows = MIN(MIN(WINDOW_ROWS, MAX(count / 4, SHORT_WINDOW_ROWS)), count - 1),
	       windows = 0, uneven = 0;
	double median_ns;

	for (size_t first = 0; rows >= MIN_WINDOW_ROWS && first + rows < count; first += rows / 4) {
		errors_ns[uneven] = window_error_ns(points + first, rows);
		windows += errors_ns[uneven] >= 0;
		uneven += errors_ns[uneven] > 0;
	}
	if (!uneven || (double)uneven < MIN_UNEVEN_SHARE * (double)windows)
		return 0;
	median_ns = rs_median_in_place(errors_ns, uneven);
	return fmin(errors_ns[uneven - 1], MAX_OVER_MEDIAN * median_ns);
}

/* By how much a row that stands alone among even ones is off; 0 for any other. */
static double lone_error_ns(const struct rs_byte_point *points, size_t count, size_t index)
{
	size_t first = MIN(MAX(index, 1 + NEIGHBOURS) - NEIGHBOURS, count - 1 - BOTH_SIDES);
	double mean = mean_bytes_per_ns(points, count - 1);
	double low = INFINITY, high = 0, sum = 0, rate, usual;

	for (size_t i = first; i <= first + BOTH_SIDES; i++) {
		rate = rs_rise_bytes(&points[i]) / rs_step_ns(&points[i]);
		if (i == index)
			continue;
		low = fmin(low, rate);
		high = fmax(high, rate);
		sum += rate;
	}
	usual = sum / BOTH_SIDES;
	rate = rs_rise_bytes(&points[index]) / rs_step_ns(&points[index]);
	/* Inside a dip or an idle period, a row that stands out says little. */
	if (!(low > 0) || usual < (1 - SAME_SIZE) * mean || !points[index].total.measured ||
	    fabs(rate - usual) < fmax(2 * (high - low), MIN_SWING * usual))
		return 0;
	return (rate / usual - 1) * rs_step_ns(&points[index]);
}

/* Whether a counter refreshed every @period_ns gives @outliers rows a refresh more, or fewer. */
static bool fits_period(double period_ns, double error_ns, double step_ns, size_t rows,
			size_t outliers)
{
	double refreshes = step_ns / period_ns;
	double expected = (double)rows * (refreshes - rint(refreshes)) * (error_ns > 0 ? 1 : -1);

	return fabs(fabs(error_ns) / period_ns - 1) < SAME_SIZE && expected > 0.01 &&
	       fabs(expected - (double)outliers) < 1 + SAME_SIZE * (double)outliers;
}

/*
 * The error of readings of which a few hold one refresh more, or fewer, than the rest. A real dip
 * of one row looks the same, so the number of those rows must follow from a likely period.
 */
static double rare_error_ns(const struct rs_byte_point *points, size_t count, double *errors_ns)
{
	double step_ns = (double)(points[count - 1].total.time_ns - points[0].total.time_ns) /
			 (double)(count - 1);
	double largest_ns = 0, error_ns, period_ns, refreshes;
	size_t outliers = 0;

	if (count <= MIN_WINDOW_ROWS)
		return 0;
	for (size_t i = 1; i < count; i++)
		largest_ns = fmax(largest_ns, fabs(lone_error_ns(points, count, i)));
	for (size_t i = 1; i < count; i++) {
		errors_ns[outliers] = lone_error_ns(points, count, i);
		outliers += fabs(errors_ns[outliers]) > MIN_OUTLIER_SHARE * largest_ns;
	}
	if (!outliers)
		return 0;
	error_ns = rs_median_in_place(errors_ns, outliers);
	for (size_t i = 0; i < RS_COUNT_OF(round_periods_s); i++)
		if (fits_period(round_periods_s[i] * 1e9, error_ns, step_ns, count - 1, outliers))
			return largest_ns + fabs(error_ns) * SAME_SIZE;
	refreshes = rint(step_ns / fabs(error_ns));
	period_ns = step_ns / (refreshes + copysign((double)outliers / (double)count, error_ns));
	if (outliers >= MIN_EVEN_OUTLIERS && fabs(period_ns / 1e9 - 1) < SAME_SECOND &&
	    fabs(fabs(error_ns) / period_ns - 1) < 2 * SAME_SECOND)
		return largest_ns;
	return 0;
}

/* Pauses, CNPs or errors that come only with the slower rows show that those are real. */
static bool trouble_explains(const struct rs_byte_point *points, size_t count)
{
	size_t with_trouble = 0, slower = 0;

	for (size_t i = 2; i + 1 < count; i++) {
		double around = (rs_rise_bytes(&points[i - 1]) + rs_rise_bytes(&points[i + 1])) /
				(rs_step_ns(&points[i - 1]) + rs_step_ns(&points[i + 1]));

		with_trouble += points[i].has_trouble;
		slower += points[i].has_trouble &&
			  rs_rise_bytes(&points[i]) <
				  (1 - MIN_SWING) * around * rs_step_ns(&points[i]);
	}
	return with_trouble >= MIN_EVEN_OUTLIERS && 10 * slower >= 9 * with_trouble;
}

double rs_reading_error_ns(const struct rs_byte_point *points, size_t count, double *scratch)
{
	double frequent_ns, rare_ns;

	if (trouble_explains(points, count))
		return 0;
	frequent_ns = frequent_error_ns(points, count, scratch);
	rare_ns = rare_error_ns(points, count, scratch);
	/* Smaller outliers are among the frequent errors. */
	return MARGIN *
	       (rare_ns > 2 * frequent_ns ? rare_ns + frequent_ns : fmax(frequent_ns, rare_ns));
}
