#include "log.h"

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
	struct rs_perftest_test *added;

	if (log->tests.count == RS_PERFTEST_MAX_TESTS) {
		refuse_length(err);
		return NULL;
	}
	if (!(added = rs_queue_extend(&log->tests))) {
		rs_out_of_memory(err);
		return NULL;
	}
	*added = *test;
	added->first_row = log->rows.count;
	return added;
}

/* The server of a one-way WRITE or READ sees nothing. */
size_t rs_perftest_silent_servers(const struct rs_perftest_test *test)
{
	const char *title = test->facts[RS_FACT_TITLE];
	bool takes_part = strstr(title, "Send") || strstr(title, "Bidirectional") ||
			  (strstr(title, "Write") && strstr(title, "Latency"));

	return takes_part ? 0 : test->servers;
}

int rs_perftest_add_row(struct rs_perftest_log *log, const struct rs_perftest_row *row,
			struct rs_error *err)
{
	if (log->rows.count == RS_PERFTEST_MAX_ROWS)
		return refuse_length(err);
	if (!rs_queue_push(&log->rows, row))
		return rs_out_of_memory(err);
	rs_perftest_last_test(log)->row_count++;
	return 0;
}

/* One process keeps to one size, or goes up. */
bool rs_perftest_can_follow(const struct rs_perftest_log *log, const struct rs_perftest_row *row)
{
	const struct rs_perftest_test *test = rs_perftest_last_test(log);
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

	for (size_t i = 0; i < log->tests.count; i++) {
		const struct rs_perftest_test *test = rs_perftest_log_test(log, i);
		struct rs_perftest_test *last = rs_perftest_log_test(log, kept ? kept - 1 : 0);
		bool is_single = test->row_count == 1 && !test->failed && !test->ended_early;

		if (is_single && last_was_single &&
		    memcmp(last->facts, test->facts, sizeof(test->facts)) == 0 &&
		    !rs_perftest_log_row(log, last->first_row)->unit ==
			    !rs_perftest_log_row(log, test->first_row)->unit) {
			last->row_count++;
			last->has_several_runs = true;
		} else {
			*rs_perftest_log_test(log, kept++) = *test;
		}
		last_was_single = is_single;
	}
	log->tests.count = kept;
}

void rs_perftest_release(struct rs_perftest_log *log)
{
	for (size_t i = 0; i < log->rows.count; i++)
		json_decref(rs_perftest_log_row(log, i)->rises);
	rs_queue_free(&log->rows);
	rs_queue_free(&log->tests);
	json_decref(log->failures);
}
