/* perftest's layouts, printed as it prints them, then pasted and cut in every way. */
#include "check.h"

#include <infiniband/verbs.h>

#include "base/json.h"
#include "src/perftest/findings.h"
#include "src/perftest/readers.h"
#include "traffic/wc_status.h"

#define RULE                                                                                       \
	"---------------------------------------------------------------------------------------"  \
	"\n"
#define MIB_GBPS 0.008388608

enum { ROWS = 6, ROOM = 16384 };
enum layout { BW_OLD, BW_MIB, BW_GBITS, BW_CPU, BW_PORTS, BW_SL, LAT_OLD, LAT, LAT_D, LAYOUTS };

static const char *const names[LAYOUTS] = {
	[BW_OLD] = "#iterations    BW peak[MB/sec]    BW average[MB/sec]",
	[BW_MIB] = "#iterations    BW peak[MiB/sec]    BW average[MiB/sec]   MsgRate[Mpps]",
	[BW_GBITS] = "#iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]",
	[BW_CPU] = "#iterations  BW peak[MB/sec]  BW average[MB/sec]  MsgRate[Mpps]  CPU_Util[%]",
	[BW_PORTS] =
		("#iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps] BW Port1[MB/sec] "
		 "MsgRate Port1[Mpps] BW Port2[MB/sec] MsgRate Port2[Mpps]"),
	[BW_SL] = "#sl    #iterations    BW peak[MB/sec]    BW average[MB/sec]   MsgRate[Mpps]",
	[LAT_OLD] = "#iterations    t_min[usec]    t_max[usec]  t_typical[usec]",
	[LAT] = ("#iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] t_stdev[usec] "
		 "99% percentile[usec]   99.9% percentile[usec] "),
	[LAT_D] = "#iterations       t_avg[usec]    tps average",
};

struct sample {
	char text[ROOM];
	const char *table; /* Where its rows start. */
	const char *key;
	double values[ROWS];
};

/* Returns the row's gbps or typical_us. */
static double print_row(char *text, enum layout layout, int bytes, double x)
{
	double mpps = x * (layout == BW_GBITS ? 1 : MIB_GBPS) * 125 / bytes;

	rs_append(text, ROOM, " %-7d %s%d   ", bytes, layout == BW_SL ? "3  " : "", 1000);
	if (layout == LAT_D)
		rs_append(text, ROOM, "%-7.2f  %-7.2f", x, 5e5 / x);
	else if (layout >= LAT_OLD)
		rs_append(text, ROOM, "%-7.2f  %-7.2f  %-7.2f", x - 1, x + 2, x);
	else
		rs_append(text, ROOM, "%-7.2f  %-7.2f", x + 1, x);
	if (layout == LAT)
		rs_append(text, ROOM, "\t %.2f \t0.10\t\t%.2f\t\t%.2f", x + 0.1, x + 1, x + 2);
	if (layout > BW_OLD && layout < LAT_OLD)
		rs_append(text, ROOM, "\t\t   %-7.6f", mpps);
	if (layout == BW_CPU)
		rs_append(text, ROOM, "\t    99.50");
	if (layout == BW_PORTS)
		rs_append(text, ROOM, " %.2f %.6f %.2f %.6f", x / 2, mpps / 2, x / 2, mpps / 2);
	rs_append(text, ROOM, "\n");
	return layout >= LAT_OLD || layout == BW_GBITS ? x : x * MIB_GBPS;
}

static void draw(struct rs_random *random, enum layout layout, struct sample *sample)
{
	snprintf(sample->text, ROOM,
		 RULE "      RDMA_Write %s Test\n Dual-port   : OFF\t\tDevice    : mlx5_3\n"
		      " Number of qps   : 4\t\tTransport type : IB\n Connection type : RC\n"
		      " Mtu   : 4096[B]\n Link type  : Ethernet\n" RULE
		      " GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:10:10:26\n" RULE
		      " #bytes     %s\n",
		 layout >= LAT_OLD ? "Latency" : "BW", names[layout]);
	sample->table = sample->text + strlen(sample->text);
	sample->key = layout >= LAT_OLD ? "typical_us" : "gbps";
	for (int i = 0; i < ROWS; i++) {
		if (rs_random_bits(random) % 2)
			rs_append(sample->text, ROOM,
				  "Conflicting CPU frequency values detected: 1499.933000 != "
				  "2452.957000. CPU Frequency is not max.\n");
		sample->values[i] = print_row(sample->text, layout, 512 << i,
					      round(uniform(random, 200, 99900)) / 100);
	}
	rs_append(sample->text, ROOM, RULE);
}

/* NULL if it is not taken for a log. */
static json_t *findings_of(const char *text, size_t size)
{
	char *copy = strndup(text, size);
	struct rs_perftest_log log;
	struct rs_error err;
	json_t *findings;

	assert_int_equal(rs_perftest_read(copy, size, &log, &err), 0);
	findings = log.is_recognized ? rs_perftest_findings(&log, 0, &err) : NULL;
	for (size_t i = 0; i < log.rows.count; i++)
		json_array_append_new(json_object_get(findings, "rows"),
				      rs_perftest_row_at(&log, i));
	rs_perftest_release(&log);
	free(copy);
	return findings;
}

static void every_layout_gives_the_printed_figures(void **state)
{
	struct rs_random random = { 1 };
	struct sample sample;

	for (int i = 0; i < 10 * LAYOUTS; i++) {
		json_t *findings, *row;
		size_t at;

		draw(&random, i % LAYOUTS, &sample);
		findings = findings_of(sample.text, strlen(sample.text));
		assert_string_equal(rs_json_get_text(findings, "device"), "mlx5_3");
		assert_int_equal(json_integer_value(json_object_get(findings, "qps")), 4);
		json_array_foreach(json_object_get(findings, "rows"), at, row) {
			assert_int_equal(json_integer_value(json_object_get(row, "bytes")),
					 512 << at);
			assert_int_equal(json_integer_value(json_object_get(row, "iterations")),
					 1000);
			assert_near(json_real_value(json_object_get(row, sample.key)),
				    sample.values[at], 1e-9);
		}
		assert_int_equal(at, ROWS);
		json_decref(findings);
	}
}

static void paste(struct rs_random *random, const char *text, char *out)
{
	static const char *const line_ends[] = {
		"\n",
		"\r\n",
		"\r",
		"\n\n",
		" ",
		" \\n",
		"\n> ",
		"\n3: ",
		"\nnode7:",
		"\n[1,0]<stdout>:",
		"\n1700000000 ",
		"\n[ 12.500000] ",
		"\n2026-01-02 03:04:05,678 ",
		"\033[0m\n\033[1;32m",
	};
	static const char *const blanks[] = { " ", "\t", "\xc2\xa0", "  " };
	static const char *const underscores[] = { "_", "\\_" };
	const char *line_end = line_ends[rs_random_bits(random) % RS_COUNT_OF(line_ends)];
	const char *blank = blanks[rs_random_bits(random) % RS_COUNT_OF(blanks)];
	const char *underscore = underscores[rs_random_bits(random) % 2];

	out = stpcpy(out,
		     rs_random_bits(random) % 2 ? "\xef\xbb\xbf" : "me@a:~$ ib_write_bw -q 4\n");
	for (; *text; text++) {
		if (*text == '\n' || *text == '_')
			out = stpcpy(out, *text == '\n' ? line_end : underscore);
		else if (*text != ' ' && *text != '\t')
			*out++ = *text;
		else if (text[1] != ' ')
			out = stpcpy(out, blank);
	}
	*out = '\0';
}

static void a_paste_gives_the_clean_logs_findings(void **state)
{
	struct rs_random random = { 2 };
	struct sample sample;
	char pasted[ROOM];

	for (int i = 0; i < 100 * LAYOUTS; i++) {
		json_t *clean, *got;

		draw(&random, i % LAYOUTS, &sample);
		paste(&random, sample.text, pasted);
		clean = findings_of(sample.text, strlen(sample.text));
		got = findings_of(pasted, strlen(pasted));
		if (!json_equal(clean, got))
			fail_msg("misread:\n%s", pasted + strlen(pasted) / 2);
		json_decref(clean);
		json_decref(got);
	}
}

static void a_log_cut_anywhere_gives_only_true_rows(void **state)
{
	struct rs_random random = { 3 };
	struct sample sample;

	for (enum layout layout = 0; layout < LAYOUTS; layout++) {
		json_t *whole, *row;
		size_t at;

		draw(&random, layout, &sample);
		whole = findings_of(sample.text, strlen(sample.text));
		for (size_t size = sample.table - sample.text; sample.text[size]; size++) {
			json_t *cut = findings_of(sample.text, size);

			assert_non_null(cut);
			json_array_foreach(json_object_get(cut, "rows"), at, row)
				assert_true(json_equal(
					row, json_array_get(json_object_get(whole, "rows"), at)));
			json_decref(cut);
		}
		json_decref(whole);
	}
}

static void rows_without_their_names_prove_their_unit(void **state)
{
	static const enum layout layouts[] = { BW_MIB, BW_GBITS, BW_CPU, BW_PORTS, LAT_OLD, LAT };
	struct rs_random random = { 4 };
	struct sample sample;

	for (size_t i = 0; i < 60; i++) {
		json_t *findings, *row;
		size_t at;

		draw(&random, layouts[i % RS_COUNT_OF(layouts)], &sample);
		findings = findings_of(sample.table, strlen(sample.table));
		json_array_foreach(json_object_get(findings, "rows"), at, row)
			assert_near(json_real_value(json_object_get(row, sample.key)),
				    sample.values[at], 1e-9);
		assert_int_equal(at, ROWS);
		json_decref(findings);
	}
}

static void tables_and_our_own_files_are_not_claimed(void **state)
{
	static const char *const others[] = {
		"",
		"time_s,gbps\n1,98.25\n2,98.50\n",
		"# RDMA_Write BW Test\n# Device : mlx5_0\ntime_s,gbps\n1,98.25\n2,98.50\n",
		"time;gbps;note\n1;98,2;Failed status 12\n2;0;Failed status 12\n",
		"# ib_write_bw --output=bandwidth\ntime\trate\n1\t98.250000\n2\t98.500000\n",
		"time,#bytes,#iterations,BW peak[Gb/sec],BW average[Gb/sec]\n1,8,9,0.00,1.00\n",
		("t n min max mean\n1 9 1.00 3.00 2.00\n2 9 1.00 3.00 2.00\n3 9 1.00 3.00 2.00\n"
		 "4 9 1.00 3.00 2.00\n5 9 1.00 3.00 2.00\n"),
		"98.250000\n98.500000\n",
		"{\"format_version\": 1, \"failure\": \"Failed status 12\"}\n",
		"curl: (7) Couldn't connect to server\n",
	};

	for (size_t i = 0; i < RS_COUNT_OF(others); i++)
		if (findings_of(others[i], strlen(others[i])))
			fail_msg("claimed: %s", others[i]);
}

static void every_status_has_words_that_fit_an_error(void **state)
{
	for (long status = -1; status <= IBV_WC_TM_RNDV_INCOMPLETE + 1; status++) {
		const struct rs_status_help *help = rs_explain_status(status);
		struct rs_error err;

		assert_int_equal(strcmp(help->name, "unknown") == 0,
				 status < 0 || status > IBV_WC_TM_RNDV_INCOMPLETE);
		assert_true(strlen(help->meaning) > 0);
		assert_in_range(strlen(help->check), 1, sizeof(err.remedy) - 1);
	}
	assert_string_equal(rs_explain_status(10)->name, "REM_ACCESS_ERR");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_gives_the_printed_figures),
		cmocka_unit_test(a_paste_gives_the_clean_logs_findings),
		cmocka_unit_test(a_log_cut_anywhere_gives_only_true_rows),
		cmocka_unit_test(rows_without_their_names_prove_their_unit),
		cmocka_unit_test(tables_and_our_own_files_are_not_claimed),
		cmocka_unit_test(every_status_has_words_that_fit_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
