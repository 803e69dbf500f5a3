/* Writes a run's figures as gnuplot variables and data blocks, ahead of plots/dashboard.gp. */
#include "report/dashboard.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/embed.h"
#include "base/units.h"
#include "report/explanation.h"
#include "report/gnuplot_script.h"
#include "switch.h"

RS_EMBED(rs_dashboard_gp, "plots/dashboard.gp");

/* Later times are dates rather than offsets, and would not fit under an axis. */
#define MAX_PLAIN_START_S 1e7
#define MAX_SPAN_IN_SECONDS 7200.0
enum { MAX_EVENTS_DRAWN = 12, MAX_FINDINGS_DRAWN = 5 };

const char *rs_picture_format(const char *name)
{
	static const char *const formats[] = { "png", "svg", "pdf" };

	for (size_t i = 0; i < RS_COUNT_OF(formats); i++)
		if (strcasecmp(name, formats[i]) == 0)
			return formats[i];
	return NULL;
}

static void write_headings(FILE *out, const struct rs_script *script)
{
	const struct rs_report *report = script->report;
	struct rs_line label = { "" };

	fprintf(out, "simulated = %d\n", rs_run_is_simulated(&report->run));
	RS_SAY(label, "%s from ", script->time_unit_s > 1 ? "hours" : "seconds");
	if (script->origin_s != 0)
		RS_SAY(label, "time_s = %.0f", script->origin_s);
	else
		RS_SAY(label, "the start");
	rs_script_text(out, "time_label", label.text);
	rs_script_text(out, "rate_unit", script->rate_unit_gbps < 1 ? "Mb/s" : "Gb/s");
	rs_script_number(out, "time_from", rs_on_axis(script, report->findings.start_s));
	rs_script_number(out, "time_to", rs_on_axis(script, report->findings.end_s));
	rs_script_number(out, "row", report->findings.row_s / script->time_unit_s);
	rs_script_number(out, "baseline", report->findings.baseline_gbps / script->rate_unit_gbps);
}

static void write_summary(FILE *out, const struct rs_report *report)
{
	const struct rs_findings *findings = &report->findings;
	size_t count = findings->count < MAX_FINDINGS_DRAWN ? findings->count : MAX_FINDINGS_DRAWN;
	struct rs_line more = { "" }, reverse = { "" };

	fprintf(out, "\nfindings = %zu\narray finding_lines[findings + 1]\n", count);
	for (size_t i = 0; i < count; i++)
		rs_script_element(out, "finding_lines", i + 1, "%zu. %s", i + 1,
				  rs_describe_finding(report, &findings->list[i]).text);
	if (count < findings->count)
		RS_SAY(more, "The report has %zu more.", findings->count - count);
	rs_script_element(out, "finding_lines", count + 1, "%s",
			  count ? more.text : rs_summary_dips(report).text);
	if (report->reverse)
		RS_SAY(reverse, "Reverse direction: %s, %s on average",
		       rs_cause_name(report->reverse->cause),
		       rs_format_rate(report->reverse->mean_gbps).text);
	rs_script_text(out, "cause_line", rs_summary_cause(report).text);
	rs_script_text(out, "rates_line", rs_summary_rates(report).text);
	rs_script_text(out, "reverse_line", reverse.text);
	rs_script_text(out, "origin_line", rs_summary_origin(report).text);
	rs_script_text(out, "ending_line", rs_summary_ending(report).text);
}

/* The findings that have no dips to mark them. */
static void write_spans(FILE *out, const struct rs_script *script)
{
	const struct rs_findings *findings = &script->report->findings;
	size_t count = 0;

	fputs("array span_from[findings + 1]; array span_to[findings + 1]; array "
	      "span_texts[findings + 1]\n",
	      out);
	for (size_t i = 0; i < findings->count && i < MAX_FINDINGS_DRAWN; i++) {
		const struct rs_finding *finding = &findings->list[i];

		if (finding->kind == RS_FOUND_DIPS || finding->kind == RS_FOUND_EVENT)
			continue;
		rs_script_element(out, "span_texts", ++count, "%zu. %s (%s)", i + 1,
				  rs_finding_kind_name(finding->kind),
				  rs_cause_name(finding->cause));
		fprintf(out, "span_from[%zu] = %.10e; span_to[%zu] = %.10e\n", count,
			rs_on_axis(script, finding->start_s), count,
			rs_on_axis(script, finding->end_s));
	}
	fprintf(out, "spans = %zu\n", count);
}

static void write_levels(FILE *out, const struct rs_script *script, double *highest_gbps)
{
	const struct rs_findings *findings = &script->report->findings;
	size_t count = 0;

	fputs("\n# start, end, rate, expected rate: changes of level\n$levels << END\n", out);
	for (const struct rs_finding *finding = findings->list;
	     finding < findings->list + findings->count; finding++) {
		double expected_gbps = finding->falls ? findings->baseline_gbps
						      : finding->level_gbps / (1 - finding->depth);

		if (finding->kind != RS_FOUND_LEVEL_CHANGE ||
		    !(expected_gbps > finding->level_gbps))
			continue;
		fprintf(out, "%.10g %.10g %.7g %.7g\n", rs_on_axis(script, finding->start_s),
			rs_on_axis(script, finding->end_s),
			finding->level_gbps / script->rate_unit_gbps,
			expected_gbps / script->rate_unit_gbps);
		*highest_gbps = fmax(*highest_gbps, expected_gbps);
		count++;
	}
	fprintf(out, "END\nlevels_drawn = %zu\n", count);
}

static void write_reverse(FILE *out, const struct rs_script *script, double *lowest_gbps,
			  double *highest_gbps)
{
	const struct rs_downsampled *downsampled = script->downsampled;

	fprintf(out, "both_ways = %d\n$reverse << END\n", script->report->reverse != NULL);
	for (size_t i = 0; script->report->reverse && i < downsampled->slice_count; i++) {
		const double *gbps = downsampled->slices[i].reverse_gbps;
		double time = rs_on_axis(script, downsampled->start_s +
							 ((double)i + 0.5) * downsampled->slice_s);

		if (isnan(gbps[0]))
			continue;
		fprintf(out, "%.10g %.7g\n%.10g %.7g\n", time, gbps[0] / script->rate_unit_gbps,
			time, gbps[1] / script->rate_unit_gbps);
		*lowest_gbps = fmin(*lowest_gbps, gbps[0]);
		*highest_gbps = fmax(*highest_gbps, gbps[1]);
	}
	fputs("END\n", out);
}

/* Both ends of the slice, so that a collapse is as wide as its slices. */
static void write_extremes(FILE *out, const struct rs_script *script,
			   const struct rs_plot_slice *slice)
{
	const struct rs_downsampled *downsampled = script->downsampled;
	double unit_gbps = script->rate_unit_gbps;

	for (int end = 0; end <= 1; end++)
		fprintf(out, "%.10g %.7g %.7g %.7g\n",
			rs_on_axis(script, downsampled->start_s +
						   (double)(slice - downsampled->slices + end) *
							   downsampled->slice_s),
			slice->lowest_gbps / unit_gbps, slice->gbit / slice->seconds / unit_gbps,
			slice->highest_gbps / unit_gbps);
}

static void write_rates(FILE *out, const struct rs_script *script)
{
	const struct rs_downsampled *downsampled = script->downsampled;
	double lowest_gbps = INFINITY, highest_gbps = 0;
	bool broken = false;

	fprintf(out, "\ndense = %d\n# %s\n$rates << END\n", downsampled->dense,
		downsampled->dense ? "time; the lowest row, the mean and the highest row of a slice"
				   : "time, rate, mean: each slice's lowest and highest row");
	for (const struct rs_plot_slice *slice = downsampled->slices;
	     slice < downsampled->slices + downsampled->slice_count; slice++) {
		bool low_first = slice->lowest_s <= slice->highest_s;

		/* A blank line breaks the curve where nothing was measured. */
		if (isnan(slice->lowest_gbps)) {
			if (slice->has_rows && !broken)
				fputc('\n', out);
			broken |= slice->has_rows;
			continue;
		}
		broken = false;
		if (downsampled->dense)
			write_extremes(out, script, slice);
		for (int second = 0;
		     !downsampled->dense && second <= (slice->lowest_s != slice->highest_s);
		     second++) {
			bool low = low_first != second;

			fprintf(out, "%.10g %.7g %.7g\n",
				rs_on_axis(script, low ? slice->lowest_s : slice->highest_s),
				(low ? slice->lowest_gbps : slice->highest_gbps) /
					script->rate_unit_gbps,
				slice->gbit / slice->seconds / script->rate_unit_gbps);
		}
		lowest_gbps = fmin(lowest_gbps, slice->lowest_gbps);
		highest_gbps = fmax(highest_gbps, slice->highest_gbps);
	}
	fputs("END\n", out);
	write_reverse(out, script, &lowest_gbps, &highest_gbps);
	write_levels(out, script, &highest_gbps);
	rs_script_number(out, "rows_per_slice",
			 downsampled->slice_s / script->report->findings.row_s);
	rs_script_text(out, "slice_length", rs_format_seconds(downsampled->slice_s).text);
	rs_script_number(out, "rate_lowest", lowest_gbps / script->rate_unit_gbps);
	rs_script_number(out, "rate_highest", highest_gbps / script->rate_unit_gbps);
}

static void write_falls(FILE *out, const struct rs_script *script, const char *name, bool stalls)
{
	const struct rs_findings *findings = &script->report->findings;
	double drawn_until_s = -INFINITY;
	size_t count = 0;

	fprintf(out, "\n# onset, end\n$%s << END\n", name);
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *fall = rs_fall_at(findings, i);

		/* One that ends within a slice of the last would land on the same pixels. */
		if (fall->lasting || (fall->cause == RS_CAUSE_HOST_STALL) != stalls ||
		    fall->end_s < drawn_until_s)
			continue;
		drawn_until_s = fall->end_s + script->downsampled->slice_s;
		fprintf(out, "%.10g %.10g\n", rs_on_axis(script, fall->onset_s),
			rs_on_axis(script, fall->end_s));
		count++;
	}
	fprintf(out, "END\n%s_drawn = %zu\n", name, count);
}

static void write_events(FILE *out, const struct rs_script *script)
{
	const struct rs_queue *events = &script->report->run.events;
	size_t count = events->count < MAX_EVENTS_DRAWN ? events->count : MAX_EVENTS_DRAWN;

	fprintf(out,
		"\nevents = %zu\narray event_times[events + 1]\narray event_texts[events + 1]\n",
		count);
	for (size_t i = 0; i < count; i++) {
		const struct rs_logged_event *event = rs_queue_at(events, i);

		fprintf(out, "event_times[%zu] = %.10e\n", i + 1,
			rs_on_axis(script, event->time_s));
		rs_script_element(out, "event_texts", i + 1, "%s: %.70s", rs_host_name(event->host),
				  event->detail);
	}
}

static void write_script(FILE *out, const void *context)
{
	const struct rs_script *script = context;

	rs_script_begin(out, script->picture);
	write_headings(out, script);
	write_summary(out, script->report);
	write_spans(out, script);
	write_rates(out, script);
	write_falls(out, script, "dips", false);
	write_falls(out, script, "stalls", true);
	write_events(out, script);
	rs_script_long_run(out, script);
	rs_script_time_panels(out, script);
	rs_script_switch_panels(out, script);
	rs_script_detail_panels(out, script);
	fprintf(out, "\n%s", rs_dashboard_gp);
}

int rs_dashboard_write(const struct rs_report *report, const struct rs_picture *picture,
		       struct rs_error *err)
{
	const struct rs_findings *findings = &report->findings;
	struct rs_downsampled *downsampled = rs_downsampled_create(report, err);
	const struct rs_script script = {
		.report = report,
		.downsampled = downsampled,
		.picture = picture,
		.origin_s =
			fabs(findings->start_s) > MAX_PLAIN_START_S ? floor(findings->start_s) : 0,
		.time_unit_s = findings->end_s - findings->start_s > MAX_SPAN_IN_SECONDS ? 3600 : 1,
		.rate_unit_gbps =
			findings->baseline_gbps > 0 && findings->baseline_gbps < 1 ? 1e-3 : 1,
	};
	int ret = downsampled ? rs_replace_file(picture->script.text, write_script, &script, err)
			      : -err->code;

	free(downsampled);
	return ret;
}
