/* Each process that prints a header should also print a last row. */
#include "endings.h"

#include <string.h>
#include <sys/param.h>

#include "flow/flow.h"
#include "series.h"

/* -a doubles the size from the one to the other. */
#define FIRST_BYTES 2.0
#define LAST_BYTES 8388608.0

static double row_bytes(const struct rs_perftest_log *log, const struct rs_perftest_test *test,
			size_t index)
{
	return rs_perftest_log_row(log, test->first_row + index)->cells[RS_CELL_BYTES];
}

/* Whether these are the rows of -a, up to a size that is not its last. */
static bool lacks_last_size(const struct rs_perftest_log *log, const struct rs_perftest_test *test)
{
	const char *transport = test->facts[RS_FACT_TRANSPORT];
	double max_bytes = FIRST_BYTES;

	if (!test->row_count || !test->processes || test->has_several_runs ||
	    row_bytes(log, test, 0) != FIRST_BYTES)
		return false;
	for (size_t i = 1; i < test->row_count; i++) {
		double bytes = row_bytes(log, test, i);

		if (bytes > max_bytes && bytes != 2 * max_bytes)
			return false;
		max_bytes = MAX(max_bytes, bytes);
	}
	/* Without a header, a sweep that stops at an MTU may be a whole one of UD. */
	if (max_bytes == FIRST_BYTES || (!transport[0] && max_bytes <= RS_MAX_MTU_BYTES))
		return false;
	/* A datagram is one packet, and the largest message of SRD depends on the NIC. */
	if (strcmp(transport, "UD") == 0 || strcmp(transport, "RawEth") == 0 ||
	    strcmp(transport, "SRD") == 0)
		return 2 * max_bytes <= rs_perftest_fact_number(test->facts[RS_FACT_MTU]);
	return max_bytes < LAST_BYTES;
}

static size_t rows_of_largest_size(const struct rs_perftest_log *log,
				   const struct rs_perftest_test *test)
{
	double max_bytes = 0;
	size_t count = 0;

	for (size_t i = 0; i < test->row_count; i++) {
		double bytes = row_bytes(log, test, i);

		count = bytes > max_bytes ? 1 : count + (bytes == max_bytes);
		max_bytes = MAX(max_bytes, bytes);
	}
	return count;
}

static size_t excess(size_t count, size_t limit)
{
	return count > limit ? count - limit : 0;
}

/*
 * Processes are counted by their headers, or by their lines of column names if a script removed
 * headers. Never by both: in a shared file, those of one process can land in different tests.
 */
static bool has_all_headers(const struct rs_perftest_log *log)
{
	size_t headers = 0, column_names = 0;

	for (size_t i = 0; i < log->tests.count; i++) {
		headers += rs_perftest_log_test(log, i)->headers;
		column_names += rs_perftest_log_test(log, i)->processes;
	}
	return headers >= column_names;
}

/* Backwards, since processes that share a file print their rows under the latest header. */
void rs_perftest_mark_endings(struct rs_perftest_log *log)
{
	bool by_headers = has_all_headers(log);
	bool series_follows = false; /* Whose rows may be of any number of processes. */
	size_t unmatched_rows = 0;   /* Last rows of later tests, beyond one for each process. */

	for (size_t i = log->tests.count; i-- > 0;) {
		struct rs_perftest_test *test = rs_perftest_log_test(log, i);
		bool is_series = rs_perftest_timing(log, test, 0).kind != RS_UNTIMED;
		bool stops_early = lacks_last_size(log, test);
		size_t started = by_headers ? test->headers : test->processes;
		size_t last_rows = stops_early ? 0 : rows_of_largest_size(log, test);
		size_t missing = excess(started, rs_perftest_silent_servers(test) + last_rows);

		if (test->row_count)
			series_follows = is_series;
		if (series_follows)
			continue;
		test->ended_early = missing > unmatched_rows || (test->failed && !last_rows);
		test->missing_processes = last_rows ? excess(missing, unmatched_rows) : 0;
		unmatched_rows = excess(unmatched_rows, missing) + excess(last_rows, started);
	}
}
