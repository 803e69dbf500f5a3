/* The self-test's judgements, on rounds and readings whose answers are known. */
#include "check.h"

#include "base/json.h"
#include "src/selftest/checks.h"

static void assert_result(json_t *checks, const char *result)
{
	assert_string_equal(rs_json_get_text(json_array_get(checks, 0), "result"), result);
	json_decref(checks);
}

static json_t *probe_check(struct rs_random *random, int rounds, double cost_percent,
			   double noise_percent)
{
	struct rs_running_stats without = { 0 }, with = { 0 };
	json_t *checks = json_array();

	for (int i = 0; i < rounds; i++) {
		rs_running_stats_add(&without, 100 + noise_percent * normal(random));
		rs_running_stats_add(&with, 100 - cost_percent + noise_percent * normal(random));
	}
	rs_check_probe(checks, &without, &with);
	return checks;
}

static void quiet_rounds_pass_or_fail_by_the_probes_cost(void **state)
{
	struct rs_random random = { 1 };

	for (int i = 0; i < 100; i++) {
		assert_result(probe_check(&random, 6, 0, 0.05), "passed");
		assert_result(probe_check(&random, 6, 0.1, 0.01), "passed");
		assert_result(probe_check(&random, 6, 1, 0.05), "failed");
		assert_result(probe_check(&random, 6, -1, 0.05), "failed");
		assert_result(probe_check(&random, 2, 0, 0), "unchecked");
	}
}

static void a_slow_reverse_direction_gets_a_note(void **state)
{
	for (int back_gbps = 10; back_gbps <= 95; back_gbps += 85) {
		json_t *checks = json_array();
		json_t *figures = json_pack("{si si s{si}}", "gbps", 95, "link_percent", 97,
					    "reverse", "gbps", back_gbps);

		rs_check_operation(checks, "both",
				   &(struct rs_flow){ .transport = RS_RC, .both_ways = true },
				   figures);
		assert_result(checks, back_gbps == 95 ? "passed" : "note");
		json_decref(figures);
	}
}

static void noise_never_passes_and_fails_no_more_often_than_the_confidence_allows(void **state)
{
	struct rs_random random = { 2 };
	int failures = 0;

	for (int i = 0; i < 1000; i++) {
		json_t *checks = probe_check(&random, 6, 0, 3);
		const char *result = rs_json_get_text(json_array_get(checks, 0), "result");

		assert_string_not_equal(result, "passed");
		failures += strcmp(result, "failed") == 0;
		json_decref(checks);
	}
	assert_in_range(failures, 0, 35);
}

/* 1000 messages of one packet: 4096000 B, and at most 4218000 B with headers. */
static json_t *bytes_check(const char *readings, const char *later, double idle_s)
{
	const char *header = "time_s,host,counter,value,source\n";
	json_t *checks = json_array();

	scratch_file(
		"run.json",
		"{\"hosts\": {\"local\": {\"sources\": {\"hw_counters\": {\"pace_s\": 0.1}}}}, "
		"\"total_bytes\": 4096000, \"duration_s\": 10, \"settings\": "
		"{\"size_bytes\": 4096, \"mtu_bytes\": 4096, \"messages\": 1000}}");
	scratch_file("readings.csv", rs_path("%s%s", header, readings).text);
	rs_make_folder(rs_path("%s/next", scratch_folder()).text, &(struct rs_error){ 0 });
	scratch_file("next/readings.csv", rs_path("%s%s", header, later).text);
	rs_check_counters(checks, scratch_folder(), rs_path("%s/next", scratch_folder()).text,
			  idle_s);
	return checks;
}

#define SENT(time, value) #time ",local,tx_bytes," #value ",hw_counters\n"
#define WORDS(time, value) #time ",local,port_xmit_data," #value ",counters\n"
#define NAKS(time, value) #time ",local,packet_seq_err," #value ",hw_counters\n"
#define NETDEV(time, value) #time ",local,tx_bytes," #value ",netdev\n"

static void a_byte_count_passes_only_between_the_payload_and_all_headers(void **state)
{
	assert_result(bytes_check(SENT(-1, 0), SENT(-1, 4095999), 2.2), "failed");
	assert_result(bytes_check(SENT(-1, 0), SENT(-1, 4096000), 2.2), "passed");
	assert_result(bytes_check(SENT(-1, 0), SENT(-1, 4218000) SENT(1, 9000000), 2.2), "passed");
	assert_result(bytes_check(SENT(-1, 0), SENT(-1, 4218001), 2.2), "failed");
	assert_result(bytes_check(SENT(-1, 7), SENT(-1, 7), 2.2), "failed");
	assert_result(bytes_check(WORDS(-1, 1000), WORDS(-1, 1040000), 2.2), "passed");
}

static void a_difference_with_another_possible_reason_is_unchecked(void **state)
{
	const char *slow = SENT(-1, 0) SENT(1, 1000) SENT(2, 2000);

	assert_result(bytes_check(slow, SENT(-1, 3000), 0.5), "unchecked");
	assert_result(bytes_check(slow, SENT(-1, 3000), 1.5), "failed");
	assert_result(bytes_check(SENT(-1, 0) NAKS(-1, 0) NAKS(1, 1), SENT(-1, 5000000), 2.2),
		      "unchecked");
	assert_result(bytes_check(SENT(-1, 9000) SENT(1, 0), SENT(-1, 4096000), 2.2), "unchecked");
	assert_result(bytes_check(SENT(-1, 0) SENT(1, 4096000), "", 2.2), "unchecked");
	assert_result(bytes_check(NETDEV(-1, 0), NETDEV(-1, 500), 2.2), "unchecked");
}

static void assert_refresh(const char *readings, const char *result)
{
	json_t *checks = bytes_check(readings, "", 2.2);

	while (json_array_size(checks) && strcmp(rs_json_get_text(json_array_get(checks, 0), "id"),
						 "refresh-local-hw_counters") != 0)
		json_array_remove(checks, 0);
	assert_result(checks, result);
}

static void a_source_is_slow_only_if_the_load_gave_it_more_to_count(void **state)
{
	assert_refresh(SENT(-1, 0) SENT(1, 2000000) SENT(1.1, 4096000), "passed");
	assert_refresh(SENT(-1, 0) SENT(1, 2000000) SENT(2, 4096000), "note");
	assert_refresh(SENT(-1, 0) SENT(1, 2000000) SENT(1.2, 4096000), "unchecked");
	assert_refresh(NAKS(-1, 0) NAKS(1, 1) NAKS(2, 2), "unchecked");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quiet_rounds_pass_or_fail_by_the_probes_cost),
		cmocka_unit_test(
			noise_never_passes_and_fails_no_more_often_than_the_confidence_allows),
		cmocka_unit_test(a_slow_reverse_direction_gets_a_note),
		cmocka_unit_test(a_byte_count_passes_only_between_the_payload_and_all_headers),
		cmocka_unit_test(a_difference_with_another_possible_reason_is_unchecked),
		cmocka_unit_test(a_source_is_slow_only_if_the_load_gave_it_more_to_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
