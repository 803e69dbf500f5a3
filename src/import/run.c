#include "import/run.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "record/format.h"

double rs_run_setting(const struct rs_run *run, const char *key)
{
	return json_number_value(json_object_get(json_object_get(run->about, "settings"), key));
}

static int read_about(const char *path, struct rs_run *run, struct rs_error *err)
{
	const char *way_round =
		"to do without it, give the path of the " RS_SERIES_FILE " beside it";
	json_error_t problem;
	json_int_t version;
	char why[sizeof(problem.text)];

	run->about = json_load_file(path, 0, &problem);
	if (!run->about) {
		rs_copy_printable(why, sizeof(why), problem.text);
		return rs_refuse(err, way_round, "cannot read %s: %s", path, why);
	}
	version = json_integer_value(json_object_get(run->about, "format_version"));
	if (version < 1)
		return rs_refuse(err, way_round, "%s has no format_version, so it is not ours",
				 path);
	if (version > RS_FORMAT_VERSION)
		return rs_refuse(err, "use the rocescope that wrote it, or a later one",
				 "%s has format %lld, and this program reads up to %d", path,
				 version, RS_FORMAT_VERSION);
	run->has_start =
		rs_parse_utc(rs_json_get_text(run->about, "start_utc"), &run->start_utc_ns);
	run->posted_bytes = rs_run_setting(run, "size_bytes") * rs_run_setting(run, "depth") *
			    rs_run_setting(run, "qps");
	return 0;
}

int rs_run_open(const char *path, struct rs_window window, struct rs_run *run, struct rs_error *err)
{
	struct rs_path about = rs_path("%s/" RS_RUN_FILE, path);
	struct rs_path series = rs_path("%s/" RS_SERIES_FILE, path);
	int ret = 0;

	*run = (struct rs_run){ .window = window };
	if (!rs_is_folder(path))
		series = rs_path("%s", path);
	else if (!rs_exists(series.text))
		return rs_refuse(err, "give a folder that `rocescope run` wrote, or a CSV file",
				 "%s holds no " RS_SERIES_FILE, path);
	else if (rs_exists(about.text))
		ret = read_about(about.text, run, err);
	if (!ret) {
		run->series = rs_series_open(series.text, window, run->about != NULL, err);
		ret = run->series ? 0 : -err->code;
	}
	if (ret)
		rs_run_close(run);
	return ret;
}

void rs_run_close(struct rs_run *run)
{
	rs_series_close(run->series);
	json_decref(run->about);
	*run = (struct rs_run){ 0 };
}

bool rs_run_is_simulated(const struct rs_run *run)
{
	return json_is_true(json_object_get(run->about, "simulated")) ||
	       rs_series_is_simulated(run->series);
}
