/* From a capture file to a series and its dips. */
#include <pcap/pcap.h>

#include "base/clock.h"
#include "check.h"
#include "frames.h"
#include "report/report.h"
#include "report/sections.h"

#define EPOCH_NS (1700000000 * RS_SECOND)
#define YEAR_NS (365 * 86400 * RS_SECOND)

static struct {
	struct rs_path path;
	pcap_t *dead;
	pcap_dumper_t *dumper;
	char notices[2048];
} file;

static void begin(void)
{
	file.path = scratch_file("capture.pcap", "");
	file.dead =
		pcap_open_dead_with_tstamp_precision(DLT_EN10MB, 80, PCAP_TSTAMP_PRECISION_NANO);
	file.dumper = pcap_dump_open(file.dead, file.path.text);
	file.notices[0] = '\0';
}

static void put(int64_t time_ns, const struct frame *frame)
{
	struct timespec time = rs_timespec(EPOCH_NS + time_ns);
	struct pcap_pkthdr header = { { time.tv_sec, time.tv_nsec },
				      frame->size < 80 ? frame->size : 80,
				      frame->size };

	pcap_dump((u_char *)file.dumper, &header, frame->bytes);
}

static struct frame data(uint32_t qp)
{
	return roce_frame((struct roce){ 1, 2, 106, WRITE_MIDDLE, qp, 0, 0, 0, 1000 });
}

/* 8 Mb/s: a packet every millisecond, both ends included. */
static void put_steady(int64_t from_ns, int milliseconds)
{
	struct frame frame = data(9);

	for (int i = 0; i <= milliseconds; i++)
		put(from_ns + i * RS_MS, &frame);
}

static void remember(void *context, const char *text)
{
	rs_append(file.notices, sizeof(file.notices), "%s\n", text);
}

static struct rs_report analyze(int64_t interval_ns)
{
	struct rs_input input = { .path = file.path.text,
				  .window = { -INFINITY, INFINITY },
				  .interval_ns = interval_ns,
				  .notifier = { remember, NULL } };
	struct rs_report report;
	struct rs_error err;

	pcap_dump_close(file.dumper);
	pcap_close(file.dead);
	if (rs_report_open(&input, NULL, &report, &err))
		fail_msg("%s", err.cause);
	assert_non_null(report.run.series);
	return report;
}

static double total_bytes(const struct rs_report *report)
{
	return json_number_value(json_object_get(report->run.manifest, "total_bytes"));
}

static void a_steady_flow_has_no_dips_however_it_is_bunched(void **state)
{
	struct rs_random random = { 1 };
	struct frame frame = data(9);

	for (int round = 0; round < 40; round++) {
		int burst = 1 << round % 8, bursts = (int)uniform(&random, 100, 100 + 8e3 / burst);
		double period_ns = burst * exp(uniform(&random, log(2e3), log(5e6)));
		struct rs_report report;

		begin();
		for (int i = 0; i < bursts; i++)
			for (int j = 0; j < burst; j++)
				put(llround(period_ns * (i + 0.05 * j / burst)), &frame);
		report = analyze(0);
		assert_int_equal(report.findings.fall_count, 0);
		assert_near(report.findings.baseline_gbps * period_ns / (burst * 8000), 1, 0.005);
		assert_near(total_bytes(&report), 1000.0 * bursts * burst, 0);
		rs_report_close(&report);
	}
}

static void a_capture_that_stops_inside_a_burst_ends_in_no_dip(void **state)
{
	struct rs_random random = { 3 };
	struct frame frame = data(9);

	for (int round = 0; round < 40; round++) {
		/* Time stamps in whole microseconds make bursts of a fast, even flow. */
		int64_t period_ns = round % 2 ? RS_US : RS_US * llround(uniform(&random, 50, 5000));
		int burst = 4 << round / 2 % 4, bursts = 600 + round % 3;
		int packets = bursts * burst + (int)uniform(&random, 1, burst);
		struct rs_report report;

		begin();
		for (int i = 0; i < packets; i++)
			put(i / burst * period_ns + (round % 2 ? 0 : i % burst * 100), &frame);
		report = analyze(0);
		assert_int_equal(report.findings.fall_count, 0);
		assert_near(total_bytes(&report), 1000.0 * packets, 0);
		rs_report_close(&report);
	}
}

static void stamps_in_whole_microseconds_draw_no_dips_at_high_rates(void **state)
{
	struct rs_random random = { 5 };
	struct frame frame = data(9);

	for (int round = 0; round < 40; round++) {
		double spacing_us = exp(uniform(&random, log(0.08), log(3)));
		struct rs_report report;

		begin();
		for (int i = 0; i < 6000; i++)
			put((int64_t)(i * spacing_us) * RS_US, &frame);
		report = analyze(0);
		assert_int_equal(report.findings.fall_count, 0);
		assert_near(report.findings.baseline_gbps * spacing_us / 8, 1, 0.005);
		rs_report_close(&report);
	}
}

static void planted_dips_give_their_period_and_depth(void **state)
{
	struct frame frame = data(9);
	struct frame reverse = roce_frame((struct roce){ 2, 1, 0, SEND_ONLY, 7, 0, 0, 0, 300 });
	struct rs_report report;

	begin();
	for (int64_t ns = 0; ns < 4 * RS_SECOND;) {
		put(ns, &frame);
		put(ns, &reverse);
		ns += ns / (50 * RS_MS) % 10 == 5 ? 400 * RS_US : 200 * RS_US;
	}
	report = analyze(0);
	assert_near(report.findings.baseline_gbps, 0.04, 0.0001);
	assert_int_equal(report.findings.dip_count, 8);
	assert_near(report.findings.period.period_s, 0.5, 0.005);
	assert_near(report.findings.median_depth, 0.5, 0.02);
	rs_report_close(&report);
}

static void a_short_silence_is_a_dip_but_the_wait_for_set_up_is_not(void **state)
{
	struct frame hello = data(8);
	struct rs_report report;

	begin();
	put(0, &hello);
	put_steady(5 * RS_SECOND, 3000);
	put_steady(8400 * RS_MS, 3000);
	put(20 * RS_SECOND, &hello);
	report = analyze(0);
	assert_int_equal(report.run.clock.start_ns, EPOCH_NS + 5 * RS_SECOND);
	assert_near(report.findings.end_s, 6.4, 1e-9);
	assert_int_equal(report.findings.fall_count, 1);
	assert_near(report.findings.falls[0].onset_s, 3, 0.06);
	assert_near(report.findings.falls[0].lost_bytes, 399000, 2000);
	rs_report_close(&report);
}

static void bursts_seconds_apart_give_their_own_rate_however_many_they_are(void **state)
{
	struct rs_random random = { 6 };

	for (int round = 0; round < 12; round++) {
		int bursts = round % 2 ? 200 : 30, length_ms = (int)uniform(&random, 150, 400);
		double idle_s = uniform(&random, 1.05, 4), jitter = round % 3 * 0.2;
		struct rs_report report;
		int64_t ns = 0;

		begin();
		for (int i = 0; i < bursts; i++) {
			put_steady(ns, length_ms);
			ns += length_ms * RS_MS +
			      llround(1e9 * idle_s * uniform(&random, 1, 1 + jitter));
		}
		report = analyze(0);
		assert_int_equal(report.findings.fall_count, 0);
		assert_near(report.findings.baseline_gbps, 0.008, 1e-4);
		assert_near(total_bytes(&report), 1000.0 * bursts * (length_ms + 1), 0);
		assert_string_equal(file.notices, "");
		rs_report_close(&report);
	}
}

static void no_byte_is_lost_at_any_interval(void **state)
{
	struct rs_random random = { 2 };
	struct frame frame = data(9);

	for (int round = 0; round < 20; round++) {
		int64_t ns = 0, interval_ns = RS_US * llround(exp(uniform(&random, 0, 15)));
		struct rs_report report;

		begin();
		for (int i = 0; i < 200; i++) {
			put(ns, &frame);
			ns += llround((double)interval_ns * exp(uniform(&random, -12, 2)));
			ns += i == 100 && interval_ns < RS_SECOND ? 2500 * interval_ns : 0;
		}
		report = analyze(interval_ns);
		assert_near(total_bytes(&report), 200000, 0);
		rs_report_close(&report);
	}
}

static void a_clock_that_leaps_by_years_costs_a_warning_and_no_rows(void **state)
{
	struct rs_report report;

	begin();
	put_steady(0, 1000);
	put_steady(5 * YEAR_NS, 1000);
	put_steady(-30 * YEAR_NS, 1000);
	report = analyze(0);
	assert_contains(file.notices, "clock leaps (2 in all)");
	assert_near(report.findings.end_s, 3, 1e-9);
	assert_near(report.findings.baseline_gbps, 0.008, 1e-5);
	assert_int_equal(report.findings.fall_count, 0);
	rs_report_close(&report);
}

static void packets_out_of_order_are_kept_and_named(void **state)
{
	struct rs_report report;

	begin();
	put_steady(0, 1000);
	put_steady(700 * RS_MS, 1000);
	report = analyze(0);
	assert_contains(file.notices, "up to 0.3 s out of order");
	assert_near(total_bytes(&report), 2002000, 0);
	rs_report_close(&report);
}

static void acks_that_are_cut_short_do_not_rule_out_naks(void **state)
{
	for (size_t size = 54; size <= 55; size++) {
		struct frame ack = roce_frame((struct roce){ 2, 1, 0, ACK, 7, 0, 0, 4, 0 });
		struct rs_report report;
		size_t length;
		char *text;
		FILE *out = open_memstream(&text, &length);

		ack.size = size;
		begin();
		put(0, &ack);
		put_steady(0, 1000);
		report = analyze(0);
		rs_report_print(out, &report);
		fclose(out);
		assert_int_equal(strstr(text, "Ruled out: receiver-not-ready, packet-loss") != NULL,
				 size == 55);
		assert_int_equal(strstr(text, "cannot be told from NAKs") != NULL, size == 54);
		free(text);
		rs_report_close(&report);
	}
}

static json_t *hostile(struct rs_random *random)
{
	switch (rs_random_bits(random) % 6) {
	case 0:
		return json_string("\033[2J%n\n\xc2\x9b");
	case 1:
		return json_integer(INT64_MIN);
	case 2:
		return json_real(1e308);
	case 3:
		return json_pack("[{ss ss} i]", "source", "\033]0;", "destination", "\a", 1);
	case 4:
		return json_pack("{si ss ss}", "\033c", 1, "to", "\033c", "file", "\033c");
	default:
		return json_integer(INT64_MAX);
	}
}

static void whatever_the_remote_host_sends_prints_as_plain_text(void **state)
{
	struct rs_random random = { 4 };
	struct rs_report report;
	json_t *capture, *value;
	const char *key;

	begin();
	put_steady(0, 1000);
	report = analyze(0);
	capture = json_object_get(report.run.manifest, "capture");
	json_object_update_new(capture, json_pack("{sn sn sn sn sn}", "device", "ended_early",
						  "saved", "share_seen", "dropped"));
	for (int round = 0; round < 300; round++) {
		size_t size;
		char *text;
		FILE *out = open_memstream(&text, &size);

		json_object_foreach(capture, key, value)
			json_object_set_new(capture, key, hostile(&random));
		rs_print_capture(out, capture);
		fclose(out);
		assert_in_range(size, 20, 4000);
		for (size_t i = 0; i < size; i++)
			assert_true(text[i] == '\n' || (text[i] >= ' ' && text[i] <= '~'));
		free(text);
	}
	rs_report_close(&report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_steady_flow_has_no_dips_however_it_is_bunched),
		cmocka_unit_test(a_capture_that_stops_inside_a_burst_ends_in_no_dip),
		cmocka_unit_test(stamps_in_whole_microseconds_draw_no_dips_at_high_rates),
		cmocka_unit_test(planted_dips_give_their_period_and_depth),
		cmocka_unit_test(a_short_silence_is_a_dip_but_the_wait_for_set_up_is_not),
		cmocka_unit_test(bursts_seconds_apart_give_their_own_rate_however_many_they_are),
		cmocka_unit_test(no_byte_is_lost_at_any_interval),
		cmocka_unit_test(a_clock_that_leaps_by_years_costs_a_warning_and_no_rows),
		cmocka_unit_test(packets_out_of_order_are_kept_and_named),
		cmocka_unit_test(acks_that_are_cut_short_do_not_rule_out_naks),
		cmocka_unit_test(whatever_the_remote_host_sends_prints_as_plain_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
