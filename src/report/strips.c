/* The dashboard's panels that share the throughput's time axis. */
#include <math.h>

#include "script.h"
#include "summary.h"

/* The axis ends a little above all but this share of the slices, so a wild probe cannot flatten it.
 */
#define WILD_SHARE 0.01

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

static void write_panels(FILE *out, const struct rs_script *script)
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

static void write_counters(FILE *out, const struct rs_script *script)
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
			rs_on_axis(script, digest->start_s + ((double)i + 0.5) * digest->slice_s));
		for (size_t c = 0; c < digest->plotted_count; c++)
			fprintf(out, " %.10g", rises[c]);
		fputc('\n', out);
	}
	fputs("END\n", out);
}

static double rtt_top_us(const struct rs_digest *digest)
{
	double top_us = 0, above_us = INFINITY;

	for (size_t rank = 0; rank <= (size_t)(WILD_SHARE * (double)digest->slice_count); rank++) {
		double next_us = 0;

		for (size_t i = 0; i < digest->slice_count; i++)
			if (digest->slices[i].highest_rtt_us < above_us)
				next_us = fmax(next_us, digest->slices[i].highest_rtt_us);
		above_us = next_us;
		top_us = next_us > 0 ? next_us : top_us;
	}
	return top_us;
}

static void write_round_trips(FILE *out, const struct rs_script *script)
{
	const struct rs_digest *digest = script->digest;
	double top_us = rtt_top_us(digest), bottom_us = top_us, unit_us = top_us >= 2000 ? 1000 : 1;

	fputs("\n# time; mean, lowest and highest round trip\n$rtts << END\n", out);
	for (size_t i = 0; i < digest->slice_count; i++) {
		const struct rs_slice *slice = &digest->slices[i];

		if (slice->rtts == 0)
			continue;
		bottom_us = fmin(bottom_us, slice->lowest_rtt_us);
		fprintf(out, "%.10g %.6g %.6g %.6g\n",
			rs_on_axis(script, digest->start_s + ((double)i + 0.5) * digest->slice_s),
			slice->rtt_sum_us / slice->rtts / unit_us, slice->lowest_rtt_us / unit_us,
			slice->highest_rtt_us / unit_us);
	}
	fputs("END\n", out);
	rs_script_text(out, "rtt_unit", unit_us > 1 ? "ms" : "us");
	rs_script_number(out, "rtt_lowest", bottom_us / unit_us);
	rs_script_number(out, "rtt_highest", top_us / unit_us);
}

void rs_script_strips(FILE *out, const struct rs_script *script)
{
	write_round_trips(out, script);
	write_panels(out, script);
	write_counters(out, script);
}
