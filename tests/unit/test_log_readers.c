/* Each layout of a text or JSON log, and the readings that it must give. */
#include "check.h"
#include "logs/logs.h"

struct layout {
	const char *text;
	/* "HOST DEVICE COUNTER SECONDS=VALUE;" for each reading, or "!" and part of the refusal. */
	const char *expected;
};

enum { RESULT_SIZE = 2000 };
/* 2026-12-30T02:16:40Z */
#define ORIGIN_S 1798597000

static int note(void *result, const struct rs_log_reading *reading, struct rs_error *err)
{
	int64_t ns = reading->time.ns -
		     (reading->time.clock >= RS_LOG_LOCAL ? ORIGIN_S * 1000000000LL : 0);

	/* It only marks where the first rate begins. */
	if (reading->kind == RS_LOG_RATE && !reading->time.ns)
		return 0;
	rs_append(result, RESULT_SIZE, "%s%s%s%s%s %g=%.15g%s;", reading->host ? reading->host : "",
		  reading->host ? " " : "", reading->device ? reading->device : "",
		  reading->device ? " " : "", reading->counter,
		  (double)ns / (reading->time.clock ? 1e9 : 1), reading->value,
		  reading->kind == RS_LOG_RATE ? "/s" : "");
	return 0;
}

static void check_layouts(const struct layout *layouts, size_t count, const char *rate_unit)
{
	static struct rs_input_file file = { .path = "log" };
	int wrong = 0;

	for (const struct layout *layout = layouts; layout < layouts + count; layout++) {
		const struct rs_input input = { .path = "log", .rate_unit = rate_unit };
		char result[RESULT_SIZE] = "";
		const struct rs_log_format *format;
		struct rs_error err;

		file.size = file.head_size =
			snprintf(file.head, sizeof(file.head), "%s", layout->text);
		file.stream = fmemopen(file.head, file.head_size, "r");
		format = rs_log_format_of(&file);
		if (!format || !format->read)
			snprintf(result, sizeof(result), "!%s", format ? format->name : "a table");
		else if (format->read(&file, &input,
				      &(struct rs_log_sink){ .add = note, .context = result },
				      &err))
			snprintf(result, sizeof(result), "!%s", err.cause);
		fclose(file.stream);
		if (*layout->expected == '!'
			    ? *result == '!' && strstr(result, layout->expected + 1)
			    : !strcmp(result, layout->expected))
			continue;
		print_error("%s\n gave %s\n not  %s\n\n", layout->text, result, layout->expected);
		wrong++;
	}
	assert_int_equal(wrong, 0);
}

#define CHECK_WITH_UNIT(unit, ...)                                                                 \
	do {                                                                                       \
		const struct layout layouts[] = { __VA_ARGS__ };                                   \
		check_layouts(layouts, RS_COUNT_OF(layouts), unit);                                \
	} while (0)
#define CHECK(...) CHECK_WITH_UNIT(NULL, __VA_ARGS__)

/* clang-format off */

#define TX(n) "NIC statistics:\n     tx_bytes_phy: " #n "\n"
#define TIMED(first, second, at, then) \
	{ first "\n" TX(5) second "\n" TX(9), "tx_bytes_phy " #at "=5;tx_bytes_phy " #then "=9;" }

static void time_lines_are_read_as_loops_print_them(void **state)
{
	CHECK(TIMED("Wed Dec 30 02:16:40 UTC 2026", "Wed Dec 30 02:16:41 UTC 2026", 0, 1),
	      TIMED("Wed 30 Dec 2026 02:16:40 AM CET", "Wed 30 Dec 2026 02:16:40 PM CET", 0, 43200),
	      TIMED("Wed Dec 30 02:16:40 AM CST 2026", "Wed Dec 30 02:16:42 AM CST 2026", 0, 2),
	      TIMED("Wed, 30 Dec 2026 03:16:40 +0100", "Wed, 30 Dec 2026 03:16:41 +0100", 0, 1),
	      TIMED("2026-12-30T03:16:40,25+01:00", "2026-12-30T03:16:40,75+01:00", 0.25, 0.75),
	      TIMED("2026-12-29 21:16:40 -0500", "2026-12-29 21:16:41 -0500", 0, 1),
	      TIMED("=== 2026-12-30 02:16:40 ===", "=== 2026-12-30 02:16:41 ===", 0, 1),
	      TIMED("--- sample 1: 2026-12-30_02:16:40 ---", "--- sample 2: 2026-12-30_02:16:43 ---", 0, 3),
	      TIMED("1798597000.500000000", "1798597001.250000000", 0.5, 1.25),
	      TIMED("1798597000500", "1798597001250", 0.5, 1.25),
	      TIMED("time: 1798597000", "time: 1798597002", 0, 2),
	      TIMED("timestamp_ns: 1798597000000000000", "timestamp_ns: 1798597002000000000", 0, 2),
	      TIMED("# ts=1798597000", "# ts=1798597002", 0, 2),
	      TIMED("[23:59:59]", "[00:00:01]", 86399, 86401),
	      TIMED("Mi 30. Dez 00:00:40 CET 2026", "Mi 30. Dez 00:00:41 CET 2026", 40, 41),
	      TIMED("01/02/2027 00:00:40", "01/02/2027 00:00:41", 40, 41),
	      TIMED("Before:", "After:", 0, 1),
	      TIMED("Test of 2026-12-30 02:16:40", "", 0, 1),
	      { TX(5) "1798597000\n" TX(9) "1798597002\n", "tx_bytes_phy 0=5;tx_bytes_phy 2=9;" },
	      { TX(1) "1798597000\n" TX(5) "1798597002\n" TX(9), "tx_bytes_phy 0=5;tx_bytes_phy 2=9;" },
	      { "Note: port 1\n1798597000\n" TX(1798597005) " tx-0.bytes: 1798597007\n1798597002\n" TX(1798597009),
		"tx_bytes_phy 0=1798597005;tx-0.bytes 0=1798597007;tx_bytes_phy 2=1798597009;" },
	      { "1798597000 tx_bytes_phy: 5 rx_bytes_phy: 1\n1798597002 tx_bytes_phy: 9 rx_bytes_phy: 2\n",
		"tx_bytes_phy 0=5;rx_bytes_phy 0=1;tx_bytes_phy 2=9;rx_bytes_phy 2=2;" },
	      { "Dec 30 00:00:40 tx_bytes_phy: 5\nDec 30 00:00:42 tx_bytes_phy: 9\n",
		"tx_bytes_phy 40=5;tx_bytes_phy 42=9;" },
	      { "1798597000 out_of_sequence:5\r\n1798597002 out_of_sequence:9\r\n",
		"out_of_sequence 0=5;out_of_sequence 2=9;" });
}

static void hosts_and_ports_are_kept_apart(void **state)
{
	CHECK({ "n1: 1798597000\nn2: 1798597001\nn1:   tx_bytes_phy: 5\nn2:   tx_bytes_phy: 1\n"
		"n2: 1798597003\nn2:   tx_bytes_phy: 2\nn1: 1798597002\nn1:   tx_bytes_phy: 9\n",
		"n1 tx_bytes_phy 0=5;n2 tx_bytes_phy 1=1;n2 tx_bytes_phy 3=2;n1 tx_bytes_phy 2=9;" },
	      { "1798597000\n 0: link mlx5_0/1 np_cnp_sent 5 \n10: link mlx5_0/2 np_cnp_sent 1 \n"
		"1798597002\n 0: link mlx5_0/1 np_cnp_sent 9 \n",
		"0 mlx5_0 np_cnp_sent 0=5;10 mlx5_0/2 np_cnp_sent 0=1;0 mlx5_0 np_cnp_sent 2=9;" },
	      { "gpu_1: 1798597000 tx_bytes_phy: 5\n1798597002 gpu_1: tx_bytes_phy: 9\n",
		"gpu_1 tx_bytes_phy 0=5;gpu_1 tx_bytes_phy 2=9;" },
	      { "gpu_1: 1798597000\ngpu_1: tx_bytes_phy: 5\ngpu_1: 1798597002\ngpu_1: tx_bytes_phy: 9\n",
		"gpu_1 tx_bytes_phy 0=5;gpu_1 tx_bytes_phy 2=9;" },
	      { "[1,3]<stdout>:tx_bytes_phy: 5\n[1,3]<stdout>:tx_bytes_phy: 9\n",
		"3 tx_bytes_phy 0=5;3 tx_bytes_phy 1=9;" },
	      { "----------------\nn1\n----------------\n" TX(5) TX(9) "----------------\nn2\n----------------\n" TX(1),
		"n1 tx_bytes_phy 0=5;n1 tx_bytes_phy 1=9;n2 tx_bytes_phy 0=1;" },
	      { "1798597000\n== ens1f0np0 ==\n" TX(5) "ens2:\n" TX(1) "1798597002 ens1f0np0\n" TX(9),
		"ens1f0np0 tx_bytes_phy 0=5;ens2 tx_bytes_phy 0=1;ens1f0np0 tx_bytes_phy 2=9;" },
	      { "1798597000\n" TX(5) "mlx5_0\nnp_cnp_sent:1\n1798597002\n" TX(9),
		"tx_bytes_phy 0=5;mlx5_0 np_cnp_sent 0=1;tx_bytes_phy 2=9;" },
	      { "ens1: tx_bytes_phy: 5\nens1: tx_bytes_phy: 9\n", "ens1 tx_bytes_phy 0=5;ens1 tx_bytes_phy 1=9;" },
	      { "ens1 tx_bytes_phy: 5\nens2 tx_bytes_phy: 1\nens1 tx_bytes_phy: 9\n",
		"ens1 tx_bytes_phy 0=5;ens2 tx_bytes_phy 0=1;ens1 tx_bytes_phy 1=9;" },
	      { "root@enode1:~# ethtool -S p0 | grep phy\n" TX(5) "root@enode1:~# ethtool -S p0\n" TX(9),
		"p0 tx_bytes_phy 0=5;p0 tx_bytes_phy 1=9;" });
}

#define PORT "/sys/class/infiniband/mlx5_0/ports/1/"
#define CNP_PAIR "mlx5_0 np_cnp_sent 0=5;mlx5_0 np_cnp_sent 1=9;"
#define PRETTY_JSON(n) "[ {\n  \"ifname\": \"mlx5_0\",\n  \"port\": 1,\n  \"np_cnp_sent\": " #n "\n } ]\n"

static void each_tools_layouts_are_read(void **state)
{
	CHECK({ PORT "hw_counters/np_cnp_sent:5\n" PORT "hw_counters/np_cnp_sent:9\n", CNP_PAIR },
	      { "==> " PORT "hw_counters/np_cnp_sent <==\n5\n\n==> " PORT "hw_counters/np_cnp_sent <==\n9\n", CNP_PAIR },
	      { "==> " PORT "counters/port_xmit_data <==\n1798597000\n==> " PORT "counters/port_xmit_data <==\n1798597002\n",
		"mlx5_0 port_xmit_data 0=1798597000;mlx5_0 port_xmit_data 1=1798597002;" },
	      { "mlx5_0\nnp_cnp_sent 5\nmlx5_0\nnp_cnp_sent = 9\n", CNP_PAIR },
	      { "link mlx5_0/1\n    np_cnp_sent 5\nlink mlx5_0/1\n    np_cnp_sent 9\n", CNP_PAIR },
	      { "link mlx5_0/1 np_cnp_sent 5\nlink mlx5_0/1 cntn 4 np_cnp_sent 2\nlink mlx5_0/1 np_cnp_sent 9\n", CNP_PAIR },
	      { "link irdma0/1 RNR sent 5 RTO 1\nlink irdma0/1 RNR sent 9\n",
		"irdma0 RNR sent 0=5;irdma0 RTO 0=1;irdma0 RNR sent 1=9;" },
	      { "[{\"ifname\":\"mlx5_0\",\"port\":1,\"np_cnp_sent\":5}]\n" PRETTY_JSON(9), CNP_PAIR },
	      { "1798597000\n" PRETTY_JSON(5) "1798597001\n" PRETTY_JSON(9) "1798597002\n[ {\n", CNP_PAIR },
	      { TX(5) " [0]: rx_discards: 5\n" TX(9) " [0]: rx_discards: 9\n",
		"tx_bytes_phy 0=5;[0]: rx_discards 0=5;tx_bytes_phy 1=9;[0]: rx_discards 1=9;" },
	      { "     \033[01;31m\033[Ktx_bytes\033[m\033[K_phy: 50\n tx_bytes_phy: 90\n tx_bytes_phy: 1",
		"tx_bytes_phy 0=50;tx_bytes_phy 1=90;" });
}

static void snapshots_that_would_give_a_wrong_number_are_refused(void **state)
{
	CHECK({ TX(5), "!is a single snapshot" },
	      { TX(9) TX(5), "!falls in 1 of 1 steps" },
	      { "1798597000\n" TX(5) TX(9) "1798597001\n" TX(6) TX(10), "!line 5 of log" },
	      { TX(100) TX(1) TX(200) TX(2) TX(300) TX(3), "!not running totals of one port" },
	      { "1798597001\n" TX(5) "02:16:42\n" TX(9), "!another form" },
	      { "01/02/2027 23:59:59\n" TX(5) "02/02/2027 00:00:01\n" TX(9), "!the day or the month" },
	      { TX(5) TX(9) TX(1.2e10), "!no whole number" },
	      { "1798597000 tx_bytes 5\n1798597001 tx_bytes 9\n", "!a table" },
	      { "CA type: MT4129\nNumber of ports: 1\nPort 1:\n", "!ibstat" },
	      { "CA type: MT4129\nNumber of ports: 1\ntime,gbps\n1,390\n2,391\n3,390\n", "!a table" });
}

#define BYTES(n) "   tx_bytes_phy: " n " Bps   = 0.1 Mbps    \n"
#define PAUSES(n) " rx_prio3_pause: " n "\n"
#define RULE "--------\n"

static void mlnx_perf_gives_rates_and_the_zeros_that_it_leaves_out(void **state)
{
	CHECK({ "$ mlnx_perf -i eth2 -t 20\nInitializing mlnx_perf...\nSampling started.\n"
		BYTES("12,500.50") "  UP 3: 0.1 Mbps = 100.00%\n" RULE BYTES("900") PAUSES("0.5") RULE BYTES("800"),
		"eth2 tx_bytes_phy 20=12500.5/s;eth2 rx_prio3_pause 20=0/s;eth2 tx_bytes_phy 40=900/s;"
		"eth2 rx_prio3_pause 40=0.05/s;eth2 tx_bytes_phy 60=800/s;" },
	      { PAUSES("7") RULE BYTES("900") RULE "   tx_bytes_phy: 9",
		"rx_prio3_pause 1=7/s;tx_bytes_phy 2=900/s;rx_prio3_pause 2=0/s;" },
	      { "n1: " BYTES("5") "n2: " BYTES("1") "n1: " BYTES("9"),
		"n1 tx_bytes_phy 1=5/s;n2 tx_bytes_phy 1=1/s;n1 tx_bytes_phy 2=9/s;" },
	      { "[2026-12-30 02:16:40] " BYTES("5") "[2026-12-30 02:16:42] " BYTES("9"),
		"tx_bytes_phy 0=5/s;tx_bytes_phy 2=9/s;" },
	      { "Sampling started.\n" BYTES("5") RULE "Sampling started.\n" BYTES("9"), "!a second run" },
	      { BYTES("5") RULE TX(9000), "!not as mlnx_perf prints" },
	      { "Initializing mlnx_perf...\nSampling started.\n", "!no counter of traffic rose" });
}

#define REPLY(type, series) "{\"status\":\"success\",\"data\":{\"resultType\":\"" type "\",\"result\":[" series "]}}\n"
#define SERIES(labels) "{\"metric\":{" labels "},\"values\":[[1798597000,\"5\"],[1798597015.5,\"9e0\"]]}"
#define NAME(name) "\"__name__\":\"" name "\""
#define LABEL(key, value) ",\"" key "\":\"" value "\""
#define RISE(counter) counter " 0=5;" counter " 15.5=9;"
#define METRIC(labels, counter) { REPLY("matrix", SERIES(labels)), RISE(counter) }
#define INSTANT(time, n) REPLY("vector", "{\"metric\":{" NAME("rdma_np_cnp_sent_total") "},\"value\":[" #time ",\"" #n "\"]}")

static void prometheus_metrics_become_counters(void **state)
{
	CHECK(METRIC(NAME("node_infiniband_port_data_received_bytes_total") LABEL("instance", "n1:9100")
		     LABEL("device", "mlx5_0") LABEL("port", "2"), "n1 mlx5_0/2 rx_bytes"),
	      METRIC(NAME("node_infiniband_rp_cnp_packets_handled_total"), "rp_cnp_handled"),
	      METRIC(NAME("node_ethtool_received_prio3_pause"), "rx_prio3_pause"),
	      METRIC(NAME("node_ethtool_transmitted_bytes_total"), "tx_bytes"),
	      METRIC(NAME("node_ethtool_transmitted_priority_3_xoff_nic"), "tx_priority_3_xoff.nic"),
	      METRIC(NAME("rdma_port_xmit_data_total"), "port_xmit_data"),
	      METRIC(NAME("rdma_qp_tx_bytes_total"), "rdma_qp_tx_bytes_total"),
	      METRIC(NAME("rdma_roce_pfc_pause_frames_total") LABEL("direction", "rx") LABEL("priority", "3"), "rx_prio3_pause"),
	      METRIC(NAME("rocescope_bytes_total") LABEL("direction", "received"), "rx_bytes"),
	      METRIC(NAME("rocescope_nic_total") LABEL("host", "remote") LABEL("name", "retransmit"), "remote_retransmit"),
	      METRIC(NAME("marked") LABEL("source", "leaf1:9339") LABEL("instance", "gnmic:9804")
		     LABEL("interface_interface_id", "swp1") LABEL("queue_name", "3"), "leaf1 swp1 queue 3 marked"),
	      { REPLY("matrix", SERIES(NAME("rocescope_pause_rx_seconds_total"))), "pause_rx_us 0=5000000;pause_rx_us 15.5=9000000;" },
	      { REPLY("matrix", SERIES(NAME("rocescope_bytes_total")) ",{\"metric\":{" NAME("rocescope_last_row_timestamp_seconds")
		      "},\"values\":[[1798597000,\"1798596999.5\"],[1798597015.5,\"1798597015.4\"]]}"), "tx_bytes -0.5=5;tx_bytes 15.4=9;" },
	      { REPLY("matrix", SERIES(NAME("m") LABEL("pod", "a")) "," SERIES(NAME("m") LABEL("pod", "b"))), RISE("pod a m") RISE("pod b m") },
	      { REPLY("matrix", SERIES(NAME("m") LABEL("instance", "h:1")) "," SERIES(NAME("m") LABEL("instance", "h:2"))), RISE("h:1 m") RISE("h:2 m") },
	      { REPLY("matrix", SERIES(NAME("rdma_np_cnp_sent_total")) "," SERIES(NAME("node_infiniband_np_cnp_packets_sent_total"))), RISE("np_cnp_sent") },
	      { REPLY("matrix", SERIES(NAME("m") LABEL("job", "a")) "," SERIES(NAME("m") LABEL("job", "b")) "," SERIES(NAME("n") LABEL("job", "a"))),
		RISE("job a m") RISE("job b m") RISE("n") },
	      { "HTTP/1.1 200 OK\r\n\r\n" INSTANT(1798597000, 5) INSTANT(1798597015.5, 9) "[root@n1 ~]# ", RISE("np_cnp_sent") });
	CHECK_WITH_UNIT("Mb/s", { REPLY("matrix", SERIES("")), "tx_bytes 0=625000/s;tx_bytes 15.5=1125000/s;" });
	CHECK_WITH_UNIT("bytes", { REPLY("matrix", SERIES("")), "!does not say what it counts" });
}

static void prometheus_replies_without_a_series_say_why(void **state)
{
	CHECK({ REPLY("matrix", SERIES("")), "!does not say what it counts" },
	      { REPLY("matrix", SERIES(NAME("port:tx_bytes:rate1m"))), "!does not say what it counts" },
	      { REPLY("matrix", "{\"metric\":{" NAME("rdma_port_xmit_data_total")
		      "},\"values\":[[1,\"9\"],[2,\"8\"],[3,\"9\"],[4,\"8\"]]}"), "!no running total" },
	      { REPLY("matrix", ""), "!matched nothing" },
	      { INSTANT(1798597000, 5), "!one instant" },
	      { REPLY("scalar", "1798597000,\"1\""), "!no list of series" },
	      { "{\"status\":\"error\",\"errorType\":\"bad_data\",\"error\":\"parse error\"}", "!Prometheus: parse error" },
	      { "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[{", "!damaged" });
}

/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_lines_are_read_as_loops_print_them),
		cmocka_unit_test(hosts_and_ports_are_kept_apart),
		cmocka_unit_test(each_tools_layouts_are_read),
		cmocka_unit_test(snapshots_that_would_give_a_wrong_number_are_refused),
		cmocka_unit_test(mlnx_perf_gives_rates_and_the_zeros_that_it_leaves_out),
		cmocka_unit_test(prometheus_metrics_become_counters),
		cmocka_unit_test(prometheus_replies_without_a_series_say_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
