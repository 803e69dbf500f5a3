#include "import/run.h"

#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "import/convert.h"
#include "switch_log.h"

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

static void extend_span(void *context, const struct rs_row *row)
{
	struct rs_window *span = context;

	*span = (struct rs_window){ fmin(span->from_s, row->start_s), row->end_s };
}

/* Which day a time of day means depends on the whole series, so its rows are read first. */
static int open_series(const struct rs_input *input, struct rs_input inner, struct rs_run *run,
		       struct rs_error *err)
{
	struct rs_window span = { NAN, NAN };
	const struct rs_rows *rows;

	if (rs_has_clock_window(input))
		inner.window = (struct rs_window){ -INFINITY, INFINITY };
	run->series = rs_series_open(&inner, run->manifest != NULL, err);
	if (!run->series || !rs_has_clock_window(input))
		return run->series ? 0 : -err->code;
	rows = rs_series_rows(run->series);
	if (rows->scan(rows->state, false, extend_span, &span, err))
		return -err->code;
	if (isnan(span.to_s))
		return 0;
	if (!run->manifest)
		run->clock = rs_series_clock(run->series);
	if (rs_place_window(input, &run->clock, span, &run->window, err))
		return -err->code;
	rs_series_narrow(run->series, run->window);
	return 0;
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
	run->clock = rs_wall_clock_of(run->manifest);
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
	inner.path = series.text;
	inner.file = NULL;
	inner.from_log = json_object_get(run->manifest, "log") != NULL;
	inner.start_s = rs_json_get_number(json_object_get(run->manifest, "log"), "start_s");
	/* Those options were for the file. */
	if (inner.from_log)
		inner.time_column = inner.time_unit = inner.rate_column = inner.rate_unit = NULL;
	if (open_series(input, inner, run, err))
		return -err->code;
	return rs_read_events(events.text, run->window, &run->events, &run->outages, err);
}

static int open_imported(const struct rs_input *input, struct rs_run *run, struct rs_error *err)
{
	if (input->converted || rs_is_folder(input->path))
		return open_folder(input, input->converted ? input->converted : input->path, run,
				   err);
	return open_series(input, *input, run, err);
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
	if (!ret) {
		set_conditions(input, run);
		ret = rs_switch_log_read(input, run, err);
	}
	if (ret)
		rs_run_close(run);
	return ret;
}

void rs_run_close(struct rs_run *run)
{
	rs_series_close(run->series);
	rs_queue_free(&run->events);
	rs_switch_log_release(&run->conditions.switch_counters);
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
