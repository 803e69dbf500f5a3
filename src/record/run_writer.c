#include "record/run_writer.h"

#include <errno.h>
#include <math.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "csv_writer.h"
#include "disk_usage.h"

enum table { SERIES, READINGS, EVENTS, TABLES };

static const char *const table_files[TABLES] = { RS_SERIES_FILE, RS_READINGS_FILE, RS_EVENTS_FILE };

/* A counter that keeps resetting would bury the live view. events.csv gets them all. */
enum { MAX_EVENTS_SHOWN = 20, MAX_CLOCK_STEPS = 1000 };

/* NTP slews both clocks alike, so any difference beyond the time to read them is a step. */
#define MIN_CLOCK_STEP_NS (2 * RS_MS)

struct rs_run_writer {
	struct rs_path folder;
	json_t *manifest;
	struct rs_series_layout layout;
	int64_t origin_utc_ns; /* By the wall clock as it is now. */
	int64_t latest_ns;     /* Of all that is written. */
	int64_t interval_ns;
	struct rs_disk_usage usage;
	const struct rs_row_listener *listener;
	struct rs_recorder *recorder;

	FILE *tables[TABLES];
	/* After a failed write nothing more goes out: a table may end early, but has no hole. */
	struct rs_error write_failure;
	uint64_t total_bytes, events;
};

static struct rs_path file_in(const struct rs_run_writer *writer, const char *name)
{
	return rs_path("%s/%s", writer->folder.text, name);
}

static void check_table(struct rs_run_writer *writer, enum table table, bool failed)
{
	if ((failed || ferror(writer->tables[table])) && !writer->write_failure.code)
		rs_write_failed(&writer->write_failure, errno,
				file_in(writer, table_files[table]).text);
}

static bool is_writable(const struct rs_run_writer *writer, enum table table)
{
	return !ferror(writer->tables[table]);
}

static void on_header(void *context, const struct rs_cell *cells, size_t count)
{
	struct rs_run_writer *writer = context;

	rs_write_series_header(writer->tables[SERIES], writer->layout, cells, count);
	check_table(writer, SERIES, false);
}

static void on_row(void *context, const struct rs_recorded_row *row)
{
	struct rs_run_writer *writer = context;

	writer->total_bytes += row->bytes;
	writer->latest_ns = MAX(writer->latest_ns, row->end_ns);
	if (is_writable(writer, SERIES))
		rs_write_series_row(writer->tables[SERIES], writer->layout, row);
	check_table(writer, SERIES, false);
	if (writer->listener->row)
		writer->listener->row(writer->listener->context, row);
}

static void on_reading(void *context, enum rs_host host, const struct rs_sample *sample,
		       const struct rs_reading *reading)
{
	struct rs_run_writer *writer = context;

	/* Rows may be an hour long, and readings come meanwhile. */
	if (writer->interval_ns > RS_SECOND)
		writer->latest_ns = MAX(writer->latest_ns, sample->time_ns);
	if (is_writable(writer, READINGS))
		rs_write_reading(writer->tables[READINGS], host, sample, reading);
	check_table(writer, READINGS, false);
}

static void log_event(struct rs_run_writer *writer, const struct rs_event *event)
{
	if (is_writable(writer, EVENTS))
		rs_write_event(writer->tables[EVENTS], event, writer->origin_utc_ns);
	check_table(writer, EVENTS, false);
}

static void on_event(void *context, const struct rs_event *event)
{
	struct rs_run_writer *writer = context;

	log_event(writer, event);
	if (++writer->events <= MAX_EVENTS_SHOWN)
		rs_notify(&writer->listener->notifier, "%s host: %s%s", rs_host_name(event->host),
			  event->detail,
			  writer->events == MAX_EVENTS_SHOWN
				  ? " (further events go to " RS_EVENTS_FILE " only)"
				  : "");
}

void rs_run_writer_add_event(struct rs_run_writer *writer, const struct rs_event *event)
{
	on_event(writer, event);
}

static int create_tables(struct rs_run_writer *writer, struct rs_error *err)
{
	for (enum table table = 0; table < TABLES; table++) {
		writer->tables[table] =
			rs_create_run_file(writer->folder.text, table_files[table], err);
		if (!writer->tables[table])
			return -err->code;
	}
	fputs(RS_READINGS_HEADER, writer->tables[READINGS]);
	fputs(RS_EVENTS_HEADER, writer->tables[EVENTS]);
	return 0;
}

static void destroy(struct rs_run_writer *writer, bool remove_tables)
{
	for (enum table table = 0; table < TABLES && writer->tables[table]; table++) {
		if (!is_writable(writer, table))
			__fpurge(writer->tables[table]);
		fclose(writer->tables[table]);
		if (remove_tables)
			unlink(file_in(writer, table_files[table]).text);
	}
	rs_recorder_destroy(writer->recorder);
	json_decref(writer->manifest);
	free(writer);
}

bool rs_is_watch(const json_t *manifest)
{
	return rs_json_text_is(manifest, "kind", "watch");
}

struct rs_flow rs_flow_kind_in(const json_t *settings)
{
	struct rs_flow flow = { .both_ways = rs_json_get_flag(settings, "both_ways") };

	if (!rs_parse_op(rs_json_get_text(settings, "op"), &flow.op))
		flow.op = RS_WRITE;
	if (!rs_parse_transport(rs_json_get_text(settings, "transport"), &flow.transport))
		flow.transport = RS_RC;
	return flow;
}

static struct rs_series_layout layout_for(const json_t *manifest)
{
	const json_t *settings = json_object_get(manifest, "settings");
	bool simulated = rs_json_get_flag(manifest, "simulated");
	const struct rs_flow kind = rs_flow_kind_in(settings);

	return (struct rs_series_layout){
		.simulated = simulated,
		.reverse = rs_is_watch(manifest) || kind.both_ways,
		.stall = !json_is_false(json_object_get(settings, "polled")),
		.receiver_stall = !simulated && rs_flow_needs_server(&kind),
		.rtt = rs_json_get_flag(settings, "probe"),
	};
}

struct rs_run_writer *rs_run_writer_open(const char *folder, json_t *manifest,
					 const struct rs_row_listener *listener,
					 struct rs_error *err)
{
	struct rs_run_writer *writer = calloc(1, sizeof(*writer));
	const struct rs_recorder_sink sink = { writer, on_header, on_row, on_reading, on_event };

	if (!writer) {
		rs_out_of_memory(err);
		return NULL;
	}
	writer->folder = rs_path("%s", folder);
	writer->usage.folder = writer->folder.text;
	writer->usage.duration_ns = llround(
		1e9 * rs_json_get_number(json_object_get(manifest, "settings"), "duration_s"));
	writer->listener = listener;
	writer->layout = layout_for(manifest);
	writer->recorder = rs_recorder_create(&sink);
	writer->manifest =
		rs_manifest_create_running("run", json_pack("{ss}", "bytes_are", "payload"));
	if (!writer->recorder || json_object_update(writer->manifest, manifest) != 0) {
		rs_out_of_memory(err);
	} else {
		rs_run_writer_set_origin(writer, rs_utc_now_ns());
		if (!rs_manifest_claim(folder, writer->manifest, err)) {
			if (!create_tables(writer, err))
				return writer;
			rs_manifest_remove(folder);
		}
	}
	/* Nothing was recorded, and empty files would make the folder look taken. */
	destroy(writer, true);
	return NULL;
}

struct rs_recorder *rs_run_writer_recorder(struct rs_run_writer *writer)
{
	return writer->recorder;
}

void rs_run_writer_note(struct rs_run_writer *writer, const char *key, json_t *value)
{
	json_object_set_new(writer->manifest, key, value);
}

void rs_run_writer_set_origin(struct rs_run_writer *writer, int64_t utc_ns)
{
	writer->origin_utc_ns = rs_manifest_set_start(writer->manifest, utc_ns);
	if (!utc_ns)
		json_object_del(writer->manifest, "start_utc");
}

void rs_run_writer_check_clock(struct rs_run_writer *writer, int64_t origin_ns)
{
	int64_t now_ns = rs_now_ns() - origin_ns,
		step_ns = rs_utc_at_ns(origin_ns) - writer->origin_utc_ns;
	json_t *steps = json_object_get(writer->manifest, "clock_steps");
	struct rs_error ignored;
	char detail[160];

	if (llabs(step_ns) < MIN_CLOCK_STEP_NS)
		return;
	step_ns -= step_ns % RS_US;
	writer->origin_utc_ns += step_ns;
	snprintf(detail, sizeof(detail),
		 "the wall clock stepped by %+.3f s%s; UTC follows it, and time_s does not",
		 rs_seconds(step_ns), step_ns > 0 ? ", or the host slept" : "");
	on_event(writer, &(struct rs_event){ now_ns, RS_LOCAL, RS_CLOCK_EVENT, detail });
	if (!steps)
		json_object_set_new(writer->manifest, "clock_steps", steps = json_array());
	if (json_array_size(steps) == MAX_CLOCK_STEPS)
		return;
	json_array_append_new(steps, json_pack("{sf sI}", "time_s", rs_seconds(now_ns), "step_ns",
					       (json_int_t)step_ns));
	/* A disk that fails now fails the next row too. */
	rs_manifest_save(writer->folder.text, writer->manifest, &ignored);
}

void rs_run_writer_limit(struct rs_run_writer *writer, int64_t max_bytes)
{
	writer->usage.max_bytes = max_bytes;
}

bool rs_run_writer_is_full(const struct rs_run_writer *writer)
{
	return writer->usage.full;
}

static void check_disk_usage(struct rs_run_writer *writer)
{
	double bytes = 0;

	for (enum table table = 0; table < TABLES; table++)
		bytes += (double)ftello(writer->tables[table]);
	rs_disk_usage_check(&writer->usage, writer->latest_ns, bytes, &writer->listener->notifier);
	if (!writer->usage.full)
		return;
	rs_run_writer_note(writer, "ended_by", json_string("max-size"));
	on_event(writer,
		 &(struct rs_event){ writer->latest_ns, RS_LOCAL, RS_SIZE_EVENT,
				     "the folder has reached --max-size, so the recording ends" });
}

int rs_run_writer_start(struct rs_run_writer *writer, int64_t interval_ns, struct rs_error *err)
{
	json_t *settings = json_object_get(writer->manifest, "settings");

	writer->interval_ns = interval_ns;
	json_object_set_new(settings, "interval_s", json_real(rs_seconds(interval_ns)));
	rs_recorder_plan_pauses(writer->recorder, rs_json_get_integer(settings, "load_us") * RS_US,
				rs_json_get_integer(settings, "pause_us") * RS_US);
	if (writer->listener->start)
		writer->listener->start(writer->listener->context, writer->manifest);
	rs_recorder_start(writer->recorder, interval_ns);
	return rs_manifest_save(writer->folder.text, writer->manifest, err);
}

static int report_writes(const struct rs_run_writer *writer, struct rs_error *err)
{
	if (writer->write_failure.code)
		*err = writer->write_failure;
	return -writer->write_failure.code;
}

int rs_run_writer_advance(struct rs_run_writer *writer, int64_t end_ns, struct rs_error *err)
{
	int ret = rs_recorder_advance(writer->recorder, end_ns, err);

	if (rs_disk_usage_is_due(&writer->usage, writer->latest_ns))
		check_disk_usage(writer);
	return ret ? ret : report_writes(writer, err);
}

int rs_run_writer_flush(struct rs_run_writer *writer, bool durably, struct rs_error *err)
{
	const struct rs_row_listener *listener = writer->listener;

	if (listener->check && listener->check(listener->context, err))
		return -err->code;
	for (enum table table = 0; table < TABLES; table++) {
		FILE *file = writer->tables[table];

		if (is_writable(writer, table))
			check_table(writer, table,
				    fflush(file) != 0 || (durably && fdatasync(fileno(file)) != 0));
	}
	return report_writes(writer, err);
}

int rs_run_writer_close(struct rs_run_writer *writer, const struct rs_ending *ending,
			struct rs_error *err)
{
	const char *unsaved =
		rs_json_get_text(json_object_get(writer->manifest, "capture"), "save_failure");
	bool failed = ending->failed;
	struct rs_error later;
	int ret;

	if (rs_recorder_finish(writer->recorder, ending->end_ns, failed ? &later : err))
		failed = true;
	if (failed)
		log_event(writer,
			  &(struct rs_event){ ending->stopped_ns, RS_LOCAL, "failed", err->cause });
	if (rs_run_writer_flush(writer, true, failed ? &later : err))
		failed = true;
	if (!failed && unsaved[0])
		failed = rs_fail(err, EIO, "check the disk; the series is whole", "%s", unsaved);
	rs_json_set_number(writer->manifest, "duration_s", rs_seconds(ending->end_ns));
	rs_run_writer_note(writer, "total_bytes", json_integer((json_int_t)writer->total_bytes));
	if (failed)
		rs_json_set_text(writer->manifest, "failure_remedy", err->remedy);
	ret = rs_manifest_finish(writer->folder.text, writer->manifest, ending->interrupted,
				 failed ? -err->code : 0, err);
	destroy(writer, false);
	return ret;
}
