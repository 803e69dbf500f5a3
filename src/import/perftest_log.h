/* A perftest log as it was read: its tests, their rows, and what went wrong. */
#ifndef RS_IMPORT_PERFTEST_LOG_H
#define RS_IMPORT_PERFTEST_LOG_H

#include "import/input.h"
#include "perftest_facts.h"
#include "perftest_row.h"

/* Over two days of --run_infinitely at its fastest. */
enum { RS_PERFTEST_MAX_ROWS = 200000, RS_PERFTEST_MAX_TESTS = 20000 };

/* Its rows are all of bandwidth, or all of latency. */
struct rs_perftest_test {
	char facts[RS_FACT_COUNT]
		  [RS_FACT_BYTES]; /* Padded with NULs; empty if the log does not say. */
	size_t first_row, row_count;
	size_t processes, servers; /* That print into it at once. */
	bool has_several_runs;	   /* One after another, with the same facts. */
	bool failed;
	long status; /* Of its first failed completion; else 0. */
};

struct rs_perftest_log {
	struct rs_perftest_test *tests;
	struct rs_perftest_row *rows;
	size_t test_count, row_count;
	json_t *failures;
	size_t frequency_warnings;
	size_t unread_rows, first_unread_line;
	bool is_bare; /* Made with --output, which prints numbers alone. */
	bool is_recognized;
};

/* Changes @text, which has room for a NUL after @size bytes. Release @log even on failure. */
int rs_perftest_read(char *text, size_t size, struct rs_perftest_log *log, struct rs_error *err);
void rs_perftest_release(struct rs_perftest_log *log);

#endif
