/* Writes a run's figures as gnuplot variables and data blocks, ahead of plots/dashboard.gp. */
#include "report/dashboard.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/embed.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "digest.h"
#include "summary.h"

RS_EMBED(rs_dashboard_gp, "plots/dashboard.gp");

/* Later times are dates rather than offsets, and would not fit under an axis. */
#define MAX_PLAIN_START_S 1e7
#define MAX_SPAN_IN_SECONDS 7200.0

struct script {
	const struct rs_report *report;
	const struct rs_digest *digest;
	const struct rs_picture *picture;
	double origin_s, time_unit_s, rate_unit_gbps;
};

const char *rs_picture_format(const char *name)
{
	static const char *const formats[] = { "png", "svg", "pdf" };

	for (size_t i = 0; i < RS_COUNT_OF(formats); i++)
		if (strcasecmp(name, formats[i]) == 0)
			return formats[i];
	return NULL;
}

/*
 * gnuplot looks for backticks and macros before it reads strings, and not by the same rules of
 * quoting. So nothing but plain characters stands for itself; the rest goes in as octal.
 */
static void set_text(FILE *out, const char *name, const char *text)
{
	fprintf(out, "%s = \"", name);
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		if (*next < 0x80 && (isalnum(*next) || strchr(" .,:;()/%+-_=", *next)))
			fputc(*next, out);
		else
			fprintf(out, "\\%03o\".\"", *next);
	}
	fputs("\"\n", out);
}

static void set_number(FILE *out, const char *name, double value)
{
	/* With an exponent, or gnuplot would divide whole numbers as integers. */
	fprintf(out, "%s = %.10e\n", name, isfinite(value) ? value : 0);
}

static double on_axis(const struct script *script, double time_s)
{
	return (time_s - script->origin_s) / script->time_unit_s;
}

static void write_headings(FILE *out, const struct script *script)
{
	const struct rs_report *report = script->report;
	struct rs_line label = { "" };

	set_text(out, "picture", basename(script->picture->path.text));
	set_text(out, "format", script->picture->format);
	set_text(out, "program", "rocescope " RS_VERSION);
	fprintf(out, "simulated = %d\n", rs_run_is_simulated(&report->run));
	set_text(out, "origin_line", rs_summary_origin(report).text);
	set_text(out, "ending_line", rs_summary_ending(report).text);
	set_text(out, "rates_line", rs_summary_rates(report).text);
	set_text(out, "dips_line", rs_summary_dips(report).text);
	set_text(out, "cause_line", rs_summary_cause(report).text);
	rs_append(label.text, sizeof(label.text), "%s from ",
		  script->time_unit_s > 1 ? "hours" : "seconds");
	if (script->origin_s != 0)
		rs_append(label.text, sizeof(label.text), "time_s = %.0f", script->origin_s);
	else
		rs_append(label.text, sizeof(label.text), "the start");
	set_text(out, "time_label", label.text);
	set_text(out, "rate_unit", script->rate_unit_gbps < 1 ? "Mb/s" : "Gb/s");
	set_text(out, "slice", rs_format_seconds(script->digest->slice_s).text);
	set_number(out, "time_from", on_axis(script, report->findings.start_s));
	set_number(out, "time_to", on_axis(script, report->findings.end_s));
	set_number(out, "baseline", report->findings.baseline_gbps / script->rate_unit_gbps);
}

static void write_rates(FILE *out, const struct script *script)
{
	const struct rs_digest *digest = script->digest;
	double lowest_gbps = INFINITY, highest_gbps = 0;

	fputs("\n# time, rate, mean: each slice's lowest and highest row\n$rates << END\n", out);
	for (const struct rs_slice *slice = digest->slices;
	     slice < digest->slices + digest->slice_count; slice++) {
		bool low_first = slice->lowest_s <= slice->highest_s;

		/* A blank line breaks the curve where nothing was measured. */
		if (slice->has_rows && isnan(slice->lowest_gbps) &&
		    (slice == digest->slices || !isnan(slice[-1].lowest_gbps)))
			fputc('\n', out);
		if (isnan(slice->lowest_gbps))
			continue;
		for (int second = 0; second <= (slice->lowest_s != slice->highest_s); second++) {
			bool low = low_first != second;

			fprintf(out, "%.10g %.7g %.7g\n",
				on_axis(script, low ? slice->lowest_s : slice->highest_s),
				(low ? slice->lowest_gbps : slice->highest_gbps) /
					script->rate_unit_gbps,
				slice->gbit / slice->seconds / script->rate_unit_gbps);
		}
		lowest_gbps = fmin(lowest_gbps, slice->lowest_gbps);
		highest_gbps = fmax(highest_gbps, slice->highest_gbps);
	}
	fputs("END\n", out);
	set_number(out, "rows_per_slice", digest->slice_s / script->report->findings.row_s);
	set_number(out, "rate_lowest", lowest_gbps / script->rate_unit_gbps);
	set_number(out, "rate_highest", highest_gbps / script->rate_unit_gbps);
}

static void write_falls(FILE *out, const struct script *script, const char *name, bool stalls)
{
	const struct rs_findings *findings = &script->report->findings;
	double drawn_until_s = -INFINITY;
	size_t count = 0;

	fprintf(out, "\n# onset, end\n$%s << END\n", name);
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = &findings->falls[i];

		/* One that ends within a slice of the last would land on the same pixels. */
		if ((fall->cause == RS_CAUSE_HOST_STALL) != stalls || fall->end_s < drawn_until_s)
			continue;
		drawn_until_s =
			(fall->lasting ? fall->onset_s : fall->end_s) + script->digest->slice_s;
		fprintf(out, "%.10g %.10g\n", on_axis(script, fall->onset_s),
			on_axis(script, fall->end_s));
		count++;
	}
	fprintf(out, "END\n%s_drawn = %zu\n", name, count);
}

/* Which of the three counter panels shows a cause's counters; 0 for none. */
static int panel_of(const char *column)
{
	switch (rs_cause_of_counter(column)) {
	case RS_CAUSE_ECN_CONGESTION:
		return 1;
	case RS_CAUSE_PFC_BACKPRESSURE:
		return 2;
	case RS_CAUSE_UNEXPLAINED:
		return 0;
	default:
		return 3;
	}
}

static void write_panels(FILE *out, const struct script *script)
{
	const struct rs_rows *rows = rs_series_rows(script->report->run.series);
	const struct rs_digest *digest = script->digest;

	fputs("\narray recorded[3]\narray columns[3]\narray names[3]\n", out);
	for (int panel = 1; panel <= 3; panel++) {
		struct rs_line columns = { "" }, names = { "" };
		bool recorded = false;

		for (size_t i = 0; i < rows->counter_count; i++)
			recorded |= panel_of(rows->counter_names[i]) == panel &&
				    script->report->findings.evidence[i].readings;
		/* Those tied to the dips go first, because a panel has room for only a few. */
		for (size_t turn = 0; turn < 2 * digest->plotted_count; turn++) {
			size_t i = turn % digest->plotted_count, counter = digest->plotted[i];
			const char *name = rows->counter_names[counter];

			if (panel_of(name) != panel ||
			    script->report->findings.evidence[counter].tied != (turn == i))
				continue;
			rs_append(columns.text, sizeof(columns.text), "%zu ", i + 2);
			rs_append(names.text, sizeof(names.text), "%s ", name);
		}
		/* These names matched our own table, so they hold nothing but letters and "_". */
		fprintf(out, "recorded[%d] = %d; columns[%d] = '%s'; names[%d] = '%s'\n", panel,
			recorded, panel, columns.text, panel, names.text);
	}
}

static void write_counters(FILE *out, const struct script *script)
{
	const struct rs_digest *digest = script->digest;

	fputs("\n# time, then each counter's rise in that slice\n$counters << END\n", out);
	for (size_t i = 0; i < digest->slice_count; i++) {
		const double *rises = digest->slices[i].rises;
		bool any = false;

		for (size_t c = 0; c < digest->plotted_count; c++)
			any |= rises[c] > 0;
		if (!any)
			continue;
		fprintf(out, "%.10g",
			on_axis(script, digest->start_s + ((double)i + 0.5) * digest->slice_s));
		for (size_t c = 0; c < digest->plotted_count; c++)
			fprintf(out, " %.10g", rises[c]);
		fputc('\n', out);
	}
	fputs("END\n", out);
}

static void write_scatter(FILE *out, const struct script *script)
{
	const struct rs_rows *rows = rs_series_rows(script->report->run.series);
	const struct rs_digest *digest = script->digest;
	double most_cnps = 0;

	fputs("\n# CNPs, rate: a sample of the rows in which the counter was read\n$scatter << "
	      "END\n",
	      out);
	for (const struct rs_scatter *kind = digest->scatter; kind < digest->scatter + 2; kind++) {
		for (size_t i = 0; i < kind->seen && i < RS_SCATTER_ROOM; i++) {
			fprintf(out, "%.10g %.7g\n", kind->points[i].cnps,
				kind->points[i].gbps / script->rate_unit_gbps);
			most_cnps = fmax(most_cnps, kind->points[i].cnps);
		}
	}
	fputs("END\n", out);
	set_number(out, "most_cnps", most_cnps);
	set_text(out, "cnp_name",
		 digest->scatter[0].seen + digest->scatter[1].seen
			 ? rows->counter_names[digest->cnp_counter]
			 : "");
}

static void write_fold(FILE *out, const struct script *script)
{
	const struct rs_fold *fold = &script->digest->fold;
	double span_s = fold->bin_s * (double)fold->bin_count, unit_s = span_s < 0.5 ? 1e-3 : 1;
	double unit_gbps = script->rate_unit_gbps, cnps = 0;
	size_t bins = 0;

	fputs("\n# time from the onset; mean, lowest and highest rate; CNPs so far\n$fold << "
	      "END\n",
	      out);
	for (size_t i = 0; i < fold->bin_count; i++) {
		const struct rs_fold_bin *bin = &fold->bins[i];

		cnps += bin->rise / (double)fold->dips;
		if (bin->seconds == 0)
			continue;
		fprintf(out, "%.7g %.7g %.7g %.7g %.7g\n",
			(((double)i + 0.5) * fold->bin_s - fold->before_s) / unit_s,
			bin->gbit / bin->seconds / unit_gbps, bin->lowest_gbps / unit_gbps,
			bin->highest_gbps / unit_gbps, cnps);
		bins++;
	}
	fprintf(out, "END\nfolded = %zu\n", bins ? fold->dips : 0);
	set_text(out, "fold_unit", unit_s < 1 ? "milliseconds" : "seconds");
	set_number(out, "fold_from", -fold->before_s / unit_s);
	set_number(out, "fold_to", (span_s - fold->before_s) / unit_s);
	set_number(out, "fold_most_cnps", cnps);
}

static void write_script(FILE *out, const void *context)
{
	const struct script *script = context;

	fputs("# Written by rocescope. Run it with gnuplot 5.2 or later; it needs no other file.\n",
	      out);
	write_headings(out, script);
	write_rates(out, script);
	write_falls(out, script, "dips", false);
	write_falls(out, script, "stalls", true);
	write_panels(out, script);
	write_counters(out, script);
	write_scatter(out, script);
	write_fold(out, script);
	fprintf(out, "\n%s", rs_dashboard_gp);
}

int rs_dashboard_write(const struct rs_report *report, const struct rs_picture *picture,
		       struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	struct rs_digest *digest = rs_digest_create(report, err);
	const struct script script = {
		.report = report,
		.digest = digest,
		.picture = picture,
		.origin_s =
			fabs(findings->start_s) > MAX_PLAIN_START_S ? floor(findings->start_s) : 0,
		.time_unit_s = findings->end_s - findings->start_s > MAX_SPAN_IN_SECONDS ? 3600 : 1,
		.rate_unit_gbps =
			findings->baseline_gbps > 0 && findings->baseline_gbps < 1 ? 1e-3 : 1,
	};
	int ret = digest ? rs_replace_file(picture->script.text, write_script, &script, err)
			 : -err->code;

	free(digest);
	return ret;
}
