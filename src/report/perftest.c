/* The text report on a perftest log. */
#include <infiniband/verbs.h>
#include <math.h>
#include <string.h>

#include "analysis/wire_format.h"
#include "base/text.h"
#include "base/units.h"
#include "perftest_private.h"
#include "report/sections.h"
#include "report/summary.h"

enum { MAX_TESTS_SHOWN = 12 };

/* perftest's -s. */
#define DEFAULT_BYTES 65536
/* At each row perftest calibrates the CPU clock for this long (get_clock.c), and counts no traffic.
 */
#define UNCOUNTED_S 0.22
#define SHORT_TEST_S 0.1

static bool is_of(const struct rs_shown_test *test, const char *tool)
{
	return strcmp(test->tool, tool) == 0;
}

static bool title_has(const struct rs_shown_test *test, const char *word)
{
	return strstr(rs_json_get_text(test->json, "test"), word) != NULL;
}

static const char *const extreme_keys[] = { "bytes", "gbps", "typical_us", "max_us" };

/* The row of @test with the highest @key of those, or with a @sign of -1 the lowest. */
static const json_t *extreme(const struct rs_shown_test *test, const char *key, double sign)
{
	const json_t *found = json_array_get(test->rows, test->first);

	for (size_t i = 1; i < test->count; i++) {
		const json_t *row = json_array_get(test->rows, test->first + i);

		if (sign * rs_json_get_figure(row, key) > sign * rs_json_get_figure(found, key))
			found = row;
	}
	return found;
}

static void print_heading(const struct rs_shown_test *test)
{
	const json_t *json = test->json;
	const char *title = rs_json_get_text(json, "test"),
		   *device = rs_json_get_text(json, "device");
	struct rs_line facts = { "" };

	if (rs_json_get_text(json, "transport")[0])
		RS_SAY(facts, ", %s", rs_json_get_text(json, "transport"));
	if (rs_json_get_figure(json, "qps") > 0)
		RS_SAY(facts, ", %.0f QP%s", rs_json_get_figure(json, "qps"),
		       rs_json_get_figure(json, "qps") > 1 ? "s" : "");
	if (rs_json_get_figure(json, "mtu_bytes") > 0)
		RS_SAY(facts, ", MTU %.0f", rs_json_get_figure(json, "mtu_bytes"));
	if (rs_json_get_text(json, "link_type")[0])
		RS_SAY(facts, ", %s", rs_json_get_text(json, "link_type"));
	if (rs_json_get_figure(json, "processes") > 1)
		RS_SAY(facts, ", from %.0f processes", rs_json_get_figure(json, "processes"));
	PRINT(test, "%s: %s%s%s%s", test->tool,
	      title[0]			? title
	      : is_of(test, "perftest") ? "a test without its title"
					: "a client's table",
	      device[0] ? " on " : "", device, facts.text);
}

static void print_ceiling(const struct rs_shown_test *test, const json_t *best)
{
	static const double links_gbps[] = { 10, 25, 40, 50, 100, 200, 400, 800 };
	double bytes = rs_json_get_figure(best, "bytes"),
	       mtu_bytes = rs_json_get_figure(test->json, "mtu_bytes");

	if (!rs_json_text_is(test->json, "link_type", "Ethernet") ||
	    title_has(test, "Bidirectional") || rs_json_text_is(test->json, "transport", "RawEth"))
		return;
	for (size_t i = 0; i < RS_COUNT_OF(links_gbps); i++) {
		double ceiling =
			links_gbps[i] * bytes / rs_wire_bytes_per_message(bytes, mtu_bytes);
		double share = rs_json_get_figure(best, "gbps") / ceiling;

		if (share > 0.97 && share < 1.005)
			PRINT(test,
			      "  - that is %.0f%% of what a %gG link can carry at this MTU (%s)",
			      100 * share, links_gbps[i], rs_format_rate(ceiling).text);
	}
}

static void print_bandwidth(const struct rs_shown_test *test, const char *sizes)
{
	const json_t *best = extreme(test, "gbps", 1), *worst = extreme(test, "gbps", -1);
	struct rs_quantity rate = rs_format_rate(rs_json_get_figure(best, "gbps"));
	double length_s =
		rs_json_get_figure(best, "iterations") / rs_json_get_figure(best, "mpps") / 1e6;

	if (rs_json_text_is(test->json, "shape", "sweep"))
		PRINT(test, "%s: at best %s, with %.0f B", sizes, rate.text,
		      rs_json_get_figure(best, "bytes"));
	else if (strcmp(rs_format_rate(rs_json_get_figure(worst, "gbps")).text, rate.text) != 0)
		PRINT(test, "%s: from %s to %s", sizes,
		      rs_format_rate(rs_json_get_figure(worst, "gbps")).text, rate.text);
	else
		PRINT(test, "%s: %s", sizes, rate.text);
	print_ceiling(test, best);
	if (is_of(test, "nccl-tests"))
		PRINT(test, "  - rates are the out-of-place bus bandwidth; the best is %g GB/s",
		      rs_json_get_figure(best, "gbps") / 8);
	if (is_of(test, "ucx_perftest"))
		PRINT(test, "  - a message took %g us on average at that rate",
		      rs_json_get_figure(best, "mean_us"));
	if (test->count == 1 && length_s < SHORT_TEST_S)
		PRINT(test, "  - it lasted only %s; -D 10 would show the steady rate",
		      rs_format_seconds(length_s).text);
	if (title_has(test, "Bidirectional"))
		PRINT(test, "  - that is %s",
		      rs_json_text_is(test->json, "shape", "series") && !title_has(test, "Send")
			      ? "twice this end's rate; perftest does not measure the other "
				"direction"
			      : "both directions together");
	if (rs_json_text_is(test->json, "transport", "UC") ||
	    rs_json_text_is(test->json, "transport", "UD"))
		PRINT(test,
		      "  - nothing is acknowledged, so a sender's rate does not show what arrived");
}

static void print_latency(const struct rs_shown_test *test, const char *sizes)
{
	const json_t *min = extreme(test, "typical_us", -1), *max = extreme(test, "typical_us", 1);
	const json_t *worst = extreme(test, "max_us", 1);
	struct rs_line figures = { "" };

	RS_SAY(figures, "%g", rs_json_get_figure(min, "typical_us"));
	if (max != min)
		RS_SAY(figures, " to %g", rs_json_get_figure(max, "typical_us"));
	if (isnan(rs_json_get_figure(worst, "max_us")))
		PRINT(test, "%s: %s us on average; with -D, perftest shows no tail", sizes,
		      figures.text);
	else
		PRINT(test, "%s: typically %s us; at worst %g us, with %.0f B", sizes, figures.text,
		      rs_json_get_figure(worst, "max_us"), rs_json_get_figure(worst, "bytes"));
}

static void print_ending(const struct rs_shown_test *test)
{
	double bytes = rs_json_get_figure(extreme(test, "bytes", 1), "bytes"),
	       status = rs_json_get_figure(test->json, "status");
	size_t missing = rs_json_get_count(test->json, "missing_processes");

	if (!rs_json_get_flag(test->json, "ended_early"))
		return;
	if (missing)
		PRINT(test,
		      "  - %zu of the processes that began printed no last row: a hang, a stop, or "
		      "a log cut short",
		      missing);
	else if (!rs_json_get_flag(test->json, "failed"))
		PRINT(test,
		      "  - the sweep ends early: it hung or was stopped after %.0f B, or the log "
		      "is cut short",
		      bytes);
	else if (!is_of(test, "perftest"))
		PRINT(test, "  - the sweep failed after %.0f B", bytes);
	else if (bytes == DEFAULT_BYTES &&
		 (status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR))
		PRINT(test,
		      "  - the sweep failed at %.0f B, the first size above perftest's default: "
		      "most likely the server was started without -a, so its buffer is too small",
		      2 * bytes);
	else
		PRINT(test, "  - the sweep failed at %.0f B", 2 * bytes);
}

static void print_next_step(const struct rs_shown_test *test, const json_t *slow)
{
	const json_t *row = slow ? slow : extreme(test, "gbps", 1);
	const char *why = "perftest's averages hide dips. To see them";
	struct rs_line flags = { "" };

	*test->advised = true;
	if (rs_json_get_figure(row, "iterations") == 0) {
		PRINT(test, "Next: check both hosts' QoS and the path:");
		PRINT(test, "  rocescope doctor HOST");
		return;
	}
	if (!is_of(test, "perftest")) {
		PRINT(test,
		      "Next: to see each rail's rate and counters, run this beside the test:");
		PRINT(test, "  rocescope watch");
		return;
	}
	if (rs_json_text_is(test->json, "shape", "mixed"))
		why = "the rows of several processes are mixed, so they make no series. Give each "
		      "its own log. To see dips";
	else if (slow)
		why = "to see when it slows down, and why";
	PRINT(test, "Next: %s:", why);
	if (slow || !rs_json_text_is(test->json, "shape", "sweep"))
		RS_SAY(flags, " -s %.0f", rs_json_get_figure(row, "bytes"));
	if (rs_json_get_figure(test->json, "qps") > 1)
		RS_SAY(flags, " -q %.0f", rs_json_get_figure(test->json, "qps"));
	PRINT(test, "  rocescope run HOST%s --interval 1ms", flags.text);
}

static void print_test(const struct rs_shown_test *test, bool is_last)
{
	double min = rs_json_get_figure(extreme(test, "bytes", -1), "bytes");
	double max = rs_json_get_figure(extreme(test, "bytes", 1), "bytes");
	bool of_bandwidth =
		!isnan(rs_json_get_figure(json_array_get(test->rows, test->first), "gbps"));
	const json_t *slow;
	struct rs_line sizes = { "" };

	print_heading(test);
	if (!test->count) {
		if (json_is_false(json_object_get(test->json, "ended_early")))
			PRINT(test, "No results of its own: this is a server that prints none, or "
				    "its rows are under a later header");
		else if (!rs_json_get_flag(test->json, "failed"))
			PRINT(test, "No results: it hung, the log is cut short, or this is a "
				    "server that prints none");
		return;
	}
	if (test->count > 1)
		RS_SAY(sizes, "%zu rows of ", test->count);
	if (min < max)
		RS_SAY(sizes, "%.0f to ", min);
	RS_SAY(sizes, "%.0f B", max);
	print_ending(test);
	slow = rs_print_flagged_rows(test);
	(of_bandwidth ? print_bandwidth : print_latency)(test, sizes.text);
	if (is_of(test, "perftest") && rs_json_text_is(test->json, "shape", "series"))
		PRINT(test,
		      "  - rows of %s cannot show shorter dips, and perftest leaves about %g s "
		      "uncounted between them, which this report's times leave out too",
		      rs_format_seconds(rs_json_get_figure(test->json, "interval_s")).text,
		      UNCOUNTED_S);
	if (of_bandwidth && !*test->advised &&
	    (slow || is_last || !isnan(rs_json_get_figure(test->json, "interval_s")) ||
	     rs_json_text_is(test->json, "shape", "mixed")))
		print_next_step(test, slow);
}

static void print_failure(FILE *out, const json_t *failure)
{
	const json_t *message;
	size_t i;

	if (json_object_get(failure, "status"))
		rs_print_paragraph(out, "Failed with status %.0f (%s): %s",
				   rs_json_get_figure(failure, "status"),
				   rs_json_get_text(failure, "status_text"),
				   rs_json_get_text(failure, "meaning"));
	else
		rs_print_paragraph(out, "Failed: %s", rs_json_get_text(failure, "meaning"));
	json_array_foreach(json_object_get(failure, "messages"), i, message)
		if (json_is_string(message))
			rs_print_paragraph(out, "  - the log says: %s", json_string_value(message));
	rs_print_paragraph(out, "Next: %s", rs_json_get_text(failure, "check"));
}

/* Whether @row is below or above all before it, in a figure that extreme() is asked for. */
static bool is_new_extreme(const json_t *row, bool is_first, double ranges[][2])
{
	bool is_new = is_first;

	for (size_t i = 0; i < RS_COUNT_OF(extreme_keys); i++) {
		double value = rs_json_get_figure(row, extreme_keys[i]), *range = ranges[i];

		is_new |= value < range[0] || value > range[1];
		range[0] = is_first ? value : fmin(range[0], value);
		range[1] = is_first ? value : fmax(range[1], value);
	}
	return is_new;
}

/* The rows of the tests that are shown, with null in place of those that the text cannot name. */
static json_t *rows_to_show(const json_t *log, rs_json_item *row_at, const void *stored)
{
	const json_t *tests = json_object_get(log, "tests"), *flag;
	double ranges[RS_COUNT_OF(extreme_keys)][2] = { 0 };
	json_t *rows = json_array(), *flagged = json_object(), *row;
	size_t i, test = 0, first = 0;
	char name[32];

	json_array_foreach(json_object_get(log, "flagged"), i, flag) {
		snprintf(name, sizeof(name), "%zu", rs_json_get_count(flag, "row"));
		json_object_set_new(flagged, name, json_true());
	}
	for (i = 0; test <= MAX_TESTS_SHOWN && (row = row_at(stored, i)); i++) {
		while (test < json_array_size(tests) &&
		       rs_json_get_count(json_array_get(tests, test), "first_row") <= i)
			first = rs_json_get_count(json_array_get(tests, test++), "first_row");
		snprintf(name, sizeof(name), "%zu", i);
		json_array_append(rows, is_new_extreme(row, i == first, ranges) ||
							json_object_get(flagged, name)
						? row
						: json_null());
		json_decref(row);
	}
	json_decref(flagged);
	return rows;
}

size_t rs_count_ended_early(const json_t *log)
{
	const json_t *test;
	size_t i, count = 0;

	json_array_foreach(json_object_get(log, "tests"), i, test)
		count += rs_json_get_flag(test, "ended_early");
	return count;
}

void rs_print_perftest(FILE *out, const json_t *log, rs_json_item *row_at, const void *stored,
		       bool advised)
{
	json_t *listed = json_object_get(log, "rows");
	json_t *shown =
		json_array_size(listed) ? json_incref(listed) : rows_to_show(log, row_at, stored);
	const json_t *tests = json_object_get(log, "tests"), *failure;
	struct rs_shown_test test = { out, rs_json_get_word(log, "tool", "perftest"), .rows = shown,
				      .flagged = json_object_get(log, "flagged"),
				      .advised = &advised };
	size_t i, rows = json_array_size(test.rows);
	size_t warnings = rs_json_get_count(log, "cpu_frequency_warnings");

	advised |= rs_json_get_length(log, "failures") > 0;
	json_array_foreach(json_object_get(log, "failures"), i, failure)
		print_failure(out, failure);
	if (json_array_size(tests) > 1)
		rs_print_paragraph(out,
				   "%zu tests; ended early: %zu; rows flagged as slow or with a "
				   "long tail: %zu",
				   json_array_size(tests), rs_count_ended_early(log),
				   json_array_size(test.flagged));
	for (; test.index < json_array_size(tests) && test.index < MAX_TESTS_SHOWN; test.index++) {
		test.json = json_array_get(tests, test.index);
		test.first = rs_json_get_count(test.json, "first_row");
		test.count = rs_json_get_count(test.json, "row_count");
		if (test.first > rows || test.count > rows - test.first)
			test.count = 0;
		print_test(&test, test.index + 1 == json_array_size(tests));
	}
	json_decref(shown);
	if (json_array_size(tests) > test.index)
		rs_print_paragraph(out,
				   "--json lists all %zu tests, and the rows flagged in them (%zu)",
				   json_array_size(tests), json_array_size(test.flagged));
	if (!json_array_size(tests))
		rs_print_paragraph(out, "%s: no results", test.tool);
	if (rs_json_get_count(log, "unread_rows"))
		rs_print_paragraph(out,
				   "Note: rows that are cut short or changed were left out (%zu)",
				   rs_json_get_count(log, "unread_rows"));
	if (warnings)
		rs_print_paragraph(out,
				   "Note: %zu CPU frequency warning%s. A varying clock can slow "
				   "small messages; the performance governor fixes it, and -F only "
				   "hides the warning",
				   warnings, warnings == 1 ? "" : "s");
}
