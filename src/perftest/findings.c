#include "findings.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/latency_tail.h"
#include "analysis/size_outliers.h"
#include "base/json.h"
#include "series.h"

/* Real sweeps that are otherwise in line go down to 0.69. */
#define MIN_SHARE_OF_PEAK 0.5

/* A test's rows in order of size. */
struct sweep {
	const struct rs_perftest_log *log;
	const struct rs_perftest_test *test;
	const struct rs_perftest_row **rows;
	struct rs_size_point *points;
	json_t *flagged;
};

static void flag(const struct sweep *sweep, const struct rs_perftest_row *row, const char *why,
		 json_t *details)
{
	json_t *entry = json_pack("{sI sI sI ss}", "test",
				  (json_int_t)(sweep->test - rs_perftest_log_test(sweep->log, 0)),
				  "row", (json_int_t)(row - rs_perftest_log_row(sweep->log, 0)),
				  "bytes", llround(row->cells[RS_CELL_BYTES]), "why", why);

	json_object_update(entry, details);
	json_decref(details);
	json_array_append_new(sweep->flagged, entry);
}

static json_t *shortfall(const struct rs_perftest_row *row, double expected_gbps)
{
	double share = rs_perftest_fine_gbps(row) / expected_gbps;

	return json_pack("{so so}", "expected_gbps", rs_json_number(expected_gbps), "lost_s",
			 rs_json_number(rs_perftest_row_seconds(row) * (1 - share)));
}

static void check_bandwidth(const struct sweep *sweep, const struct rs_perftest_row *row,
			    const struct rs_size_point *point)
{
	/* Less what rounding may have added. */
	double peak_gbps = (row->cells[RS_CELL_PEAK] - 0.005) * row->unit->gbps;

	if (row->cells[RS_CELL_ITERATIONS] == 0)
		flag(sweep, row, "starved", NULL);
	else if (point->out_of_line)
		flag(sweep, row, "out-of-line", shortfall(row, point->expected_rate));
	else if (point->rate < MIN_SHARE_OF_PEAK * peak_gbps)
		flag(sweep, row, "below-peak",
		     shortfall(row, row->cells[RS_CELL_PEAK] * row->unit->gbps));
}

static void check_latency(const struct sweep *sweep, const struct rs_perftest_row *row,
			  const struct rs_size_point *point)
{
	static const char *const figures[] = { [RS_TAIL_AT_MAX] = "max_us",
					       [RS_TAIL_AT_P99_9] = "p99_9_us",
					       [RS_TAIL_AT_P99] = "p99_us" };
	const double *cells = row->cells;
	enum rs_latency_tail tail = rs_latency_tail_of(&(struct rs_latency_summary){
		cells[RS_CELL_ITERATIONS], cells[RS_CELL_TYPICAL], cells[RS_CELL_P99],
		cells[RS_CELL_P99_9], cells[RS_CELL_MAX] });

	if (point->out_of_line)
		flag(sweep, row, "out-of-line",
		     json_pack("{sf}", "expected_us", point->bytes / point->expected_rate));
	if (tail != RS_TAIL_NONE)
		flag(sweep, row, "tail", json_pack("{ss}", "at", figures[tail]));
}

static int by_size(const void *left, const void *right)
{
	const struct rs_perftest_row *a = *(const struct rs_perftest_row *const *)left;
	const struct rs_perftest_row *b = *(const struct rs_perftest_row *const *)right;

	if (RS_PAGED(*a).cells[RS_CELL_BYTES] != b->cells[RS_CELL_BYTES])
		return a->cells[RS_CELL_BYTES] < b->cells[RS_CELL_BYTES] ? -1 : 1;
	return (a > b) - (a < b);
}

static int check_rows(const struct sweep *sweep, struct rs_error *err)
{
	size_t count = sweep->test->row_count;

	for (size_t i = 0; i < count; i++)
		sweep->rows[i] = rs_perftest_log_row(sweep->log, sweep->test->first_row + i);
	qsort(sweep->rows, count, sizeof(const struct rs_perftest_row *), by_size);
	for (size_t i = 0; i < count; i++) {
		const struct rs_perftest_row *row = &RS_PAGED(*sweep->rows[i]);
		double bytes = row->cells[RS_CELL_BYTES];

		sweep->points[i].bytes = bytes;
		sweep->points[i].rate = row->unit ? rs_perftest_fine_gbps(row)
						  : bytes / row->cells[RS_CELL_TYPICAL];
	}
	if (rs_check_sizes(sweep->points, count, err))
		return -err->code;
	for (size_t i = 0; i < count; i++)
		(RS_PAGED(*sweep->rows[i]).unit ? check_bandwidth : check_latency)(
			sweep, sweep->rows[i], &sweep->points[i]);
	return 0;
}

static int add_sweep(json_t *json, struct sweep sweep, struct rs_error *err)
{
	size_t count = sweep.test->row_count;
	int ret;

	sweep.rows = calloc(count, sizeof(const struct rs_perftest_row *));
	sweep.points = calloc(count, sizeof(*sweep.points));
	ret = sweep.rows && sweep.points ? check_rows(&sweep, err) : rs_out_of_memory(err);
	if (!ret && sweep.points) {
		bool of_sizes = sweep.points[0].bytes < sweep.points[count - 1].bytes;

		json_object_set_new(json, "shape", json_string(of_sizes ? "sweep" : "one-size"));
		if (of_sizes)
			json_object_set_new(json, "ended_early",
					    json_boolean(sweep.test->ended_early));
	}
	free(sweep.rows);
	free(sweep.points);
	return ret;
}

static json_t *facts_to_json(const struct rs_perftest_test *test)
{
	static const char *const keys[RS_FACT_COUNT] = {
		[RS_FACT_TITLE] = "test",	   [RS_FACT_DEVICE] = "device",
		[RS_FACT_TRANSPORT] = "transport", [RS_FACT_QPS] = "qps",
		[RS_FACT_MTU] = "mtu_bytes",	   [RS_FACT_LINK_TYPE] = "link_type",
	};
	json_t *json = json_object();

	for (size_t i = 0; i < RS_FACT_COUNT; i++) {
		const char *fact = test->facts[i];
		double number = rs_perftest_fact_number(fact);
		json_t *value;

		if (i == RS_FACT_QPS || i == RS_FACT_MTU)
			value = number > 0 ? json_integer(llround(number)) : json_null();
		else
			value = fact[0] ? rs_json_text(fact) : json_null();
		json_object_set_new(json, keys[i], value);
	}
	return json;
}

static bool is_starved(const struct rs_perftest_log *log, const struct rs_perftest_test *test)
{
	for (size_t i = 0; i < test->row_count; i++)
		if (rs_perftest_log_row(log, test->first_row + i)->cells[RS_CELL_ITERATIONS] != 0)
			return false;
	return true;
}

static int add_test(json_t *findings, const struct rs_perftest_log *log,
		    const struct rs_perftest_test *test, int64_t interval_ns, struct rs_error *err)
{
	struct rs_perftest_timing timing = rs_perftest_timing(log, test, interval_ns);
	json_t *json = facts_to_json(test);
	json_t *more = json_pack("{sI sI sI sb ss}", "first_row", (json_int_t)test->first_row,
				 "row_count", (json_int_t)test->row_count, "processes",
				 (json_int_t)(test->processes ? test->processes : 1), "failed",
				 test->failed, "shape", "empty");
	struct sweep sweep = { log, test, .flagged = json_object_get(findings, "flagged") };

	json_object_update(json, more);
	json_decref(more);
	if (json_array_append_new(json_object_get(findings, "tests"), json))
		return rs_out_of_memory(err);
	if (test->status)
		json_object_set_new(json, "status", json_integer(test->status));
	if (test->ended_early || !test->row_count)
		json_object_set_new(json, "ended_early", json_boolean(test->ended_early));
	if (test->missing_processes)
		json_object_set_new(json, "missing_processes",
				    json_integer((json_int_t)test->missing_processes));
	if (timing.kind == RS_UNTIMED)
		return test->row_count ? add_sweep(json, sweep, err) : 0;
	if (is_starved(log, test))
		flag(&sweep, rs_perftest_log_row(log, test->first_row), "starved", NULL);
	json_object_set_new(json, "shape",
			    json_string(timing.kind == RS_TIMED ? "series" : "mixed"));
	if (timing.kind == RS_TIMED)
		json_object_set_new(json, "interval_s", json_real(timing.row_s));
	return 0;
}

static void add_best_rate(json_t *findings, const struct rs_perftest_log *log)
{
	double best_gbps = NAN;

	for (size_t i = 0; i < log->rows.count; i++) {
		const struct rs_perftest_row *row = rs_perftest_log_row(log, i);

		if (row->unit)
			best_gbps = fmax(best_gbps, row->cells[RS_CELL_AVERAGE] * row->unit->gbps);
	}
	if (!isnan(best_gbps))
		json_object_set_new(findings, "best_gbps", json_real(best_gbps));
}

/* The first with rows, or else the first. */
static const struct rs_perftest_test *main_test(const struct rs_perftest_log *log)
{
	static const struct rs_perftest_test none;

	for (size_t i = 0; i < log->tests.count; i++)
		if (rs_perftest_log_test(log, i)->row_count)
			return rs_perftest_log_test(log, i);
	return log->tests.count ? rs_perftest_log_test(log, 0) : &none;
}

json_t *rs_perftest_findings(const struct rs_perftest_log *log, int64_t interval_ns,
			     struct rs_error *err)
{
	json_t *findings = facts_to_json(main_test(log));
	json_t *more = json_pack("{ss sI sI sO s[] s[]}", "tool", log->tool,
				 "cpu_frequency_warnings", (json_int_t)log->frequency_warnings,
				 "unread_rows", (json_int_t)log->unread_rows, "failures",
				 log->failures, "flagged", "tests");
	int ret = json_object_update(findings, more) ? rs_out_of_memory(err) : 0;

	json_decref(more);
	for (size_t i = 0; i < log->tests.count && !ret; i++)
		ret = add_test(findings, log, rs_perftest_log_test(log, i), interval_ns, err);
	if (ret) {
		json_decref(findings);
		return NULL;
	}
	add_best_rate(findings, log);
	json_object_set_new(findings, "rows", json_array());
	return findings;
}

json_t *rs_perftest_row_at(const void *context, size_t index)
{
	const struct rs_perftest_log *log = context;

	return index < log->rows.count ? rs_perftest_row_to_json(rs_perftest_log_row(log, index))
				       : NULL;
}
