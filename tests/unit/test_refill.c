/* The climb of the round trip between planned pauses, on planted series. */
#include "analysis/rtt_refill.h"
#include "check.h"

enum { CYCLES = 6, LOADED_ROWS = 128, PAUSED_ROWS = 4, SEEDS = 200 };
#define ROW_S 0.02

struct series {
	double ppm, full_us;   /* The queue's delay stops rising at @full_us. */
	double drift_us_per_s; /* No pause undoes it. */
	double walk_us;	       /* A random step of this size in each row. */
	struct rs_random random;
};

static int scan(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		struct rs_error *err)
{
	struct series *series = state;
	double base_us = 50;

	for (int i = 0; i < CYCLES * (LOADED_ROWS + PAUSED_ROWS); i++) {
		int phase = i % (LOADED_ROWS + PAUSED_ROWS);
		double queue_us = fmin(series->full_us, series->ppm * phase * ROW_S);
		struct rs_row row = { .start_s = i * ROW_S, .end_s = (i + 1) * ROW_S };

		base_us +=
			series->drift_us_per_s * ROW_S + series->walk_us * normal(&series->random);
		row.rtt_us = base_us + (phase < LOADED_ROWS ? queue_us : 0) +
			     0.2 * normal(&series->random) + (i % 41 ? 0 : 30);
		visit(context, &row);
	}
	return 0;
}

static struct rs_refill fit(struct series series, uint64_t seed)
{
	const struct rs_rows rows = { .state = &series, .scan = scan };
	struct rs_refill refill;
	struct rs_error err;

	series.random.state = seed;
	assert_int_equal(
		rs_fit_refills(&rows, LOADED_ROWS * ROW_S, PAUSED_ROWS * ROW_S, &refill, &err), 0);
	return refill;
}

static void a_climb_is_measured_through_noise_outliers_and_a_random_walk(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct rs_refill refill =
			fit((struct series){ 2, INFINITY, .walk_us = 0.02 }, seed);

		assert_true(refill.drains && refill.even);
		assert_near(refill.ppm, 2, 0.2);
	}
}

static void a_rise_that_no_pause_undoes_is_no_queue(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		assert_false(
			fit((struct series){ .drift_us_per_s = 2, .walk_us = 0.05 }, seed).drains);
}

static void a_steady_drift_is_not_added_to_the_climb(void **state)
{
	assert_near(fit((struct series){ 2, INFINITY, .drift_us_per_s = 1 }, 1).ppm, 2, 0.2);
}

static void a_queue_that_is_full_early_is_not_even(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		assert_false(fit((struct series){ .ppm = 2, .full_us = 2.5 }, seed).even);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_climb_is_measured_through_noise_outliers_and_a_random_walk),
		cmocka_unit_test(a_rise_that_no_pause_undoes_is_no_queue),
		cmocka_unit_test(a_steady_drift_is_not_added_to_the_climb),
		cmocka_unit_test(a_queue_that_is_full_early_is_not_even),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
