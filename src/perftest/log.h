/* A benchmark's log as it was read: its tests, their rows, and what went wrong. */
#pragma once

#include "base/queue.h"
#include "record/input.h"
#include "row.h"
#include "test_header.h"

/* Over two days of --run_infinitely at its fastest. */
enum { RS_PERFTEST_MAX_ROWS = 200000, RS_PERFTEST_MAX_TESTS = 20000 };

#define RS_PERFTEST_TOOL "perftest"
#define RS_NCCL_TOOL "nccl-tests"
#define RS_UCX_TOOL "ucx_perftest"

/* Its rows are all of bandwidth, or all of latency. */
struct rs_perftest_test {
	char facts[RS_FACT_COUNT][RS_FACT_BYTES]; /* NUL-padded; empty if unknown. */
	size_t first_row, row_count;
	size_t processes, servers; /* How many print into the log at once. */
	bool has_several_runs;	   /* One after another, with the same facts. */
	bool failed;
	bool ended_early;
	size_t headers;		  /* A process prints one even if it never connects. */
	size_t missing_processes; /* Those that printed no last row, if another did. */
	long status;		  /* Of its first failed completion; else 0. */
};

struct rs_perftest_log {
	const char *tool;
	struct rs_queue tests; /* Of struct rs_perftest_test. */
	struct rs_queue rows;  /* Of struct rs_perftest_row, and paged. */
	json_t *failures;
	size_t frequency_warnings;
	size_t unread_rows, first_unread_line;
	bool is_bare;	     /* Made with --output, which prints numbers alone. */
	bool has_other_tool; /* It also holds a table of perftest, which was not read. */
	bool is_recognized;
};

static inline struct rs_perftest_row *rs_perftest_log_row(const struct rs_perftest_log *log,
							  size_t index)
{
	return rs_queue_at(&log->rows, index);
}

static inline struct rs_perftest_test *rs_perftest_log_test(const struct rs_perftest_log *log,
							    size_t index)
{
	return rs_queue_at(&log->tests, index);
}

/* NULL if there is none yet. */
static inline struct rs_perftest_test *rs_perftest_last_test(const struct rs_perftest_log *log)
{
	return rs_perftest_log_test(log, log->tests.count - 1);
}

/* How many of its processes print no rows. */
size_t rs_perftest_silent_servers(const struct rs_perftest_test *test);

/* @test has no rows yet. Returns its copy; on failure NULL, with @err set. */
struct rs_perftest_test *rs_perftest_add_test(struct rs_perftest_log *log,
					      const struct rs_perftest_test *test,
					      struct rs_error *err);

/* These two are about the last test, which must exist. */
bool rs_perftest_can_follow(const struct rs_perftest_log *log, const struct rs_perftest_row *row);
int rs_perftest_add_row(struct rs_perftest_log *log, const struct rs_perftest_row *row,
			struct rs_error *err);

/* Counts a row that is cut short or changed. */
void rs_perftest_leave_unread(struct rs_perftest_log *log, size_t line);

/* Joins consecutive one-row tests, such as a shell loop over sizes leaves, into one test. */
void rs_perftest_join_runs(struct rs_perftest_log *log);

void rs_perftest_release(struct rs_perftest_log *log);
