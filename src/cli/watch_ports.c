#include "watch_ports.h"

#include <string.h>

#include "report/several_series.h"
#include "run_kinds.h"

#define KIND "ports"

struct rs_path rs_port_folder(const char *parent, const struct rs_listed_port *port)
{
	return rs_path("%s/%s-%u", parent, port->device, port->number);
}

int rs_save_port_list(const char *parent, const struct rs_watch_target *targets, size_t count,
		      struct rs_error *err)
{
	json_t *folders = json_array();
	json_t *manifest = rs_manifest_create(
		KIND, json_pack("{sb so}", "simulated", false, "folders", folders));
	int ret;

	for (size_t i = 0; manifest && i < count; i++)
		json_array_append_new(folders,
				      json_string(strrchr(targets[i].folder.text, '/') + 1));
	ret = rs_manifest_claim(parent, manifest, err);
	json_decref(manifest);
	return ret;
}

/* Each takes gnuplot half a second; `analyze` on a series' folder makes them later. */
enum { MAX_SAVED_RESULTS = 64 };

struct reading {
	const char *parent;
	const struct rs_show_options *show;
	bool saves_each;
	json_t *series;
	json_t *crossed;       /* By folder: the threshold that it crossed. */
	struct rs_error unmet; /* Of a threshold that could not be judged; its code is 0 if none. */
};

static void check_series(struct reading *reading, const struct rs_report *report, const char *name)
{
	struct rs_error err = { 0 };

	if (!rs_check_thresholds(report, reading->show->thresholds, &err))
		return;
	if (err.threshold_crossed)
		rs_json_set_text(reading->crossed, name, err.cause);
	else if (rs_json_get_length(json_object_get(report->run.manifest, "perftest"), "failures"))
		rs_json_set_text(reading->crossed, name, "--fail-*: its test failed");
	else
		reading->unmet = err;
}

static int add_series(struct reading *reading, const char *name, struct rs_error *err)
{
	struct rs_path folder = rs_path("%s/%s", reading->parent, name ? name : "");
	struct rs_report report;
	int ret;

	if (!name || strchr(name, '/'))
		return rs_refuse(err, "analyze each port's folder by itself",
				 "%s/" RS_RUN_FILE " lists something that is not a folder's name",
				 reading->parent);
	ret = rs_open_report(folder.text, reading->show->read, NULL, &report, err);
	if (ret)
		return ret;
	json_array_append_new(reading->series, rs_describe_series(&report, name));
	check_series(reading, &report, name);
	if (reading->saves_each)
		ret = rs_save_results(&report, folder.text, err);
	rs_report_close(&report);
	return ret;
}

/* One port that cannot be read must not hide the others. */
static int read_all(struct reading *reading, struct rs_error *err)
{
	json_t *manifest = rs_manifest_load(reading->parent, NULL, err);
	const json_t *folders = json_object_get(manifest, "folders");
	const char *out = reading->show->out;
	struct rs_error later;
	int ret = manifest ? 0 : -err->code;

	reading->saves_each = out && rs_is_same_file(out, reading->parent) &&
			      json_array_size(folders) <= MAX_SAVED_RESULTS;
	for (size_t i = 0; i < json_array_size(folders); i++) {
		if (!add_series(reading, json_string_value(json_array_get(folders, i)), &later))
			continue;
		if (ret && strcmp(err->cause, later.cause) != 0)
			rs_print_error(err);
		*err = later;
		ret = -err->code;
	}
	if (manifest && !json_array_size(folders))
		ret = rs_refuse(err, "analyze each port's folder by itself",
				"%s/" RS_RUN_FILE " lists no port", reading->parent);
	json_decref(manifest);
	return ret;
}

/* Names the worst series that crossed a threshold. */
static int check_all(const struct reading *reading, const json_t *report, struct rs_error *err)
{
	struct rs_thresholds thresholds = reading->show->thresholds;
	const json_t *item;

	for (size_t i = 0; (item = rs_json_get_item(report, "series", i)); i++) {
		const char *name = rs_json_get_text(item, "name"),
			   *why = rs_json_get_text(reading->crossed,
						   rs_json_get_text(item, "folder"));
		const json_t *below = json_object_get(item, "below_peers");
		bool fell = json_is_number(json_object_get(below, "from_s"));

		if (why[0])
			return rs_cross_threshold(err, "%.60s: %s", name, why);
		if (json_is_object(below) && (thresholds.healthy || (thresholds.no_dips && fell)))
			return rs_cross_threshold(err, "%.60s: --fail-%s: %s", name,
						  thresholds.healthy ? "unless-healthy" : "on-dips",
						  rs_json_get_text(below, "text"));
	}
	if (reading->unmet.code)
		*err = reading->unmet;
	return -reading->unmet.code;
}

static int publish(const char *parent, const json_t *report, const struct rs_show_options *show,
		   struct rs_error *err)
{
	struct rs_kind kind = rs_ports_kind;

	if (!rs_has_series_to_draw(report))
		kind.write_script = NULL;
	return rs_show_report(&kind, parent, report,
			      &(struct rs_show_options){ .out = show->out, .json = show->json },
			      err);
}

static int show_all(const char *parent, const struct rs_show_options *show, struct rs_error *err)
{
	struct reading reading = { parent, show, .series = json_array(), .crossed = json_object() };
	int ret = read_all(&reading, err);
	struct rs_error later, *next = ret ? &later : err;
	json_t *report = NULL;

	if (json_array_size(reading.series) &&
	    (!(report = rs_rank_series(parent, reading.series, next)) ||
	     publish(parent, report, show, next) || check_all(&reading, report, next)))
		ret = -err->code;
	json_decref(report);
	json_decref(reading.series);
	json_decref(reading.crossed);
	return ret;
}

static json_t *open_to_draw(const char *parent, struct rs_input_options read, struct rs_error *err)
{
	struct reading reading = { parent, &(struct rs_show_options){ .read = read },
				   .series = json_array() };
	json_t *report =
		read_all(&reading, err) ? NULL : rs_rank_series(parent, reading.series, err);

	json_decref(reading.series);
	if (!report || rs_has_series_to_draw(report))
		return report;
	json_decref(report);
	rs_refuse(err, "`rocescope analyze` reports on it",
		  "it has no rates over time, so no series to draw");
	return NULL;
}

const struct rs_kind rs_ports_kind = {
	.name = KIND,
	.stem = RS_DASHBOARD_STEM,
	.open = open_to_draw,
	.print = rs_print_several_series,
	.write_script = rs_write_several_series_script,
	.show = show_all,
};

int rs_save_and_report_on_ports(const char *parent, bool json, struct rs_error *err)
{
	return show_all(parent, &(struct rs_show_options){ RS_WHOLE_INPUT, parent, .json = json },
			err);
}
