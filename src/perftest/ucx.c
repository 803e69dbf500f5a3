/*
 * The output of ucx_perftest: a row of progress about once a second, and a final one. A row's
 * "average" columns cover the time since the row before, and its "overall" ones the whole test.
 */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "error_messages.h"
#include "readers.h"
#include "words.h"

enum {
	ITERATIONS,
	TYPICAL_US,
	AVERAGE_US,
	OVERALL_US,
	AVERAGE,
	OVERALL,
	AVERAGE_MPS,
	OVERALL_MPS,
	COLUMNS
};
/* The final row of several threads has only the iterations and the three overall figures. */
enum { THREADS_COLUMNS = 4 };

#define MIB 0x1p20
/* Rows are a second apart at least, but a ping-pong's times are halved, and add up to half that. */
#define MAX_HALVED_ROW_S 0.75
#define ROUNDING_US 0.0005
#define ROUNDING_MIB 0.005

static const struct rs_perftest_unit mib_per_s = { "MB/s", MIB * 8 / 1e9 };

struct scan {
	struct rs_perftest_log *log;
	struct rs_error *err;
	size_t line, headers;
	bool only_final; /* -f */
	char title[RS_FACT_BYTES];
	double given_bytes; /* Only the server prints the size; 0 without it. */

	/* The test that is being read. */
	bool open, has_threads, halved;
	double last[COLUMNS];
};

/* The bandwidth over the message rate, or the power of two that their rounding allows. */
static double size_bytes(const struct scan *scan)
{
	const double *cells = scan->last;
	double by_time = ROUNDING_US / cells[OVERALL_US], by_rate = 0.5 / cells[OVERALL_MPS];
	double bytes = cells[OVERALL] * MIB *
		       (by_time < by_rate ? cells[OVERALL_US] / 1e6 : 1 / cells[OVERALL_MPS]);
	double power = exp2(round(log2(bytes)));

	if (scan->given_bytes >= 1)
		return scan->given_bytes;
	if (fabs(bytes / power - 1) <= fmin(by_time, by_rate) + ROUNDING_MIB / cells[OVERALL])
		bytes = power;
	return fmin(fmax(round(bytes), 1), 0x1p50);
}

static int add_overall_row(struct scan *scan)
{
	struct rs_perftest_row row = rs_perftest_empty_row();

	row.unit = &mib_per_s;
	row.cells[RS_CELL_ITERATIONS] = scan->last[ITERATIONS];
	row.cells[RS_CELL_AVERAGE] = scan->last[OVERALL];
	row.cells[RS_CELL_TYPICAL] = scan->last[TYPICAL_US];
	row.cells[RS_CELL_MEAN] = scan->last[OVERALL_US];
	return rs_perftest_add_row(scan->log, &row, scan->err);
}

/* A test with under two rows of progress, or with several threads, is its overall figures alone. */
static int end_test(struct scan *scan, bool has_final)
{
	struct rs_perftest_log *log = scan->log;
	struct rs_perftest_test *test;

	if (!scan->open)
		return 0;
	scan->open = false;
	test = rs_perftest_last_test(log);
	if (test->row_count < 2 || scan->has_threads) {
		log->rows.count -= test->row_count;
		test->row_count = 0;
		if (scan->has_threads && !has_final)
			rs_perftest_leave_unread(log, scan->line);
		else if (add_overall_row(scan))
			return -scan->err->code;
	}
	for (size_t i = test->first_row; i < log->rows.count; i++)
		rs_perftest_log_row(log, i)->cells[RS_CELL_BYTES] = size_bytes(scan);
	return 0;
}

static int begin_test(struct scan *scan)
{
	struct rs_perftest_test test = { .processes = 1 };

	memcpy(test.facts[RS_FACT_TITLE], scan->title, RS_FACT_BYTES);
	scan->open = rs_perftest_add_test(scan->log, &test, scan->err) != NULL;
	scan->has_threads = false;
	scan->last[ITERATIONS] = 0;
	return scan->open ? 0 : -scan->err->code;
}

static int add_progress(struct scan *scan, const double cells[COLUMNS])
{
	struct rs_perftest_row row = rs_perftest_empty_row();
	double messages = cells[ITERATIONS] - scan->last[ITERATIONS];
	double seconds = cells[AVERAGE_US] >= 1 ? messages * cells[AVERAGE_US] / 1e6
						: messages / cells[AVERAGE_MPS];

	if (scan->last[ITERATIONS] == 0)
		scan->halved = seconds < MAX_HALVED_ROW_S;
	/* A paste that begins in mid-test: the messages before its first row are not in that row.
	 */
	if (scan->last[ITERATIONS] == 0 && cells[AVERAGE] != cells[OVERALL])
		return 0;
	row.unit = &mib_per_s;
	row.cells[RS_CELL_ITERATIONS] = messages;
	row.cells[RS_CELL_AVERAGE] = cells[AVERAGE];
	row.cells[RS_CELL_TYPICAL] = cells[TYPICAL_US];
	row.cells[RS_CELL_MEAN] = cells[AVERAGE_US];
	row.cells[RS_CELL_SECONDS] = scan->halved ? 2 * seconds : seconds;
	/* Old versions do not label the final row, which covers only the remainder of a second. */
	return row.cells[RS_CELL_SECONDS] >= MAX_HALVED_ROW_S && isfinite(seconds)
		       ? rs_perftest_add_row(scan->log, &row, scan->err)
		       : 0;
}

/* Finds @count numbers, of which those from the second to @last_decimal have decimals. */
static bool find_cells(const struct rs_words *words, size_t count, size_t last_decimal,
		       double *cells)
{
	for (size_t first = 0; first + count <= words->count; first++) {
		size_t i = 0;

		for (; i < count &&
		       (i && i <= last_decimal ? rs_has_decimals : rs_is_count)(words, first + i);
		     i++)
			cells[i] = rs_word_value(words, first + i);
		if (i == count)
			return true;
	}
	return false;
}

static int read_row(struct scan *scan, const char *line, const struct rs_words *words)
{
	bool final = scan->only_final || strstr(line, "Final:");
	bool other_thread = strstr(line, "[thread ") && !strstr(line, "[thread 0]");
	double cells[COLUMNS];

	if (!find_cells(words, COLUMNS, OVERALL, cells)) {
		if (!find_cells(words, THREADS_COLUMNS, 2, cells) ||
		    !(final || scan->has_threads)) {
			if (strstr(line, "[thread ") || strstr(line, "Final:"))
				rs_perftest_leave_unread(scan->log, scan->line);
			return 0;
		}
		memcpy(cells,
		       (double[COLUMNS]){ cells[0], NAN, NAN, cells[1], NAN, cells[2], NAN,
					  cells[3] },
		       sizeof(cells));
		final = true;
	}
	if (!final && !other_thread && !scan->has_threads &&
	    cells[ITERATIONS] <= scan->last[ITERATIONS] && end_test(scan, false))
		return -scan->err->code;
	if (!scan->open && begin_test(scan))
		return -scan->err->code;
	scan->has_threads |= other_thread;
	if (!final && !scan->has_threads && add_progress(scan, cells))
		return -scan->err->code;
	memcpy(scan->last, cells, sizeof(cells));
	return final ? end_test(scan, true) : 0;
}

static int read_line(void *context, const char *line, const struct rs_words *words)
{
	struct scan *scan = context;
	size_t size = rs_find_word(words, 0, "size:");
	const char *title = strstr(line, "Test: ");

	scan->line++;
	if (strstr(line, "UCX ERROR")) {
		rs_perftest_add_failure(
			scan->log, strstr(line, "UCX ERROR"),
			(struct rs_perftest_failure){ .kind = "ucx",
						      "UCX reported an error",
						      "read the first error, then check the path: "
						      "rocescope doctor HOST" });
	} else if (title) {
		rs_copy_printable(scan->title, sizeof(scan->title), title + strlen("Test: "));
	} else if (strstr(line, "Message size:")) {
		int ret = end_test(scan, false);

		scan->given_bytes = rs_word_value(words, size + 1);
		return ret;
	} else if (strstr(line, "# iterations") || strstr(line, "overall_bw")) {
		scan->headers++;
		scan->only_final = strstr(line, "Test # iterations");
		return end_test(scan, false);
	} else {
		return read_row(scan, line, words);
	}
	return 0;
}

int rs_read_ucx_log(const char *text, struct rs_perftest_log *log, struct rs_error *err)
{
	bool is_csv = strstr(text, "overall_lat,avg_bw,overall_bw");
	struct scan scan = { .log = log, .err = err };

	log->is_recognized = is_csv || strstr(text, "bandwidth (MB/s) message rate (msg/s)") ||
			     strstr(text, "\n[thread 0] ");
	if (!log->is_recognized)
		return 0;
	if (rs_visit_lines(text, is_csv ? "," : "", read_line, &scan) || end_test(&scan, false))
		return -err->code;
	/* A test that hangs leaves only its header. */
	if (scan.headers > log->tests.count &&
	    !rs_perftest_add_test(
		    log, &(struct rs_perftest_test){ .processes = 1, .ended_early = true }, err))
		return -err->code;
	return 0;
}
