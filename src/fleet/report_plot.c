/* Writes a fleet as gnuplot variables and data blocks, ahead of plots/fleet.gp. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/embed.h"
#include "report/gnuplot_script.h"
#include "report_private.h"

RS_EMBED(rs_fleet_gp, "plots/fleet.gp");

/* A cell of the map keeps three pixels each way, so that one bad flow in a thousand shows. */
enum { MAX_LANES = 256, MAX_SLICES = 340, MAX_NAMES = 32, MAX_HIGHLIGHTED = 3 };

struct map {
	const json_t *report;
	const struct rs_picture *picture;
	size_t flows, per_lane, lanes, slices;
	double from_s, slice_s, unit_gbps;

	size_t lane;		 /* Of the flow being read. */
	double gbit[MAX_SLICES]; /* Of all flows. NAN where nothing was measured. */
	double lowest[MAX_LANES]
		     [MAX_SLICES]; /* Of the rows in the slice, so that no dip can hide. */
};

/* A row that barely overlaps a slice, as when a clock is a little off, does not count for it. */
#define MIN_OVERLAP 0.25

static void add_row(void *context, const struct rs_row *row)
{
	struct map *map = context;
	double first = (row->start_s - map->from_s) / map->slice_s;
	double end = fmin((row->end_s - map->from_s) / map->slice_s, (double)map->slices);

	if (isnan(row->gbps) || !(first < end))
		return;
	for (size_t slice = (size_t)fmax(first, 0); (double)slice < end; slice++) {
		double part = fmin(end, (double)slice + 1) - fmax(first, (double)slice);
		double *lowest = &map->lowest[map->lane][slice];

		map->gbit[slice] = fmax(map->gbit[slice], 0) + row->gbps * part * map->slice_s;
		if (part >= MIN_OVERLAP * fmin(1, end - first))
			*lowest = fmin(*lowest, row->gbps);
	}
}

static double row_s(const json_t *flow)
{
	return (rs_json_get_figure(flow, "to_s") - rs_json_get_figure(flow, "from_s")) /
	       rs_json_get_figure(flow, "rows");
}

static void lay_out(struct map *map)
{
	const json_t *report = map->report;
	double span_s = rs_json_get_figure(report, "to_s") - rs_json_get_figure(report, "from_s");
	double rows = span_s / rs_fleet_median(report, row_s);

	map->flows = rs_json_get_length(report, "flows");
	map->per_lane = MAX((map->flows + MAX_LANES - 1) / MAX_LANES, 1);
	map->lanes = MAX((map->flows + map->per_lane - 1) / map->per_lane, 1);
	map->slices = (size_t)fmin(fmax(round(rows), 2), MAX_SLICES);
	map->from_s = span_s > 0 ? rs_json_get_figure(report, "from_s") : 0;
	map->slice_s = (span_s > 0 ? span_s : 1) / (double)map->slices;
	map->unit_gbps = rs_json_get_figure(report, "median_gbps") < 1 ? 1e-3 : 1;
	for (size_t slice = 0; slice < map->slices; slice++) {
		map->gbit[slice] = NAN;
		for (size_t lane = 0; lane < map->lanes; lane++)
			map->lowest[lane][slice] = NAN;
	}
}

static int fill(struct map *map, const char *parent, struct rs_error *err)
{
	const json_t *flow;

	for (size_t i = 0; (flow = rs_json_get_item(map->report, "flows", i)); i++) {
		map->lane = i / map->per_lane;
		if (!isnan(rs_fleet_mean_gbps(flow)) &&
		    rs_fleet_scan(parent, flow, add_row, map, err))
			return -err->code;
	}
	return 0;
}

static void write_rate(FILE *out, const struct map *map, double gbps)
{
	if (isfinite(gbps))
		fprintf(out, " %.5g", gbps / map->unit_gbps);
	else
		fputs(" NaN", out);
}

static void write_headings(FILE *out, const struct map *map)
{
	const json_t *report = map->report;
	size_t lost = rs_json_get_length(report, "lost_ranks");
	struct rs_line note = { "" };

	if (lost > 1)
		RS_SAY(note, "%zu ranks lost; first, ", lost);
	if (lost)
		RS_SAY(note, "%.130s",
		       rs_json_get_text(rs_json_get_item(report, "lost_ranks", 0), "text"));
	else if (rs_json_get_length(report, "worst"))
		RS_SAY(note, "Worst: %.90s: %.70s",
		       rs_json_get_text(rs_json_get_item(report, "worst", 0), "name"),
		       rs_json_get_text(rs_json_get_item(report, "worst", 0), "reason"));
	rs_script_begin(out, map->picture);
	rs_script_text(out, "title_line", rs_fleet_title(report).text);
	rs_script_text(out, "headline", rs_fleet_headline(report).text);
	rs_script_text(out, "note_line", note.text);
	rs_script_text(out, "noun", rs_fleet_watches(report) ? "port" : "flow");
	rs_script_text(out, "rate_unit", map->unit_gbps < 1 ? "Mb/s" : "Gb/s");
	rs_script_number(out, "from", map->from_s);
	rs_script_number(out, "slice", map->slice_s);
	fprintf(out, "slices = %zu\nlanes = %zu\nper_lane = %zu\n", map->slices, map->lanes,
		map->per_lane);
}

static bool is_highlighted(const json_t *report, const json_t *flow)
{
	for (size_t i = 0; i < MAX_HIGHLIGHTED; i++)
		if (rs_json_text_is(rs_json_get_item(report, "worst", i), "folder",
				    rs_json_get_text(flow, "folder")))
			return true;
	return false;
}

static void write_name(FILE *out, const struct map *map, size_t index, size_t at, bool worst)
{
	const json_t *flow = rs_json_get_item(map->report, "flows", at);
	const json_t *from = json_object_get(flow, "from"), *to = json_object_get(flow, "to");
	struct rs_line variable = { "" }, name = { "" };

	RS_SAY(name, "%zu: %.16s", rs_json_get_count(flow, "rank"), rs_json_get_text(from, "host"));
	RS_SAY(name, to ? " > %.16s" : " %.16s",
	       to ? rs_json_get_text(to, "host") : rs_json_get_text(from, "port"));
	RS_SAY(variable, "names[%zu]", index);
	rs_script_text(out, variable.text, name.text);
	fprintf(out, "name_lanes[%zu] = %zu; name_is_worst[%zu] = %d\n", index, at / map->per_lane,
		index, worst);
}

static bool is_crowded(const size_t *named, size_t count, size_t flow, size_t step)
{
	for (size_t i = 0; i < count; i++)
		if (MAX(named[i], flow) - MIN(named[i], flow) < step)
			return true;
	return false;
}

/* The worst get their names, and then as many others as fit. */
static void write_names(FILE *out, const struct map *map)
{
	size_t step = MAX((map->flows + MAX_NAMES - 1) / MAX_NAMES, 1), count = 0;
	size_t named[MAX_NAMES + MAX_HIGHLIGHTED], capacity = RS_COUNT_OF(named);

	fprintf(out, "array names[%zu]; array name_lanes[%zu]; array name_is_worst[%zu]\n",
		capacity, capacity, capacity);
	for (int worst = 1; worst >= 0; worst--) {
		for (size_t i = 0; i < map->flows && count < capacity; i += worst ? 1 : step) {
			if ((worst && !is_highlighted(map->report,
						      rs_json_get_item(map->report, "flows", i))) ||
			    is_crowded(named, count, i, (2 * step + 2) / 3))
				continue;
			named[count++] = i;
			write_name(out, map, count, i, worst);
		}
	}
	fprintf(out, "name_count = %zu\n", count);
}

static void write_map(FILE *out, const struct map *map)
{
	double min = NAN, max = NAN, max_gbit = 0;

	fputs("\n# A line for each lane, with the lowest rate in each slice\n$heat << END\n", out);
	/* gnuplot draws no image of one line. */
	for (size_t line = 0; line < MAX(map->lanes, 2); line++) {
		for (size_t slice = 0; slice < map->slices; slice++) {
			double gbps = map->lowest[MIN(line, map->lanes - 1)][slice];

			/* gnuplot warns of a NaN in a matrix. */
			write_rate(out, map, isnan(gbps) ? -1 : gbps);
			min = fmin(min, gbps);
			max = fmax(max, gbps);
		}
		fputc('\n', out);
	}
	fputs("END\n\n# The sum of all flows in each slice\n$total << END\n", out);
	for (size_t slice = 0; slice < map->slices; slice++) {
		write_rate(out, map, map->gbit[slice] / map->slice_s);
		fputc('\n', out);
		max_gbit = fmax(max_gbit, map->gbit[slice]);
	}
	fputs("END\n", out);
	rs_script_number(out, "least", min / map->unit_gbps);
	rs_script_number(out, "most", max / map->unit_gbps);
	rs_script_number(out, "most_total", max_gbit / map->slice_s / map->unit_gbps);
}

/* Each block starts with a line that draws nothing, since gnuplot refuses an empty one. */
static void write_marks(FILE *out, const struct map *map)
{
	const json_t *flow, *common, *dip;
	double max = 0;

	fputs("\n# lane, mean, whether among the worst, when its rank was lost\n"
	      "$flows << END\n-9 0 0 -1e9\n",
	      out);
	for (size_t i = 0; (flow = rs_json_get_item(map->report, "flows", i)); i++) {
		fprintf(out, "%zu", i / map->per_lane);
		write_rate(out, map, rs_fleet_mean_gbps(flow));
		fprintf(out, " %d %.9g\n", is_highlighted(map->report, flow),
			rs_json_get_flag(flow, "lost")
				? fmax(rs_json_get_figure(flow, "to_s"), map->from_s)
				: -1e9);
		max = fmax(max, rs_fleet_mean_gbps(flow));
	}
	fputs("END\n\n$common << END\n-1e9\n", out);
	for (size_t i = 0; (common = rs_json_get_item(map->report, "common_dips", i)); i++)
		for (size_t j = 0; (dip = rs_json_get_item(common, "dips", j)); j++)
			fprintf(out, "%.6f\n", rs_json_get_figure(dip, "time_s"));
	fprintf(out, "END\nhas_common = %d\n", rs_json_get_length(map->report, "common_dips") > 0);
	rs_script_number(out, "most_mean", max / map->unit_gbps);
}

static void write_script(FILE *out, const void *map)
{
	write_headings(out, map);
	write_names(out, map);
	write_map(out, map);
	write_marks(out, map);
	fprintf(out, "\n%s", rs_fleet_gp);
}

int rs_fleet_write_script(const char *folder, const json_t *report,
			  const struct rs_picture *picture, struct rs_error *err)
{
	struct map *map = calloc(1, sizeof(*map));
	int ret;

	if (!map)
		return rs_out_of_memory(err);
	map->report = report;
	map->picture = picture;
	lay_out(map);
	ret = fill(map, folder, err);
	if (!ret)
		ret = rs_replace_file(picture->script.text, write_script, map, err);
	free(map);
	return ret;
}
