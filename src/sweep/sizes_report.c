/* A sweep's folder, read back as a row for each size. */
#include <math.h>

#include "analysis/size_outliers.h"
#include "sweep/sizes.h"

/* Twice what doubling up to the largest message takes. */
enum { MAX_SIZES = 64 };

static int check_order(const char *folder, const json_t *sizes, struct rs_error *err)
{
	json_int_t last_bytes = 0;
	const json_t *size;
	size_t i;

	json_array_foreach(sizes, i, size) {
		json_int_t bytes = rs_json_get_integer(size, "bytes");

		if (bytes <= last_bytes || bytes > RS_MAX_SIZE_BYTES)
			return rs_refuse(err, "each folder below it can be analysed by itself",
					 "%s/" RS_RUN_FILE " is damaged: its sizes must rise from "
					 "1 B to 1 GiB at most",
					 folder);
		last_bytes = bytes;
	}
	return 0;
}

static int flag_rows(json_t *report, bool reverse, struct rs_error *err)
{
	struct rs_size_point points[MAX_SIZES];
	size_t places[MAX_SIZES], count = 0, i;
	json_t *rows = json_object_get(report, "rows"), *row;

	json_array_foreach(rows, i, row) {
		const json_t *direction = reverse ? json_object_get(row, "reverse") : row;

		if (!json_is_number(json_object_get(direction, "gbps")))
			continue;
		places[count] = i;
		points[count++] = (struct rs_size_point){
			.bytes = rs_json_get_number(row, "bytes"),
			.rate = fmax(0, rs_json_get_number(direction, "gbps")),
			.spread = rs_json_get_number(direction, "spread_gbps")
		};
	}
	if (rs_check_sizes(points, count, err))
		return -err->code;
	for (i = 0; i < count; i++) {
		if (!reverse || points[i].out_of_line)
			json_object_set_new(json_array_get(rows, places[i]), "out_of_line",
					    json_boolean(points[i].out_of_line));
		if (points[i].out_of_line)
			json_array_append_new(
				json_object_get(report, "flagged"),
				json_pack("{sI sI ss sb so}", "row", (json_int_t)places[i], "bytes",
					  (json_int_t)points[i].bytes, "why", "out-of-line",
					  "reverse", reverse, "expected_gbps",
					  rs_json_number(points[i].expected_rate)));
	}
	return 0;
}

static void add_rows(json_t *report, const char *folder, const json_t *sizes)
{
	json_t *rows = json_array(), *best = NULL, *size;
	size_t i;

	json_array_foreach(sizes, i, size) {
		json_t *row = json_pack("{sO}", "bytes", json_object_get(size, "bytes"));

		json_object_update_new(row, rs_step_figures(folder, size));
		if (json_is_number(json_object_get(row, "gbps")) &&
		    (!best || rs_json_get_number(row, "gbps") > rs_json_get_number(best, "gbps")))
			best = row;
		json_array_append_new(rows, row);
	}
	json_object_update_new(report,
			       json_pack("{sO? sO? so s[]}", "best_gbps",
					 json_object_get(best, "gbps"), "best_bytes",
					 json_object_get(best, "bytes"), "rows", rows, "flagged"));
}

json_t *rs_sweep_report(const char *folder, struct rs_error *err)
{
	json_t *report = rs_steps_load(folder, "sizes", MAX_SIZES, err);
	const json_t *sizes = json_object_get(report, "sizes");

	if (report && !check_order(folder, sizes, err)) {
		add_rows(report, folder, sizes);
		json_object_del(report, "sizes");
		if (!flag_rows(report, false, err) && !flag_rows(report, true, err))
			return report;
	}
	json_decref(report);
	return NULL;
}
