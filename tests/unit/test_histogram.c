/* The histogram, against figures taken from the samples themselves. */
#include "analysis/histogram.h"
#include "check.h"

enum { MAX_SAMPLES = 60000 };

static int by_value(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* A body of any width and place, and a tail of any weight that reaches a thousand times as far. */
static void draw_samples(struct rs_random *random, int64_t *samples, size_t count)
{
	double middle_ns = exp(uniform(random, 3, 16)), width = uniform(random, 0, 0.5);
	double tail_share = exp(uniform(random, -9, -1));

	for (size_t i = 0; i < count; i++)
		samples[i] = llround(middle_ns * exp(rs_random_unit(random) < tail_share
							     ? uniform(random, 0, 7)
							     : width * normal(random)));
}

static void check_moments(const struct rs_histogram *histogram, const int64_t *sorted, size_t count)
{
	double mean = 0, squares = 0;

	for (size_t i = 0; i < count; i++)
		mean += (double)sorted[i] / (double)count;
	for (size_t i = 0; i < count; i++)
		squares += pow((double)sorted[i] - mean, 2);
	assert_int_equal(histogram->count, count);
	assert_int_equal(histogram->min_ns, sorted[0]);
	assert_int_equal(histogram->max_ns, sorted[count - 1]);
	assert_near(rs_histogram_mean_ns(histogram), mean, mean * 1e-9);
	assert_near(rs_histogram_deviation_ns(histogram), sqrt(squares / (double)(count - 1)),
		    mean * 1e-6);
}

static void percentiles_of_merged_parts_are_within_the_stated_error(void **state)
{
	static const size_t per_10000[] = { 1, 5000, 9000, 9900, 9990, 9999, 10000 };
	static int64_t samples[MAX_SAMPLES];
	static struct rs_histogram whole, parts[3];

	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct rs_random random = { seed };
		size_t count = (size_t)exp(uniform(&random, 1, log(MAX_SAMPLES)));

		memset(&whole, 0, sizeof(whole));
		memset(parts, 0, sizeof(parts));
		draw_samples(&random, samples, count);
		for (size_t i = 0; i < count; i++)
			rs_histogram_add(&parts[rs_random_bits(&random) % 3], samples[i]);
		for (size_t i = 0; i < 3; i++)
			rs_histogram_merge(&whole, &parts[i]);
		qsort(samples, count, sizeof(*samples), by_value);
		check_moments(&whole, samples, count);
		for (size_t i = 0; i < RS_COUNT_OF(per_10000); i++) {
			size_t rank = (count * per_10000[i] + 9999) / 10000;
			double exact = (double)samples[rank - 1];

			assert_near(rs_histogram_quantile_ns(&whole, (double)per_10000[i] / 1e4),
				    exact, exact * RS_HISTOGRAM_ERROR);
		}
	}
}

static void bins_join_and_the_last_takes_all_beyond(void **state)
{
	static struct rs_histogram histogram;

	for (size_t bin = 0; bin < RS_HISTOGRAM_BINS; bin++) {
		assert_int_equal(rs_histogram_bin(rs_histogram_edge_ns(bin)), bin);
		assert_int_equal(rs_histogram_bin(rs_histogram_edge_ns(bin + 1) - 1), bin);
	}
	rs_histogram_add(&histogram, INT64_MAX);
	assert_int_equal(rs_histogram_count_from(&histogram, RS_HISTOGRAM_BINS - 1), 1);
	assert_int_equal(histogram.max_ns, INT64_MAX);
}

static void a_figure_without_enough_samples_is_missing_and_not_zero(void **state)
{
	static struct rs_histogram histogram;

	assert_true(isnan(rs_histogram_quantile_ns(&histogram, 0.5)));
	assert_true(isnan(rs_histogram_mean_ns(&histogram)));
	rs_histogram_add(&histogram, 1601);
	assert_near(rs_histogram_quantile_ns(&histogram, 0.5), 1601, 0);
	assert_true(isnan(rs_histogram_deviation_ns(&histogram)));
	while (histogram.count < 49999)
		rs_histogram_add(&histogram, 1601);
	assert_true(isnan(rs_histogram_tail_ns(&histogram, 0.9999)));
	rs_histogram_add(&histogram, 1601);
	assert_near(rs_histogram_tail_ns(&histogram, 0.9999), 1601, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_of_merged_parts_are_within_the_stated_error),
		cmocka_unit_test(bins_join_and_the_last_takes_all_beyond),
		cmocka_unit_test(a_figure_without_enough_samples_is_missing_and_not_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
