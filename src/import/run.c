#include "import/run.h"

#include <errno.h>
#include <ftw.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "switch_log.h"

/* A pasted log may have this much of something else above it. */
enum { HEAD_BYTES = 65536 };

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
		return rs_refuse(err, "give a folder that `rocescope run` wrote, or a CSV file",
				 "%s holds no " RS_SERIES_FILE, folder);
	}
	if (rs_read_events(events.text, input->window, &run->events, &run->outages, err))
		return -err->code;
	inner.path = series.text;
	run->series = rs_series_open(&inner, run->manifest != NULL, err);
	return run->series ? 0 : -err->code;
}

/* NULL for anything else, and for what cannot be read: the reader of series says why. */
static const struct rs_converter *converter_for(const char *path)
{
	static const struct rs_converter *const converters[] = { &rs_capture_converter,
								 &rs_perftest_converter };
	FILE *file = rs_open_regular(path, &(struct rs_error){ 0 });
	char head[HEAD_BYTES + 1];
	size_t size;

	if (!file)
		return NULL;
	size = fread(head, 1, HEAD_BYTES, file);
	head[size] = '\0';
	fclose(file);
	for (size_t i = 0; i < RS_COUNT_OF(converters); i++)
		if (converters[i]->recognizes(head, size))
			return converters[i];
	return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)status;
	(void)kind;
	(void)position;
	return remove(path);
}

/* An open series stays readable, so the folder is removed at once and no exit can leave it. */
static int convert_temporarily(const struct rs_converter *converter, const struct rs_input *input,
			       struct rs_run *run, struct rs_error *err)
{
	struct rs_path folder = rs_path("%s/rocescope-XXXXXX", rs_temporary_folder());
	int ret;

	if (!mkdtemp(folder.text))
		return rs_fail(err, errno,
			       "set TMPDIR to a folder that you can write to, or give --out",
			       "cannot make %s: %s", folder.text, strerror(errno));
	ret = converter->convert(input, folder.text, err);
	if (!ret)
		ret = open_folder(input, folder.text, run, err);
	nftw(folder.text, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	return ret;
}

static int open_any(const struct rs_input *input, const char *folder, struct rs_run *run,
		    struct rs_error *err)
{
	const struct rs_converter *converter = converter_for(input->path);

	if (rs_is_folder(input->path))
		return open_folder(input, input->path, run, err);
	if (!converter) {
		run->series = rs_series_open(input, false, err);
		return run->series ? 0 : -err->code;
	}
	if (!folder)
		return convert_temporarily(converter, input, run, err);
	if (rs_check_folder_is_free(folder, err) || rs_make_folder(folder, err) ||
	    converter->convert(input, folder, err))
		return -err->code;
	return open_folder(input, folder, run, err);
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
