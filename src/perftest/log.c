#include "log.h"

#include <stdlib.h>
#include <string.h>

static int refuse_length(struct rs_error *err)
{
	return rs_refuse(err, "split the log, or cut out the part in question",
			 "the perftest log has more than %d rows or %d tests", RS_PERFTEST_MAX_ROWS,
			 RS_PERFTEST_MAX_TESTS);
}

struct rs_perftest_test *rs_perftest_add_test(struct rs_perftest_log *log,
					      const struct rs_perftest_test *test,
					      struct rs_error *err)
{
	struct rs_perftest_test *tests = log->tests;
	size_t count = log->test_count;

	if (count == RS_PERFTEST_MAX_TESTS) {
		refuse_length(err);
		return NULL;
	}
	/* It is full at each power of two. */
	if (!(count & (count - 1)) &&
	    !(tests = reallocarray(tests, count ? 2 * count : 1, sizeof(*tests)))) {
		rs_out_of_memory(err);
		return NULL;
	}
	log->tests = tests;
	tests[log->test_count] = *test;
	tests[log->test_count].first_row = log->rows.count;
	return &tests[log->test_count++];
}

int rs_perftest_add_row(struct rs_perftest_log *log, const struct rs_perftest_row *row,
			struct rs_error *err)
{
	if (log->rows.count == RS_PERFTEST_MAX_ROWS)
		return refuse_length(err);
	if (!rs_queue_push(&log->rows, row))
		return rs_out_of_memory(err);
	log->tests[log->test_count - 1].row_count++;
	return 0;
}

/* One process keeps to one size, or goes up. */
bool rs_perftest_can_follow(const struct rs_perftest_log *log, const struct rs_perftest_row *row)
{
	const struct rs_perftest_test *test = &log->tests[log->test_count - 1];
	double bytes = row->cells[RS_CELL_BYTES], last_bytes;
	const struct rs_perftest_row *first, *last;

	if (!test->row_count)
		return true;
	first = rs_perftest_log_row(log, test->first_row);
	last = &first[test->row_count - 1];
	last_bytes = last->cells[RS_CELL_BYTES];
	if (!row->unit != !last->unit)
		return false;
	if (test->processes > 1 || bytes == last_bytes)
		return true;
	return bytes > last_bytes &&
	       (test->row_count == 1 || first->cells[RS_CELL_BYTES] < last_bytes);
}

void rs_perftest_leave_unread(struct rs_perftest_log *log, size_t line)
{
	if (!log->unread_rows++)
		log->first_unread_line = line;
}

void rs_perftest_join_runs(struct rs_perftest_log *log)
{
	size_t kept = 0;
	bool last_was_single = false;

	for (size_t i = 0; i < log->test_count; i++) {
		const struct rs_perftest_test *test = &log->tests[i];
		struct rs_perftest_test *last = &log->tests[kept ? kept - 1 : 0];
		bool is_single = test->row_count == 1 && !test->failed;

		if (is_single && last_was_single &&
		    memcmp(last->facts, test->facts, sizeof(test->facts)) == 0 &&
		    !rs_perftest_log_row(log, last->first_row)->unit ==
			    !rs_perftest_log_row(log, test->first_row)->unit) {
			last->row_count++;
			last->has_several_runs = true;
		} else {
			log->tests[kept++] = *test;
		}
		last_was_single = is_single;
	}
	log->test_count = kept;
}

void rs_perftest_release(struct rs_perftest_log *log)
{
	for (size_t i = 0; i < log->rows.count; i++)
		json_decref(rs_perftest_log_row(log, i)->rises);
	rs_queue_free(&log->rows);
	free(log->tests);
	json_decref(log->failures);
}
