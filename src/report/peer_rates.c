#include "peer_rates.h"

#include <stdlib.h>

#include "analysis/slow_series.h"
#include "base/clock.h"
#include "report/summary.h"

#define DAY_S 86400.0

static bool has_rows(const json_t *item)
{
	return rs_json_get_figure(item, "to_s") > rs_json_get_figure(item, "from_s");
}

struct rs_time_axis rs_time_axis_of(const json_t *series)
{
	struct rs_time_axis axis = { NAN, NAN, NAN };
	double count = 0, row_sum_s = 0;
	const json_t *item;

	for (size_t i = 0; (item = json_array_get(series, i)); i++) {
		if (!has_rows(item))
			continue;
		axis.from_s = fmin(axis.from_s, rs_json_get_figure(item, "from_s"));
		axis.to_s = fmax(axis.to_s, rs_json_get_figure(item, "to_s"));
		row_sum_s += rs_json_get_number(item, "interval_s");
		count++;
	}
	axis.row_s = row_sum_s / count;
	return axis;
}

double rs_series_gbps(const json_t *item)
{
	return rs_json_get_figure(item, has_rows(item) ? "mean_gbps" : "best_gbps");
}

static int open_run(const char *parent, const json_t *item, struct rs_run *run,
		    struct rs_error *err)
{
	const struct rs_path folder = rs_path("%s/%s", parent, rs_json_get_text(item, "folder"));
	const struct rs_input input = {
		.path = folder.text,
		.window = { rs_json_get_figure(item, "from_s"), rs_json_get_figure(item, "to_s") },
	};

	return rs_run_open(&input, NULL, run, err);
}

int rs_scan_series(const void *parent, const json_t *item, rs_row_visitor *visit, void *context,
		   struct rs_error *err)
{
	const struct rs_rows *rows;
	struct rs_run run;
	int ret;

	if (!has_rows(item))
		return 0;
	if (open_run(parent, item, &run, err))
		return -err->code;
	rows = run.series ? rs_series_rows(run.series) : NULL;
	ret = rows ? rows->scan(rows->state, false, visit, context, err) : 0;
	rs_run_close(&run);
	return ret;
}

/* "02:23:37", with its date in a long run, or "12.5 s" in a run without a clock. */
static struct rs_line format_time(const struct rs_run *run, const json_t *item, double time_s)
{
	double span_s = rs_json_get_number(item, "to_s") - rs_json_get_number(item, "from_s");
	struct rs_line line = { "" };
	struct rs_utc_text utc;

	if (run->clock.kind == RS_NO_CLOCK) {
		RS_SAY(line, "%.10g s", round(10 * time_s) / 10);
		return line;
	}
	utc = rs_format_utc(rs_wall_clock_ns(&run->clock, time_s + 1e-6));
	if (span_s > DAY_S && run->clock.kind != RS_CLOCK_WITHOUT_DATE)
		RS_SAY(line, "%.10s ", utc.text);
	RS_SAY(line, "%.8s", utc.text + strlen("2026-01-31T"));
	return line;
}

/* A series that is slower than its peers is not healthy. */
static void set_below_peers(json_t *item, const struct rs_peer_shortfall *shortfall,
			    const char *when)
{
	struct rs_line text = { "" };

	RS_SAY(text, "%.0f%% below its peers%s%s%s", 100 * shortfall->share,
	       shortfall->while_busy ? " while busy"
	       : has_rows(item)	     ? " on average"
				     : "",
	       shortfall->received ? " receiving" : "", when);
	json_object_set_new(item, "below_peers",
			    json_pack("{sf sb ss so so sf ss}", "percent", 100 * shortfall->share,
				      "while_busy", shortfall->while_busy, "direction",
				      shortfall->received ? "received" : "sent", "from_s",
				      rs_json_number(shortfall->from_s), "to_s",
				      rs_json_number(shortfall->to_s), "time_share",
				      shortfall->time_share, "text", text.text));
	if (rs_json_text_is(item, "cause", rs_cause_name(RS_CAUSE_HEALTHY)) ||
	    rs_json_text_is(item, "cause", rs_cause_name(RS_CAUSE_INCONCLUSIVE)))
		rs_json_set_text(item, "cause", rs_cause_name(RS_CAUSE_UNEXPLAINED));
}

static int describe_shortfall(const char *parent, json_t *item,
			      const struct rs_peer_shortfall *shortfall, struct rs_error *err)
{
	struct rs_line when = { "" };
	struct rs_run run;

	if (open_run(parent, item, &run, err))
		return -err->code;
	if (!isnan(shortfall->from_s))
		RS_SAY(when, ", %s %s", isnan(shortfall->to_s) ? "since" : "from",
		       format_time(&run, item, shortfall->from_s).text);
	if (!isnan(shortfall->to_s))
		RS_SAY(when, "%s %s", when.text[0] ? " to" : ", until",
		       format_time(&run, item, shortfall->to_s).text);
	rs_run_close(&run);
	set_below_peers(item, shortfall, when.text);
	return 0;
}

static int compare_rows(const char *parent, json_t *series, struct rs_time_axis axis,
			struct rs_error *err)
{
	size_t count = json_array_size(series);
	struct rs_peer_series *peers =
		rs_peer_series_create(count, axis.from_s, axis.to_s, axis.row_s);
	struct rs_peer_shortfall *shortfalls = calloc(count, sizeof(*shortfalls));
	int ret = 0;

	if (!peers || !shortfalls) {
		ret = rs_out_of_memory(err);
		goto release;
	}
	for (size_t i = 0; i < count && !ret; i++) {
		const json_t *item = json_array_get(series, i);

		rs_peer_series_begin(peers, i, rs_json_get_number(item, "link_gbps"));
		ret = rs_scan_series(parent, item, rs_peer_series_add, peers, err);
	}
	rs_find_slow_series(peers, shortfalls);
	for (size_t i = 0; i < count && !ret; i++)
		if (shortfalls[i].share > 0)
			ret = describe_shortfall(parent, json_array_get(series, i), &shortfalls[i],
						 err);
release:
	rs_peer_series_destroy(peers);
	free(shortfalls);
	return ret;
}

/* A benchmark always sends, so one figure for it is enough: a rate, or the inverse of a latency. */
static double speed_of(const json_t *item, bool of_latency)
{
	if (!json_object_get(item, "tests"))
		return NAN;
	return of_latency ? 1 / rs_json_get_figure(rs_json_get_item(item, "rows", 0), "typical_us")
			  : rs_series_gbps(item);
}

static int compare_benchmarks(json_t *series, bool of_latency, struct rs_error *err)
{
	double *speeds = calloc(json_array_size(series) + 1, sizeof(*speeds)), reference;
	size_t count = 0, i;
	json_t *item;

	if (!speeds)
		return rs_out_of_memory(err);
	json_array_foreach(series, i, item) {
		speeds[count] = speed_of(item, of_latency);
		count += isfinite(speeds[count]) != 0;
	}
	reference = rs_peer_reference(speeds, count);
	free(speeds);
	json_array_foreach(series, i, item) {
		double share = speed_of(item, of_latency) / reference;
		struct rs_line text = { "" };

		if (!(share < RS_SLOW_PEER_SHARE) ||
		    json_is_object(json_object_get(item, "below_peers")))
			continue;
		set_below_peers(item,
				&(struct rs_peer_shortfall){ 1 - share, .from_s = NAN, .to_s = NAN,
							     .time_share = 1 },
				"");
		if (of_latency)
			RS_SAY(text, "%.3g times the latency of its peers", 1 / share);
		rs_json_set_text(json_object_get(item, "below_peers"), "text", text.text);
	}
	return 0;
}

int rs_compare_rates(const char *parent, json_t *series, struct rs_error *err)
{
	struct rs_time_axis axis = rs_time_axis_of(series);

	for (size_t i = 0; i < json_array_size(series); i++)
		json_object_set_new(json_array_get(series, i), "below_peers", json_null());
	if ((axis.row_s > 0 && compare_rows(parent, series, axis, err)) ||
	    compare_benchmarks(series, false, err))
		return -err->code;
	return compare_benchmarks(series, true, err);
}
