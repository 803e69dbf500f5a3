/* Writes the lanes as gnuplot variables and data blocks, ahead of plots/heat_map.gp. */
#include "report/heat_map.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/embed.h"
#include "base/json.h"
#include "report/gnuplot_script.h"

RS_EMBED(rs_heat_map_gp, "plots/heat_map.gp");

/* A cell of the map keeps three pixels each way, so that one bad series in a thousand shows. */
enum { MAX_LANES = 256, MAX_SLICES = 340, MAX_NAMES = 32, MAX_COLUMN_NAMES = 64 };

struct map {
	const struct rs_heat_map *spec;
	const struct rs_picture *picture;
	size_t per_lane, lanes, slices;
	double from_s, slice_s, unit_gbps;

	double gbit[MAX_SLICES];	     /* Of all series. NAN where nothing was measured. */
	double current[MAX_SLICES];	     /* Of the series being read. */
	double cells[MAX_LANES][MAX_SLICES]; /* The lowest of a lane's series. */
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

		map->gbit[slice] = fmax(map->gbit[slice], 0) + row->gbps * part * map->slice_s;
		if (part >= MIN_OVERLAP * fmin(1, end - first))
			map->current[slice] = (map->spec->shows_highest ? fmax : fmin)(
				map->current[slice], row->gbps);
	}
}

static void lay_out(struct map *map)
{
	const struct rs_heat_map *spec = map->spec;
	double span_s = spec->to_s - spec->from_s;

	map->per_lane = MAX((spec->count + MAX_LANES - 1) / MAX_LANES, 1);
	map->lanes = MAX((spec->count + map->per_lane - 1) / map->per_lane, 1);
	map->slices = (size_t)fmin(fmax(round(span_s / spec->row_s), 2), MAX_SLICES);
	map->from_s = span_s > 0 ? spec->from_s : 0;
	map->slice_s = (span_s > 0 ? span_s : 1) / (double)map->slices;
	map->unit_gbps = spec->typical_gbps < 1 ? 1e-3 : 1;
	for (size_t slice = 0; slice < map->slices; slice++) {
		map->gbit[slice] = NAN;
		for (size_t lane = 0; lane < map->lanes; lane++)
			map->cells[lane][slice] = NAN;
	}
}

static int fill(struct map *map, struct rs_error *err)
{
	const struct rs_heat_map *spec = map->spec;

	for (size_t i = 0; i < spec->count; i++) {
		double *cells = map->cells[i / map->per_lane];

		for (size_t slice = 0; slice < map->slices; slice++)
			map->current[slice] = NAN;
		if (!isnan(spec->series[i].mean_gbps) &&
		    spec->scan(spec->parent, spec->series[i].json, add_row, map, err))
			return -err->code;
		for (size_t slice = 0; slice < map->slices; slice++)
			cells[slice] = fmin(cells[slice], map->current[slice]);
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
	const struct rs_heat_map *spec = map->spec;

	rs_script_begin(out, map->picture);
	rs_script_text(out, "title_line", spec->title.text);
	rs_script_text(out, "headline", spec->headline.text);
	rs_script_text(out, "note_line", spec->note.text);
	rs_script_text(out, "axis_label", spec->axis_label.text);
	rs_script_text(out, "legend", spec->legend);
	rs_script_text(out, "noun", spec->noun);
	rs_script_text(out, "nouns", spec->nouns);
	rs_script_text(out, "extreme", spec->shows_highest ? "Highest" : "Lowest");
	rs_script_text(out, "rate_unit", map->unit_gbps < 1 ? "Mb/s" : "Gb/s");
	fprintf(out, "from = %.6f\nby_clock = %d\n", spec->origin_utc_s + map->from_s,
		spec->origin_utc_s != 0);
	rs_script_number(out, "slice", map->slice_s);
	fprintf(out, "slices = %zu\nlanes = %zu\nper_lane = %zu\n", map->slices, map->lanes,
		map->per_lane);
}

static bool is_crowded(const size_t *named, size_t count, size_t series, size_t step)
{
	for (size_t i = 0; i < count; i++)
		if (MAX(named[i], series) - MIN(named[i], series) < step)
			return true;
	return false;
}

/* The worst get their names, and then as many others as fit. */
static void write_names(FILE *out, const struct map *map)
{
	size_t step = MAX((map->spec->count + MAX_NAMES - 1) / MAX_NAMES, 1), count = 0;
	size_t named[MAX_NAMES + RS_MAX_HIGHLIGHTED], capacity = RS_COUNT_OF(named);

	fprintf(out, "array names[%zu]; array name_lanes[%zu]; array name_is_worst[%zu]\n",
		capacity, capacity, capacity);
	for (int worst = 1; worst >= 0; worst--) {
		for (size_t i = 0; i < map->spec->count && count < capacity;
		     i += worst ? 1 : step) {
			if ((worst && !map->spec->series[i].highlighted) ||
			    is_crowded(named, count, i, (2 * step + 2) / 3))
				continue;
			named[count++] = i;
			rs_script_element(out, "names", count, "%s", map->spec->series[i].name);
			fprintf(out, "name_lanes[%zu] = %zu; name_is_worst[%zu] = %d\n", count,
				i / map->per_lane, count, worst);
		}
	}
	fprintf(out, "name_count = %zu\n", count);
}

static void write_columns(FILE *out, const struct map *map)
{
	size_t count = json_array_size(map->spec->columns),
	       step = MAX((count + MAX_COLUMN_NAMES - 1) / MAX_COLUMN_NAMES, 1);

	fprintf(out, "column_count = %zu\ncolumn_step = %zu\narray column_names[%d]\n",
		(count + step - 1) / step, step, MAX_COLUMN_NAMES);
	for (size_t i = 0; i < count; i += step)
		rs_script_element(out, "column_names", i / step + 1, "%.14s",
				  json_string_value(json_array_get(map->spec->columns, i)));
}

static void write_map(FILE *out, const struct map *map)
{
	double min = NAN, max = NAN, max_gbit = 0;

	fputs("\n# A line for each lane, with its rate in each slice\n$heat << END\n", out);
	/* gnuplot draws no image of one line. */
	for (size_t line = 0; line < MAX(map->lanes, 2); line++) {
		for (size_t slice = 0; slice < map->slices; slice++) {
			double gbps = map->cells[MIN(line, map->lanes - 1)][slice];

			/* gnuplot warns of a NaN in a matrix. */
			write_rate(out, map, isnan(gbps) ? -1 : gbps);
			min = fmin(min, gbps);
			max = fmax(max, gbps);
		}
		fputc('\n', out);
	}
	fputs("END\n\n# The sum of all series in each slice\n$total << END\n", out);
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
	const struct rs_heat_map *spec = map->spec;
	const json_t *common, *dip;
	double max = 0;

	fputs("\n# lane, mean, whether among the worst, when its rank was lost\n"
	      "$flows << END\n-9 0 0 -1e9\n",
	      out);
	for (size_t i = 0; i < spec->count; i++) {
		const struct rs_map_series *series = &spec->series[i];

		fprintf(out, "%zu", i / map->per_lane);
		write_rate(out, map, series->mean_gbps);
		fprintf(out, " %d %.9g\n", series->highlighted,
			series->lost ? fmax(series->lost_s, map->from_s) : -1e9);
		max = fmax(max, series->mean_gbps);
	}
	fputs("END\n\n$common << END\n-1e9\n", out);
	for (size_t i = 0; (common = json_array_get(spec->common_dips, i)); i++)
		for (size_t j = 0; (dip = rs_json_get_item(common, "dips", j)); j++)
			fprintf(out, "%.6f\n", rs_json_get_figure(dip, "time_s"));
	fprintf(out, "END\nhas_common = %d\n", json_array_size(spec->common_dips) > 0);
	rs_script_number(out, "most_mean", max / map->unit_gbps);
}

static void write_script(FILE *out, const void *map)
{
	write_headings(out, map);
	write_names(out, map);
	write_columns(out, map);
	write_map(out, map);
	write_marks(out, map);
	fprintf(out, "\n%s", rs_heat_map_gp);
}

int rs_heat_map_write(const struct rs_heat_map *spec, const struct rs_picture *picture,
		      struct rs_error *err)
{
	struct map *map = calloc(1, sizeof(*map));
	int ret;

	if (!map)
		return rs_out_of_memory(err);
	map->spec = spec;
	map->picture = picture;
	lay_out(map);
	ret = fill(map, err);
	if (!ret)
		ret = rs_replace_file(picture->script.text, write_script, map, err);
	free(map);
	return ret;
}
