/* The matrix as a heat map: a lane for each port that sends, a column for each host that receives.
 */
#include <stdlib.h>

#include "report/heat_map.h"
#include "sheet_private.h"

/* The rates from each port to each host; with --cross-rail, the lowest. */
struct matrix {
	float *gbps;
	size_t hosts;
};

static int scan(const void *context, const json_t *port, rs_row_visitor *visit, void *map,
		struct rs_error *err)
{
	const struct matrix *matrix = context;
	const float *lane = matrix->gbps + rs_json_get_count(port, "rank") * matrix->hosts;

	(void)err;
	for (size_t host = 0; host < matrix->hosts; host++)
		visit(map, &(struct rs_row){ (double)host, (double)host + 1, .gbps = lane[host] });
	return 0;
}

static void fill(const struct rs_pairs *pairs, struct matrix *matrix)
{
	const struct rs_pair_flow *flow;

	for (size_t i = 0; i < pairs->port_count * matrix->hosts; i++)
		matrix->gbps[i] = NAN;
	for (size_t i = 0; (flow = rs_queue_at(&pairs->flows, i)); i++) {
		float *cell =
			&matrix->gbps[flow->from * matrix->hosts + pairs->places[flow->to].host];

		if (!flow->retest)
			*cell = fminf(*cell, (float)flow->gbps);
	}
}

static int by_rail(const void *left, const void *right)
{
	const json_t *a = ((const struct rs_map_series *)left)->json,
		     *b = ((const struct rs_map_series *)right)->json;
	const char *key =
		rs_json_get_count(a, "rail") == rs_json_get_count(b, "rail") ? "rank" : "rail";

	return (int)(rs_json_get_integer(a, key) - rs_json_get_integer(b, key));
}

/* The ports of the first faults that are a port's own get their names in any case. */
static void list_lanes(const json_t *sheet, struct rs_heat_map *map)
{
	size_t highlighted = 0;
	const json_t *fault;

	for (size_t i = 0; i < map->count; i++) {
		const json_t *port = rs_json_get_item(sheet, "ports", i);

		map->series[i] = (struct rs_map_series){ port, .mean_gbps = rs_json_get_figure(
								       port, "send_gbps") };
		rs_append(map->series[i].name, sizeof(map->series[i].name), "%.32s",
			  rs_json_get_text(port, "name"));
	}
	for (size_t i = 0;
	     highlighted < RS_MAX_HIGHLIGHTED && (fault = rs_json_get_item(sheet, "faults", i));
	     i++)
		if (rs_json_get_length(fault, "ranks") == 1) {
			map->series[json_integer_value(rs_json_get_item(fault, "ranks", 0))]
				.highlighted = true;
			highlighted++;
		}
	qsort(map->series, map->count, sizeof(*map->series), by_rail);
}

static int write_map(const struct rs_pairs *pairs, const json_t *sheet,
		     const struct rs_picture *picture, struct rs_error *err)
{
	size_t hosts = json_array_size(pairs->hosts);
	struct matrix matrix = { calloc(pairs->port_count * hosts, sizeof(float)), hosts };
	struct rs_heat_map map = {
		.title = rs_sheet_title(sheet),
		.axis_label = { "the host that receives" },
		.legend = "a dark row: a slow sender; a dark column: a slow receiver; grey: not "
			  "measured",
		.noun = "sender",
		.nouns = "senders",
		.to_s = (double)hosts,
		.row_s = 1,
		.typical_gbps = rs_json_get_figure(sheet, "best_gbps"),
		.columns = pairs->hosts,
		.series = calloc(pairs->port_count, sizeof(*map.series)),
		.count = pairs->port_count,
		.parent = &matrix,
		.scan = scan,
	};
	int ret;

	RS_SAY(map.headline, "%.160s", rs_json_get_text(sheet, "headline"));
	if (matrix.gbps && map.series) {
		fill(pairs, &matrix);
		list_lanes(sheet, &map);
		ret = rs_heat_map_write(&map, picture, err);
	} else {
		ret = rs_out_of_memory(err);
	}
	free(matrix.gbps);
	free(map.series);
	return ret;
}

int rs_sheet_write_matrix(const char *folder, const json_t *sheet, const struct rs_picture *picture,
			  struct rs_error *err)
{
	struct rs_pairs pairs;
	int ret = rs_pairs_read(folder, &pairs, err);

	if (!ret)
		ret = write_map(&pairs, sheet, picture, err);
	rs_pairs_free(&pairs);
	return ret;
}
