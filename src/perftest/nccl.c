/*
 * The output of nccl-tests and rccl-tests. Its columns have changed often, but a row always has a
 * size, a count and a type, and later the time and two bandwidths, out of place and then in place.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "error_messages.h"
#include "readers.h"
#include "tokens.h"
#include "words.h"

#define STARTING "Collective test starting: "
#define REDUCED "Reducing maxBytes to "
#define TYPES                                                                                      \
	"int8 uint8 int32 uint32 int64 uint64 half float double bfloat16 char int f8e4m3 f8e5m2 "  \
	"fp8_e4m3 fp8_e5m2"
/* Only so long a time is printed without decimals, and no root's number is as high. */
#define MIN_WHOLE_TIME 10000
#define ROUNDING 0.006
#define TIME_ROUNDING_SHARE 0.002

/* From the time on. */
enum { TIME, ALGORITHM, BUS, CHECK, USUAL_COLUMNS };

static const struct rs_perftest_unit gb_per_s = { "GB/s", 8 };

struct scan {
	struct rs_perftest_log *log;
	struct rs_error *err;
	size_t line;
	size_t in_place_column; /* From the first time to the second. */
	size_t wrong_column;	/* 0 if there is none, as where a largest error is printed. */
	double time_unit_us;
	bool starts_test;
	bool table_is_empty; /* Column names came, and no row since. */
	bool has_failed;     /* Since the last header. */
	double max_bytes;    /* 0 without a header, and after the footer. */
	double step_factor, step_bytes, last_bytes;
	size_t headers, footers; /* Lines of settings, and of "Out of bounds values". */
	/* Processes that start together print all their headers before any column names. */
	size_t headers_without_table;
	char program_without_table[RS_FACT_BYTES];
	char program[RS_FACT_BYTES], type[RS_FACT_BYTES];
	double pending_bytes; /* Of a row whose figures have not come yet; NAN for none. */
};

static void read_column_names(struct scan *scan, const struct rs_words *words)
{
	size_t time = rs_find_word(words, 0, "time"), wrong = rs_find_word(words, time, "#wrong");

	scan->in_place_column = rs_find_word(words, time + 1, "time") - time;
	scan->wrong_column = wrong < words->count ? wrong - time : 0;
	/* Until 2019. */
	scan->time_unit_us = rs_find_word(words, time, "res") < words->count ? 1000 : 1;
	scan->starts_test = scan->table_is_empty = true;
	scan->headers_without_table -= scan->headers_without_table > 0;
}

static void add_failure(struct scan *scan, const char *line, const char *kind, const char *meaning,
			const char *check)
{
	rs_perftest_add_failure(
		scan->log, line,
		(struct rs_perftest_failure){ .kind = kind, .meaning = meaning, .check = check });
}

static void add_wrong_results(struct scan *scan, const char *line)
{
	add_failure(scan, line, "wrong-results", "the collective gave wrong results",
		    "run it on each host alone to find a faulty GPU; across hosts, try "
		    "NCCL_PROTO=Simple and NCCL_IB_PCI_RELAXED_ORDERING=0");
}

static int add_empty_test(struct scan *scan, const char program[RS_FACT_BYTES])
{
	struct rs_perftest_test test = { .processes = 1,
					 .failed = scan->has_failed,
					 .ended_early = true };

	memcpy(test.facts[RS_FACT_TITLE], program, RS_FACT_BYTES);
	return rs_perftest_add_test(scan->log, &test, scan->err) ? 0 : -scan->err->code;
}

/* A collective that hangs or fails leaves a table that is empty, or lacks its last sizes. */
static int end_table(struct scan *scan)
{
	struct rs_perftest_test *test = rs_perftest_last_test(scan->log);
	double next_bytes = scan->last_bytes * scan->step_factor + scan->step_bytes;
	int ret = 0;

	if (scan->table_is_empty) {
		ret = add_empty_test(scan, scan->program);
	} else if (test && scan->last_bytes > 0 && scan->max_bytes > 0 &&
		   (next_bytes <= scan->max_bytes || !isnan(scan->pending_bytes))) {
		test->ended_early = true;
		test->failed = scan->has_failed;
	}
	scan->table_is_empty = false;
	scan->max_bytes = scan->last_bytes = 0;
	return ret;
}

/* "... maxBytes 1073741824 step: 2(factor)", or "1048576(bytes)". */
static void read_settings(struct scan *scan, const char *line)
{
	const char *max = strstr(line, " maxBytes "), *step = strstr(line, " step: ");
	bool multiplies = strstr(line, "(factor)");

	scan->has_failed = false;
	scan->headers++;
	if (!scan->headers_without_table++)
		memcpy(scan->program_without_table, scan->program, sizeof(scan->program));
	if (!max || !step)
		return;
	scan->max_bytes = strtod(max + strlen(" maxBytes "), NULL);
	scan->step_factor = multiplies ? strtod(step + strlen(" step: "), NULL) : 1;
	scan->step_bytes = multiplies ? 0 : strtod(step + strlen(" step: "), NULL);
}

static void read_message(struct scan *scan, const char *line)
{
	const char *reduced = strstr(line, REDUCED);

	if (reduced) {
		scan->max_bytes = fmin(scan->max_bytes, strtod(reduced + strlen(REDUCED), NULL));
	} else if (strstr(line, "Out of bounds values")) {
		scan->max_bytes = 0;
		scan->footers++;
		if (strstr(line, "FAILED"))
			add_wrong_results(scan, line);
	} else if (strstr(line, "Avg bus bandwidth") && strstr(line, "FAILED")) {
		add_failure(scan, line, "below-limit", "the test ran, but missed its minimum rate",
			    "find the slow rail while it runs: rocescope watch");
	} else if (strstr(line, "Test NCCL failure") || strstr(line, "Test CUDA failure") ||
		   strstr(line, "Test HIP failure") || strstr(line, "Test timeout")) {
		scan->has_failed = true;
		add_failure(scan, line, "collective", "a collective failed or timed out",
			    "run it again with NCCL_DEBUG=WARN and read the first warning, then "
			    "check the hosts that it names: rocescope doctor HOST");
	}
}

/* Returns the index after the row's type; 0 if no row starts in this line. */
static size_t read_row_start(struct scan *scan, const struct rs_words *words)
{
	for (size_t i = 0; i + 2 < words->count; i++) {
		char type[RS_FACT_BYTES] = "";
		const char *operation = rs_word(words, i + 3);

		if (!rs_is_count(words, i) || !rs_is_count(words, i + 1) ||
		    !rs_has_word(TYPES, rs_word(words, i + 2)))
			continue;
		if (!isnan(scan->pending_bytes))
			rs_perftest_leave_unread(scan->log, scan->line - 1);
		scan->pending_bytes = rs_word_value(words, i);
		rs_append(type, sizeof(type), "%s", rs_word(words, i + 2));
		if (rs_has_word("sum prod max min avg mulsum", operation))
			rs_append(type, sizeof(type), " %s", operation);
		/* A log message may have run into the operation's name. */
		scan->starts_test |= !strstr(type, scan->type) && !strstr(scan->type, type);
		memcpy(scan->type, type, sizeof(type));
		return i + 3;
	}
	return 0;
}

static int add_row(struct scan *scan, const struct rs_perftest_row *row)
{
	struct rs_perftest_log *log = scan->log;
	struct rs_perftest_test test = { .processes = 1 };

	rs_append(test.facts[RS_FACT_TITLE], RS_FACT_BYTES, "%s%s%s", scan->program,
		  scan->program[0] ? ", " : "", scan->type);
	if ((scan->starts_test || !log->tests.count || !rs_perftest_can_follow(log, row)) &&
	    !rs_perftest_add_test(log, &test, scan->err))
		return -scan->err->code;
	scan->starts_test = false;
	log->is_recognized = true;
	return rs_perftest_add_row(log, row, scan->err);
}

static int read_figures(struct scan *scan, const struct rs_words *words, size_t at,
			const char *line)
{
	struct rs_perftest_row row = rs_perftest_empty_row();
	size_t in_place;

	while (at < words->count && !(rs_word_value(words, at) >= MIN_WHOLE_TIME) &&
	       !rs_has_decimals(words, at))
		at++;
	/* The word after the bus bandwidth shows that this was not cut short. */
	if (at + CHECK >= words->count || !(rs_word_value(words, at + TIME) > 0) ||
	    isnan(rs_word_value(words, at + ALGORITHM) + rs_word_value(words, at + BUS)))
		return 0;
	in_place = at + scan->in_place_column;
	row.unit = &gb_per_s;
	row.cells[RS_CELL_BYTES] = scan->pending_bytes;
	row.cells[RS_CELL_TIME] = rs_word_value(words, at + TIME) * scan->time_unit_us;
	row.cells[RS_CELL_ALGORITHM] = rs_word_value(words, at + ALGORITHM);
	row.cells[RS_CELL_AVERAGE] = rs_word_value(words, at + BUS);
	if (in_place + CHECK < words->count)
		row.cells[RS_CELL_IN_PLACE] = rs_word_value(words, in_place + BUS);
	if (scan->wrong_column)
		row.cells[RS_CELL_WRONG] =
			fmax(rs_word_value(words, at + scan->wrong_column),
			     rs_word_value(words, in_place + scan->wrong_column));
	if (row.cells[RS_CELL_WRONG] > 0)
		add_wrong_results(scan, line);
	scan->last_bytes = scan->pending_bytes;
	scan->pending_bytes = NAN;
	scan->table_is_empty = false;
	/* A size below one element for each rank is printed as 0. */
	return row.cells[RS_CELL_BYTES] > 0 ? add_row(scan, &row) : 0;
}

static int read_line(void *context, const char *line, const struct rs_words *words)
{
	struct scan *scan = context;
	const char *program = strstr(line, STARTING);
	bool has_settings = strstr(line, "nThread ") && strstr(line, " nGpus ");
	size_t figures;

	scan->line++;
	if (rs_find_word(words, 0, "algbw") < rs_find_word(words, 0, "busbw") &&
	    rs_find_word(words, 0, "type") < rs_find_word(words, 0, "time")) {
		read_column_names(scan, words);
		scan->log->is_recognized = true;
		return 0;
	}
	if (program || has_settings) {
		scan->log->is_recognized = true;
		if (end_table(scan))
			return -scan->err->code;
	}
	if (program)
		rs_copy_printable(scan->program, sizeof(scan->program), program + strlen(STARTING));
	else if (has_settings)
		read_settings(scan, line);
	else
		read_message(scan, line);
	figures = read_row_start(scan, words);
	/* The library's messages land inside rows, whose figures then follow on a later line. */
	if (isnan(scan->pending_bytes) || (!figures && strstr(line, "CCL ")))
		return 0;
	return read_figures(scan, words, figures, line);
}

/* Small sizes print as 0.00 GB/s, but their times are exact, and the best row gives the factor. */
static void refine_rates(struct rs_perftest_row *rows, size_t count)
{
	const double *best = count ? rows->cells : NULL;

	for (size_t i = 0; i < count; i++)
		if (rows[i].cells[RS_CELL_AVERAGE] > best[RS_CELL_AVERAGE])
			best = rows[i].cells;
	for (size_t i = 0; i < count; i++) {
		double *cells = rows[i].cells, printed = cells[RS_CELL_AVERAGE];
		double fine = best[RS_CELL_AVERAGE] * (cells[RS_CELL_BYTES] / best[RS_CELL_BYTES]) *
			      (best[RS_CELL_TIME] / cells[RS_CELL_TIME]);

		if (fabs(fine - printed) < ROUNDING + TIME_ROUNDING_SHARE * printed)
			cells[RS_CELL_FINE] = fine;
	}
}

int rs_read_nccl_log(const char *text, struct rs_perftest_log *log, struct rs_error *err)
{
	struct scan scan = { log, err, .in_place_column = USUAL_COLUMNS, .time_unit_us = 1,
			     .pending_bytes = NAN };
	int ret = rs_visit_lines(text, "", read_line, &scan);
	bool all_ended;

	if (!isnan(scan.pending_bytes))
		rs_perftest_leave_unread(log, scan.line);
	if (!ret)
		ret = end_table(&scan);
	/* Processes that share a file may print all their rows under the latest header. */
	all_ended = scan.footers && scan.footers >= scan.headers;
	/* The column names come only once all ranks have connected. */
	if (!ret && scan.headers_without_table && !all_ended)
		ret = add_empty_test(&scan, scan.program_without_table);
	for (size_t i = 0; !ret && i < log->tests.count; i++) {
		struct rs_perftest_test *test = rs_perftest_log_test(log, i);

		test->ended_early &= !all_ended;
		refine_rates(rs_perftest_log_row(log, test->first_row), test->row_count);
	}
	return ret;
}
