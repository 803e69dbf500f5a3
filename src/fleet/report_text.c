/* A fleet's report for people, and its tables. */
#include <sys/param.h>

#include "base/clock.h"
#include "report_private.h"

enum { MAX_FLOWS_SHOWN = 32, MAX_WORST_SHOWN = 8, MAX_COMMON_SHOWN = 8, MAX_LOST_SHOWN = 32 };

/* Shares of less than this part of the run may differ from what the means suggest. */
#define MOST_OF_THE_RUN 0.9

static const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

static const char *noun(const json_t *report)
{
	return rs_fleet_watches(report) ? "port" : "flow";
}

static struct rs_quantity rate_of(const json_t *object, const char *key)
{
	return isnan(rs_json_get_figure(object, key))
		       ? (struct rs_quantity){ "-" }
		       : rs_format_rate(rs_json_get_figure(object, key));
}

struct rs_line rs_fleet_title(const json_t *report)
{
	size_t ranks = rs_json_get_count(report, "rank_count"),
	       hosts = rs_json_get_count(report, "host_count");
	double span_s = rs_json_get_figure(report, "to_s") - rs_json_get_figure(report, "from_s");
	size_t flows = rs_json_get_length(report, "flows");
	struct rs_line line = { "" };

	RS_SAY(line, "%s%.16s of %zu rank%s on %zu host%s: %zu %s%s",
	       rs_json_get_flag(report, "simulated") ? "Simulated " : "",
	       rs_json_get_text(report, "pattern"), ranks, plural(ranks), hosts, plural(hosts),
	       flows, noun(report), plural(flows));
	if (!isnan(span_s))
		RS_SAY(line, " for %s", rs_format_seconds(span_s).text);
	if (rs_json_text_is(report, "status", "running"))
		RS_SAY(line, " (unfinished)");
	return line;
}

/* How many of the worst have the worst one's "host" or "port". */
static size_t count_alike(const json_t *report, const char *key, const char *text)
{
	const json_t *worst;
	size_t count = 0;

	for (size_t i = 0; (worst = rs_json_get_item(report, "worst", i)); i++)
		count += rs_json_text_is(json_object_get(worst, "from"), key, text);
	return count;
}

struct rs_line rs_fleet_headline(const json_t *report)
{
	const char *host = rs_json_get_text(report, "worst_host");
	const char *rail = rs_json_get_text(report, "worst_rail");
	struct rs_line line = { "" };

	if (rs_fleet_watches(report) && host[0])
		RS_SAY(line,
		       "Worst host: %.64s (ports in trouble: %zu). Worst rail: %s (hosts: %zu)",
		       host, count_alike(report, "host", host), rail,
		       count_alike(report, "port", rail));
	else if (isnan(rs_json_get_figure(report, "median_gbps")))
		RS_SAY(line, "No rate was recorded");
	else if (isnan(rs_json_get_figure(report, "total_gbps")))
		RS_SAY(line, "The %ss have no time in common, and so no shares", noun(report));
	else if (rs_fleet_watches(report))
		RS_SAY(line, "No host or rail stands out; %s sent in all",
		       rate_of(report, "total_gbps").text);
	else if (isnan(rs_json_get_figure(report, "fairness")))
		RS_SAY(line, "Nothing flowed");
	else
		RS_SAY(line, "%s in all, median flow %s; fairness %.3f (Jain's index, 1 is even)",
		       rate_of(report, "total_gbps").text, rate_of(report, "median_gbps").text,
		       rs_json_get_figure(report, "fairness"));
	return line;
}

static void print_rest(FILE *out, const json_t *report, const char *list, size_t shown)
{
	if (rs_json_get_length(report, list) > shown)
		fprintf(out, "  and %zu more, in report.json\n",
			rs_json_get_length(report, list) - shown);
}

static void print_basis(FILE *out, const json_t *report)
{
	double from_s = rs_json_get_figure(report, "shares_from_s"),
	       to_s = rs_json_get_figure(report, "shares_to_s");
	const json_t *flow;
	size_t left_out = 0;

	if (isnan(rs_json_get_figure(report, "total_gbps")))
		return;
	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++)
		left_out += !json_is_number(json_object_get(flow, "share_gbps"));
	if (left_out)
		fprintf(out, "The total and the shares leave out %zu of the %zu %ss\n", left_out,
			rs_json_get_length(report, "flows"), noun(report));
	if (to_s - from_s < MOST_OF_THE_RUN * (rs_json_get_figure(report, "to_s") -
					       rs_json_get_figure(report, "from_s")))
		fprintf(out, "The total and the shares are of %.3f to %.3f s only, when all ran\n",
			from_s, to_s);
}

static void print_losses(FILE *out, const json_t *report)
{
	size_t count = rs_json_get_length(report, "lost_ranks");

	if (count)
		fprintf(out, "\n%zu rank%s lost:\n", count, plural(count));
	for (size_t i = 0; i < count && i < MAX_LOST_SHOWN; i++)
		rs_print_paragraph(
			out, "  %s",
			rs_json_get_text(rs_json_get_item(report, "lost_ranks", i), "text"));
	print_rest(out, report, "lost_ranks", MAX_LOST_SHOWN);
}

static void print_flow(FILE *out, const json_t *flow)
{
	const char *verdict =
		rs_json_get_text(flow, rs_json_text_is(flow, "reason", "") ? "cause" : "reason");
	char share[16] = "-", dips[24] = "-";

	if (!isnan(rs_json_get_figure(flow, "share")))
		snprintf(share, sizeof(share), "%.1f%%", 100 * rs_json_get_figure(flow, "share"));
	if (json_object_get(flow, "dip_count"))
		snprintf(dips, sizeof(dips), "%zu", rs_json_get_count(flow, "dip_count"));
	fprintf(out, "  %6s %11s %5s  %s: %s%s%s\n", share, rate_of(flow, "mean_gbps").text, dips,
		rs_json_get_text(flow, "name"), verdict[0] ? verdict : "no rows",
		rs_json_get_flag(flow, "lost") ? "; " : "",
		rs_json_get_flag(flow, "lost") ? rs_json_get_text(flow, "state") : "");
}

static void print_flows(FILE *out, const json_t *report)
{
	size_t count = rs_json_get_length(report, "flows");

	if (count > MAX_FLOWS_SHOWN) {
		fprintf(out, "\nEach %s's share is in flows.csv.\n", noun(report));
		return;
	}
	fprintf(out, "\n  %6s %11s %5s  %s\n", "share", "mean", "dips", noun(report));
	for (size_t i = 0; i < count; i++)
		print_flow(out, rs_json_get_item(report, "flows", i));
}

static void print_common(FILE *out, const json_t *report, const json_t *common)
{
	const json_t *widest = rs_json_get_item(common, "dips", 0), *dip;
	size_t dips = rs_json_get_length(common, "dips"), min = SIZE_MAX;
	struct rs_line line = { "" };

	for (size_t i = 0; (dip = rs_json_get_item(common, "dips", i)); i++) {
		min = MIN(min, rs_json_get_count(dip, "flow_count"));
		if (rs_json_get_count(dip, "flow_count") > rs_json_get_count(widest, "flow_count"))
			widest = dip;
	}
	RS_SAY(line, "%zu dip%s in %zu", dips, plural(dips), min);
	if (rs_json_get_count(widest, "flow_count") > min)
		RS_SAY(line, " to %zu", rs_json_get_count(widest, "flow_count"));
	RS_SAY(line, " %ss at once, %sat %.3f s; they share ", noun(report),
	       dips > 1 ? "for example " : "", rs_json_get_figure(widest, "time_s"));
	if (rs_json_text_is(common, "shared", "unknown"))
		RS_SAY(line, "no one host or rail, so look at what lies between them");
	else
		RS_SAY(line, "the %s %s", rs_json_get_text(common, "shared"),
		       rs_json_get_text(common, "name"));
	rs_print_paragraph(out, "  %s; most common cause: %s", line.text,
			   rs_json_get_text(common, "cause"));
}

static void print_common_dips(FILE *out, const json_t *report)
{
	size_t count = rs_json_get_length(report, "common_dips");

	if (rs_json_get_length(report, "flows") < 2 ||
	    (!count && !rs_json_get_count(report, "dip_count")))
		return;
	fprintf(out, "\nDips in common (within %s, and not by chance):%s\n",
		rs_format_seconds(rs_json_get_figure(report, "common_within_s")).text,
		count ? "" : " none");
	for (size_t i = 0; i < count && i < MAX_COMMON_SHOWN; i++)
		print_common(out, report, rs_json_get_item(report, "common_dips", i));
	print_rest(out, report, "common_dips", MAX_COMMON_SHOWN);
}

static void print_worst(FILE *out, const json_t *report)
{
	const json_t *worst = rs_json_get_item(report, "worst", 0);

	if (worst)
		fputs("\nWorst links:\n", out);
	else if (!rs_fleet_watches(report))
		fputs("\nNo link stands out.\n", out);
	for (size_t i = 0; i < MAX_WORST_SHOWN && (worst = rs_json_get_item(report, "worst", i));
	     i++)
		rs_print_paragraph(out, "  %zu. %s: %s; %s", i + 1, rs_json_get_text(worst, "name"),
				   rate_of(worst, "mean_gbps").text,
				   rs_json_get_text(worst, "reason"));
	print_rest(out, report, "worst", MAX_WORST_SHOWN);
	if (json_object_get(report, "next"))
		fprintf(out, "For the evidence: %s\n",
			rs_json_get_text(json_object_get(report, "next"), "command"));
}

static void print_memory(FILE *out, const json_t *report)
{
	const json_t *flow;
	size_t count = 0, on_gpu = 0;

	for (; (flow = rs_json_get_item(report, "flows", count)); count++)
		on_gpu += (size_t)rs_json_get_flag(json_object_get(flow, "from"), "gpu") +
			  rs_json_get_flag(json_object_get(flow, "to"), "gpu");
	if (on_gpu)
		fprintf(out, "Memory: a GPU at %zu of the %zu ends of the flows\n", on_gpu,
			2 * count);
}

void rs_fleet_print(FILE *out, const json_t *report)
{
	fprintf(out, "%s\n%s\n", rs_fleet_title(report).text, rs_fleet_headline(report).text);
	print_memory(out, report);
	print_basis(out, report);
	print_losses(out, report);
	print_worst(out, report);
	print_common_dips(out, report);
	print_flows(out, report);
	if (!isnan(rs_json_get_figure(report, "clock_error_s")))
		fprintf(out, "\nThe ranks' clocks are matched to within %s\n",
			rs_format_seconds(rs_json_get_figure(report, "clock_error_s")).text);
}

static void write_cell(FILE *out, const json_t *object, const char *key, char end)
{
	if (isnan(rs_json_get_figure(object, key)))
		rs_write_csv_text(out, rs_json_get_text(object, key));
	else
		fprintf(out, "%.9g", rs_json_get_figure(object, key));
	fputc(end, out);
}

static void write_flows(FILE *out, const void *report)
{
	static const char *const ends[] = { "from", "to" }, *const parts[] = { "rank", "host",
									       "port" };
	static const char *const keys[] = { "share",	 "mean_gbps", "baseline_gbps",
					    "dip_count", "cause",     "state" };
	const json_t *flow;

	fputs("folder,from_rank,from_host,from_port,to_rank,to_host,to_port,share,mean_gbps,"
	      "baseline_gbps,dip_count,cause,state\n",
	      out);
	for (size_t i = 0; (flow = rs_json_get_item(report, "flows", i)); i++) {
		write_cell(out, flow, "folder", ',');
		for (size_t end = 0; end < RS_COUNT_OF(ends); end++)
			for (size_t part = 0; part < RS_COUNT_OF(parts); part++)
				write_cell(out, json_object_get(flow, ends[end]), parts[part], ',');
		for (size_t key = 0; key < RS_COUNT_OF(keys); key++)
			write_cell(out, flow, keys[key], key + 1 < RS_COUNT_OF(keys) ? ',' : '\n');
	}
}

static void write_common_dips(FILE *out, const void *report)
{
	const json_t *common, *dip;
	int64_t start_ns = 0;
	bool dated = rs_parse_utc(rs_json_get_text(report, "start_utc"), &start_ns);

	fputs("time_s,utc,flow_count,shared,name\n", out);
	for (size_t i = 0; (common = rs_json_get_item(report, "common_dips", i)); i++) {
		for (size_t j = 0; (dip = rs_json_get_item(common, "dips", j)); j++) {
			double time_s = rs_json_get_figure(dip, "time_s");

			/* Past a century, the sum could overflow. */
			fprintf(out, "%.6f,%s,", time_s,
				dated && fabs(time_s) < 3e9
					? rs_format_utc(start_ns + llround(time_s * 1e9)).text
					: "");
			write_cell(out, dip, "flow_count", ',');
			write_cell(out, common, "shared", ',');
			write_cell(out, common, "name", '\n');
		}
	}
}

int rs_fleet_save_tables(const json_t *report, const char *out, struct rs_error *err)
{
	if (rs_replace_file(rs_path("%s/flows.csv", out).text, write_flows, report, err))
		return -err->code;
	return rs_replace_file(rs_path("%s/common-dips.csv", out).text, write_common_dips, report,
			       err);
}
