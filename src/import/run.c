#include "import/run.h"

#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/convert.h"

bool rs_run_is(const struct rs_run *run, const char *kind)
{
	return rs_json_text_is(run->manifest, "kind", kind);
}

const json_t *rs_run_host(const struct rs_run *run, const char *host)
{
	return json_object_get(json_object_get(run->manifest, "hosts"), host);
}

double rs_run_setting(const struct rs_run *run, const char *key)
{
	return rs_json_get_number(json_object_get(run->manifest, "settings"), key);
}

int64_t rs_run_utc_ns(const struct rs_run *run, double time_s)
{
	const json_t *steps = json_object_get(run->manifest, "clock_steps");
	/* Unsigned, so that a damaged file gives a wrong date and nothing worse. */
	uint64_t utc_ns = (uint64_t)run->start_utc_ns + (uint64_t)llround(time_s * 1e9);

	for (size_t i = 0; i < json_array_size(steps); i++)
		if (rs_json_get_number(json_array_get(steps, i), "time_s") <= time_s)
			utc_ns +=
				(uint64_t)rs_json_get_integer(json_array_get(steps, i), "step_ns");
	return (int64_t)utc_ns;
}

static int open_folder(const struct rs_input *input, const char *folder, struct rs_run *run,
		       struct rs_error *err)
{
	struct rs_path series = rs_path("%s/" RS_SERIES_FILE, folder);
	struct rs_path events = rs_path("%s/" RS_EVENTS_FILE, folder);
	struct rs_input inner = *input;

	if (rs_has_manifest(folder) &&
	    !(run->manifest = rs_manifest_load(folder, &run->perftest_rows, err)))
		return -err->code;
	run->has_start =
		rs_parse_utc(rs_json_get_text(run->manifest, "start_utc"), &run->start_utc_ns);
	if (!rs_exists(series.text)) {
		if (rs_run_is(run, "capture") || rs_run_is(run, "perftest"))
			return 0;
		if (input->converted)
			return rs_refuse(
				err, "`rocescope analyze FILE --out DIR` saves a folder for each",
				"%s holds several series", input->path);
		return rs_refuse(err, "give a folder that `rocescope run` wrote, or a CSV file",
				 "%s holds no " RS_SERIES_FILE, folder);
	}
	if (rs_read_events(events.text, input->window, &run->events, &run->outages, err))
		return -err->code;
	inner.path = series.text;
	inner.file = NULL;
	inner.from_log = json_object_get(run->manifest, "log") != NULL;
	inner.start_s = rs_json_get_number(json_object_get(run->manifest, "log"), "start_s");
	/* Those options were for the file. */
	if (inner.from_log)
		inner.time_column = inner.time_unit = inner.rate_column = inner.rate_unit = NULL;
	run->series = rs_series_open(&inner, run->manifest != NULL, err);
	return run->series ? 0 : -err->code;
}

static int open_imported(const struct rs_input *input, struct rs_run *run, struct rs_error *err)
{
	if (input->converted || rs_is_folder(input->path))
		return open_folder(input, input->converted ? input->converted : input->path, run,
				   err);
	run->series = rs_series_open(input, false, err);
	return run->series ? 0 : -err->code;
}

/* An open series stays readable, so a temporary folder is removed at once. */
static int open_any(const struct rs_input *input, const char *folder, struct rs_run *run,
		    struct rs_error *err)
{
	struct rs_input inner = *input;
	struct rs_imported imported;
	int ret = rs_import(&inner, folder, &imported, err);

	if (!ret)
		ret = open_imported(&inner, run, err);
	rs_imported_release(&imported);
	return ret;
}

/* The user's rate wins: a port may have come up slower than it should, or a hop be slower. */
static void set_conditions(const struct rs_input *input, struct rs_run *run)
{
	double recorded_gbps = rs_conditions_of(run).link_gbps;

	run->given_link_gbps = (double)input->link_bps / 1e9;
	run->conditions = rs_conditions_of(run);
	if (!run->manifest && run->series)
		run->conditions.reads = rs_series_is_received(run->series);
	if (recorded_gbps > 0 && recorded_gbps != run->conditions.link_gbps)
		rs_notify(&input->notifier,
			  "%s was recorded on a link of %s, and is analysed with --link-rate, %s",
			  input->path, rs_format_rate(recorded_gbps).text,
			  rs_format_rate(run->given_link_gbps).text);
}

int rs_run_open(const struct rs_input *input, const char *folder, struct rs_run *run,
		struct rs_error *err)
{
	int ret;

	*run = (struct rs_run){ .window = input->window,
				.events = RS_QUEUE_OF(struct rs_logged_event) };
	ret = open_any(input, folder, run, err);
	if (ret)
		rs_run_close(run);
	else
		set_conditions(input, run);
	return ret;
}

void rs_run_close(struct rs_run *run)
{
	rs_series_close(run->series);
	rs_queue_free(&run->events);
	json_decref(run->manifest);
	if (run->perftest_rows.file)
		fclose(run->perftest_rows.file);
	*run = (struct rs_run){ 0 };
}

bool rs_run_is_simulated(const struct rs_run *run)
{
	return rs_json_get_flag(run->manifest, "simulated") ||
	       (run->series && rs_series_is_simulated(run->series));
}
