/* How the flows compare: their shares, and the worst of them. */
#include <stdlib.h>

#include "analysis/fairness.h"
#include "analysis/stats.h"
#include "report/ranking.h"
#include "report_private.h"

/* Below this share of the median, a flow stands out even if nothing else is wrong with it. */
#define SLOW 0.95
/* Of the fastest flow. One slow host in a ring of three slows the median too. */
#define FAR_BEHIND 0.8
/* A job loads its ports unevenly by itself. */
#define SLOW_WHEN_WATCHED 0.8
/* Spans that differ by less than this share have the same mean. */
#define SAME_SPAN 1e-3

double rs_fleet_median(const json_t *report, double (*value)(const json_t *flow))
{
	double *values = calloc(rs_json_get_length(report, "flows") + 1, sizeof(*values)), median;
	const json_t *flow;
	size_t count = 0;

	if (!values)
		return NAN;
	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++)
		if (!isnan(value(flow)))
			values[count++] = value(flow);
	median = rs_median(values, count);
	free(values);
	return median;
}

struct volume {
	struct rs_window window;
	double gbit, seconds;
};

static void add_row_volume(void *context, const struct rs_row *row)
{
	struct volume *volume = context;
	double seconds =
		fmin(row->end_s, volume->window.to_s) - fmax(row->start_s, volume->window.from_s);

	if (seconds > 0 && !isnan(row->gbps)) {
		volume->gbit += row->gbps * seconds;
		volume->seconds += seconds;
	}
}

static int rate_within(const char *parent, const json_t *flow, struct rs_window window,
		       double *gbps, struct rs_error *err)
{
	double span_s = rs_json_get_figure(flow, "to_s") - rs_json_get_figure(flow, "from_s");
	struct volume volume = { .window = window };

	*gbps = rs_fleet_mean_gbps(flow);
	if (window.to_s - window.from_s >= (1 - SAME_SPAN) * span_s)
		return 0;
	if (rs_fleet_scan(parent, flow, add_row_volume, &volume, err))
		return -err->code;
	*gbps = volume.gbit / volume.seconds;
	return 0;
}

static bool counts(const json_t *flow, bool with_lost)
{
	return !isnan(rs_fleet_mean_gbps(flow)) && (with_lost || !rs_json_get_flag(flow, "lost"));
}

/* NAN at both ends if no flow counts. */
static struct rs_window common_time(const json_t *report, bool with_lost)
{
	struct rs_window window = { NAN, NAN };
	const json_t *flow;

	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++) {
		if (counts(flow, with_lost)) {
			window.from_s = fmax(window.from_s, rs_json_get_figure(flow, "from_s"));
			window.to_s = fmin(window.to_s, rs_json_get_figure(flow, "to_s"));
		}
	}
	return window;
}

/* Only while all ran: a flow that outlives another gets its part, and that is not unfairness. */
int rs_fleet_add_shares(json_t *report, const char *parent, struct rs_error *err)
{
	bool with_lost = isnan(common_time(report, false).to_s);
	struct rs_window window = common_time(report, with_lost);
	double *rates = calloc(rs_json_get_length(report, "flows") + 1, sizeof(*rates)), total = 0;
	int ret = rates ? 0 : rs_out_of_memory(err);
	size_t count = 0;
	json_t *flow;

	for (size_t i = 0; rates && !ret && (flow = rs_json_get_item(report, "flows", i)); i++) {
		double gbps = NAN;

		if (counts(flow, with_lost))
			ret = rate_within(parent, flow, window, &gbps, err);
		rs_json_set_number(flow, "share_gbps", gbps);
		if (!isnan(gbps))
			total += rates[count++] = gbps;
	}
	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++)
		rs_json_set_number(flow, "share", rs_json_get_figure(flow, "share_gbps") / total);
	rs_json_set_number(report, "total_gbps", count ? total : NAN);
	rs_json_set_number(report, "fairness", rs_fairness(rates, count));
	rs_json_set_number(report, "shares_from_s", window.from_s);
	rs_json_set_number(report, "shares_to_s", window.to_s);
	free(rates);
	return ret;
}

static double busy_gbps(const json_t *flow)
{
	return rs_watch_figure(json_object_get(flow, "watch"), "sent", "busy_gbps");
}

struct flow_rate {
	json_t *flow;
	size_t index;
	double gbps;
};

static int slowest_first(const void *left, const void *right)
{
	const struct flow_rate *a = left, *b = right;

	if (a->gbps != b->gbps)
		return a->gbps < b->gbps ? -1 : 1;
	return a->index < b->index ? -1 : 1;
}

static bool say_if_slow(struct rs_line *reason, double share, double slow, const char *of)
{
	if (share < slow)
		RS_SAY(*reason, "%s%.0f%% below the %s", reason->text[0] ? "; " : "",
		       100 * (1 - share), of);
	return share < slow;
}

static void add_to_worst(json_t *report, const json_t *flow, const char *reason)
{
	if (reason[0])
		json_array_append_new(
			json_object_get(report, "worst"),
			json_pack("{sO sO sO sO sO so}", "folder", json_object_get(flow, "folder"),
				  "name", json_object_get(flow, "name"), "from",
				  json_object_get(flow, "from"), "mean_gbps",
				  json_object_get(flow, "mean_gbps"), "cause",
				  json_object_get(flow, "cause"), "reason", rs_json_text(reason)));
}

static void judge_flow(json_t *report, const json_t *flow, double median_gbps, double max_gbps)
{
	struct rs_line reason = { "" };
	size_t dips = rs_json_get_count(flow, "dip_count");
	double gbps = rs_fleet_mean_gbps(flow);

	if (isnan(gbps))
		RS_SAY(reason, "no rows");
	else if (!rs_json_text_is(flow, "cause", rs_cause_name(RS_CAUSE_HEALTHY)))
		RS_SAY(reason, "%s", rs_json_get_text(flow, "cause"));
	if (dips)
		RS_SAY(reason, ", %zu dip%s", dips, dips == 1 ? "" : "s");
	if (!say_if_slow(&reason, gbps / median_gbps, SLOW, "median"))
		say_if_slow(&reason, gbps / max_gbps, FAR_BEHIND, "fastest");
	add_to_worst(report, flow, reason.text);
}

/* The ranking's reason for a port with any trouble begins with its amount. */
static bool has_trouble(const json_t *port)
{
	return strspn(rs_json_get_text(port, "reason"), "0123456789") > 0;
}

static void judge_port(json_t *report, const json_t *port, double median_gbps)
{
	json_t *flow = json_object_get(port, "flow");
	struct rs_line reason = { "" };

	rs_json_set_text(flow, "reason", rs_json_get_text(port, "reason"));
	if (has_trouble(port))
		RS_SAY(reason, "%s", rs_json_get_text(port, "reason"));
	say_if_slow(&reason, busy_gbps(flow) / median_gbps, SLOW_WHEN_WATCHED, "median");
	add_to_worst(report, flow, reason.text);
}

static bool is_slow_port(const json_t *port, double median_gbps)
{
	return busy_gbps(json_object_get(port, "flow")) / median_gbps < SLOW_WHEN_WATCHED;
}

/* Notable trouble first, then the slow ports, slowest first, then slight trouble. */
static int judge_ports(json_t *report, const struct flow_rate *sorted, struct rs_error *err)
{
	double median_gbps = rs_fleet_median(report, busy_gbps);
	json_t *ports = json_array(), *by_rate, *port, *worst;
	int ret;

	for (size_t i = 0; i < rs_json_get_length(report, "flows"); i++)
		json_array_append_new(ports, json_pack("{sO sO*}", "flow", sorted[i].flow, "watch",
						       json_object_get(sorted[i].flow, "watch")));
	by_rate = json_copy(ports);
	ret = rs_rank_ports(ports, err);
	for (size_t i = 0; !ret && (port = json_array_get(ports, i)); i++)
		if (rs_json_get_flag(port, "notable"))
			judge_port(report, port, median_gbps);
	for (size_t i = 0; !ret && (port = json_array_get(by_rate, i)); i++)
		if (!rs_json_get_flag(port, "notable") && is_slow_port(port, median_gbps))
			judge_port(report, port, median_gbps);
	for (size_t i = 0; !ret && (port = json_array_get(ports, i)); i++)
		if (!rs_json_get_flag(port, "notable") && !is_slow_port(port, median_gbps))
			judge_port(report, port, median_gbps);
	json_decref(by_rate);
	json_decref(ports);
	worst = json_object_get(rs_json_get_item(report, "worst", 0), "from");
	json_object_update_new(report,
			       json_pack("{sO? sO?}", "worst_host", json_object_get(worst, "host"),
					 "worst_rail", json_object_get(worst, "port")));
	return ret;
}

int rs_fleet_add_worst(json_t *report, struct rs_error *err)
{
	size_t count = rs_json_get_length(report, "flows");
	struct flow_rate *sorted = calloc(count + 1, sizeof(*sorted));
	double median_gbps = rs_fleet_median(report, rs_fleet_mean_gbps);
	bool watches = rs_fleet_watches(report);
	int ret = 0;

	if (!sorted)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++) {
		json_t *flow = rs_json_get_item(report, "flows", i);

		sorted[i] = (struct flow_rate){ flow, i,
						watches ? fmin(busy_gbps(flow), INFINITY)
							: fmax(rs_fleet_mean_gbps(flow), -1) };
	}
	qsort(sorted, count, sizeof(*sorted), slowest_first);
	rs_json_set_number(report, "median_gbps", median_gbps);
	json_object_set_new(report, "worst", json_array());
	if (watches)
		ret = judge_ports(report, sorted, err);
	for (size_t i = 0; !watches && i < count; i++)
		judge_flow(report, sorted[i].flow, median_gbps, sorted[count - 1].gbps);
	free(sorted);
	return ret;
}
