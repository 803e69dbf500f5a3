#include "base/clock.h"
#include "check.h"
#include "import/run.h"

static const struct rs_window whole = { -INFINITY, INFINITY };

struct result {
	char text[1024], said[1024], remedy[384];
	size_t counters;
	char utc[48];
};

static void describe_row(void *context, const struct rs_row *row)
{
	struct result *result = context;

	rs_append(result->text, sizeof(result->text), "%g-%g:%g", row->start_s, row->end_s,
		  row->gbps);
	for (size_t i = 0; i < result->counters; i++)
		rs_append(result->text, sizeof(result->text), "/%g", row->rises[i]);
	rs_append(result->text, sizeof(result->text), " ");
}

static void hear(void *context, const char *text)
{
	struct result *result = context;

	rs_append(result->said, sizeof(result->said), "%s\n", text);
}

/* The rows as "start-end:gbps/rise ", or the error's cause. */
static struct result read_file(struct rs_path path, struct rs_input input, bool own)
{
	struct result result = { 0 };
	const struct rs_rows *rows;
	struct rs_run run = { 0 };
	struct rs_series *series;
	struct rs_error err;

	input.path = path.text;
	input.notifier = (struct rs_notifier){ hear, &result };
	if (own)
		run.series = rs_series_open(&input, true, &err);
	else
		rs_run_open(&input, NULL, &run, &err);
	series = run.series;
	rows = series ? rs_series_rows(series) : NULL;
	/* Of a log, only the rates: tests/cli/tables.sh has its counters. */
	result.counters = rows && !run.manifest ? rows->counter_count : 0;
	if (!rows || rows->scan(rows->state, true, describe_row, &result, &err)) {
		assert_true(err.bad_input && err.remedy[0]);
		rs_copy_printable(result.text, sizeof(result.text), err.cause);
		rs_copy_printable(result.remedy, sizeof(result.remedy), err.remedy);
	} else if (rs_series_clock(series).kind == RS_CLOCK_UTC) {
		int64_t utc_ns = rs_series_clock(series).start_ns;

		rs_copy_printable(result.utc, sizeof(result.utc), rs_format_utc(utc_ns).text);
	}
	rs_run_close(&run);
	return result;
}

static struct result read_input(const char *content, struct rs_input input, bool own)
{
	return read_file(scratch_file("in.csv", content), input, own);
}

static struct result read_as(const char *content, struct rs_window window, bool own)
{
	return read_input(content, (struct rs_input){ .window = window }, own);
}

#define WITH(content, ...)                                                                         \
	read_input(content, (struct rs_input){ .window = whole, __VA_ARGS__ }, false)
#define RESULT(content) read_as(content, whole, false)
#define READ(content) RESULT(content).text

static void files_as_people_save_them_give_the_clean_result(void **state)
{
	static const char *const forms[] = {
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\n1,0,\n",
		"time_s,gbps,local_cnp_handled\r\n0.5,392.5,3\r\n1,0,",
		"time_s,gbps,local_cnp_handled\r0.5,392.5,3\r1,0,\r",
		"\xef\xbb\xbftime_s,gbps,local_cnp_handled\n0.5,392.5,3\n1,0,\n",
		"time_s;gbps;local_cnp_handled\n0,5;392,500;3\n1;0;\n",
		"time_s\tgbps\tlocal_cnp_handled\n0,5\t392,500\t3\n1\t0\t\n",
		"sep=;\nTIME_S;Gbps;Local CNP Handled\n0.5;392.5;3\n1;0;N/A\n",
		("Night run, rack 4\n\n,,\n# time_s, gbps, local_cnp_handled\n\n0.5, 392.5, "
		 "3\n,,\n1, 0\n\n"),
		("\"note\",\"local_cnp_handled\",\"gbps\",\"time_s\",\n\"a,\nb\",\"3\",\"3.925e2\","
		 "\"0.5\",\n,,0,1,\n"),
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\ntime_s,gbps,local_cnp_handled\n1,0,\n",
		"time_s,gbps,local_cnp_handled,local_gauge_heat,mine\n0.5,392.5,3,x,y\n1,0,,-4,\n",
		"```csv\ntime_s,gbps,local_cnp_handled\n0.5,392.5,3\n# a note,\"open\n1,0,\n```\n",
		("| time_s | gbps | local_cnp_handled |\n|--:|:-:|---|\n| 0.5 | 392.5 | 3 |\n| 1 | "
		 "0 | |\n"),
		"time_s,gbps,local_cnp_handled\ns,Gb/s,-\n0.5 s,392.5 Gb/s,3\n1000 ms,0,\n",
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\n1,0,\nTotal,392.5,3\nMean,196,\n",
		"time_s,gbps,local_cnp_handled\n1,0,\n0.5,392.5,3\n",
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\n0.5,392.5,3\n1,0,\n",
		"local_cnp_handled,time_s,gbps\n3,0.5,392.5\n#N/A,1,0\n",
		"# time_s  gbps  local_cnp_handled\n  0.5  392.5  3\n  1  0  -\n",
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\n1,0,#DIV/0!\n^C\nme@host1:~$ \n",
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\ncat: busy\n1,0,undefined\n",
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\n1,0,-nan\n",
	};

	for (size_t i = 0; i < RS_COUNT_OF(forms); i++)
		assert_string_equal(READ(forms[i]), "0-0.5:392.5/3 0.5-1:0/nan ");
}

static void a_faulty_file_is_refused_by_line_and_value(void **state)
{
	static const char *const cases[][2] = {
		{ "", "is empty" },
		{ "Dear all,\nthe link is slow.\n", "has no rows of numbers" },
		{ "time_s,gbps,GBPS\n1,2,3\n", "two columns named gbps" },
		{ "time_s,gbps\r\n1,2\r\n\r\n2,fast\r\n", "line 4: gbps is \"fast\"" },
		{ "time_s,gbps\n1,2\n2,-3\n", "line 3: gbps is -3, which is out of range" },
		{ "time_s,gbps\n1,2\n2,inf\n", "not a number" },
		{ "time_s,gbps\n1,\"1,234\"\n", "decimals or thousands" },
		{ "time_s;gbps;local_x\n0,5;1;1.200\n", "decimals or thousands" },
		{ "time_s;gbps;local_x\n0.5;1;1,200\n", "decimals or thousands" },
		{ "time_s;gbps\n1;1.23,5\n", "not a number" },
		{ "time_s,gbps\n0,5,392,5\n", "more cells than the header" },
		{ "time_s,gbps\n0,1\n2,1\n1,1\n", "line 4: time_s goes from 2 to 1" },
		{ "time_s,gbps\n1,1\n2,1\n2,5\n", "line 4: time_s is 2 in two rows that differ" },
		{ "time_s,gbps\n3,1\n2,x\n1,1\n", "line 3: gbps is \"x\"" },
		{ "time_s,gbps\n1,1\n12:00:00,1\n",
		  "line 3: time_s is \"12:00:00\", which is not a time" },
		{ "time_s,gbps\n1,1\n2,5 bytes\n", "line 3: gbps is \"5 bytes\"" },
		{ "time_s,gbps\n1,\x1b[2J\n", "gbps is \"?[2J\"" },
		{ "t,rate\n1,5 Gb/s\n2,5\n", "line 3: rate is \"5\", whose unit is not clear" },
		{ "t,bytes\n1,5\n2,6\n3,9e18\n", "bytes gives 7.2e+10 Gb/s" },
		{ "date,gbps\n2026-04-30,1\n2026-04-31,1\n", "line 3: date is" },
		{ "t,port_id,gbps\n1,0,9\n1.1,1,5\n2,0,9\n2.1,1,5\n", "holds several series" },
		{ "t,nic_no,bytes\n1,0,9\n2,0,19\n3,0,29\n1,1,39\n", "line 5: the time of" },
		{ "Time,Transmit Bytes\n00:00:00,8e9\n00:00:15,7e9\n00:00:30,8e9\n",
		  "in each row, or in a second" },
		{ "epoch,gbps\n1,8\n2,4\n", "no column that looks like the time" },
		{ "t a gbps b\n1 0 9 0\n2 9 0\n", "line 3: a cell is missing" },
		{ "time gbps\n2026-01-31 10:00:00 9\n", "2 names above rows of 3 cells" },
		{ "t;MB/s\n1;11.692\n2;998\n", "may be for decimals or thousands" },
		{ "time,gbps\n1,1\ntime,mbps\n2,1000\n", "line 3: time is \"time\"" },
		{ "pause_us,gbps\n1,8\n2,8\n3,8\n", "no column that looks like the time" },
		{ "t,irate(tx_bytes[5s])\n1,8\n2,4\n", "has no unit" },
		{ "t,Rate (100 Mbps)\n1,8\n2,4\n", "with a factor" },
		{ "t,10^9 bits/s\n1,8\n2,4\n", "with a factor" },
		{ "time,gbps\n7/3/2026 23:59:59,8\n7/4/2026 00:00:00,4\n", "line 3: the date" },
		{ "time_s,gbps\n1,1\n,1\n", "line 3: time_s is empty" },
		{ "time_s,gbps,flags\n1,1,\"a\n2,1,\n3,1,\n", "quotation mark" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++)
		assert_contains(READ(cases[i][0]), cases[i][1]);
}

static void a_run_cut_at_any_byte_gives_its_whole_rows(void **state)
{
	static const char header[] = "time_s,gbps,local_x\n",
			  rows[] = "0.5,392.5,13\n1.0,391.5,14\n1.5,390.5,15\n";
	static const char *const expected[] = { "", "0-0.5:392.5/13 ",
						"0-0.5:392.5/13 0.5-1:391.5/14 " };

	for (size_t kept = 0; kept < strlen(rows); kept++) {
		char content[128];

		snprintf(content, sizeof(content), "%s%.*s", header, (int)kept, rows);
		assert_string_equal(read_as(content, whole, true).text, expected[kept / 13]);
	}
}

static void a_bare_file_loses_only_a_last_row_that_is_cut(void **state)
{
	assert_string_equal(READ("time_s,gbps,flags\n1,5,\n2,6,\n3,7"), "0-1:5 1-2:6 ");
	assert_string_equal(READ("time_s,gbps\n1,5\n2,6\n3,7"), "0-1:5 1-2:6 2-3:7 ");
	assert_string_equal(READ("time_s,gbps\n1,392.5\n2,39"), "0-1:392.5 ");
	assert_string_equal(READ("time_s,gbps\n1,392.5\n2,392"), "0-1:392.5 1-2:392 ");
	assert_string_equal(READ("time_s,gbps\n1,392.5\n2,39\n"), "0-1:392.5 1-2:39 ");
}

static void missing_rows_are_time_that_was_not_measured(void **state)
{
	assert_string_equal(READ("time_s,gbps\n1,5\n2,6\n30,7\n31,8\n33,9\n"),
			    "0-1:5 1-2:6 2-29:nan 29-30:7 30-31:8 31-33:9 ");
}

static void a_window_takes_the_rows_that_end_in_it(void **state)
{
	assert_string_equal(
		read_as("time_s,gbps\n1,5\n2,6\n3,7\n4,8\n", (struct rs_window){ 1, 3 }, false)
			.text,
		"1-2:6 2-3:7 ");
}

static void a_line_past_the_limit_is_refused(void **state)
{
	char *content = calloc(1, 200000);

	memset(stpcpy(content, "time_s,gbps\n1,"), '1', 150000);
	assert_contains(READ(content), "longer than 65536 bytes");
	free(content);
}

static void times_in_any_spelling_give_the_same_rows_and_start(void **state)
{
	static const char *const forms[][3] = {
		{ "ts_ns", "1769903999500000000", "1769904000000000000" },
		{ "timestamp", "1769903999500000", "1769904000000000" },
		{ "ts", "1769903999500", "1769904000000" },
		{ "Time", "1769903999.5", "1.769904E+09" },
		{ "when", "2026-01-31T23:59:59.5Z", "2026-02-01T00:00:00Z" },
		{ "when", "2026-02-01 05:29:59.500+05:30", "2026-01-31 19:00:00 -0500" },
		{ "Time (UTC)", "31/01/2026 23:59:59.5", "01/02/2026" },
		{ "utc", "1/31/26 11:59:59.5 PM", "2/1/26 12:00:00 AM" },
		{ "utc", "\"31.01.2026 23:59:59,5\"", "01.02.2026 00:00" },
		{ "when", "Sat Jan 31 23:59:59.5 UTC 2026", "Sun Feb  1 00:00:00 UTC 2026" },
		{ "when", "\"Jan 31, 2026 23:59:59.5 GMT\"", "1-Feb-2026 00:00:00 GMT" },
		{ "date,time", "2026/01/31,23:59:59.5Z", "2026/02/01,00:00:00Z" },
	};

	for (size_t i = 0; i < RS_COUNT_OF(forms); i++) {
		char content[256];
		struct result result;

		snprintf(content, sizeof(content), "%s,gbps\n%s,7\n%s,8\n", forms[i][0],
			 forms[i][1], forms[i][2]);
		result = RESULT(content);
		assert_string_equal(result.text, "-0.5-0:7 0-0.5:8 ");
		assert_string_equal(result.utc, "2026-01-31T23:59:59.500000Z");
		assert_contains(result.said, "counted from the first row");
	}
}

static void times_without_a_zone_or_a_day_have_no_utc(void **state)
{
	static const char *const forms[] = {
		"time,gbps\n2026-01-31 23:59:59.5,7\n2026-02-01 00:00:00,8\n",
		"time,gbps\n2026-01-31 23:59:59.5 IST,7\n2026-02-01 00:00:00 IST,8\n",
		"time,gbps\n23:59:59.5,7\n00:00:00,8\n",
		"time,gbps\n7/3/2026 10:00:00.5,7\n7/3/2026 10:00:01,8\n",
		"elapsed,gbps\n0 days 23:59:59.5,7\n1 days 00:00:00,8\n",
		"time,gbps\n59:59.5,7\n00:00.0,8\n",
		"time,gbps\n00:00:00,8\n23:59:59.5,7\n",
	};

	for (size_t i = 0; i < RS_COUNT_OF(forms); i++) {
		assert_string_equal(READ(forms[i]), "-0.5-0:7 0-0.5:8 ");
		assert_string_equal(RESULT(forms[i]).utc, "");
	}
}

static void no_digit_of_a_large_time_or_counter_is_lost(void **state)
{
	assert_string_equal(READ("ts_ns,bytes\n1783088359038508589,18000000000000000001\n"
				 "1783088359038518589,18000000000000010001\n"
				 "1783088359038538589,18000000000000070001\n"),
			    "0-1e-05:8 1e-05-3e-05:24 ");
}

static void our_own_columns_are_taken_as_they_are(void **state)
{
	struct result result = RESULT("time_s,gbps,mbps\n1783088359,5,1\n1783088360,6,1\n");

	assert_string_equal(result.text, "1.78309e+09-1.78309e+09:5 1.78309e+09-1.78309e+09:6 ");
	assert_string_equal(result.said, "columns left out: mbps\n");
	result = RESULT("time_s,gbps,rp_cnp_handled\n1,5,7\n2,6,9\n");
	assert_string_equal(result.text, "0-1:5 1-2:6 ");
	assert_contains(result.said, "to use rp_cnp_handled");
}

static void rates_in_any_unit_and_place_give_the_same_rows(void **state)
{
	static const char *const forms[] = {
		"t,Gb/s\n1,8\n2,4\n",
		"seconds,throughput_mbps\n1,8000\n2,4000\n",
		"Time (ms),Rate [MB/s]\n1000,1000\n2000,500\n",
		"time (\xc2\xb5s),BW average[MiB/sec]\n1e6,953.67431640625\n2e6,476.837158203125\n",
		"elapsedSeconds,txBytesPerSec\n1,1e9\n2,5e8\n",
		"t,bits_per_second,bytes\n1,8e9,1\n2,4e9,1\n",
		"t,port 1\n1,8000000 kb/s\n2,4e9 b/s\n",
		"t,rxkB/s\n1,1000000\n2,500000\n",
		"t,BW average[MB/sec]\n1,953.67431640625\n2,476.837158203125\n",
		"t,Bitrate\n1,953.67431640625 MBytes/sec\n2,488281.25 KBytes/sec\n",
		"t,rate (MB/sec)\n1,1000\n2,500\n",
		"t,bw_GBps\n1,1\n2,0.5\n",
		"Rack 4, night run\nPort,1\ntime,rate\n(ms),(Mbit/s)\n1000,8000\n2000,4000\n",
		"Throughput over time, in Gb/s\n\nt,Gbps\n# started, by cron\n1,8\n2,4\n",
		("Interval,Transfer,Bitrate\n0.00-1.00 sec,954 MBytes,8.00 Gbits/sec\n"
		 "1.00-2.00 sec,477 MBytes,4000 Mbits/sec\n0.00-2.00 sec,1.4 GBytes,6 Gbits/sec\n"),
		"t,link_gbps,interval_ms,tx_bytes\n1,400,1000,1000000000\n2,400,1000,500000000\n",
		"t_ms,bytes\n\"1,000\",\"1,000,000,000\"\n\"2,000\",\"500,000,000\"\n",
		"t;Mb/s\n1;8.000,0\n2;4\302\240000\n",
		"t,total_bytes\n0,7000000000\n1,8000000000\n2,8500000000\n",
		"t port_xmit_data\n0 100\n1 250000100\n2 375000100\n",
		"t,octets\n2,1500000005\n1,1000000005\n0,5\n",
		"start,end,Gbps\n0,1,8\n1,2,4\n",
		"T_MS,THROUGHPUT_MBPS\n1000,8000\n2000,4000\n",
		"TIME,BPS\n1,8e9\n2,4e9\n",
		"timeSec,rate_gbit\n1,8\n2,4\n",
		"Zeit (ms);Durchsatz (Gbit/s)\n1000;8\n2000;4\n",
		"t,bytes_per_ms\n1,1e6\n2,5e5\n",
		"t,MB/100ms\n1,100\n2,50\n",
		"t,port 10 Gb/s\n1,8\n2,4\n",
		"Time (s)   Throughput (Gb/s)\n  1   8\n  2   4\n",
		("Connecting to host b, port 5201\n"
		 "[  5] local 10.0.0.2 port 40000 connected to 10.0.0.1 port 5201\n"
		 "[ ID] Interval           Transfer     Bitrate         Retr  Cwnd\n"
		 "[  5]   0.00-1.00   sec   954 MBytes  8.00 Gbits/sec    0   3.01 MBytes\n"
		 "[  5]   1.00-2.00   sec   477 MBytes  4000 Mbits/sec    7    900 KBytes\n"
		 "- - - - - - - - - - - -\n"
		 "[ ID] Interval           Transfer     Bitrate         Retr\n"
		 "[  5]   0.00-2.00   sec  1.40 GBytes  6.00 Gbits/sec    7       sender\n"
		 "[  5]   0.00-2.04   sec  1.40 GBytes  5.88 Gbits/sec            receiver\n"
		 "\niperf Done.\n"),
	};

	for (size_t i = 0; i < RS_COUNT_OF(forms); i++) {
		assert_string_equal(READ(forms[i]), "0-1:8 1-2:4 ");
		assert_contains(RESULT(forms[i]).said, "taking the time from ");
	}
}

static void what_is_ambiguous_is_refused_and_its_flag_settles_it(void **state)
{
	const struct {
		const char *content, *cause, *flag;
		struct rs_input input;
	} cases[] = {
		{ "t,tx_gbps,raw_gbps\n1,8,1\n2,4,1\n",
		  "the rate: tx_gbps, raw_gbps",
		  "--rate-column",
		  { .rate_column = "TX Gbps" } },
		{ "t,rate\n1,8\n2,4\n",
		  "rate has no unit",
		  "--rate-unit",
		  { .rate_unit = "gb/s" } },
		{ "t,mb_s\n1,1000\n2,500\n", "two ways", "--rate-unit", { .rate_unit = "MB/s" } },
		{ "T,MB/S\n1,8000\n2,4000\n", "two ways", "--rate-unit", { .rate_unit = "Mbps" } },
		{ "t,Mi B/S,k_bytes_s\n1,1,1e6\n2,1,5e5\n",
		  "could be the rate",
		  "--rate-column",
		  { .rate_column = "3", .rate_unit = "kB/s" } },
		{ "t,bw\n1,1 gb/s\n2,0.5 gb/s\n",
		  "two ways",
		  "--rate-unit",
		  { .rate_unit = "GB/s" } },
		{ "t,a,b\n0,0,5\n1,250000000,9\n2,375000000,12\n",
		  "the rate: a, b",
		  "total-words",
		  { .rate_column = "a", .rate_unit = "total-words" } },
		{ "t,total_bytes\n1,1e9\n2,5e8\n",
		  "or a running total",
		  "row-bytes",
		  { .rate_unit = "row-bytes" } },
		{ "time,gbps\n1000,8\n2000,4\n",
		  "time has no unit",
		  "--time-unit",
		  { .time_unit = "ms" } },
		{ "t_ms,time_us,gbps\n1000,1,8\n2000,2,4\n",
		  "the time: t_ms, time_us",
		  "--time-column",
		  { .time_column = "1" } },
		{ "gbps\n8\n4\n",
		  "no column that looks like the time",
		  "--interval",
		  { .interval_ns = RS_SECOND } },
		{ "t,gbps\n7,8\n7,4\n",
		  "no column",
		  "--interval",
		  { .time_column = "none", .interval_ns = RS_SECOND } },
		{ "1,8\n2,4\n", "column 2 has no unit", "--rate-unit", { .rate_unit = "Gb/s" } },
		{ "0\n1000000000\n1500000000\n",
		  "looks like the time",
		  "--interval",
		  { .interval_ns = RS_SECOND, .rate_unit = "bytes" } },
		{ "| a | b |\n|---|---|\n| 8 | 1 |\n| 4 | 2 |\n",
		  "looks like the time",
		  "--time-column",
		  { .time_column = "2", .rate_unit = "Gbps" } },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		struct rs_input input = cases[i].input;

		assert_contains(READ(cases[i].content), cases[i].cause);
		assert_contains(RESULT(cases[i].content).remedy, cases[i].flag);
		input.window = whole;
		assert_string_equal(read_input(cases[i].content, input, false).text,
				    "0-1:8 1-2:4 ");
	}
}

static void ambiguous_dates_and_clocks_need_their_flag(void **state)
{
	static const char dates[] = "utc,gbps\n01/02/2024 10:00:00,8\n01/02/2024 10:00:01,4\n",
			  pairs[] = "time,gbps\n10:58,8\n10:59,4\n",
			  sheet[] = "time,gbps\n46000.5,8\n46000.5078125,4\n";

	assert_contains(READ(dates), "may have the day or the month first");
	assert_string_equal(WITH(dates, .time_unit = "day-first").utc,
			    "2024-02-01T10:00:00.000000Z");
	assert_string_equal(WITH(dates, .time_unit = "month-first").utc,
			    "2024-01-02T10:00:00.000000Z");
	assert_contains(READ(pairs), "hours and minutes, or minutes and seconds");
	assert_string_equal(WITH(pairs, .time_unit = "min").text, "-60-0:8 0-60:4 ");
	assert_string_equal(WITH(pairs, .time_unit = "s").text, "-1-0:8 0-1:4 ");
	assert_contains(READ(sheet), "has no unit");
	assert_string_equal(WITH(sheet, .time_unit = "days").text, "-675-0:8 0-675:4 ");
}

static void a_wrong_flag_is_refused_by_name(void **state)
{
	static const char content[] = "t,gbps\n1,8\n2,4\n";

	assert_contains(WITH(content, .rate_column = "3").text,
			"no column \"3\" for --rate-column; it has t, gbps");
	assert_contains(WITH(content, .rate_column = "t").text, "both the time and the rate");
	assert_contains(WITH(content, .rate_unit = "fast").text, "--rate-unit is \"fast\"");
	assert_contains(WITH(content, .time_unit = "soon").text, "--time-unit is \"soon\"");
}

static void a_counter_that_wraps_is_exact_and_one_that_is_reset_leaves_a_gap(void **state)
{
	struct result result = RESULT("t,bytes\n0,2000000000\n1,3000000000\n2,4000000000\n"
				      "3,705032704\n4,\n5,1705032704\n");

	assert_string_equal(result.text, "0-1:8 1-2:8 2-3:8 3-5:4 ");
	result = RESULT("t,bytes\n0,7e9\n1,8e9\n2,9e9\n3,2e8\n4,12e8\n9,37e8\n");
	assert_string_equal(result.text, "0-1:8 1-2:8 2-3:nan 3-4:8 4-9:4 ");
	assert_contains(result.said, "resets, and so not measured: 1");
}

static void an_amount_tells_a_late_row_from_one_after_lost_rows(void **state)
{
	assert_string_equal(READ("t,bytes\n1,1e9\n2,9e8\n3,1e9\n5,2e9\n6,1e9\n8,1e9\n"),
			    "0-1:8 1-2:7.2 2-3:8 3-5:8 5-6:8 6-7:nan 7-8:8 ");
	assert_string_equal(READ("t,gbps\n0-1,8\n1-1.5,4\n3-4,2\n"),
			    "0-1:8 1-1.5:4 1.5-3:nan 3-4:2 ");
}

static void vendors_counters_become_ours(void **state)
{
	struct result result =
		RESULT("t,gbps,rp_cnp_handled,rx_cnp_pkts,remote_np_cnp_sent,rx_prio0_pause,"
		       "rx_prio3_pause,port_rcv_packets\n"
		       "1,8,100,5,50,0,7,1\n2,4,103,6,,1,9,2\n3,8,0,7,54,1,9,3\n");

	assert_string_equal(result.text, "0-1:8/nan/nan/nan 1-2:4/3/nan/3 2-3:8/nan/4/0 ");
	assert_contains(result.said, "local_cnp_handled from rp_cnp_handled (a running total); "
				     "remote_cnp_sent from remote_np_cnp_sent");
	assert_contains(result.said, "local_pause_rx from rx_prio3_pause");
	assert_string_equal(READ("t,gbps,cnp_sent\n1,8,3\n2,8,0\n3,8,2\n4,8,0\n"),
			    "0-1:8/3 1-2:8/0 2-3:8/2 3-4:8/0 ");
}

enum { LONG_ROWS = 20000 };

struct expected {
	double values[LONG_ROWS][4];
	size_t seen;
	bool with_rises;
};

static void compare_row(void *context, const struct rs_row *row)
{
	struct expected *expected = context;
	const double *values = expected->values[expected->seen++];
	const double got[] = { row->gbps, row->rtt_us, row->rises[0], row->rises[1] };

	assert_true(row->start_s == (double)expected->seen - 1 && row->end_s == row->start_s + 1);
	for (size_t i = 0; i < (expected->with_rises ? 4 : 2); i++)
		assert_true(got[i] == values[i] || (isnan(got[i]) && isnan(values[i])));
}

/* Long enough for several windows of text and blocks of the copy. */
static void write_long_file(const char *path, bool newest_first, struct expected *expected)
{
	struct rs_random random = { 7 };
	FILE *out = fopen(path, "w");

	fputs("time_s,gbps,rtt_us,local_a,local_b\r\n", out);
	for (int line = 0; line < LONG_ROWS; line++) {
		int row = newest_first ? LONG_ROWS - 1 - line : line;

		fprintf(out, "%d", row + 1);
		for (int i = 0; i < 4; i++) {
			double size = pow(10, uniform(&random, -2, i ? 19 : 5));
			char cell[64] = "";

			if (uniform(&random, 0, 1) < 0.8)
				snprintf(cell, sizeof(cell), "%.*f",
					 (int)uniform(&random, 0, 4) * 6, size);
			expected->values[row][i] = *cell ? strtod(cell, NULL) : NAN;
			fprintf(out, ",%s", cell);
		}
		fputs("\r\n", out);
	}
	fclose(out);
}

static void every_pass_gives_what_strtod_does_with_or_without_room_for_a_copy(void **state)
{
	static struct expected expected;
	struct rs_path path = scratch_file("long.csv", "");

	for (int trial = 0; trial < 3; trial++) {
		struct result result = { 0 };
		struct rs_input input = { path.text, whole, .notifier = { hear, &result } };
		struct rs_series *series;
		struct rs_error err;

		write_long_file(path.text, trial == 1, &expected);
		setenv("TMPDIR", trial == 2 ? path.text : scratch_folder(), 1);
		series = rs_series_open(&input, false, &err);
		for (int pass = 0; pass < 3; pass++) {
			const struct rs_rows *rows = rs_series_rows(series);

			expected.seen = 0;
			expected.with_rises = pass == 1;
			assert_int_equal(rows->scan(rows->state, expected.with_rises, compare_row,
						    &expected, &err),
					 0);
			assert_int_equal(expected.seen, LONG_ROWS);
			/* With a copy, the text is not needed again. */
			if (trial != 2)
				scratch_file("long.csv", "");
		}
		assert_int_equal(strstr(result.said, "set TMPDIR") != NULL, trial == 2);
		rs_series_close(series);
	}
	setenv("TMPDIR", scratch_folder(), 1);
}

static void check_row(void *context, const struct rs_row *row)
{
	assert_true(row->start_s < row->end_s && !(row->gbps < 0) && !isinf(row->gbps));
	++*(size_t *)context;
}

static void damaged_files_give_sound_rows_or_an_error(void **state)
{
	struct rs_random random = { 1 };
	size_t rows_seen = 0, refused = 0;

	for (int trial = 0; trial < 300; trial++) {
		char content[] =
			"time_s,gbps,flags,local_x\n0.1,392.5,,1\n0.2,391.5,late,\n0.3,390.5,,3\n";
		static const char damage[] = ",;\"\n\r-.e09 \xff";
		struct rs_series *series;
		struct rs_error err;

		for (int i = 0; i < 3; i++)
			content[26 + rs_random_bits(&random) % (strlen(content) - 26)] =
				damage[rs_random_bits(&random) % strlen(damage)];
		series = rs_series_open(
			&(struct rs_input){ .path = scratch_file("in.csv", content).text, whole },
			false, &err);
		refused +=
			!series || rs_series_rows(series)->scan(rs_series_rows(series)->state, true,
								check_row, &rows_seen, &err) != 0;
		rs_series_close(series);
	}
	assert_true(rows_seen > 0 && refused > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_as_people_save_them_give_the_clean_result),
		cmocka_unit_test(a_faulty_file_is_refused_by_line_and_value),
		cmocka_unit_test(a_run_cut_at_any_byte_gives_its_whole_rows),
		cmocka_unit_test(a_bare_file_loses_only_a_last_row_that_is_cut),
		cmocka_unit_test(missing_rows_are_time_that_was_not_measured),
		cmocka_unit_test(a_window_takes_the_rows_that_end_in_it),
		cmocka_unit_test(a_line_past_the_limit_is_refused),
		cmocka_unit_test(times_in_any_spelling_give_the_same_rows_and_start),
		cmocka_unit_test(times_without_a_zone_or_a_day_have_no_utc),
		cmocka_unit_test(no_digit_of_a_large_time_or_counter_is_lost),
		cmocka_unit_test(our_own_columns_are_taken_as_they_are),
		cmocka_unit_test(rates_in_any_unit_and_place_give_the_same_rows),
		cmocka_unit_test(what_is_ambiguous_is_refused_and_its_flag_settles_it),
		cmocka_unit_test(ambiguous_dates_and_clocks_need_their_flag),
		cmocka_unit_test(a_wrong_flag_is_refused_by_name),
		cmocka_unit_test(a_counter_that_wraps_is_exact_and_one_that_is_reset_leaves_a_gap),
		cmocka_unit_test(an_amount_tells_a_late_row_from_one_after_lost_rows),
		cmocka_unit_test(vendors_counters_become_ours),
		cmocka_unit_test(every_pass_gives_what_strtod_does_with_or_without_room_for_a_copy),
		cmocka_unit_test(damaged_files_give_sound_rows_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
