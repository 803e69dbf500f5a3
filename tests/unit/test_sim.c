#include "check.h"
#include "simulated.h"
#include "src/sim/dcqcn.h"
#include "src/sim/switch_queue.h"

static struct rs_scenario reference(const char *changes)
{
	return load_scenario("clock-mismatch", changes);
}

static struct rs_fabric_state run_for(const char *changes, uint64_t seed, double seconds)
{
	return run_scenario("clock-mismatch", changes, seed, seconds);
}

static double first_cnp_s(const char *changes)
{
	struct rs_scenario scenario = reference(changes);
	struct rs_fabric *fabric = rs_fabric_create(&scenario, 1);
	int ms = 0;

	while (ms < 60000 && !rs_fabric_run_until(fabric, ms / 1e3).cnp_handled)
		ms++;
	free(fabric);
	return ms < 60000 ? ms / 1e3 : INFINITY;
}

static void the_queue_fills_by_the_difference_between_the_clocks(void **state)
{
	/* 2 ppm of 400G is 100 KB a second, and marks start at 150 KB. */
	assert_near(run_for(NULL, 1, 1).queue_bytes, 100e3, 1);
	assert_near(first_cnp_s(NULL), 1.5, 0.005);
	assert_near(first_cnp_s("sender_ppm=4"), 0.75, 0.005);
	assert_near(first_cnp_s("sender_ppm=0,switch_ppm=-2"), 1.5, 0.005);
	assert_near(first_cnp_s("kmin_bytes=300000"), 3, 0.005);
	assert_true(isinf(first_cnp_s("sender_ppm=0")));
	assert_true(isinf(first_cnp_s("switch_ppm=2")));
	assert_true(isinf(first_cnp_s("sender_ppm=-50")));
}

static void payload_is_the_wire_less_its_headers(void **state)
{
	assert_near(run_for("sender_ppm=0", 1, 1).payload_bytes * 8e-9, 392.06, 0.005);
	assert_near(run_for("sender_ppm=0,mtu_bytes=1024", 1, 1).payload_bytes * 8e-9, 370.26,
		    0.005);
}

static void a_seed_fixes_the_run(void **state)
{
	assert_near(run_for(NULL, 7, 3.5).payload_bytes, run_for(NULL, 7, 3.5).payload_bytes, 0);
	assert_true(run_for(NULL, 7, 3.5).payload_bytes != run_for(NULL, 8, 3.5).payload_bytes);
}

static void a_first_cnp_cuts_to_85_percent_and_recovery_takes_360_ms(void **state)
{
	struct rs_scenario scenario = reference(NULL);
	struct rs_dcqcn dcqcn = rs_dcqcn_at_line_rate(&scenario);
	double now_s = 0;

	rs_dcqcn_on_cnp(&dcqcn, 0);
	assert_near(dcqcn.rate_gbps, 340, 1e-9);
	while (dcqcn.limited) {
		now_s = dcqcn.timer_s;
		rs_dcqcn_on_timer(&dcqcn);
	}
	assert_near(now_s, 0.36, 0.003);
	rs_dcqcn_on_cnp(&dcqcn, 1);
	assert_near(dcqcn.rate_gbps, 340, 1e-9);
}

static void later_cnps_cut_by_half_of_alpha_once_a_period(void **state)
{
	struct rs_scenario scenario = reference(NULL);
	struct rs_dcqcn dcqcn = rs_dcqcn_at_line_rate(&scenario);

	rs_dcqcn_on_cnp(&dcqcn, 0);
	rs_dcqcn_on_cnp(&dcqcn, 2e-6);
	assert_near(dcqcn.rate_gbps, 340, 1e-9);
	/* Alpha has halved after 142 quiet microseconds. */
	rs_dcqcn_on_cnp(&dcqcn, 142.5e-6);
	assert_near(dcqcn.rate_gbps, 340 * 0.75, 0.5);
	rs_dcqcn_on_timer(&dcqcn);
	assert_near(dcqcn.rate_gbps, 340 * 0.875, 0.5);
}

static void a_state_that_is_kept_cuts_by_what_is_left_of_alpha(void **state)
{
	struct rs_scenario scenario = reference("keep_state=1,alpha_period_us=1e4");
	struct rs_dcqcn dcqcn = rs_dcqcn_at_line_rate(&scenario);

	rs_dcqcn_on_cnp(&dcqcn, 0);
	while (isfinite(dcqcn.timer_s))
		rs_dcqcn_on_timer(&dcqcn);
	assert_near(dcqcn.rate_gbps, 400, 0);
	/* Alpha has halved twice after 283 quiet periods. */
	rs_dcqcn_on_cnp(&dcqcn, 2.835);
	assert_near(dcqcn.rate_gbps, 400 * 0.875, 0.1);
	assert_near(dcqcn.target_gbps, 400, 0);
}

static void a_state_that_is_kept_gives_one_dip_and_then_a_standing_queue(void **state)
{
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct rs_scenario scenario = load_scenario("standing-queue", NULL);
		struct rs_fabric *fabric = rs_fabric_create(&scenario, seed);
		struct rs_fabric_state before = rs_fabric_run_until(fabric, 1.6);
		double queue_sum_bytes = 0;

		assert_int_equal(before.cnp_handled, 1);
		assert_near(before.queue_bytes, 0, 0);
		before = rs_fabric_run_until(fabric, 4);
		for (int row = 1; row <= 1000; row++) {
			struct rs_fabric_state now = rs_fabric_run_until(fabric, 4 + row / 100.0);

			assert_near((now.sent_bytes - before.sent_bytes) * 8e-7, 400, 0.2);
			queue_sum_bytes += now.queue_bytes;
			before = now;
		}
		assert_near(queue_sum_bytes / 1000, scenario.kmin_bytes, 5e3);
		assert_true(before.cnp_handled > 100);
		free(fabric);
	}
}

static void the_papers_rules_halve_first_and_hurry_when_both_counters_agree(void **state)
{
	struct rs_scenario scenario =
		reference("first_cnp_share=0,clamp_target=1,increase_bytes=1e6,hyper_mbps=1000");
	struct rs_dcqcn dcqcn = rs_dcqcn_at_line_rate(&scenario);

	rs_dcqcn_on_cnp(&dcqcn, 0);
	assert_near(dcqcn.rate_gbps, 200, 0);
	assert_near(dcqcn.target_gbps, 400, 0);
	rs_dcqcn_on_cnp(&dcqcn, 4e-6);
	rs_dcqcn_on_timer(&dcqcn);
	rs_dcqcn_on_bytes(&dcqcn);
	assert_near(dcqcn.target_gbps, 200, 0);
	rs_dcqcn_on_timer(&dcqcn);
	assert_near(dcqcn.target_gbps, 200.05, 1e-9);
	rs_dcqcn_on_bytes(&dcqcn);
	assert_near(dcqcn.target_gbps, 201.05, 1e-9);
}

static void marks_follow_the_depth_of_the_queue(void **state)
{
	static const double cases[][2] = {
		{ 100e3, 0 }, { 285e3, 0.02 }, { 825e3, 0.1 }, { 2e6, 1 }
	};
	struct rs_scenario scenario = reference("pmax=0.2");

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct rs_switch_queue queue = { &scenario, cases[i][0], 1 };

		rs_switch_queue_advance(&queue, 0, 0.5, 1);
		assert_near(1 - queue.expected_marks_left, 0.5 * cases[i][1], 1e-9);
	}
}

static void senders_never_get_more_than_the_link(void **state)
{
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct rs_fabric_state four = run_for("sender_ppm=[0,1,-1,2]", seed, 2);
		double gbps = four.payload_bytes * 8e-9 / four.delivered_s;

		assert_true(gbps > 392.06 / 8 && gbps < 392.06 / 2);
		assert_true(four.queue_bytes < 1.5e6);
		assert_true(four.cnp_handled > 0 && four.cnp_handled < four.cnp_sent &&
			    four.cnp_sent <= four.ecn_marked);
	}
}

static void a_faulty_scenario_is_refused_by_key(void **state)
{
	static const char *const cases[][2] = {
		{ "{\"sender_pmm\": 2}", "no key \"sender_pmm\"" },
		{ "{\"pmax\": 100}", "pmax must be a number from 0.0001 to 1" },
		{ "{\"link_gbps\": \"400\"}", "link_gbps must be a number" },
		{ "{\"sender_ppm\": []}", "1 to 64 senders" },
		{ "{\"kmin_bytes\": 2e6}", "below kmin_bytes" },
		{ "{\n\"pmax\": 1,\n}", "line 3" },
		{ "[]", "not an object" },
		{ "{\"tos\": 1.5}", "tos must be a whole number from 0 to 255" },
		{ "{\"tos\": true}", "tos must be a whole number" },
		{ "{\"pcie_gts\": 1}", "pcie_gts must be 0, or a number from 2.5" },
		{ "{\"maxrate_gbps\": 399}", "must list 8 traffic classes" },
		{ "{\"maxrate_gbps\": [0,0,0,0,0,-1,0,0]}", "maxrate_gbps must be 0, or" },
		{ "{\"egress_gbps\": 401}", "above link_gbps" },
		{ "{\"ecn\": false}", "neither ECN nor a size" },
		{ "{\"buffer_bytes\": 5e4}", "xon_gap_bytes is above" },
		{ "{\"delay_target_us\": 10}", "takes the place of DCQCN" },
		{ "{\"delay_target_us\": 10, \"ecn\": 0, \"buffer_bytes\": 1e6, \"slow_restart\": "
		  "1}",
		  "takes the place of DCQCN" },
		{ "{\"receive_buffers\": 8}", "never posted again" },
		{ "{\"stall_every_s\": 0.1}", "stall_length_s fills stall_every_s" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct rs_scenario scenario;
		struct rs_error err;

		assert_true(rs_scenario_load(scratch_file("s.json", cases[i][0]).text, NULL,
					     &scenario, &err) < 0);
		assert_contains(err.cause, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_queue_fills_by_the_difference_between_the_clocks),
		cmocka_unit_test(payload_is_the_wire_less_its_headers),
		cmocka_unit_test(a_seed_fixes_the_run),
		cmocka_unit_test(a_first_cnp_cuts_to_85_percent_and_recovery_takes_360_ms),
		cmocka_unit_test(later_cnps_cut_by_half_of_alpha_once_a_period),
		cmocka_unit_test(a_state_that_is_kept_cuts_by_what_is_left_of_alpha),
		cmocka_unit_test(a_state_that_is_kept_gives_one_dip_and_then_a_standing_queue),
		cmocka_unit_test(the_papers_rules_halve_first_and_hurry_when_both_counters_agree),
		cmocka_unit_test(marks_follow_the_depth_of_the_queue),
		cmocka_unit_test(senders_never_get_more_than_the_link),
		cmocka_unit_test(a_faulty_scenario_is_refused_by_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
