#include "check.h"
#include "import/series.h"

static const struct rs_window whole = { -INFINITY, INFINITY };

struct result {
	char text[1024];
	size_t counters;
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

/* The rows as "start-end:gbps/rise ", or the error's cause. */
static struct result read_as(const char *content, struct rs_window window, bool own)
{
	struct result result = { 0 };
	struct rs_error err;
	struct rs_series *series = rs_series_open(
		&(struct rs_input){ .path = scratch_file("in.csv", content).text, window }, own,
		&err);
	const struct rs_rows *rows = series ? rs_series_rows(series) : NULL;

	result.counters = rows ? rows->counter_count : 0;
	if (!rows || rows->scan(rows->state, true, describe_row, &result, &err)) {
		assert_true(err.bad_input && err.remedy[0]);
		rs_copy_printable(result.text, sizeof(result.text), err.cause);
	}
	rs_series_close(series);
	return result;
}

#define READ(content) read_as(content, whole, false).text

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
		"Night run, rack 4\n\n,,\n# time_s, gbps, local_cnp_handled\n\n0.5, 392.5, "
		"3\n,,\n1, 0\n\n",
		"\"note\",\"local_cnp_handled\",\"gbps\",\"time_s\",\n\"a,\nb\",\"3\",\"3.925e2\","
		"\"0.5\",\n,,0,1,\n",
		"time_s,gbps,local_cnp_handled\n0.5,392.5,3\ntime_s,gbps,local_cnp_handled\n1,0,\n",
		"time_s,gbps,local_cnp_handled,local_gauge_heat,rtt_us\n0.5,392.5,3,x,y\n1,0,,-4,"
		"\n",
	};

	for (size_t i = 0; i < RS_COUNT_OF(forms); i++)
		assert_string_equal(READ(forms[i]), "0-0.5:392.5/3 0.5-1:0/nan ");
}

static void a_faulty_file_is_refused_by_line_and_value(void **state)
{
	static const char *const cases[][2] = {
		{ "", "is empty" },
		{ "ts,rate\n1,2\n", "no header with the columns time_s and gbps" },
		{ "time_s,gbps,GBPS\n1,2,3\n", "two columns named gbps" },
		{ "time_s,gbps\r\n1,2\r\n\r\n2,fast\r\n", "line 4: gbps is \"fast\"" },
		{ "time_s,gbps\n1,2\n2,-3\n", "line 3: gbps is -3, which is out of range" },
		{ "time_s,gbps\n1,2\n2,inf\n", "not a number" },
		{ "time_s,gbps\n1,\"1,234\"\n", "decimals or thousands" },
		{ "time_s;gbps;local_x\n0,5;1;1.200\n", "decimals or thousands" },
		{ "time_s;gbps;local_x\n0.5;1;1,200\n", "decimals or thousands" },
		{ "time_s;gbps\n1;1.234,5\n", "not a number" },
		{ "time_s,gbps\n0,5,392,5\n", "more cells than the header" },
		{ "time_s,gbps\n2,1\n1,1\n", "line 3: time_s goes from 2 to 1" },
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

static void a_bare_file_loses_only_a_last_row_that_lacks_cells(void **state)
{
	assert_string_equal(READ("time_s,gbps,flags\n1,5,\n2,6,\n3,7"), "0-1:5 1-2:6 ");
	assert_string_equal(READ("time_s,gbps\n1,5\n2,6\n3,7"), "0-1:5 1-2:6 2-3:7 ");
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
		refused += rs_series_rows(series)->scan(rs_series_rows(series)->state, true,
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
		cmocka_unit_test(a_bare_file_loses_only_a_last_row_that_lacks_cells),
		cmocka_unit_test(missing_rows_are_time_that_was_not_measured),
		cmocka_unit_test(a_window_takes_the_rows_that_end_in_it),
		cmocka_unit_test(a_line_past_the_limit_is_refused),
		cmocka_unit_test(damaged_files_give_sound_rows_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
