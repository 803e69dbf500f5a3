#include "series.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "record/format.h"
#include "sources/counter_names.h"

/* Its -D, which is a whole number of seconds. */
#define DEFAULT_ROW_S 5.0
#define ROW_TOLERANCE 0.1
#define MAX_ROW_S 86400.0
enum { MAX_COLUMNS = 32 };

struct series {
	const struct rs_perftest_row *rows;
	size_t count;
	double row_s;
	const char *vendors[MAX_COLUMNS]; /* Keys of the rows' rises. */
	const struct rs_counter_name *names[MAX_COLUMNS];
	size_t counters;
};

/* The whole seconds that most rows took; 0 if there is no such number. */
static double common_seconds(const struct rs_perftest_row *rows, size_t count, double factor)
{
	size_t lead = 0, timed = 0, matching = 0;
	double common = 0;

	/* Boyer and Moore's majority vote. */
	for (size_t i = 0; i < count; i++) {
		double seconds = round(factor * rs_perftest_row_seconds(&RS_PAGED(rows[i])));

		if (!isfinite(seconds))
			continue;
		timed++;
		if (!lead)
			common = seconds;
		lead = seconds == common ? lead + 1 : lead - 1;
	}
	for (size_t i = 0; i < count; i++)
		matching += fabs(factor * rs_perftest_row_seconds(&RS_PAGED(rows[i])) / common -
				 1) < ROW_TOLERANCE;
	return 2 * matching > timed && common <= MAX_ROW_S ? common : 0;
}

/* ucx_perftest's rows of progress each have their own length. */
static struct rs_perftest_timing timing_by_lengths(const struct rs_perftest_log *log,
						   const struct rs_perftest_test *test)
{
	double sum_s = 0;

	for (size_t i = 0; i < test->row_count; i++)
		sum_s += rs_perftest_log_row(log, test->first_row + i)->cells[RS_CELL_SECONDS];
	if (!(sum_s > 0))
		return (struct rs_perftest_timing){ .kind = RS_UNTIMED };
	return (struct rs_perftest_timing){ RS_TIMED, RS_SPACED_BY_LOG,
					    sum_s / (double)test->row_count };
}

struct rs_perftest_timing rs_perftest_timing(const struct rs_perftest_log *log,
					     const struct rs_perftest_test *test,
					     int64_t interval_ns)
{
	const char *title = test->facts[RS_FACT_TITLE];
	bool sends = strstr(title, "Send"), both_ways = strstr(title, "Bidirectional");
	const struct rs_perftest_row *rows;
	bool same_iterations = true;
	double row_s;

	if (strcmp(log->tool, RS_PERFTEST_TOOL) != 0)
		return timing_by_lengths(log, test);
	if (test->row_count < 2 || test->row_count <= test->processes || test->has_several_runs)
		return (struct rs_perftest_timing){ .kind = RS_UNTIMED };
	rows = rs_perftest_log_row(log, test->first_row);
	for (const struct rs_perftest_row *row = rows; row < rows + test->row_count; row++) {
		if (!RS_PAGED(*row).unit || !isnan(row->cells[RS_CELL_PEAK]) ||
		    row->cells[RS_CELL_BYTES] != rows->cells[RS_CELL_BYTES])
			return (struct rs_perftest_timing){ .kind = RS_UNTIMED };
		same_iterations &=
			row->cells[RS_CELL_ITERATIONS] == rows->cells[RS_CELL_ITERATIONS];
	}
	if (test->processes > rs_perftest_silent_servers(test) + 1)
		return (struct rs_perftest_timing){ .kind = RS_TIMES_MIXED };
	/* With -b, perftest doubles this end's rates, but not its iterations. */
	row_s = common_seconds(rows, test->row_count, both_ways && !sends ? 2 : 1);
	if (row_s > 0)
		return (struct rs_perftest_timing){ RS_TIMED, RS_SPACED_BY_LOG, row_s };
	if (interval_ns)
		return (struct rs_perftest_timing){ RS_TIMED, RS_SPACED_BY_OPTION,
						    rs_seconds(interval_ns) };
	/* Runs with -n, of which someone kept only the rows. */
	if (same_iterations && rows->cells[RS_CELL_ITERATIONS] > 0 && !test->processes)
		return (struct rs_perftest_timing){ .kind = RS_UNTIMED };
	return (struct rs_perftest_timing){ RS_TIMED, RS_SPACED_BY_DEFAULT, DEFAULT_ROW_S };
}

/* Of several counters for one column, the best is taken alone. */
static void add_counter(struct series *series, const char *path)
{
	const char *vendor = strchr(path, '/') + 1;
	const struct rs_counter_name *name;
	char source[16];
	size_t slot = 0;

	snprintf(source, sizeof(source), "%.*s", (int)(vendor - 1 - path), path);
	name = rs_counter_lookup(source, vendor);
	if (!name->ours)
		return;
	while (slot < series->counters && strcmp(series->names[slot]->ours, name->ours) != 0)
		slot++;
	if (slot == MAX_COLUMNS ||
	    (slot < series->counters && series->names[slot]->rank <= name->rank))
		return;
	series->counters += slot == series->counters;
	series->vendors[slot] = path;
	series->names[slot] = name;
}

static void write_series(FILE *out, const void *context)
{
	const struct series *series = context;
	double end_s = 0;

	fputs("time_s,gbps", out);
	for (size_t j = 0; j < series->counters; j++)
		fprintf(out, ",local_%s", series->names[j]->ours);
	for (size_t i = 0; i < series->count; i++) {
		const struct rs_perftest_row *row = &RS_PAGED(series->rows[i]);
		double length_s = row->cells[RS_CELL_SECONDS];

		end_s = isnan(length_s) ? (double)(i + 1) * series->row_s : end_s + length_s;
		fprintf(out, "\n%.6f,%.9g", end_s, rs_perftest_fine_gbps(row));
		for (size_t j = 0; j < series->counters; j++) {
			const json_t *rise = json_object_get(row->rises, series->vendors[j]);

			fputc(',', out);
			if (rise)
				fprintf(out, "%.0f",
					json_number_value(rise) * fmax(1, series->names[j]->unit));
		}
	}
	fputc('\n', out);
}

static void notify_of_spacing(const struct rs_input *input, const struct rs_perftest_timing *timing)
{
	if (timing->source == RS_SPACED_BY_DEFAULT)
		rs_notify(&input->notifier,
			  "the log does not show how far apart its rows are; taking perftest's "
			  "default of %g s (--interval sets another)",
			  timing->row_s);
	else if (input->interval_ns && rs_seconds(input->interval_ns) != timing->row_s)
		rs_notify(&input->notifier, "the log shows rows of %s, so --interval is not used",
			  rs_format_seconds(timing->row_s).text);
}

static void add_setting(json_t *settings, const char *key, double value)
{
	if (value >= 1)
		json_object_set_new(settings, key, json_integer(llround(value)));
}

int rs_perftest_save_series(const struct rs_perftest_log *log, const struct rs_input *input,
			    const char *folder, json_t *settings, struct rs_error *err)
{
	const struct rs_perftest_test *longest = NULL;
	const struct rs_perftest_row *first;
	struct rs_perftest_timing timing;
	struct series series;
	size_t timed = 0;
	const char *path;
	json_t *rise;

	for (size_t i = 0; i < log->tests.count; i++) {
		const struct rs_perftest_test *test = rs_perftest_log_test(log, i);

		if (rs_perftest_timing(log, test, input->interval_ns).kind != RS_TIMED)
			continue;
		timed++;
		if (!longest || test->row_count > longest->row_count)
			longest = test;
	}
	if (!longest || !(first = rs_perftest_log_row(log, longest->first_row)))
		return 0;
	if (timed > 1)
		rs_notify(&input->notifier,
			  "the log holds %zu series; only the longest, test %td, is searched for "
			  "dips",
			  timed, longest - rs_perftest_log_test(log, 0) + 1);
	timing = rs_perftest_timing(log, longest, input->interval_ns);
	notify_of_spacing(input, &timing);
	series = (struct series){ .rows = first,
				  .count = longest->row_count,
				  .row_s = timing.row_s };
	json_object_foreach(series.rows->rises, path, rise)
		add_counter(&series, path);
	add_setting(settings, "size_bytes", series.rows->cells[RS_CELL_BYTES]);
	add_setting(settings, "qps", rs_perftest_fact_number(longest->facts[RS_FACT_QPS]));
	add_setting(settings, "mtu_bytes", rs_perftest_fact_number(longest->facts[RS_FACT_MTU]));
	json_object_set_new(settings, "interval_s", json_real(timing.row_s));
	return rs_replace_file(rs_path("%s/" RS_SERIES_FILE, folder).text, write_series, &series,
			       err);
}
