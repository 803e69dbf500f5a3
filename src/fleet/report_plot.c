/* A fleet as a heat map. */
#include <stdlib.h>

#include "report/heat_map.h"
#include "report_private.h"

static double row_s(const json_t *flow)
{
	return (rs_json_get_figure(flow, "to_s") - rs_json_get_figure(flow, "from_s")) /
	       rs_json_get_figure(flow, "rows");
}

static struct rs_line note_of(const json_t *report)
{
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
	return note;
}

static bool is_highlighted(const json_t *report, const json_t *flow)
{
	for (size_t i = 0; i < RS_MAX_HIGHLIGHTED; i++)
		if (rs_json_text_is(rs_json_get_item(report, "worst", i), "folder",
				    rs_json_get_text(flow, "folder")))
			return true;
	return false;
}

static struct rs_map_series describe_flow(const json_t *report, const json_t *flow)
{
	const json_t *from = json_object_get(flow, "from"), *to = json_object_get(flow, "to");
	struct rs_map_series series = {
		.json = flow,
		.mean_gbps = rs_fleet_mean_gbps(flow),
		.highlighted = is_highlighted(report, flow),
		.lost = rs_json_get_flag(flow, "lost"),
		.lost_s = rs_json_get_figure(flow, "to_s"),
	};

	rs_append(series.name, sizeof(series.name), "%zu: %.16s", rs_json_get_count(flow, "rank"),
		  rs_json_get_text(from, "host"));
	rs_append(series.name, sizeof(series.name), to ? " > %.16s" : " %.16s",
		  to ? rs_json_get_text(to, "host") : rs_json_get_text(from, "port"));
	return series;
}

int rs_fleet_write_script(const char *folder, const json_t *report,
			  const struct rs_picture *picture, struct rs_error *err)
{
	size_t count = rs_json_get_length(report, "flows");
	struct rs_heat_map map = {
		.title = rs_fleet_title(report),
		.headline = rs_fleet_headline(report),
		.note = note_of(report),
		.axis_label = { "seconds from the common start" },
		.legend = "grey: not measured; a cross: its rank was lost",
		.noun = rs_fleet_watches(report) ? "port" : "flow",
		.nouns = rs_fleet_watches(report) ? "ports" : "flows",
		.from_s = rs_json_get_figure(report, "from_s"),
		.to_s = rs_json_get_figure(report, "to_s"),
		.row_s = rs_fleet_median(report, row_s),
		.typical_gbps = rs_json_get_figure(report, "median_gbps"),
		.common_dips = json_object_get(report, "common_dips"),
		.series = calloc(count + 1, sizeof(*map.series)),
		.count = count,
		.parent = folder,
		.scan = rs_fleet_scan,
	};
	int ret;

	if (!map.series)
		return rs_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		map.series[i] = describe_flow(report, rs_json_get_item(report, "flows", i));
	ret = rs_heat_map_write(&map, picture, err);
	free(map.series);
	return ret;
}
