/* Matches perftest's output at the start of every word, since a paste may lose line breaks. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "endings.h"
#include "error_messages.h"
#include "readers.h"
#include "tokens.h"

#define DASHES "----------"
enum { MAX_COUNTERS = 32 };

struct scan {
	struct rs_perftest_log *log;
	struct rs_error *err;
	bool stopped;

	size_t line, tabular_lines;
	bool line_has_row, in_samples, has_headed_rows;

	struct rs_perftest_test next; /* Gathers facts until its table starts. */
	bool next_is_pending, last_failure_is_vague;
	struct rs_perftest_layout layout;
	size_t closing_lines;

	struct rs_perftest_row result; /* Of --out_json. */
	bool in_object;
	bool awaits_facts; /* As with sorted keys, where "results" comes before "test_info". */
};

/* Each returns where it stopped, or NULL if @at does not start what it reads. */
typedef const char *reader(struct scan *scan, const char *at);

static size_t count_facts(const struct rs_perftest_test *test)
{
	size_t count = 0;

	for (size_t i = 0; i < RS_FACT_COUNT; i++)
		count += test->facts[i][0] != '\0';
	return count;
}

/* NULL if the scan has stopped. */
static struct rs_perftest_test *begin_test(struct scan *scan)
{
	struct rs_perftest_test *test;

	/* A lone "Device:" or "MTU:" is some other program's. */
	if (!scan->next_is_pending && count_facts(&scan->next) < 2)
		memset(scan->next.facts, 0, sizeof(scan->next.facts));
	test = rs_perftest_add_test(scan->log, &scan->next, scan->err);
	scan->stopped |= !test;
	scan->next = (struct rs_perftest_test){ 0 };
	scan->next_is_pending = false;
	scan->closing_lines = 0;
	return test;
}

/* NULL if what comes now belongs to a test that has not begun. */
static struct rs_perftest_test *open_test(const struct scan *scan)
{
	return scan->next_is_pending ? NULL : rs_perftest_last_test(scan->log);
}

static void add_row(struct scan *scan, const struct rs_perftest_row *row)
{
	struct rs_perftest_test *test = open_test(scan);

	if (!test || !rs_perftest_can_follow(scan->log, row))
		test = begin_test(scan);
	if (!test || rs_perftest_add_row(scan->log, row, scan->err))
		scan->stopped = true;
	else if (scan->closing_lines && scan->closing_lines >= test->processes)
		test->has_several_runs = true;
}

static const char *read_row(struct scan *scan, const char *at)
{
	struct rs_perftest_row row;
	const char *end = rs_perftest_read_row(at, &scan->layout, &row);

	if (end) {
		scan->has_headed_rows |= scan->layout.columns != 0;
		add_row(scan, &row);
	} else if (scan->layout.columns && !scan->in_samples && rs_perftest_starts_row(at)) {
		rs_perftest_leave_unread(scan->log, scan->line);
		end = at + strcspn(at, " ");
	}
	return end;
}

static const char *read_layout(struct scan *scan, const char *at)
{
	const char *end = rs_perftest_read_layout(at, &scan->layout);
	struct rs_perftest_test *test = open_test(scan);

	if (!end)
		return NULL;
	if (!test || test->row_count)
		test = begin_test(scan);
	/* After the samples of -H or -U, the same process prints the names again. */
	if (test && !(scan->in_samples && test->processes))
		test->processes++;
	scan->in_samples = false;
	return end;
}

/* Each process ends its table with a line of dashes; later numbers may be another program's. */
static const char *read_dashes(struct scan *scan, const char *at)
{
	const struct rs_perftest_test *test = open_test(scan);

	if (strncmp(at, DASHES, strlen(DASHES)) != 0)
		return NULL;
	if (test && test->row_count && ++scan->closing_lines >= test->processes &&
	    !scan->in_samples)
		scan->layout.columns = 0;
	return at + strspn(at, "-");
}

static const char *read_title(struct scan *scan, const char *at)
{
	char title[RS_FACT_BYTES] = "";
	const char *end = rs_perftest_read_title(at, title);

	if (!end)
		return NULL;
	if (scan->next_is_pending && scan->next.failed)
		begin_test(scan);
	if (!scan->next_is_pending && !scan->in_object)
		scan->next = (struct rs_perftest_test){ .servers = scan->next.servers };
	memcpy(scan->next.facts[RS_FACT_TITLE], title, sizeof(title));
	scan->next_is_pending = true;
	scan->last_failure_is_vague = false;
	scan->layout = (struct rs_perftest_layout){ 0 };
	return end;
}

static const char *read_fact(struct scan *scan, const char *at)
{
	const char *end = rs_perftest_read_fact(at, scan->next.facts);

	/* Titles are not counted, because scripts print them too. */
	scan->next.headers += end && rs_skip_phrase(at, RS_TRANSPORT_KEY);
	return end;
}

static const char *read_failure(struct scan *scan, const char *at)
{
	struct rs_perftest_test *test = open_test(scan) ? open_test(scan) : &scan->next;
	json_t *list = scan->log->failures;
	size_t listed = json_array_size(list);
	struct rs_perftest_failure failure;
	const char *end = rs_perftest_read_failure(at, &failure);

	if (!end || (failure.is_vague && test->failed))
		return end;
	if (scan->last_failure_is_vague)
		json_array_remove(list, --listed);
	rs_perftest_list_failure(list, &failure);
	scan->last_failure_is_vague = failure.is_vague && json_array_size(list) > listed;
	test->failed = true;
	if (!test->status)
		test->status = failure.status;
	return end;
}

/* "hw_counters/name=rise", which -W prints below a row. */
static const char *read_rise(struct scan *scan, const char *at)
{
	const struct rs_perftest_test *test = open_test(scan);
	const char *end = rs_skip_phrase(at, "hw_counters/");
	struct rs_printed_number rise;
	struct rs_perftest_row *row;
	char name[96];

	if (!(end || (end = rs_skip_phrase(at, "counters/"))) || !test || !test->row_count)
		return NULL;
	while (isalnum(*end) || *end == '_')
		end++;
	if (*end != '=' || !rs_read_printed_number(end + 1, &rise) || rise.decimals)
		return NULL;
	row = rs_perftest_log_row(scan->log, scan->log->rows.count - 1);
	if (!row->rises)
		row->rises = json_object();
	rs_copy_printable(name, sizeof(name), at);
	name[strcspn(name, "=")] = '\0';
	if (json_object_size(row->rises) < MAX_COUNTERS)
		json_object_set_new(row->rises, name, json_integer(llround(rise.value)));
	return rise.end;
}

static void end_object(struct scan *scan)
{
	struct rs_perftest_log *log = scan->log;
	struct rs_perftest_test *last = rs_perftest_last_test(log);
	struct rs_perftest_row *row = &scan->result;

	if (!isnan(row->cells[RS_CELL_ITERATIONS]) || !isnan(row->cells[RS_CELL_BYTES])) {
		bool has_facts = scan->next_is_pending,
		     is_whole = rs_perftest_finish_row(row, NULL);

		scan->next_is_pending = true;
		if (is_whole)
			add_row(scan, row);
		else
			rs_perftest_leave_unread(scan->log, scan->line);
		scan->awaits_facts = is_whole && !has_facts;
	} else if (last && scan->awaits_facts && scan->next_is_pending) {
		memcpy(last->facts, scan->next.facts, sizeof(scan->next.facts));
		scan->next = (struct rs_perftest_test){ 0 };
		scan->awaits_facts = scan->next_is_pending = false;
	}
	*row = rs_perftest_empty_row();
}

/* --out_json is read as words too, because until 2024 it was not valid JSON. */
static const char *read_result(struct scan *scan, const char *at)
{
	if (*at != '{' && *at != '}')
		return scan->in_object ? rs_perftest_read_result(at, &scan->result) : NULL;
	scan->in_object = *at == '{';
	if (!scan->in_object)
		end_object(scan);
	return at + 1;
}

static const char *read_other_message(struct scan *scan, const char *at)
{
	static const char *const bare[] = { "--output=bandwidth",
					    "--output bandwidth",
					    "--output=message_rate",
					    "--output message_rate",
					    "--output=latency",
					    "--output latency",
					    "bw_avg:",
					    "msgRate_avg:",
					    "avg_lat:",
					    NULL };
	const char *end;

	if ((end = rs_skip_phrase(at, "Conflicting CPU frequency values")))
		scan->log->frequency_warnings++;
	else if ((end = rs_skip_phrase(at, "Waiting for client to connect")))
		scan->next.servers++;
	else if ((end = rs_skip_phrase(at, "#, usec")) || (end = rs_skip_phrase(at, "#, cycles")))
		scan->in_samples = true;
	else if ((*at == '-' || scan->in_object) && (end = rs_skip_any(at, bare, NULL)))
		scan->log->is_bare = true;
	return end;
}

static const char *read_word(struct scan *scan, const char *at)
{
	static reader *const readers[] = { read_dashes,	       read_layout, read_title,
					   read_fact,	       read_result, read_rise,
					   read_other_message, read_failure };
	const char *end = NULL;

	for (size_t i = 0; i < RS_COUNT_OF(readers) && !end; i++)
		end = readers[i](scan, at);
	return end;
}

static void end_line(struct scan *scan, const char *start, const char *end)
{
	if (!scan->line_has_row && !scan->in_samples) {
		scan->tabular_lines += rs_line_is_tabular(start, end);
		if (rs_line_resembles_row(start, end))
			rs_perftest_leave_unread(scan->log, scan->line);
	}
	scan->line_has_row = false;
	scan->line++;
}

static void scan_text(struct scan *scan, const char *text)
{
	const char *line = text, *at = text, *resume = text;
	bool in_row = false;

	for (char before = '\n'; *at && !scan->stopped; before = *at++) {
		const char *end = NULL;

		if (*at == '\n') {
			end_line(scan, line, at);
			line = at + 1;
		} else if (at < resume) {
			scan->line_has_row |= in_row;
		} else if (isdigit(*at) && !isalnum(before) && !strchr("_.,-", before)) {
			end = rs_may_start_row(at) ? read_row(scan, at) : NULL;
		} else if (isalpha(*at) ? !isalnum(before) && before != '_'
					: !!strchr("-#{}", *at)) {
			end = read_word(scan, at);
		}
		if (end) {
			resume = end;
			in_row = isdigit(*at);
		}
	}
	end_line(scan, line, at);
}

/* Rows under perftest's column names are proof. Less will do unless the text is a table. */
static bool is_recognized(const struct scan *scan)
{
	const struct rs_perftest_log *log = scan->log;
	bool has_evidence = log->rows.count || json_array_size(log->failures) || log->is_bare;

	for (size_t i = 0; i < log->tests.count; i++)
		has_evidence |= rs_perftest_log_test(log, i)->processes ||
				count_facts(rs_perftest_log_test(log, i)) >= 2;
	return scan->has_headed_rows || (has_evidence && scan->tabular_lines < 2);
}

int rs_read_perftest_log(const char *text, struct rs_perftest_log *log, struct rs_error *err)
{
	struct scan scan = { .log = log, .err = err, .line = 1, .result = rs_perftest_empty_row() };

	scan_text(&scan, text);
	if (!isnan(scan.result.cells[RS_CELL_BYTES]))
		rs_perftest_leave_unread(log, scan.line);
	if (scan.next_is_pending && !scan.stopped)
		begin_test(&scan);
	rs_perftest_mark_endings(log);
	log->is_bare |= rs_is_lone_number(text);
	log->is_recognized = is_recognized(&scan);
	return scan.stopped ? -err->code : 0;
}
