/* The test and the rows of perftest's table, from our run.json and report.json. */
#include "base/units.h"
#include "latency/format.h"
#include "perftest_table.h"
#include "sweep/sizes.h"

static void copy_keys(json_t *to, const json_t *from, const char *const *keys)
{
	for (; *keys; keys++)
		json_object_set(to, *keys, json_object_get(from, *keys));
}

json_t *rs_table_test(const json_t *manifest, enum rs_host host)
{
	static const char *const of_settings[] = { "op",	"transport", "qps",	"depth",
						   "mtu_bytes", "both_ways", "rdma_cm", NULL };
	static const char *const of_host[] = { "device", "gid_index", "lid", "gpu_kind", NULL };
	json_t *test = json_pack("{sb}", "simulated", rs_json_get_flag(manifest, "simulated"));

	copy_keys(test, json_object_get(manifest, "settings"), of_settings);
	copy_keys(test, json_object_get(json_object_get(manifest, "hosts"), rs_host_name(host)),
		  of_host);
	if (rs_json_text_is(manifest, "kind", RS_LATENCY_KIND))
		json_object_update_new(test, json_pack("{sb sb si}", "latency", true, "both_ways",
						       false, "depth", 1));
	return test;
}

json_t *rs_table_rate_row(double bytes, double seconds, double gbps, double reverse_gbps)
{
	double messages_per_gbps = rs_bytes_from_gbit(seconds) / bytes;

	return json_pack("{so so so so so}", "bytes", rs_json_count(bytes), "iterations",
			 rs_json_count(gbps * messages_per_gbps), "gbps", rs_json_number(gbps),
			 "reverse_iterations", rs_json_count(reverse_gbps * messages_per_gbps),
			 "reverse_gbps", rs_json_number(reverse_gbps));
}

static json_t *row_of_run(const json_t *manifest, const json_t *report)
{
	const json_t *settings = json_object_get(manifest, "settings");
	double bytes = rs_json_get_number(settings, "size_bytes"),
	       from_s = rs_json_get_number(report, "from_s");
	json_t *row = rs_table_rate_row(
		bytes, rs_json_get_number(report, "to_s") - from_s,
		rs_json_get_figure(report, "mean_gbps"),
		rs_json_get_figure(json_object_get(report, "reverse"), "mean_gbps"));

	/* Without a margin the count is known exactly, and scripts look for that of -n. */
	if (from_s <= 0)
		json_object_set_new(
			row, "iterations",
			rs_json_count(rs_json_get_number(manifest, "total_bytes") / bytes));
	if (from_s <= 0 && rs_json_get_flag(settings, "both_ways") &&
	    rs_json_get_count(settings, "messages"))
		json_object_set(row, "reverse_iterations", json_object_get(row, "iterations"));
	/* The report's mean lacks the last row of -n, which may be half of such a run. */
	if (from_s <= 0 && rs_json_text_is(manifest, "status", "complete") &&
	    rs_json_get_number(settings, "duration_s") <= 0) {
		json_object_set(row, "gbps", json_object_get(manifest, "counted_gbps"));
		json_object_set(row, "reverse_gbps",
				json_object_get(manifest, "counted_gbps_reverse"));
	}
	return row;
}

static json_t *row_of_size(const json_t *size)
{
	return rs_table_rate_row(rs_json_get_number(size, "bytes"),
				 rs_json_get_number(size, "seconds"),
				 rs_json_get_figure(size, "gbps"),
				 rs_json_get_figure(json_object_get(size, "reverse"), "gbps"));
}

static json_t *row_of_pings(const json_t *size, enum rs_host host)
{
	static const char *const keys[] = { "min_us",	       "typical_us",	   "mean_us",
					    "trimmed_mean_us", "trimmed_stdev_us", "trimmed_max_us",
					    "trimmed_p99_us",  "trimmed_p99_9_us", NULL };
	const json_t *pings = json_object_get(size, rs_host_name(host));
	json_t *row = json_pack("{sO? sO?}", "bytes", json_object_get(size, "bytes"), "iterations",
				json_object_get(pings, "pings"));

	copy_keys(row, pings, keys);
	return row;
}

/* Takes ownership of @row. Like perftest, we give no figure for a test that failed. */
static void add_if_measured(json_t *rows, json_t *row, const json_t *outcome)
{
	if (!rs_json_text_is(outcome, "status", "failed") &&
	    (json_is_number(json_object_get(row, "gbps")) ||
	     json_is_number(json_object_get(row, "mean_us"))))
		json_array_append(rows, row);
	json_decref(row);
}

json_t *rs_table_rows(const json_t *manifest, const json_t *report, enum rs_host host)
{
	bool latency = rs_json_text_is(manifest, "kind", RS_LATENCY_KIND);
	json_t *rows = json_array();
	const json_t *size;

	if (rs_json_text_is(manifest, "kind", "run"))
		add_if_measured(rows, row_of_run(manifest, report), manifest);
	else if (latency || rs_json_text_is(manifest, "kind", RS_SWEEP_KIND))
		for (size_t i = 0; (size = rs_json_get_item(report, "rows", i)); i++)
			add_if_measured(
				rows, latency ? row_of_pings(size, host) : row_of_size(size), size);
	return rows;
}
