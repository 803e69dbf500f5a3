#include "report/several_series.h"

#include <stdlib.h>

#include "base/clock.h"
#include "peer_rates.h"
#include "report/heat_map.h"
#include "report/long_run.h"
#include "report/ranking.h"

/* Those that do not stand out are listed only up to this place. */
enum { MAX_LISTED = 16 };

#define MIN_CLOCK_AXIS_S 120.0

/* A watch's own ports have no name in their run.json. */
static json_t *describe_port(const json_t *host)
{
	json_int_t port = rs_json_get_integer(host, "port");
	const char *device = rs_json_get_text(host, "device");

	return json_pack("{so so sI}", "name",
			 rs_json_text(port == 1 ? device : rs_path("%s/%lld", device, port).text),
			 "device", rs_json_text(device), "port", port);
}

json_t *rs_describe_series(const struct rs_report *report, const char *folder)
{
	const struct rs_run *run = &report->run;
	const char *name = rs_json_get_text(run->manifest, "name");
	json_t *item = name[0] ? json_pack("{so}", "name", rs_json_text(name))
			       : describe_port(rs_run_host(run, "local"));
	json_t *rows = json_array(), *row;

	json_object_set_new(item, "folder", json_string(folder));
	rs_json_set_number(item, "link_gbps",
			   run->conditions.link_gbps > 0 ? run->conditions.link_gbps : NAN);
	if (run->clock.kind == RS_CLOCK_UTC)
		rs_json_set_text(item, "start_utc", rs_format_utc(run->clock.start_ns).text);
	if (run->clock.kind == RS_CLOCK_WITHOUT_ZONE)
		rs_json_set_text(item, "start_local", rs_format_wall_clock(&run->clock, 0).text);
	json_object_update_new(item, rs_report_to_json(report));
	for (size_t i = 0; (row = rs_stored_row(&run->perftest_rows, i)); i++)
		json_array_append_new(rows, row);
	if (json_array_size(rows))
		json_object_set(item, "rows", rows);
	json_decref(rows);
	return item;
}

json_t *rs_rank_series(const char *parent, json_t *series, struct rs_error *err)
{
	const json_t *first = json_array_get(series, 0);
	json_t *report = json_pack("{sb sO}", "simulated", rs_json_get_flag(first, "simulated"),
				   "series", series);

	if (!report) {
		rs_out_of_memory(err);
		return NULL;
	}
	if (json_object_get(first, "port"))
		json_object_set(report, "ports", series);
	if (!rs_compare_rates(parent, series, err) && !rs_rank_ports(series, err))
		return report;
	json_decref(report);
	return NULL;
}

static const char *nouns_of(const json_t *report)
{
	return json_object_get(report, "ports") ? "ports" : "series";
}

static size_t count_notable(const json_t *report)
{
	size_t count = 0;

	while (rs_json_get_flag(rs_json_get_item(report, "series", count), "notable"))
		count++;
	return count;
}

static struct rs_line title_of(const json_t *report)
{
	struct rs_line title = { "" };

	RS_SAY(title, "%zu %s, worst first%s", rs_json_get_length(report, "series"),
	       nouns_of(report), rs_json_get_flag(report, "simulated") ? " (simulated)" : "");
	return title;
}

static void print_figures(FILE *out, const json_t *item)
{
	const json_t *watch = json_object_get(item, "watch");
	const json_t *row = rs_json_get_item(item, "rows", 0);

	if (watch)
		rs_print_watch_directions(out, watch, 4);
	else if (rs_json_get_figure(item, "mean_gbps") >= 0)
		fprintf(out, "    Mean %s, lowest row %s\n",
			rs_format_rate(rs_json_get_figure(item, "mean_gbps")).text,
			rs_format_rate(rs_json_get_figure(item, "min_gbps")).text);
	else if (rs_series_gbps(item) >= 0)
		fprintf(out, "    %s%s\n", rs_json_get_length(item, "rows") > 1 ? "At best " : "",
			rs_format_rate(rs_series_gbps(item)).text);
	else if (row)
		fprintf(out, "    Typically %g us, with %.0f B\n",
			rs_json_get_figure(row, "typical_us"), rs_json_get_figure(row, "bytes"));
}

void rs_print_several_series(FILE *out, const json_t *report)
{
	size_t count = rs_json_get_length(report, "series"), notable = count_notable(report), i;
	const json_t *worst = rs_json_get_item(report, "series", 0);

	fprintf(out, "%s\n", title_of(report).text);
	for (i = 0; i < count && (i < notable || i < MAX_LISTED); i++) {
		const json_t *item = rs_json_get_item(report, "series", i);
		struct rs_line lead = { "" }, text = { "" };

		RS_SAY(lead, "%2zu. ", i + 1);
		RS_SAY(text, "%s: %s", rs_json_get_text(item, "name"),
		       rs_json_get_text(item, "reason"));
		rs_print_wrapped(out, lead.text, "    ", rs_printable(text.text).text);
		print_figures(out, item);
	}
	if (i < count)
		fprintf(out, "The other %zu do not stand out; --json lists them.\n", count - i);
	if (notable)
		rs_print_paragraph(out, "Next: for the full report on %s, analyze its folder, %s%s",
				   rs_json_get_text(worst, "name"),
				   rs_json_get_text(worst, "folder"),
				   json_object_get(report, "ports") ? "" : ", which --out saves");
	for (size_t listed = 0; listed < i && json_object_get(worst, "every"); listed++) {
		const json_t *item = rs_json_get_item(report, "series", listed);

		fprintf(out, "\n%s:", rs_json_get_text(item, "name"));
		rs_print_stretches(out, json_object_get(item, "every"));
	}
}

bool rs_has_series_to_draw(const json_t *report)
{
	return rs_time_axis_of(json_object_get(report, "series")).row_s > 0;
}

static void set_axis(struct rs_heat_map *map, const json_t *series)
{
	const char *utc = rs_json_get_text(json_array_get(series, 0), "start_utc");
	const char *start =
		utc[0] ? utc : rs_json_get_text(json_array_get(series, 0), "start_local");
	struct rs_time_axis axis = rs_time_axis_of(series);
	struct rs_clock_time began;

	map->from_s = axis.from_s;
	map->to_s = axis.to_s;
	map->row_s = axis.row_s;
	if (!rs_parse_clock_time(start, &began)) {
		RS_SAY(map->axis_label, "seconds");
	} else if (axis.to_s - axis.from_s < MIN_CLOCK_AXIS_S) {
		RS_SAY(map->axis_label, "seconds from %.19s%s", start, utc[0] ? "Z" : "");
	} else {
		RS_SAY(map->axis_label, "%s; the recording began on %.10s",
		       utc[0] ? "UTC" : "local time", start);
		map->origin_utc_s = rs_seconds(began.ns);
	}
}

int rs_write_several_series_script(const char *parent, const json_t *report,
				   const struct rs_picture *picture, struct rs_error *err)
{
	const json_t *series = json_object_get(report, "series"), *item = json_array_get(series, 0);
	size_t count = json_array_size(series), notable = count_notable(report), bursty = 0;
	struct rs_heat_map map = {
		.title = title_of(report),
		.legend = "grey: not measured",
		.noun = json_object_get(report, "ports") ? "port" : "series",
		.nouns = nouns_of(report),
		.series = calloc(count + 1, sizeof(*map.series)),
		.count = count,
		.parent = parent,
		.scan = rs_scan_series,
	};
	int ret;

	if (!map.series)
		return rs_out_of_memory(err);
	set_axis(&map, series);
	RS_SAY(map.headline, notable == 1 ? "%zu stands out" : "%zu stand out", notable);
	if (notable)
		RS_SAY(map.note, "%.60s: %.130s", rs_json_get_text(item, "name"),
		       rs_json_get_text(item, "reason"));
	for (size_t i = 0; (item = json_array_get(series, i)); i++) {
		map.series[i] = (struct rs_map_series){ item, .mean_gbps = rs_series_gbps(item),
							.highlighted = i < notable &&
								       i < RS_MAX_HIGHLIGHTED };
		rs_copy_printable(map.series[i].name, sizeof(map.series[i].name),
				  rs_json_get_text(item, "name"));
		map.typical_gbps = fmax(map.typical_gbps, map.series[i].mean_gbps);
		bursty += rs_watch_is_bursty(json_object_get(item, "watch"));
	}
	map.shows_highest = 2 * bursty >= count;
	ret = rs_heat_map_write(&map, picture, err);
	free(map.series);
	return ret;
}
