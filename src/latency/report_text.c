/* A latency report as people read it: the findings, and then the tables. */
#include "report_private.h"

enum { WORST_SHOWN = 5 };

static const struct {
	const char *key, *heading;
} columns[] = {
	{ "min_us", "min" },	   { "typical_us", "typical" }, { "mean_us", "mean" },
	{ "stdev_us", "stdev" },   { "p99_us", "99%" },		{ "p99_9_us", "99.9%" },
	{ "p99_99_us", "99.99%" }, { "max_us", "max" },
};

static void print_figures(FILE *out, const char *label, const json_t *figures)
{
	fprintf(out, "  %-15s %9zu %5zu", label, rs_json_get_count(figures, "pings"),
		rs_json_get_count(figures, "lost"));
	for (size_t i = 0; i < RS_COUNT_OF(columns); i++) {
		double us = rs_json_get_figure(figures, columns[i].key);

		if (isnan(us))
			fprintf(out, " %7s", "-");
		else
			fprintf(out, " %7.*f", us < 1000 ? 2 : 0, us);
	}
	fputc('\n', out);
}

static void print_table(FILE *out, const json_t *report)
{
	static const char *const places[] = { "local", "remote" };
	bool sweep = rs_json_get_flag(report, "sweep");
	const json_t *row;

	fprintf(out, "\n%s, in us\n  %-15s %9s %5s", rs_latency_words(report).heading,
		sweep ? "bytes   from" : "from", "pings", "lost");
	for (size_t i = 0; i < RS_COUNT_OF(columns); i++)
		fprintf(out, " %7s", columns[i].heading);
	fputc('\n', out);
	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++) {
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			struct rs_line label = { "" };

			if (sweep)
				RS_SAY(label, "%-7zu ", rs_json_get_count(row, "bytes"));
			RS_SAY(label, "%s", places[host]);
			print_figures(out, label.text, started_by(row, host));
		}
		for (enum rs_host host = RS_LOCAL; !sweep && host <= RS_REMOTE; host++)
			print_figures(out, host == RS_LOCAL ? "local, warm-up" : "remote, warm-up",
				      json_object_get(started_by(row, host), "warm_up"));
	}
	rs_print_paragraph(
		out,
		"Typical is the median; it and the percentiles are within %.1f%%, and - means too "
		"few pings. \"From\" is the host that started and timed the ping. Each ping "
		"crosses the link both ways, so neither row is a one-way delay.",
		100 * rs_json_get_figure(report, "percentile_error"));
}

static void print_causes(FILE *out, const json_t *report)
{
	const json_t *first = rs_json_get_item(report, "rows", 0);

	fprintf(out, "\n%-32s %11s %11s\n", "Outliers (slow or lost pings)", "from local",
		"from remote");
	for (enum rs_outlier_cause cause = 0; cause <= RS_OUTLIER_CAUSES; cause++) {
		size_t local = rs_count_outliers(report, RS_LOCAL, cause),
		       remote = rs_count_outliers(report, RS_REMOTE, cause);

		if (cause < RS_OUTLIER_CAUSES || local || remote)
			fprintf(out, "  %-30s %11zu %11zu\n", rs_outlier_cause_words(cause), local,
				remote);
	}
	if (rs_json_get_flag(report, "sweep"))
		return;
	fprintf(out, "%-32s", "Threshold for a slow ping");
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		double us = rs_json_get_figure(started_by(first, host), "outlier_bar_us");

		fprintf(out, " %11s", isnan(us) ? "-" : rs_format_us(us).text);
	}
	fputc('\n', out);
}

static void print_outlier(FILE *out, const json_t *outlier, size_t bytes)
{
	enum rs_outlier_cause cause = rs_outlier_cause_in(outlier, "cause");
	struct rs_line line = { "" };

	RS_SAY(line, "%.32s ", rs_json_get_word(outlier, "utc", "?"));
	if (bytes)
		RS_SAY(line, "%7zu B", bytes);
	else
		RS_SAY(line, "%7.3f s", rs_json_get_figure(outlier, "time_s"));
	RS_SAY(line, " %-6s %8s  %s",
	       rs_json_text_is(outlier, "from", "local") ? "local" : "remote",
	       rs_json_get_flag(outlier, "lost")
		       ? "lost"
		       : rs_format_us(rs_json_get_figure(outlier, "latency_us")).text,
	       rs_outlier_cause_words(cause));
	if (cause == RS_OUTLIER_CAUSE_LOCAL || cause == RS_OUTLIER_CAUSE_REMOTE)
		RS_SAY(line, ": %s gap",
		       rs_format_us(rs_json_get_figure(outlier, cause == RS_OUTLIER_CAUSE_LOCAL
									? "local_gap_us"
									: "remote_gap_us"))
			       .text);
	else if (cause == RS_OUTLIER_CAUSE_FABRIC)
		RS_SAY(line, ": %s rose %s", rs_json_get_word(outlier, "counter", "a counter"),
		       rs_json_text_is(outlier, "counter_host", "local") ? "on this host"
									 : "on the remote host");
	fprintf(out, "  %s\n", line.text);
}

/* Each size has its worst first. Lost pings all look alike, so only a few are shown. */
static void print_worst(FILE *out, const json_t *report)
{
	bool sweep = rs_json_get_flag(report, "sweep");
	size_t shown = 0, lost = 0;
	const json_t *row, *outlier;

	for (size_t r = 0; (row = rs_json_get_item(report, "rows", r)); r++) {
		for (size_t i = 0; (outlier = rs_json_get_item(row, "outliers", i)); i++) {
			if (sweep ? i > 0 : shown == WORST_SHOWN)
				break;
			if (!sweep && rs_json_get_flag(outlier, "lost") && ++lost > WORST_SHOWN / 2)
				continue;
			if (!shown++)
				fprintf(out, "\nThe worst%s: when, from where, %s, and cause\n",
					sweep ? " of each size" : "",
					rs_latency_words(report).phrase);
			print_outlier(out, outlier, sweep ? rs_json_get_count(row, "bytes") : 0);
		}
	}
}

static void print_differences(FILE *out, json_t *differences)
{
	const char *key;
	json_t *values;

	if (!json_object_size(differences)) {
		fputs("\nThe hosts differ in no setting that could be read.\n", out);
		return;
	}
	fprintf(out, "\n%-28s %-34s %s\n", "The hosts differ in", "local", "remote");
	json_object_foreach(differences, key, values) {
		const char *local = json_string_value(json_array_get(values, RS_LOCAL));
		const char *remote = json_string_value(json_array_get(values, RS_REMOTE));

		fprintf(out, "  %-26.63s %-34.63s %.63s\n", rs_printable(key).text,
			rs_printable(local ? local : "not shown").text,
			rs_printable(remote ? remote : "not shown").text);
	}
}

void rs_latency_print(FILE *out, const json_t *report)
{
	const json_t *finding;

	fprintf(out, "%s\n", rs_latency_heading(report).text);
	rs_print_memory(out, "Memory: ", json_object_get(report, "hosts"));
	if (rs_json_text_is(report, "status", "failed"))
		rs_print_paragraph(out, "The run failed: %s", rs_json_get_text(report, "failure"));
	else if (rs_json_text_is(report, "status", "interrupted"))
		rs_print_paragraph(out, "The run was interrupted.");
	else if (!rs_json_text_is(report, "status", "complete"))
		rs_print_paragraph(out, "The run was killed, or is still going on: its last "
					"seconds are missing or not examined.");
	for (size_t i = 0; (finding = rs_json_get_item(report, "findings", i)); i++)
		rs_print_paragraph(out, "%s", json_string_value(finding));
	print_table(out, report);
	print_causes(out, report);
	print_worst(out, report);
	print_differences(out, json_object_get(report, "differences"));
}
