/* The rows of a perftest log that stand out, in words. */
#include "analysis/size_outliers.h"
#include "base/text.h"
#include "base/units.h"
#include "perftest_private.h"

enum { MAX_FLAGS_SHOWN = 4 };

/* With perftest's default, -u 14. */
#define ACK_TIMEOUT_S 0.067
#define NORMAL_PEAK_SHARE 0.9

static bool is_warming_up(const struct rs_shown_test *test, const json_t *flag)
{
	return rs_json_text_is(test->json, "shape", "sweep") &&
	       rs_json_get_count(flag, "row") == test->first &&
	       rs_json_get_figure(flag, "lost_s") < ACK_TIMEOUT_S;
}

static void print_rises(const struct rs_shown_test *test, const json_t *row)
{
	char list[512] = "";
	const char *name;
	json_t *rise;

	json_object_foreach(json_object_get(row, "rises"), name, rise)
		if (json_number_value(rise) > 0)
			rs_append(list, sizeof(list), ", %s by %.0f", name,
				  json_number_value(rise));
	if (list[0])
		PRINT(test, "    In that row, counters rose:%s", list + 1);
}

static void print_slow_row(const struct rs_shown_test *test, const json_t *flag, const json_t *row)
{
	double bytes = rs_json_get_figure(row, "bytes"),
	       expected_gbps = rs_json_get_figure(flag, "expected_gbps");
	double lost_s = rs_json_get_figure(flag, "lost_s");
	const char *guess = "";

	if (rs_json_text_is(flag, "why", "starved")) {
		PRINT(test,
		      "  - starved: not one message of %.0f B completed. Look for a class without "
		      "bandwidth, a pause that never ends, or a path that drops large packets",
		      bytes);
		return;
	}
	if (isnan(expected_gbps)) {
		PRINT(test,
		      "  - %.0f B is an outlier: %g us, where the other sizes imply %.3g at most",
		      bytes, rs_json_get_figure(row, "typical_us"),
		      rs_json_get_figure(flag, "expected_us"));
		return;
	}
	PRINT(test, "  - %.0f B is %s: %s, %s %s", bytes,
	      rs_json_text_is(flag, "why", "below-peak") ? "unsteady" : "an outlier",
	      rs_format_rate(rs_json_get_figure(row, "gbps")).text,
	      rs_json_text_is(flag, "why", "below-peak") ? "under half of its peak of"
							 : "where the other sizes imply",
	      rs_format_rate(expected_gbps).text);
	if (!(rs_json_get_figure(row, "peak_gbps") >= NORMAL_PEAK_SHARE * expected_gbps &&
	      lost_s > 0))
		return;
	if (lost_s >= ACK_TIMEOUT_S && rs_json_text_is(test->json, "transport", "RC"))
		guess = ": suspect lost packets, as one ACK timeout takes 67 ms by default";
	else if (is_warming_up(test, flag))
		guess = ": in the first row, most likely warm-up";
	PRINT(test, "    It reached full speed, but stalled for %s in all%s",
	      rs_format_seconds(lost_s).text, guess);
}

static double tail_factor(const struct rs_shown_test *test, const json_t *flag)
{
	const json_t *row = json_array_get(test->rows, rs_json_get_count(flag, "row"));

	return rs_json_get_figure(row, rs_json_get_text(flag, "at")) /
	       rs_json_get_figure(row, "typical_us");
}

static void print_tail(const struct rs_shown_test *test, const json_t *flag, size_t count)
{
	const json_t *row = json_array_get(test->rows, rs_json_get_count(flag, "row"));
	const char *at = rs_json_get_text(flag, "at");

	PRINT(test,
	      "  - a long tail in %zu of %zu rows: with %.0f B, %s %g us, %.0f times the typical",
	      count, test->count, rs_json_get_figure(row, "bytes"),
	      rs_json_text_is(flag, "at", "max_us")   ? "the slowest took"
	      : rs_json_text_is(flag, "at", "p99_us") ? "1 in 100 took over"
						      : "1 in 1000 took over",
	      rs_json_get_figure(row, at), tail_factor(test, flag));
	if (*test->advised)
		return;
	*test->advised = true;
	PRINT(test,
	      "Next: pin both ends to idle cores near the NIC (taskset), with deep C-states off. "
	      "If the tail stays, look for queues or pauses on the path: rocescope watch");
}

const json_t *rs_print_flagged_rows(const struct rs_shown_test *test)
{
	const json_t *flag, *worst_tail = NULL, *first_slow = NULL;
	size_t i, slow = 0, tails = 0;

	json_array_foreach(test->flagged, i, flag) {
		const json_t *row = json_array_get(test->rows, rs_json_get_count(flag, "row"));

		if (rs_json_get_count(flag, "test") != test->index)
			continue;
		if (rs_json_text_is(flag, "why", "tail")) {
			if (!tails++ || tail_factor(test, flag) > tail_factor(test, worst_tail))
				worst_tail = flag;
		} else if (slow++ < MAX_FLAGS_SHOWN) {
			if (!first_slow && !is_warming_up(test, flag))
				first_slow = row;
			print_slow_row(test, flag, row);
			print_rises(test, row);
		}
	}
	if (slow > MAX_FLAGS_SHOWN)
		PRINT(test, "  - and %zu more, which --json lists", slow - MAX_FLAGS_SHOWN);
	if (!slow && test->count >= RS_MIN_SIZES && rs_json_text_is(test->json, "shape", "sweep"))
		PRINT(test, "  - no size is an outlier");
	if (tails)
		print_tail(test, worst_tail, tails);
	return first_slow;
}
