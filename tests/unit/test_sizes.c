/* Sweeps and latency summaries with planted answers. */
#include "check.h"

#include "analysis/latency_tail.h"
#include "analysis/size_outliers.h"

enum { SIZES = 23, SWEEPS = 2000 };

/* A rise at a fixed message rate, a knee from soft to sharp, and a plateau. */
static void draw_sweep(struct rs_random *random, double noise, struct rs_size_point *points)
{
	double gbps = uniform(random, 10, 800), mpps = uniform(random, 1, 30);
	double sharpness = uniform(random, 1, 20);

	for (int i = 0; i < SIZES; i++) {
		double bytes = 2 << i, ratio = gbps / (bytes * mpps * 8e-3);

		points[i] = (struct rs_size_point){ .bytes = bytes };
		points[i].rate = gbps / pow(1 + pow(ratio, sharpness), 1 / sharpness) *
				 exp(noise * normal(random));
	}
}

/* A bit for each size that is out of line. */
static unsigned check(struct rs_size_point *points, size_t count)
{
	struct rs_error err;
	unsigned flagged = 0;

	assert_int_equal(rs_check_sizes(points, count, &err), 0);
	for (size_t i = 0; i < count; i++)
		flagged |= (unsigned)points[i].out_of_line << i;
	return flagged;
}

static void the_rise_the_knee_and_small_noise_are_in_line(void **state)
{
	struct rs_random random = { 1 };
	struct rs_size_point points[SIZES];

	for (int i = 0; i < SWEEPS; i++) {
		draw_sweep(&random, uniform(&random, 0, 0.04), points);
		assert_int_equal(check(points, 1 + rs_random_bits(&random) % SIZES), 0);
	}
}

static void a_rough_sweep_is_rarely_flagged(void **state)
{
	struct rs_random random = { 2 };
	struct rs_size_point points[SIZES];
	int flagged = 0;

	for (int i = 0; i < SWEEPS; i++) {
		draw_sweep(&random, uniform(&random, 0.04, 0.2), points);
		flagged += check(points, SIZES) != 0;
	}
	print_message("#   flagged %d of %d rough sweeps\n", flagged, SWEEPS);
	assert_in_range(flagged, 0, SWEEPS / 50);
}

static void sizes_at_half_their_rate_or_less_are_found_and_no_others(void **state)
{
	struct rs_random random = { 3 };
	struct rs_size_point points[SIZES];
	int exact = 0;

	for (int i = 0; i < SWEEPS; i++) {
		unsigned planted = 0, flagged;

		draw_sweep(&random, uniform(&random, 0, 0.02), points);
		for (int dips = 1 + i % 2; dips > 0; dips--) {
			size_t at = rs_random_bits(&random) % SIZES;

			points[at].rate *= uniform(&random, 0, 0.5);
			planted |= 1U << at;
		}
		flagged = check(points, SIZES);
		assert_int_equal(flagged & ~planted, 0);
		exact += flagged == planted;
	}
	print_message("#   found all that was planted in %d of %d sweeps\n", exact, SWEEPS);
	assert_in_range(exact, SWEEPS * 98 / 100, SWEEPS);
}

static void one_lucky_size_condemns_no_other(void **state)
{
	struct rs_size_point points[] = { { .bytes = 1024, .rate = 100 },
					  { .bytes = 2048, .rate = 190 },
					  { .bytes = 4096, .rate = 100 },
					  { .bytes = 8192, .rate = 100 },
					  { .bytes = 16384, .rate = 0 } };

	assert_int_equal(check(points, 5), 1 << 4);
	assert_near(points[4].expected_rate, 100, 0);
}

static void a_spread_only_ever_clears_a_size_and_only_its_own(void **state)
{
	struct rs_random random = { 4 };
	struct rs_size_point points[SIZES];

	for (int i = 0; i < SWEEPS; i++) {
		size_t at = 2 + rs_random_bits(&random) % (SIZES - 4);
		unsigned flagged;

		draw_sweep(&random, uniform(&random, 0, 0.02), points);
		points[at].rate *= uniform(&random, 0, 0.2);
		points[at].spread = points[at].rate / 10;
		flagged = check(points, SIZES);
		assert_int_equal(flagged, 1U << at);
		points[at].spread = points[at].expected_rate - points[at].rate;
		assert_int_equal(check(points, SIZES), 0);
	}
}

static enum rs_latency_tail tail(double samples, double p99_us, double p99_9_us, double max_us)
{
	return rs_latency_tail_of(
		&(struct rs_latency_summary){ samples, 2, p99_us, p99_9_us, max_us });
}

static void a_tail_is_named_by_the_lowest_figure_that_stands_out(void **state)
{
	assert_int_equal(tail(1e6, 2.2, 3, 100), RS_TAIL_NONE);
	assert_int_equal(tail(1e6, 2.2, 3, 5000), RS_TAIL_AT_MAX);
	assert_int_equal(tail(1e6, 2.2, 30, 5000), RS_TAIL_AT_P99_9);
	assert_int_equal(tail(1e6, 8, 30, 5000), RS_TAIL_AT_P99);
	assert_int_equal(tail(1000, NAN, NAN, 15), RS_TAIL_NONE);
	assert_int_equal(tail(1000, NAN, NAN, 40), RS_TAIL_AT_MAX);
	assert_int_equal(tail(1000, NAN, NAN, NAN), RS_TAIL_NONE);
}

static void a_percentile_of_few_samples_is_only_the_maximum(void **state)
{
	assert_int_equal(tail(1000, 2.2, 15, 15), RS_TAIL_NONE);
	assert_int_equal(tail(100, 40, 40, 40), RS_TAIL_AT_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rise_the_knee_and_small_noise_are_in_line),
		cmocka_unit_test(a_rough_sweep_is_rarely_flagged),
		cmocka_unit_test(sizes_at_half_their_rate_or_less_are_found_and_no_others),
		cmocka_unit_test(one_lucky_size_condemns_no_other),
		cmocka_unit_test(a_spread_only_ever_clears_a_size_and_only_its_own),
		cmocka_unit_test(a_tail_is_named_by_the_lowest_figure_that_stands_out),
		cmocka_unit_test(a_percentile_of_few_samples_is_only_the_maximum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
