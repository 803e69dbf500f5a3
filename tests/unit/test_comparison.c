/* The A/B statistics, against tables and planted answers. */
#include "check.h"

#include "analysis/welch.h"
#include "src/compare/comparison_private.h"

enum { TRIALS = 1000, ROUNDS = 6, ROWS = 25 };

#define LEVEL_GBPS 390.0
#define ROUND_NOISE_GBPS 1.0
#define ROW_NOISE_GBPS 2.5

static struct rs_running_stats samples_of(const double *values, size_t count)
{
	struct rs_running_stats samples = { 0 };

	for (size_t i = 0; i < count; i++)
		rs_running_stats_add(&samples, values[i]);
	return samples;
}

/* Its mean has a standard error of @error. */
static struct rs_running_stats with_error(size_t count, double mean, double error)
{
	return (struct rs_running_stats){ count, mean,
					  error * error * (double)count * (double)(count - 1) };
}

static void margins_match_the_t_table(void **state)
{
	/* Against an arm that never varies, the freedom is the other's rounds less one. */
	static const double table[][2] = {
		{ 2, 4.3027 }, { 5, 2.5706 }, { 10, 2.2281 }, { 30, 2.0423 }, { 1000, 1.9623 },
	};
	const struct rs_running_stats exact = with_error(ROUNDS, 0, 0);

	for (size_t i = 0; i < RS_COUNT_OF(table); i++) {
		struct rs_running_stats arm = with_error((size_t)table[i][0] + 1, table[i][1], 1);
		struct rs_welch contrast = rs_welch_of(&exact, &arm, 1);

		assert_near(contrast.margin, table[i][1], 1e-4);
		assert_near(contrast.p_value, 0.05, 1e-4);
	}
}

static void a_worked_example_gives_its_interval(void **state)
{
	/* Both variances are 3.5, so the error is the root of 7/6, with 10 degrees of freedom. */
	const struct rs_running_stats base = samples_of((double[]){ 1, 2, 3, NAN, 4, 5, 6 }, 7);
	const struct rs_running_stats arm = samples_of((double[]){ 4, 5, 6, 7, 8, 9 }, 6);
	struct rs_welch alone = rs_welch_of(&base, &arm, 1);
	struct rs_welch among_five = rs_welch_of(&base, &arm, 5);

	assert_near(alone.difference, 3, 1e-12);
	assert_near(alone.margin, 2.2281 * sqrt(7.0 / 6), 1e-3);
	assert_true(alone.shown);
	assert_near(among_five.p_value, 1 - pow(1 - alone.p_value, 5), 1e-9);
	assert_false(among_five.shown);
}

static void rounds_that_repeat_exactly_show_only_what_matters(void **state)
{
	const struct rs_running_stats base = with_error(ROUNDS, 392, 0),
				      none = with_error(ROUNDS, 0, 0);
	const struct rs_running_stats hair = with_error(ROUNDS, 392 * (1 + 5e-5), 0);
	const struct rs_running_stats less = with_error(ROUNDS, 391, 0),
				      few = with_error(2, 100, 0);

	assert_false(rs_welch_of(&base, &hair, 1).shown);
	assert_true(rs_welch_of(&base, &less, 1).shown);
	assert_false(rs_welch_of(&none, &none, 3).shown);
	assert_near(rs_welch_of(&none, &none, 3).p_value, 1, 1e-12);
	assert_false(rs_welch_of(&base, &few, 1).shown);
	assert_true(isnan(rs_welch_of(&base, &few, 1).margin));
}

static void a_contrast_is_symmetric_and_agrees_with_its_p_value(void **state)
{
	struct rs_random random = { 1 };

	for (int i = 0; i < 500; i++) {
		double scale = exp(uniform(&random, -12, 12));
		size_t comparisons = (size_t)uniform(&random, 1, RS_MAX_ARMS);
		struct rs_running_stats a = with_error((size_t)uniform(&random, 3, 40), scale,
						       scale * exp(uniform(&random, -14, 0)));
		struct rs_running_stats b = with_error((size_t)uniform(&random, 3, 40),
						       scale * (1 + exp(uniform(&random, -14, 2))),
						       scale * exp(uniform(&random, -14, 0)));
		struct rs_welch forth = rs_welch_of(&a, &b, comparisons);

		assert_near(rs_welch_of(&b, &a, comparisons).margin, forth.margin,
			    1e-6 * forth.margin);
		assert_true(forth.p_value >= 0 && forth.p_value <= 1);
		assert_int_equal(forth.shown, forth.p_value < 1 - RS_CONFIDENCE);
	}
}

struct design {
	size_t arms, rounds;
	double base_noise; /* The first arm's, as a multiple of the others'. */
	double errors;	   /* The last arm's true gain, in standard errors of the difference. */
};

static double draw_round(struct rs_random *random)
{
	double rows_gbps = 0;

	for (int row = 0; row < ROWS; row++)
		rows_gbps += ROW_NOISE_GBPS * normal(random);
	return ROUND_NOISE_GBPS * normal(random) + rows_gbps / ROWS;
}

/* Whether any arm is called different or, with a true gain, whether that arm wins. */
static bool trial(const struct design *design, struct rs_random *random)
{
	double error_gbps = hypot(ROUND_NOISE_GBPS, ROW_NOISE_GBPS / sqrt(ROWS)) *
			    hypot(1, design->base_noise) / sqrt((double)design->rounds);
	json_t *comparison = rs_comparison_create("ab"), *rounds = json_array();
	bool called = false;

	json_object_set_new(comparison, "rounds", rounds);
	for (size_t arm = 0; arm < design->arms; arm++) {
		double gbps =
			LEVEL_GBPS + (arm + 1 == design->arms ? design->errors * error_gbps : 0);

		json_array_append_new(json_object_get(comparison, "arms"), json_object());
		for (size_t i = 0; i < design->rounds; i++)
			json_array_append_new(
				rounds, json_pack("{si sb sf}", "arm", (int)arm, "counted", true,
						  "mean_gbps",
						  gbps + draw_round(random) *
								  (arm ? 1 : design->base_noise)));
	}
	rs_comparison_evaluate(comparison);
	for (size_t arm = 1; arm < design->arms; arm++)
		called |= !rs_json_text_is(rs_json_get_item(comparison, "arms", arm), "verdict",
					   RS_NO_DIFFERENCE);
	if (design->errors > 0)
		called = rs_json_get_count(comparison, "winner") == design->arms - 1;
	json_decref(comparison);
	return called;
}

static int count_calls(struct design design)
{
	struct rs_random random = { 5 };
	int calls = 0;

	for (int i = 0; i < TRIALS; i++)
		calls += trial(&design, &random);
	printf("#   %zu arms of %zu rounds, noise %g to 1, %g standard errors apart: %d of %d\n",
	       design.arms, design.rounds, design.base_noise, design.errors, calls, TRIALS);
	return calls;
}

static void equal_arms_are_seldom_called_different(void **state)
{
	static const struct design designs[] = {
		{ 2, ROUNDS, 1, 0 }, { 2, ROUNDS, 10, 0 }, { 2, 3, 1, 0 },
		{ 3, ROUNDS, 1, 0 }, { 5, ROUNDS, 1, 0 },
	};

	for (size_t i = 0; i < RS_COUNT_OF(designs); i++)
		assert_in_range(count_calls(designs[i]), TRIALS / 100, TRIALS * 7 / 100);
}

static void four_standard_errors_are_found(void **state)
{
	assert_in_range(count_calls((struct design){ 2, ROUNDS, 1, 4 }), TRIALS * 9 / 10, TRIALS);
	assert_in_range(count_calls((struct design){ 3, 10, 1, 4 }), TRIALS * 9 / 10, TRIALS);
	/* The price of allowing for more arms, and for unequal variances, with few rounds. */
	assert_in_range(count_calls((struct design){ 3, ROUNDS, 1, 4 }), TRIALS * 85 / 100, TRIALS);
	assert_in_range(count_calls((struct design){ 2, ROUNDS, 10, 4 }), TRIALS * 85 / 100,
			TRIALS);
}

/* 1 s at half the rate, then 10 s in which every 50th row is a dip and every 20th probe is wild. */
static struct rs_round planted_round(double climb_us, uint64_t seed)
{
	struct rs_path path = scratch_file("series.csv", "");
	struct rs_random random = { seed };
	FILE *out = fopen(path.text, "we");
	struct rs_round round;
	struct rs_error err;

	assert_non_null(out);
	fputs("time_s,gbps,rtt_us,local_cnp_handled,remote_cnp_sent\n", out);
	for (int row = -99; row <= 1000; row++) {
		bool dip = row % 50 == 25;

		fprintf(out, "%.2f,%d,%.4f,%d,%d\n", 1 + row / 100.0,
			row <= 0 ? 200 : 392 - 60 * dip,
			5 + climb_us * row / 1000 + 0.3 * normal(&random) + 40 * (row % 20 == 7),
			3 * dip, 3 * dip);
	}
	fclose(out);
	assert_int_equal(rs_round_read(path.text, 1, &round, &err), 0);
	return round;
}

static void a_round_gives_its_planted_figures(void **state)
{
	struct rs_round round = planted_round(0, 1);
	struct rs_error err;

	assert_near(round.seconds, 10, 1e-9);
	assert_near(round.mean_gbps, 392 - 60.0 / 50, 1e-9);
	assert_near(round.p1_gbps, 332, 1e-9);
	assert_near(round.p5_gbps, 392, 1e-9);
	assert_int_equal(round.dips, 20);
	assert_int_equal(round.fabric_dips, 20);
	assert_false(round.lasting || round.unsteady);
	assert_near(round.lost_share, 60.0 / 50 / 392, 1e-6);
	assert_near(round.period_s, 0.5, 1e-3);
	assert_near(round.cnps, 60, 0);
	assert_true(isnan(round.pauses));
	assert_near(round.rtt_us, 5, 0.1);
	assert_near(round.rtt_p99_us, 45, 1);
	assert_int_not_equal(
		rs_round_read(scratch_file("short.csv", "time_s,gbps\n1,5\n2,5\n").text, 3, &round,
			      &err),
		0);
}

static void a_climb_is_known_to_within_its_error(void **state)
{
	struct rs_running_stats scores = { 0 };

	for (uint64_t seed = 0; seed < 60; seed++) {
		double climb_us = (double)(seed % 3) / 2;
		struct rs_round round = planted_round(climb_us, seed);

		assert_true(round.climb_error_us < 0.08);
		rs_running_stats_add(&scores, (round.climb_us - climb_us) / round.climb_error_us);
	}
	assert_near(scores.mean, 0, 0.4);
	assert_near(sqrt(scores.squares / (double)scores.count), 1, 0.3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(margins_match_the_t_table),
		cmocka_unit_test(a_worked_example_gives_its_interval),
		cmocka_unit_test(rounds_that_repeat_exactly_show_only_what_matters),
		cmocka_unit_test(a_contrast_is_symmetric_and_agrees_with_its_p_value),
		cmocka_unit_test(equal_arms_are_seldom_called_different),
		cmocka_unit_test(four_standard_errors_are_found),
		cmocka_unit_test(a_round_gives_its_planted_figures),
		cmocka_unit_test(a_climb_is_known_to_within_its_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
