/* An experiment's time budget, on the simulator. tests/cli has the rest of `ab`. */
#include "ab/experiment.h"
#include "base/json.h"
#include "check.h"

static void rounds_are_shortened_and_then_dropped_to_fit_the_budget(void **state)
{
	static const struct {
		int64_t budget_s;
		double round_s;
		size_t rounds;
	} cases[] = {
		/* A baseline of 1.5 s, and then 12 rounds with 0.5 s each to settle. */
		{ 100, 2, 12 },
		{ 21, 1.125, 12 },
		{ 6, 0.1, 6 },
	};
	const volatile sig_atomic_t stop = 0;
	struct rs_scenario scenario;
	struct rs_error err;

	(void)state;
	assert_int_equal(rs_scenario_load("healthy", NULL, &scenario, &err), 0);
	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		const struct rs_path folder = rs_path("%s/%zu", scratch_folder(), i);
		const struct rs_simulation simulation = { .name = "healthy",
							  .scenario = &scenario,
							  .interval_ns = 25 * RS_MS,
							  .stop = &stop };
		struct rs_experiment_config config = {
			.session = { .folder = folder.text,
				     .duration_ns = 2 * RS_SECOND,
				     .stop = &stop },
			.simulation = &simulation,
			.rounds = RS_MIN_ROUNDS,
			.settle_ns = 500 * RS_MS,
			.budget_ns = cases[i].budget_s * RS_SECOND,
		};
		json_t *manifest;
		bool recorded;

		assert_int_equal(rs_experiment_add_values(&config, "qp=2", &err), 0);
		assert_int_equal(rs_experiment_run(&config, &recorded, &err), 0);
		manifest = json_load_file(rs_path("%s/run.json", folder.text).text, 0, NULL);
		assert_true(rs_json_get_figure(json_object_get(manifest, "settings"), "round_s") ==
			    cases[i].round_s);
		assert_int_equal(rs_json_get_length(manifest, "rounds"), cases[i].rounds);
		json_decref(manifest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rounds_are_shortened_and_then_dropped_to_fit_the_budget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
