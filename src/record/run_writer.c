#include "record/run_writer.h"

#include <errno.h>
#include <math.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/version.h"
#include "csv_writer.h"
#include "disk_usage.h"
#include "record/format.h"
#include "record/overwrite.h"

enum table { SERIES, READINGS, EVENTS, TABLES };

static const char *const table_files[TABLES] = { RS_SERIES_FILE, RS_READINGS_FILE, RS_EVENTS_FILE };

/* A counter that keeps resetting would bury the live view. events.csv gets them all. */
enum { MAX_EVENTS_SHOWN = 20, MAX_CLOCK_STEPS = 1000 };

/* NTP's slewing moves both clocks alike, so any difference beyond the time to read them is a step.
 */
#define MIN_CLOCK_STEP_NS (2 * RS_MS)

struct rs_recording {
	struct rs_path folder;
	json_t *about;
	struct rs_series_layout layout;
	int64_t origin_utc_ns; /* By the wall clock as it is now. */
	int64_t latest_ns;     /* Of all that is written. */
	int64_t interval_ns;
	struct rs_budget budget;
	const struct rs_watcher *watcher;
	struct rs_recorder *recorder;

	FILE *tables[TABLES];
	/* After a failed write nothing more goes out: a table may end early, but has no hole. */
	struct rs_error write_failure;
	uint64_t total_bytes, events;
};

static struct rs_path file_in(const struct rs_recording *recording, const char *name)
{
	return rs_path("%s/%s", recording->folder.text, name);
}

static void check_table(struct rs_recording *recording, enum table table, bool failed)
{
	if ((failed || ferror(recording->tables[table])) && !recording->write_failure.code)
		rs_write_failed(&recording->write_failure, errno,
				file_in(recording, table_files[table]).text);
}

static bool is_writable(const struct rs_recording *recording, enum table table)
{
	return !ferror(recording->tables[table]);
}

static void on_header(void *context, const struct rs_cell *cells, size_t count)
{
	struct rs_recording *recording = context;

	rs_write_series_header(recording->tables[SERIES], recording->layout, cells, count);
	check_table(recording, SERIES, false);
}

static void on_row(void *context, const struct rs_recorded_row *row)
{
	struct rs_recording *recording = context;

	recording->total_bytes += row->bytes;
	recording->latest_ns = MAX(recording->latest_ns, row->end_ns);
	if (is_writable(recording, SERIES))
		rs_write_series_row(recording->tables[SERIES], recording->layout, row);
	check_table(recording, SERIES, false);
	recording->watcher->row(recording->watcher->context, row);
}

static void on_reading(void *context, enum rs_host host, const struct rs_sweep *sweep,
		       const struct rs_reading *reading)
{
	struct rs_recording *recording = context;

	/* Rows may be an hour long, and readings come meanwhile. */
	if (recording->interval_ns > RS_SECOND)
		recording->latest_ns = MAX(recording->latest_ns, sweep->time_ns);
	if (is_writable(recording, READINGS))
		rs_write_reading(recording->tables[READINGS], host, sweep, reading);
	check_table(recording, READINGS, false);
}

static void log_event(struct rs_recording *recording, const struct rs_event *event)
{
	if (is_writable(recording, EVENTS))
		rs_write_event(recording->tables[EVENTS], event, recording->origin_utc_ns);
	check_table(recording, EVENTS, false);
}

static void on_event(void *context, const struct rs_event *event)
{
	struct rs_recording *recording = context;

	log_event(recording, event);
	if (++recording->events <= MAX_EVENTS_SHOWN)
		rs_notify(&recording->watcher->notifier, "%s host: %s%s", rs_host_name(event->host),
			  event->detail,
			  recording->events == MAX_EVENTS_SHOWN
				  ? " (further events go to " RS_EVENTS_FILE " only)"
				  : "");
}

void rs_recording_add_event(struct rs_recording *recording, const struct rs_event *event)
{
	on_event(recording, event);
}

static int folder_is_taken(const char *folder, const char *name, struct rs_error *err)
{
	return rs_fail(err, EEXIST, "a run is never overwritten: give --out a new folder",
		       "%s already holds a run (it has %s)", folder, name);
}

int rs_check_folder_is_free(const char *folder, struct rs_error *err)
{
	static const char *const names[] = {
		RS_RUN_FILE, RS_SERIES_FILE, RS_READINGS_FILE, RS_EVENTS_FILE, RS_REPORT_FILE,
	};

	for (size_t i = 0; i < RS_COUNT_OF(names); i++)
		if (rs_exists(rs_path("%s/%s", folder, names[i]).text))
			return folder_is_taken(folder, names[i], err);
	return rs_check_results(folder, NULL, err);
}

static int save_about(const struct rs_recording *recording, struct rs_error *err)
{
	return rs_json_save(file_in(recording, RS_RUN_FILE).text, recording->about, err);
}

static int create_tables(struct rs_recording *recording, struct rs_error *err)
{
	for (enum table table = 0; table < TABLES; table++) {
		struct rs_path path = file_in(recording, table_files[table]);

		/* Exclusively, so that of two runs started on one folder only one gets it. */
		recording->tables[table] = fopen(path.text, "wxe");
		if (!recording->tables[table] && errno == EEXIST)
			return folder_is_taken(recording->folder.text, table_files[table], err);
		if (!recording->tables[table])
			return rs_write_failed(err, errno, path.text);
	}
	fputs(RS_READINGS_HEADER, recording->tables[READINGS]);
	fputs(RS_EVENTS_HEADER, recording->tables[EVENTS]);
	return 0;
}

static void destroy(struct rs_recording *recording, bool remove_tables)
{
	for (enum table table = 0; table < TABLES && recording->tables[table]; table++) {
		if (!is_writable(recording, table))
			__fpurge(recording->tables[table]);
		fclose(recording->tables[table]);
		if (remove_tables)
			unlink(file_in(recording, table_files[table]).text);
	}
	rs_recorder_destroy(recording->recorder);
	json_decref(recording->about);
	free(recording);
}

bool rs_is_watch(const json_t *about)
{
	return strcmp(rs_json_get_text(about, "kind"), "watch") == 0;
}

struct rs_flow rs_flow_kind_in(const json_t *settings)
{
	struct rs_flow flow = { .both_ways = json_is_true(json_object_get(settings, "both_ways")) };

	if (!rs_parse_op(rs_json_get_text(settings, "op"), &flow.op))
		flow.op = RS_WRITE;
	if (!rs_parse_transport(rs_json_get_text(settings, "transport"), &flow.transport))
		flow.transport = RS_RC;
	return flow;
}

static struct rs_series_layout layout_for(const json_t *about)
{
	const json_t *settings = json_object_get(about, "settings");
	bool simulated = json_is_true(json_object_get(about, "simulated"));
	const struct rs_flow kind = rs_flow_kind_in(settings);

	return (struct rs_series_layout){
		.simulated = simulated,
		.reverse = rs_is_watch(about) || kind.both_ways,
		.stall = !json_is_false(json_object_get(settings, "polled")),
		.receiver_stall = !simulated && rs_flow_needs_server(&kind),
		.rtt = json_is_true(json_object_get(settings, "probe")),
	};
}

struct rs_recording *rs_recording_open(const char *folder, json_t *about,
				       const struct rs_watcher *watcher, struct rs_error *err)
{
	struct rs_recording *recording = calloc(1, sizeof(*recording));
	const struct rs_recorder_sink sink = { recording, on_header, on_row, on_reading, on_event };

	if (!recording) {
		rs_out_of_memory(err);
		return NULL;
	}
	recording->folder = rs_path("%s", folder);
	recording->budget.folder = recording->folder.text;
	recording->budget.duration_ns =
		llround(1e9 * json_number_value(json_object_get(json_object_get(about, "settings"),
								"duration_s")));
	recording->watcher = watcher;
	recording->layout = layout_for(about);
	recording->recorder = rs_recorder_create(&sink);
	recording->about = json_pack("{si ss ss ss ss ss}", "format_version", RS_FORMAT_VERSION,
				     "program_version", RS_VERSION, "kind", "run", "status",
				     "running", "start_utc", "", "bytes_are", "payload");
	if (!recording->recorder || json_object_update(recording->about, about) != 0) {
		rs_out_of_memory(err);
	} else {
		rs_recording_set_origin(recording, rs_utc_now_ns());
		if (!rs_check_folder_is_free(folder, err) && !rs_make_folder(folder, err) &&
		    !create_tables(recording, err) && !save_about(recording, err))
			return recording;
	}
	/* Nothing was recorded, and empty files would make the folder look taken. */
	destroy(recording, true);
	return NULL;
}

struct rs_recorder *rs_recording_recorder(struct rs_recording *recording)
{
	return recording->recorder;
}

void rs_recording_note(struct rs_recording *recording, const char *key, json_t *value)
{
	json_object_set_new(recording->about, key, value);
}

void rs_recording_set_origin(struct rs_recording *recording, int64_t utc_ns)
{
	/* Whole microseconds, as run.json has it, so that every file's UTC agrees. */
	recording->origin_utc_ns = utc_ns - utc_ns % RS_US;
	json_object_set_new(recording->about, "start_utc", json_string(rs_format_utc(utc_ns).text));
}

void rs_recording_check_clock(struct rs_recording *recording, int64_t origin_ns)
{
	int64_t now_ns = rs_now_ns() - origin_ns,
		step_ns = rs_utc_at_ns(origin_ns) - recording->origin_utc_ns;
	json_t *steps = json_object_get(recording->about, "clock_steps");
	struct rs_error ignored;
	char detail[160];

	if (llabs(step_ns) < MIN_CLOCK_STEP_NS)
		return;
	step_ns -= step_ns % RS_US;
	recording->origin_utc_ns += step_ns;
	snprintf(detail, sizeof(detail),
		 "the wall clock stepped by %+.3f s%s; UTC follows it, and time_s does not",
		 rs_seconds(step_ns), step_ns > 0 ? ", or the host slept" : "");
	on_event(recording, &(struct rs_event){ now_ns, RS_LOCAL, RS_CLOCK_EVENT, detail });
	if (!steps)
		json_object_set_new(recording->about, "clock_steps", steps = json_array());
	if (json_array_size(steps) == MAX_CLOCK_STEPS)
		return;
	json_array_append_new(steps, json_pack("{sf sI}", "time_s", rs_seconds(now_ns), "step_ns",
					       (json_int_t)step_ns));
	/* A disk that fails now fails the next row too. */
	save_about(recording, &ignored);
}

void rs_recording_limit(struct rs_recording *recording, int64_t most_bytes)
{
	recording->budget.most_bytes = most_bytes;
}

bool rs_recording_is_full(const struct rs_recording *recording)
{
	return recording->budget.spent;
}

static void mind_budget(struct rs_recording *recording)
{
	double bytes = 0;

	for (enum table table = 0; table < TABLES; table++)
		bytes += (double)ftello(recording->tables[table]);
	rs_budget_look(&recording->budget, recording->latest_ns, bytes,
		       &recording->watcher->notifier);
	if (!recording->budget.spent)
		return;
	rs_recording_note(recording, "ended_by", json_string("max-size"));
	on_event(recording,
		 &(struct rs_event){ recording->latest_ns, RS_LOCAL, RS_SIZE_EVENT,
				     "the folder has reached --max-size, so the recording ends" });
}

int rs_recording_start(struct rs_recording *recording, int64_t interval_ns, struct rs_error *err)
{
	recording->interval_ns = interval_ns;
	json_object_set_new(json_object_get(recording->about, "settings"), "interval_s",
			    json_real(rs_seconds(interval_ns)));
	if (recording->watcher->start)
		recording->watcher->start(recording->watcher->context, recording->about);
	rs_recorder_start(recording->recorder, interval_ns);
	return save_about(recording, err);
}

static int report_writes(const struct rs_recording *recording, struct rs_error *err)
{
	if (recording->write_failure.code)
		*err = recording->write_failure;
	return -recording->write_failure.code;
}

int rs_recording_advance(struct rs_recording *recording, int64_t end_ns, struct rs_error *err)
{
	int ret = rs_recorder_advance(recording->recorder, end_ns, err);

	if (rs_budget_is_due(&recording->budget, recording->latest_ns))
		mind_budget(recording);
	return ret ? ret : report_writes(recording, err);
}

int rs_recording_flush(struct rs_recording *recording, bool durably, struct rs_error *err)
{
	const struct rs_watcher *watcher = recording->watcher;

	if (watcher->check && watcher->check(watcher->context, err))
		return -err->code;
	for (enum table table = 0; table < TABLES; table++) {
		FILE *file = recording->tables[table];

		if (is_writable(recording, table))
			check_table(recording, table,
				    fflush(file) != 0 || (durably && fdatasync(fileno(file)) != 0));
	}
	return report_writes(recording, err);
}

static int save_outcome(struct rs_recording *recording, const struct rs_ending *ending,
			const struct rs_error *failure, struct rs_error *err)
{
	json_t *about = recording->about;
	const char *status = ending->interrupted ? "interrupted" : "complete";

	json_object_set_new(about, "status", json_string(failure ? "failed" : status));
	json_object_set_new(about, "duration_s", json_real(rs_seconds(ending->end_ns)));
	json_object_set_new(about, "total_bytes", json_integer((json_int_t)recording->total_bytes));
	if (failure)
		json_object_set_new(about, "failure", rs_json_text(failure->cause));
	if (failure && failure->remedy[0])
		json_object_set_new(about, "failure_remedy", rs_json_text(failure->remedy));
	return save_about(recording, err);
}

int rs_recording_close(struct rs_recording *recording, const struct rs_ending *ending,
		       struct rs_error *err)
{
	const char *unsaved =
		rs_json_get_text(json_object_get(recording->about, "capture"), "save_failure");
	bool failed = ending->failed;
	struct rs_error later;

	if (rs_recorder_finish(recording->recorder, ending->end_ns, failed ? &later : err))
		failed = true;
	if (failed)
		log_event(recording,
			  &(struct rs_event){ ending->stopped_ns, RS_LOCAL, "failed", err->cause });
	if (rs_recording_flush(recording, true, failed ? &later : err))
		failed = true;
	if (!failed && unsaved[0])
		failed = rs_fail(err, EIO, "check the disk; the series is whole", "%s", unsaved);
	if (save_outcome(recording, ending, failed ? err : NULL, failed ? &later : err))
		failed = true;
	destroy(recording, false);
	return failed ? -err->code : 0;
}
