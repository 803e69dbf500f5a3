/* The dashboard's panels that have axes of their own. */
#include <math.h>

#include "base/units.h"
#include "report/gnuplot_script.h"
#include "report/summary.h"

enum { MAX_CNP_GROUPS = 8 };

static const struct rs_cnp_bin no_windows = { .lowest_gbps = INFINITY };

static void merge(struct rs_cnp_bin *group, const struct rs_cnp_bin *bin)
{
	group->windows += bin->windows;
	group->cnps += bin->cnps;
	group->gbps += bin->gbps;
	group->lowest_gbps = fmin(group->lowest_gbps, bin->lowest_gbps);
	group->highest_gbps = fmax(group->highest_gbps, bin->highest_gbps);
}

/* Returns how many there are: none unless some window had a CNP. Those without form their own
 * group. */
static size_t group_bins(const struct rs_cnp_bin *bins, struct rs_cnp_bin *groups)
{
	size_t used = 0, seen = 0, first = bins[0].windows > 0, count;

	for (size_t i = 1; i < RS_CNP_BINS; i++)
		used += bins[i].windows > 0;
	count = used < MAX_CNP_GROUPS - 1 ? used : MAX_CNP_GROUPS - 1;
	for (size_t i = 0; i < MAX_CNP_GROUPS; i++)
		groups[i] = i < first ? bins[0] : no_windows;
	for (size_t i = 1; used && i < RS_CNP_BINS; i++)
		if (bins[i].windows > 0)
			merge(&groups[first + seen++ * count / used], &bins[i]);
	return used ? first + count : 0;
}

static void write_cnps(FILE *out, const struct rs_script *script)
{
	const struct rs_report *report = script->report;
	const struct rs_cnp_windows *cnps = &script->downsampled->cnps;
	struct rs_cnp_bin groups[MAX_CNP_GROUPS], all = no_windows;
	size_t count = group_bins(cnps->bins, groups);
	double unit_gbps = script->rate_unit_gbps;
	struct rs_line label = { "" };

	fputs("\n# group; its mean CNPs; mean, lowest and highest rate; windows\n$cnps << END\n",
	      out);
	for (size_t i = 0; i < count; i++) {
		const struct rs_cnp_bin *group = &groups[i];

		fprintf(out, "%zu %.0f %.7g %.7g %.7g %.0f\n", i + 1, group->cnps / group->windows,
			group->gbps / group->windows / unit_gbps, group->lowest_gbps / unit_gbps,
			group->highest_gbps / unit_gbps, group->windows);
		merge(&all, group);
	}
	fprintf(out, "END\ncnp_groups = %zu\n", count);
	rs_script_number(out, "cnp_lowest", all.lowest_gbps / unit_gbps);
	rs_script_number(out, "cnp_highest", all.highest_gbps / unit_gbps);
	if (cnps->counter == SIZE_MAX)
		RS_SAY(label, "not recorded");
	else if (report->findings.evidence[cnps->counter].total == 0)
		RS_SAY(label, "counted: none");
	else if (!count)
		RS_SAY(label, "too few readings");
	else
		RS_SAY(label, "%s in a window of %s (n windows)",
		       rs_series_rows(report->run.series)->counter_names[cnps->counter],
		       rs_format_seconds(cnps->length_s).text);
	rs_script_text(out, "cnp_label", label.text);
}

static void write_figure(FILE *out, const char *name, const char *figure, double value)
{
	fprintf(out, "%s_", name);
	rs_script_number(out, figure, value);
}

/* Its block is $@name, and its variables begin with @name. Returns the unit of its times. */
static double write_average(FILE *out, const struct rs_script *script, const char *name,
			    const struct rs_cycle_average *average)
{
	double span_s = average->bin_s * (double)average->bin_count,
	       unit_s = span_s < 0.5 ? 1e-3 : 1;
	double unit_gbps = script->rate_unit_gbps, count = 0;
	double lowest_gbps = NAN, highest_gbps = NAN, lowest_us = NAN, highest_us = NAN;

	fprintf(out,
		"\n# time from the onset; mean, lowest and highest rate; count so far; round trip\n"
		"$%s << END\n",
		name);
	for (size_t i = 0; i < average->bin_count; i++) {
		const struct rs_cycle_average_bin *bin = &average->bins[i];
		double rtt_us = rs_cycle_average_rtt_us(bin);

		count += bin->rise / (double)average->stretches;
		if (bin->seconds == 0)
			continue;
		fprintf(out, "%.7g %.7g %.7g %.7g %.7g %.6g\n",
			(((double)i + 0.5) * average->bin_s - average->before_s) / unit_s,
			bin->gbit / bin->seconds / unit_gbps, bin->lowest_gbps / unit_gbps,
			bin->highest_gbps / unit_gbps, count, rtt_us);
		lowest_gbps = fmin(lowest_gbps, bin->lowest_gbps);
		highest_gbps = fmax(highest_gbps, bin->highest_gbps);
		lowest_us = fmin(lowest_us, rtt_us);
		highest_us = fmax(highest_us, rtt_us);
	}
	fprintf(out, "END\n%s_stretches = %zu; %s_unit = '%s'\n", name,
		isnan(lowest_gbps) ? 0 : average->stretches, name,
		unit_s < 1 ? "milliseconds" : "seconds");
	write_figure(out, name, "from", -average->before_s / unit_s);
	write_figure(out, name, "to", (span_s - average->before_s) / unit_s);
	write_figure(out, name, "lowest", lowest_gbps / unit_gbps);
	write_figure(out, name, "highest", highest_gbps / unit_gbps);
	write_figure(out, name, "rtt_lowest", lowest_us);
	write_figure(out, name, "rtt_highest", highest_us);
	write_figure(out, name, "count", count);
	return unit_s;
}

void rs_script_detail_panels(FILE *out, const struct rs_script *script)
{
	const struct rs_rows *rows = rs_series_rows(script->report->run.series);
	const struct rs_climb *climb = &script->report->findings.climb;
	const struct rs_cycle_average *average = &script->downsampled->average;
	double unit_s;

	write_cnps(out, script);
	unit_s = write_average(out, script, "climb", &script->downsampled->climb);
	rs_script_number(out, "climb_length", (climb->end_s - climb->start_s) / unit_s);
	write_average(out, script, "average", average);
	fprintf(out, "average_at_dips = %d\n", average->at_dips);
	rs_script_text(out, "average_counter",
		       average->counter == SIZE_MAX ? "" : rows->counter_names[average->counter]);
}
