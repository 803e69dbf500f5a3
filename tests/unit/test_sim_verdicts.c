/* Properties of the verdict that must hold whatever the simulator is set to. */
#include <signal.h>

#include "base/clock.h"
#include "report/report.h"
#include "sim/simulate.h"
#include "simulated.h"

#include "check.h"

enum { USUAL_TRIALS = 24 };

static double between(struct rs_random *random, double low, double high)
{
	return exp(uniform(random, log(low), log(high)));
}

static void add_on_off(char *keys, size_t size, const char *name, struct rs_random *random)
{
	double every_s = between(random, 0.02, 4);

	rs_append(keys, size, ",%s_every_s=%g,%s_length_s=%g,%s_jitter=%g", name, every_s, name,
		  every_s * between(random, 0.01, 0.5), name, floor(uniform(random, 0, 3)) / 2);
}

static void add_fault(char *keys, size_t size, size_t fault, struct rs_random *random)
{
	const char *on_off[] = { NULL, "error", "slow", "cross", "busy", "stall", NULL };

	if (fault == 0)
		rs_append(keys, size, ",sender_ppm=%g,keep_state=%d", between(random, 0.5, 150),
			  rs_random_unit(random) < 0.5);
	else if (fault == 1)
		rs_append(keys, size, ",error_share=%g,ack_timeout=10",
			  between(random, 1e-7, 1e-3));
	else if (fault == 2)
		rs_append(keys, size, ",receiver_gbps=%g", uniform(random, 10, 24));
	else if (fault == 3)
		rs_append(keys, size, ",sender_ppm=[0,0],cross_gbps=%g", between(random, 0.5, 20));
	else if (fault == 4)
		rs_append(keys, size, ",receive_buffers=64,reposts_per_s=%g",
			  between(random, 5e3, 4e4));
	else if (fault == 6)
		rs_append(keys, size, ",loss_share=%g,ack_timeout=10", between(random, 1e-7, 1e-4));
	if (on_off[fault])
		add_on_off(keys, size, on_off[fault], random);
}

static void draw_keys(char *keys, size_t size, struct rs_random *random)
{
	size_t first = rs_random_bits(random) % 7, second = rs_random_bits(random) % 14;
	double full = rs_random_unit(random);

	snprintf(keys, size, "link_gbps=25,buffer_bytes=2000000,ecn=%d,pfc=%d,ethtool_pace_s=%g",
		 full < 0.6, full < 0.8, between(random, 0.01, 1));
	if (rs_random_unit(random) < 0.5)
		rs_append(keys, size, ",completion_noise_us=%g", between(random, 0.1, 10));
	add_fault(keys, size, first, random);
	/* Two of them set the senders' clocks. */
	if (second < 7 && second != first && second + first != 3)
		add_fault(keys, size, second, random);
}

static void ignore_row(void *context, const struct rs_recorded_row *row)
{
}

static struct rs_report simulate(const char *keys, int64_t seed, int64_t interval_ms)
{
	static const volatile sig_atomic_t never = 0;
	static int runs;
	const struct rs_scenario scenario = load_scenario("healthy", keys);
	const struct rs_path folder = rs_path("%s/%d", scratch_folder(), runs++);
	const struct rs_simulation simulation = {
		.folder = folder.text,
		.name = "healthy",
		.scenario = &scenario,
		.seed = seed,
		.interval_ns = interval_ms * RS_MS,
		.duration_ns = 12 * RS_SECOND,
		.stop = &never,
	};
	const struct rs_input input = { .path = folder.text, .window = { -INFINITY, INFINITY } };
	struct rs_report report = { 0 };
	struct rs_error err;

	if (rs_simulate(&simulation, &(struct rs_row_listener){ .row = ignore_row }, &(bool){ 0 },
			&err) ||
	    rs_report_open(&input, NULL, &report, &err)) {
		fail_msg("%s: %s", keys, err.cause);
		abort();
	}
	return report;
}

static void assert_nothing_counted_is_ruled_out(const struct rs_report *report, const char *keys)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	const struct rs_findings *found = &report->findings;

	for (enum rs_cause cause = 0; cause < RS_CAUSE_UNEXPLAINED; cause++) {
		bool counted = found->by_cause[cause].count;

		for (size_t i = 0; i < rows->counter_count; i++)
			counted |= rs_cause_of_counter(rows->counter_names[i]) == cause &&
				   found->evidence[i].total > 0;
		if (counted && found->others[cause].status == RS_RULED_OUT)
			fail_msg("%s is counted and ruled out: %s", rs_cause_name(cause), keys);
	}
}

static void longer_rows_hide_no_trouble_and_nothing_counted_is_ruled_out(void **state)
{
	static const int64_t intervals_ms[] = { 10, 50, 200, 1000 };
	const char *wanted = getenv("TRIALS");
	int trials = wanted ? (int)strtol(wanted, NULL, 10) : USUAL_TRIALS;
	int troubled = 0, hidden = 0;

	for (int seed = 1; seed <= trials; seed++) {
		struct rs_random random = { seed };
		bool trouble = false;
		char keys[512];

		draw_keys(keys, sizeof(keys), &random);
		for (size_t i = 0; i < RS_COUNT_OF(intervals_ms); i++) {
			struct rs_report report = simulate(keys, seed, intervals_ms[i]);

			assert_nothing_counted_is_ruled_out(&report, keys);
			if (trouble && report.findings.cause == RS_CAUSE_HEALTHY) {
				print_message("healthy in rows of %d ms: --seed %d --set '%s'\n",
					      (int)intervals_ms[i], seed, keys);
				hidden++;
			}
			trouble |= report.findings.count > 0;
			rs_report_close(&report);
		}
		troubled += trouble;
	}
	assert_int_equal(hidden, 0);
	assert_true(troubled > trials / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(longer_rows_hide_no_trouble_and_nothing_counted_is_ruled_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
