/* Reads a latency run's folder, or a sweep's, into its report. */
#include "analysis/histogram.h"
#include "record/manifest.h"
#include "report_private.h"

enum { MAX_SIZES = 64, OUTLIERS_PER_SIZE = 5 };

#define COPY_AGAIN "copy the whole folder again, as `rocescope latency` wrote it"

static json_t *load(const char *folder, const char *name, struct rs_error *err)
{
	const struct rs_path path = rs_path("%s/%s", folder, name);
	json_t *json = rs_read_json(path.text, err);

	if (!json || json_is_object(json))
		return json;
	json_decref(json);
	rs_refuse(err, COPY_AGAIN, "cannot read %s: it holds no object", path.text);
	return NULL;
}

/* As text by name, without the names and addresses that always differ between hosts. */
static json_t *settings_of(json_t *manifest, enum rs_host host)
{
	static const char *const names[] = { "hostname", "device", "port",
					     "netdev",	 "gid",	   "pci_address" };
	const struct rs_run run = { .manifest = manifest };
	const json_t *facts = rs_run_host(&run, rs_host_name(host));
	json_t *all = rs_settings_of(&run), *own = json_object(), *value;
	size_t length = strlen(rs_host_name(host));
	const char *key;

	json_object_foreach(all, key, value)
		if (strncmp(key, rs_host_name(host), length) == 0 && key[length] == '.')
			json_object_set(own, key + length + 1, value);
	json_decref(all);
	for (size_t i = 0; i < RS_COUNT_OF(names); i++)
		json_object_del(own, names[i]);
	rs_json_set_text(own, "virtual_function",
			 rs_json_get_count(facts, "virtual_function") ? "yes" : "no");
	if (json_object_get(facts, "lmc"))
		json_object_set_new(own, "lmc",
				    json_sprintf("%zu", rs_json_get_count(facts, "lmc")));
	json_object_update(own, json_object_get(facts, "tuning"));
	return own;
}

static void describe_hosts(json_t *report, json_t *manifest)
{
	json_t *both = json_pack("[oo]", settings_of(manifest, RS_LOCAL),
				 settings_of(manifest, RS_REMOTE));

	json_object_set(report, "settings", json_object_get(manifest, "settings"));
	json_object_set(report, "hosts", json_object_get(manifest, "hosts"));
	json_object_set_new(report, "differences", rs_differing_settings(both));
	json_decref(both);
}

static json_t *load_figures(const char *folder, struct rs_error *err)
{
	json_t *figures = load(folder, RS_FIGURES_FILE, err);

	if (!figures || (rs_json_get_figure(started_by(figures, RS_LOCAL), "pings") >= 0 &&
			 rs_json_get_figure(started_by(figures, RS_REMOTE), "pings") >= 0))
		return figures;
	json_decref(figures);
	rs_refuse(err, COPY_AGAIN, "%s/" RS_FIGURES_FILE " is damaged: it lacks a host's pings",
		  folder);
	return NULL;
}

/* A run that was cut off in its first second has no figures, and gives no row. */
static int add_row(json_t *report, const char *folder, struct rs_error *err)
{
	json_t *manifest, *figures, *row;

	if (!rs_json_text_is(report, "status", "complete") &&
	    !rs_exists(rs_path("%s/" RS_FIGURES_FILE, folder).text))
		return 0;
	manifest = rs_manifest_load(folder, NULL, err);
	figures = manifest ? load_figures(folder, err) : NULL;
	if (figures) {
		if (!rs_json_get_length(report, "rows"))
			describe_hosts(report, manifest);
		row = json_pack(
			"{sO? sO?}", "bytes",
			json_object_get(json_object_get(manifest, "settings"), "size_bytes"),
			"status", json_object_get(manifest, "status"));
		json_object_update_new(row, figures);
		json_array_append_new(json_object_get(report, "rows"), row);
	}
	json_decref(manifest);
	return figures ? 0 : -err->code;
}

static int add_sizes(json_t *report, const char *folder, const json_t *sizes, struct rs_error *err)
{
	const json_t *row;

	for (size_t i = 0; i < json_array_size(sizes) && i < MAX_SIZES; i++) {
		int64_t bytes = json_integer_value(json_array_get(sizes, i));

		if (add_row(report, rs_path("%s/" RS_LATENCY_SIZE_FOLDER, folder, bytes).text, err))
			return -err->code;
	}
	/* Each size's own folder has the rest. */
	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++)
		while (rs_json_get_length(row, "outliers") > OUTLIERS_PER_SIZE)
			json_array_remove(json_object_get(row, "outliers"),
					  rs_json_get_length(row, "outliers") - 1);
	json_object_del(json_object_get(report, "settings"), "size_bytes");
	return 0;
}

json_t *rs_latency_report(const char *folder, struct rs_error *err)
{
	json_t *manifest = rs_manifest_load(folder, NULL, err),
	       *sizes = json_object_get(manifest, "sizes"), *report;
	int ret;

	if (!manifest)
		return NULL;
	report = json_pack("{ss sb ss sf sb sO? sO* sO? s[] s[]}", "kind", RS_LATENCY_KIND,
			   "simulated", rs_json_get_flag(manifest, "simulated"), "latency_is", "",
			   "percentile_error", RS_HISTOGRAM_ERROR, "sweep", sizes != NULL, "status",
			   json_object_get(manifest, "status"), "failure",
			   json_object_get(manifest, "failure"), "start_utc",
			   json_object_get(manifest, "start_utc"), "findings", "rows");
	ret = sizes ? add_sizes(report, folder, sizes, err) : add_row(report, folder, err);
	json_decref(manifest);
	if (!ret && !rs_json_get_length(report, "rows"))
		ret = rs_refuse(err, "run again; " RS_LATENCY_FILE " has any rows that there are",
				"%s holds no " RS_FIGURES_FILE
				": the run ended within its first second",
				folder);
	if (ret) {
		json_decref(report);
		return NULL;
	}
	rs_json_set_text(report, "latency_is", rs_latency_words(report).phrase);
	json_object_set_new(report, "findings", rs_latency_findings(report));
	return report;
}

static void write_sizes(FILE *out, const void *report)
{
	static const char *const keys[] = {
		"pings",  "lost",     "min_us",	   "typical_us", "mean_us",   "stdev_us",
		"p99_us", "p99_9_us", "p99_99_us", "max_us",	 "max_cause", "outlier_count",
	};
	const json_t *row;

	fputs("bytes,from", out);
	for (size_t k = 0; k < RS_COUNT_OF(keys); k++)
		fprintf(out, ",%s", keys[k]);
	fputc('\n', out);
	for (size_t i = 0; (row = rs_json_get_item(report, "rows", i)); i++) {
		for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
			fprintf(out, "%zu,%s,", rs_json_get_count(row, "bytes"),
				rs_host_name(host));
			rs_write_latency_cells(out, started_by(row, host), keys, RS_COUNT_OF(keys));
		}
	}
}

int rs_latency_save_tables(const json_t *report, const char *out, struct rs_error *err)
{
	if (!rs_json_get_flag(report, "sweep"))
		return 0;
	return rs_replace_file(rs_path("%s/" RS_LATENCY_SIZES_FILE, out).text, write_sizes, report,
			       err);
}
