/* The dashboard's panels that share the throughput's time axis. */
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "report/gnuplot_script.h"
#include "report/summary.h"

/* The axis ends a little above all but this share of the slices, so an outlier cannot flatten it.
 */
#define OUTLIER_SHARE 0.01

/* A key has columns of one width, and space for this many characters beside the panel's heading. */
enum { MAX_IN_PANEL = 5, KEY_CHARACTERS = 140, SAMPLE_CHARACTERS = 7 };

enum panel { CNPS, PAUSES, PAUSED_TIME, LOSS, PANELS };

static const char *const headings[PANELS] = { "CNPs and ECN marks", "Pause frames", "Paused time",
					      "Loss and errors" };

/* PANELS for a counter that has no cause. */
static enum panel panel_of(const char *column)
{
	const struct rs_counter_role *role = rs_role_of(column);

	switch (role->cause) {
	case RS_CAUSE_ECN_CONGESTION:
		return CNPS;
	case RS_CAUSE_PFC_BACKPRESSURE:
		return role->counts == RS_COUNTS_PAUSED_US ? PAUSED_TIME : PAUSES;
	case RS_CAUSE_UNEXPLAINED:
		return PANELS;
	default:
		return LOSS;
	}
}

static struct rs_line why_empty(const struct rs_report *report, enum panel panel)
{
	const struct rs_rows *rows = rs_series_rows(report->run.series);
	const char *other = NULL;
	struct rs_line line = { "" };
	bool recorded = false;

	for (size_t i = 0; i < rows->counter_count; i++) {
		const struct rs_evidence *evidence = &report->findings.evidence[i];

		if (panel_of(rows->counter_names[i]) != panel || !evidence->readings)
			continue;
		if (evidence->use != RS_OTHER_DIRECTION)
			recorded = true;
		else if (evidence->total > 0)
			other = rows->counter_names[i];
	}
	RS_SAY(line, recorded ? "counted: none" : "not recorded");
	if (other)
		RS_SAY(line, " (%.40s rose, but counts the other direction)", other);
	return line;
}

/* What one point of a counter covers: a slice, or a reading if that is much longer. */
static double point_s(const struct rs_script *script, size_t counter)
{
	double pace_s = script->report->findings.evidence[counter].pace_s;

	return pace_s > 1.5 * script->downsampled->slice_s ? pace_s : script->downsampled->slice_s;
}

static void write_panel(FILE *out, const struct rs_script *script, enum panel panel, size_t place)
{
	const struct rs_rows *rows = rs_series_rows(script->report->run.series);
	const struct rs_downsampled *downsampled = script->downsampled;
	struct rs_line heading = { "" }, unit = { "" };
	size_t count = 0, shown = 0, widest = 0, filled = 0;
	double first_s = 0, max = 0;

	for (size_t i = 0; i < downsampled->plotted_count; i++) {
		const char *name = rows->counter_names[downsampled->plotted[i]];
		double each_s = point_s(script, downsampled->plotted[i]);
		struct rs_line key = { "" };

		if (panel_of(name) != panel)
			continue;
		if (!count++)
			first_s = each_s;
		RS_SAY(key, "%.40s", name);
		if (fabs(each_s / first_s - 1) > 0.1)
			RS_SAY(key, " per %s", rs_format_seconds(each_s).text);
		widest = strlen(key.text) > widest ? strlen(key.text) : widest;
		if (count > MAX_IN_PANEL || count * (widest + SAMPLE_CHARACTERS) > KEY_CHARACTERS)
			continue;
		shown++;
		rs_script_element(out, "keys", (place - 1) * MAX_IN_PANEL + shown, "%s", key.text);
		fprintf(out, "columns[%zu] = %zu\n", (place - 1) * MAX_IN_PANEL + shown, i + 2);
		for (size_t slice = 0; slice < downsampled->slice_count; slice++) {
			max = fmax(max, downsampled->slices[slice].rises[i]);
			filled += downsampled->slices[slice].rises[i] > 0;
		}
	}
	RS_SAY(heading, "%s", headings[panel]);
	if (shown < count)
		RS_SAY(heading, " (%zu of %zu)", shown, count);
	RS_SAY(unit, "%sper %s", panel == PAUSED_TIME ? "us " : "",
	       rs_format_seconds(first_s).text);
	rs_script_element(out, "headings", place, "%s", heading.text);
	rs_script_element(out, "notes", place, "%s",
			  shown ? unit.text : why_empty(script->report, panel).text);
	fprintf(out, "shown[%zu] = %zu; highest[%zu] = %.10e\n", place, shown, place, max);
	fprintf(out, "filled[%zu] = %zu\n", place, shown ? filled / shown : 0);
}

/* In the order of their counters, and then the empty ones. */
static void write_panels(FILE *out, const struct rs_script *script)
{
	const struct rs_rows *rows = rs_series_rows(script->report->run.series);
	const struct rs_downsampled *downsampled = script->downsampled;
	bool written[PANELS] = { false };
	size_t place = 0;

	fprintf(out,
		"\n# Counter panels. A note is the unit, or why there is nothing to show.\n"
		"panels = %d; max_keys = %d\n"
		"array headings[panels]; array notes[panels]; array shown[panels]; array "
		"highest[panels]; array filled[panels]\n"
		"array keys[panels * max_keys]; array columns[panels * max_keys]\n",
		PANELS, MAX_IN_PANEL);
	for (size_t i = 0; i < downsampled->plotted_count + PANELS; i++) {
		enum panel panel = i < downsampled->plotted_count
					   ? panel_of(rows->counter_names[downsampled->plotted[i]])
					   : (enum panel)(i - downsampled->plotted_count);

		if (!written[panel])
			write_panel(out, script, panel, ++place);
		written[panel] = true;
	}
}

static void write_counters(FILE *out, const struct rs_script *script)
{
	const struct rs_downsampled *downsampled = script->downsampled;

	fputs("\n# time, then each counter's rise in that slice\n$counters << END\n", out);
	for (size_t i = 0; i < downsampled->slice_count; i++) {
		const double *rises = downsampled->slices[i].rises;
		bool any = false;

		for (size_t c = 0; c < downsampled->plotted_count; c++)
			any |= rises[c] > 0;
		if (!any)
			continue;
		fprintf(out, "%.10g",
			rs_on_axis(script, downsampled->start_s +
						   ((double)i + 0.5) * downsampled->slice_s));
		for (size_t c = 0; c < downsampled->plotted_count; c++)
			fprintf(out, " %.10g", rises[c]);
		fputc('\n', out);
	}
	fputs("END\n", out);
}

static double rtt_top_us(const struct rs_downsampled *downsampled)
{
	double top_us = 0, above_us = INFINITY;

	/* Every slice of a dense picture has an outlier, so only the means are drawn. */
	for (size_t i = 0; downsampled->dense && i < downsampled->slice_count; i++)
		top_us = fmax(top_us,
			      downsampled->slices[i].rtt_sum_us / downsampled->slices[i].rtts);
	if (downsampled->dense)
		return top_us;
	for (size_t rank = 0; rank <= (size_t)(OUTLIER_SHARE * (double)downsampled->slice_count);
	     rank++) {
		double next_us = 0;

		for (size_t i = 0; i < downsampled->slice_count; i++)
			if (downsampled->slices[i].highest_rtt_us < above_us)
				next_us = fmax(next_us, downsampled->slices[i].highest_rtt_us);
		above_us = next_us;
		top_us = next_us > 0 ? next_us : top_us;
	}
	return top_us;
}

static void write_round_trips(FILE *out, const struct rs_script *script)
{
	const struct rs_downsampled *downsampled = script->downsampled;
	double top_us = rtt_top_us(downsampled), bottom_us = top_us;

	fputs("\n# time; mean, lowest and highest round trip, in us\n$rtts << END\n", out);
	for (size_t i = 0; i < downsampled->slice_count; i++) {
		const struct rs_plot_slice *slice = &downsampled->slices[i];

		if (slice->rtts == 0)
			continue;
		bottom_us = fmin(bottom_us, slice->lowest_rtt_us);
		fprintf(out, "%.10g %.6g %.6g %.6g\n",
			rs_on_axis(script,
				   downsampled->start_s + ((double)i + 0.5) * downsampled->slice_s),
			slice->rtt_sum_us / slice->rtts, slice->lowest_rtt_us,
			slice->highest_rtt_us);
	}
	fputs("END\n", out);
	rs_script_number(out, "rtt_lowest", bottom_us);
	rs_script_number(out, "rtt_highest", top_us);
	rs_script_number(out, "rtt_empty", script->report->findings.empty_rtt_us);
}

static void write_fit(FILE *out, const struct rs_script *script)
{
	const struct rs_climb *climb = &script->report->findings.climb;
	bool drifts = climb->drift_ppm.from > 0;
	/* A drift begins at the mean of many climbs, which the first need not match. */
	double ppm = drifts ? climb->height_us / (climb->end_s - climb->start_s) : climb->ppm;
	double top_us = climb->base_us + ppm * (climb->end_s - climb->start_s);
	struct rs_line title = { "" };

	fputs("\n# time, round trip: the ends of the first fitted climb\n$fit << END\n", out);
	if (climb->even) {
		fprintf(out, "%.10g %.6g\n%.10g %.6g\n", rs_on_axis(script, climb->start_s),
			climb->base_us, rs_on_axis(script, climb->end_s), top_us);
		RS_SAY(title, "%sfitted climb: %.*g ppm", drifts ? "first " : "", ppm < 999 ? 3 : 6,
		       ppm);
	}
	fputs("END\n", out);
	rs_script_text(out, "fit_title", title.text);
	rs_script_number(out, "fit_bottom", climb->base_us);
	rs_script_number(out, "fit_top", top_us);
}

void rs_script_time_panels(FILE *out, const struct rs_script *script)
{
	write_round_trips(out, script);
	write_fit(out, script);
	write_panels(out, script);
	write_counters(out, script);
}
