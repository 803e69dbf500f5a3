/* Replays a log's series through the recorder of a watch. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"
#include "record/run_writer.h"
#include "sampling.h"

/* Far beyond any link; it keeps a wrong column or unit from passing as a rate. */
#define MAX_GBPS 1e6
/* The totals of two ports in turn would pass for resets and huge rises. */
enum { MIN_MIXED_RESETS = 3, MAX_RESETS_ONE_IN = 20 };

struct replay {
	const struct rs_log *log;
	const struct rs_log_series *series;
	const struct rs_notifier *notifier;
	struct rs_byte_totals totals[RS_DIRECTIONS], unmeasured;
	const struct rs_byte_totals *rows; /* Whose points they lie between. */
	struct rs_sampling sampling;	   /* Of those. */
	struct rs_recorder *recorder;
	size_t corners_taken[RS_DIRECTIONS];
	size_t *taken; /* Of each counter's points. */
};

static uint64_t bytes_of(const struct rs_byte_totals *totals)
{
	return totals->count ? totals->points[totals->count - 1].total.bytes : 0;
}

static enum rs_direction busier_direction(const struct replay *replay)
{
	const struct rs_byte_totals *sent = &replay->totals[RS_SENT];

	/* Traffic that is about even both ways is judged by what was sent. */
	return sent->count && bytes_of(sent) >= bytes_of(&replay->totals[RS_RECEIVED]) / 2
		       ? RS_SENT
		       : RS_RECEIVED;
}

static const struct rs_log_counter *longest_counter(const struct rs_log_series *series)
{
	const struct rs_log_counter *counter, *longest = rs_queue_at(&series->counters, 0);

	for (size_t i = 1; (counter = rs_queue_at(&series->counters, i)); i++)
		if (counter->points.count > longest->points.count)
			longest = counter;
	return longest;
}

static int check_rates(const struct replay *replay, const struct rs_byte_totals *totals,
		       struct rs_error *err)
{
	if (totals->resets >= MIN_MIXED_RESETS &&
	    totals->resets > totals->count / MAX_RESETS_ONE_IN)
		return rs_refuse(err,
				 "if it is of several ports, name the column that tells them apart "
				 "\"device\"",
				 "%s: %s falls %zu times, too often for one running total",
				 replay->log->input->path, totals->counter->logged, totals->resets);
	for (size_t i = 1; i < totals->count; i++) {
		const struct rs_total *from = &totals->points[i - 1].total,
				      *to = &totals->points[i].total;
		double gbps = 8 * (double)(to->bytes - from->bytes) /
			      (double)MAX(to->time_ns - from->time_ns, RS_US);

		if (gbps > MAX_GBPS && to->time_ns > from->time_ns && totals->points[i].is_corner &&
		    totals->points[i - 1].is_corner)
			return rs_refuse(err, "check the units of the times and the bytes",
					 "%s: %s gives %.3g Gb/s, which is out of range",
					 replay->log->input->path, totals->counter->logged, gbps);
	}
	return 0;
}

static int prepare(struct replay *replay, struct rs_error *err)
{
	struct rs_sampling samplings[RS_DIRECTIONS];

	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		struct rs_byte_totals *totals = &replay->totals[direction];

		if (!rs_byte_totals_of(replay->log, replay->series, direction, totals) ||
		    !rs_undo_sampling(totals, replay->log->resolution_ns, &samplings[direction]))
			return rs_out_of_memory(err);
		if (check_rates(replay, totals, err))
			return -err->code;
	}
	replay->rows = &replay->totals[busier_direction(replay)];
	replay->sampling = samplings[busier_direction(replay)];
	replay->taken = calloc(replay->series->counters.count, sizeof(*replay->taken));
	if (!replay->taken)
		return rs_out_of_memory(err);
	if (replay->rows->count)
		return 0;
	replay->rows = &replay->unmeasured;
	return rs_byte_totals_unmeasured(longest_counter(replay->series), &replay->unmeasured)
		       ? 0
		       : rs_out_of_memory(err);
}

static int64_t time_of(const struct replay *replay, const struct rs_byte_point *point)
{
	return point->total.time_ns - replay->log->origin_ns;
}

/* Up to the first corner that is not before @time_ns. */
static void add_totals(struct replay *replay, enum rs_direction direction, int64_t time_ns)
{
	const struct rs_byte_totals *totals = &replay->totals[direction];
	size_t *taken = &replay->corners_taken[direction];

	for (; *taken < totals->count; ++*taken) {
		const struct rs_byte_point *point = &totals->points[*taken];

		if (*taken && point[-1].is_corner && time_of(replay, point - 1) >= time_ns)
			return;
		if (point->is_corner)
			rs_recorder_add_total(replay->recorder, direction,
					      &(struct rs_total){ time_of(replay, point),
								  point->total.bytes,
								  point->total.measured });
	}
}

/* A counter that is new in this row must be there at the start too, to get its column. */
static void add_reading(struct replay *replay, const struct rs_log_counter *counter,
			const struct rs_log_point *logged, int64_t time_ns)
{
	struct rs_reading reading = { .raw = logged->raw, .valid = true };
	struct rs_sample sample = { .time_ns = time_ns, .count = 1, .readings = &reading };

	if (!counter->known.name) {
		rs_recorder_add_round_trip(replay->recorder, time_ns,
					   (int64_t)MIN(logged->raw, (uint64_t)RS_HOUR_NS));
		return;
	}
	strncpy(sample.source, counter->known.source, sizeof(sample.source) - 1);
	strncpy(reading.name, counter->known.name->vendor, sizeof(reading.name) - 1);
	rs_recorder_add_sample(replay->recorder, counter->known.host, &sample);
}

/* The counters that give the rates, and a second copy of any, have no column. */
static bool has_column(const struct replay *replay, size_t index)
{
	const struct rs_log_counter *counters = rs_queue_at(&replay->series->counters, 0);
	const struct rs_logged_name *known = &counters[index].known;

	for (size_t i = 0; i < index; i++)
		if (counters[i].known.name == known->name && counters[i].known.host == known->host)
			return false;
	return counters[index].points.count && strcmp(known->source, RS_SOURCE_LOG) != 0;
}

/* Each counter's first reading is a starting value, whenever it was logged. */
static void add_first_readings(struct replay *replay)
{
	const struct rs_log_counter *counter;

	for (size_t i = 0; (counter = rs_queue_at(&replay->series->counters, i)); i++) {
		replay->taken[i] = has_column(replay, i) ? 1 : counter->points.count;
		if (has_column(replay, i) && counter->known.name)
			add_reading(replay, counter, rs_queue_at(&counter->points, 0), 0);
	}
}

static void add_row(struct replay *replay, const struct rs_byte_point *end, bool is_last)
{
	const struct rs_log_counter *counter;
	int64_t time_ns = time_of(replay, end);

	for (size_t i = 0; (counter = rs_queue_at(&replay->series->counters, i)); i++) {
		size_t until =
			is_last ? counter->points.count
				: rs_points_until(counter, replay->taken[i], replay->rows, end);

		for (; replay->taken[i] < until; replay->taken[i]++)
			add_reading(replay, counter,
				    rs_queue_at(&counter->points, replay->taken[i]), time_ns);
	}
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++)
		add_totals(replay, direction, time_ns);
	rs_recorder_end_row_at(replay->recorder, time_ns);
}

/* Returns the end of the last row. series.csv has microseconds, so no row is shorter than two. */
static int64_t add_rows(struct replay *replay)
{
	const struct rs_byte_totals *rows = replay->rows;
	int64_t end_ns = time_of(replay, rows->points);

	/* With no total at all, the recorder would write a rate of 0. */
	if (rows == &replay->unmeasured)
		rs_recorder_add_total(replay->recorder, RS_SENT, &(struct rs_total){ 0 });
	rs_recorder_end_row_at(replay->recorder, end_ns);
	for (size_t i = 1; i < rows->count; i++) {
		if (time_of(replay, &rows->points[i]) - end_ns < 2 * RS_US)
			continue;
		add_row(replay, &rows->points[i], i + 1 == rows->count);
		end_ns = time_of(replay, &rows->points[i]);
	}
	return end_ns;
}

static json_t *text_or_null(const char *text)
{
	return text && *text ? rs_json_text(text) : NULL;
}

static json_t *describe_log(const struct replay *replay)
{
	static const char *const clocks[] = { "none", "relative", "local", "utc" };
	const struct rs_log *log = replay->log;
	const struct rs_log_counter *sent = replay->totals[RS_SENT].counter;
	const struct rs_log_counter *received = replay->totals[RS_RECEIVED].counter;
	struct rs_utc_text local = rs_format_utc(log->clock == RS_LOG_LOCAL ? log->origin_ns : 0);

	local.text[strcspn(local.text, "Z")] = '\0';
	return json_pack(
		"{so ss sf so* so* so* ss* so so}", "file", rs_json_text(log->input->path), "clock",
		clocks[log->clock == RS_LOG_NO_CLOCK && !rs_log_is_untimed(log) ? RS_LOG_RELATIVE
										: log->clock],
		"start_s", rs_seconds(time_of(replay, replay->rows->points)), "start_local",
		text_or_null(log->clock == RS_LOG_LOCAL ? local.text : NULL), "sent_from",
		text_or_null(sent ? sent->logged : NULL), "received_from",
		text_or_null(received ? received->logged : NULL), "main_direction",
		replay->rows == &replay->totals[RS_RECEIVED] ? "received" : "sent", "refresh_s",
		rs_json_number(replay->sampling.refresh_s), "uncertainty_s",
		rs_json_number(replay->sampling.uncertainty_s));
}

static json_t *describe(const struct replay *replay)
{
	const struct rs_log_series *series = replay->series;
	const struct rs_log_counter *counter;
	bool has_rtt = false;

	for (size_t i = 0; (counter = rs_queue_at(&series->counters, i)); i++)
		has_rtt |= !counter->known.name;
	return json_pack("{ss ss sb so* s{sb sb} s{s{so* so*}} so}", "kind", "watch", "bytes_are",
			 "port", "simulated", false, "name",
			 text_or_null(rs_log_series_name(series).text), "settings", "polled", false,
			 "probe", has_rtt, "hosts", "local", "hostname", text_or_null(series->host),
			 "device",
			 text_or_null(strchr(series->device, ' ') ? NULL : series->device), "log",
			 describe_log(replay));
}

static void notify(const struct replay *replay)
{
	const struct rs_log_counter *sent = replay->totals[RS_SENT].counter;
	const struct rs_log_counter *received = replay->totals[RS_RECEIVED].counter;
	const struct rs_byte_totals *rows = replay->rows;

	/* With one counter of bytes there was no choice. */
	if (sent && received)
		rs_notify(replay->notifier, "the rates are from %s and %s", sent->logged,
			  received->logged);
	if (rows->skips_an_hour)
		rs_notify(
			replay->notifier,
			"the clock skips an hour, as when summer time begins: it is not measured");
	if (rows->resets)
		rs_notify(replay->notifier,
			  "decreases of the counter taken as resets, and so not measured: %zu",
			  rows->resets);
	if (replay->sampling.refresh_s > 0)
		rs_notify(replay->notifier,
			  "the counter changes only every %s, so rates are means over that time",
			  rs_format_seconds(replay->sampling.refresh_s).text);
	if (replay->sampling.uncertainty_s > 0)
		rs_notify(replay->notifier,
			  "the readings are uneven, as cached or rounded ones are, so rates are "
			  "averaged: a dip that costs less than %s of traffic cannot be seen",
			  rs_format_seconds(2 * replay->sampling.uncertainty_s).text);
}

static int record(struct replay *replay, const char *folder, struct rs_error *err)
{
	static const struct rs_row_listener quiet;
	const struct rs_byte_totals *rows = replay->rows;
	int64_t length_ns = rows->count < 2 ? 0
					    : rows->points[rows->count - 1].total.time_ns -
						      rows->points[0].total.time_ns;
	struct rs_ending ending = { 0 };
	struct rs_run_writer *writer;
	json_t *manifest;

	if (length_ns < 2 * RS_US)
		return rs_refuse(
			err, "read the counters again some seconds later, into the same file",
			"%s has readings of only one time%s%s, which show no change",
			replay->log->input->path, replay->log->series.count > 1 ? " for " : "",
			replay->log->series.count > 1 ? rs_log_series_name(replay->series).text
						      : "");
	manifest = describe(replay);
	if (!manifest)
		return rs_out_of_memory(err);
	writer = rs_run_writer_open(folder, manifest, &quiet, err);
	json_decref(manifest);
	if (!writer)
		return -err->code;
	replay->recorder = rs_run_writer_recorder(writer);
	rs_run_writer_set_origin(writer,
				 replay->log->clock == RS_LOG_UTC ? replay->log->origin_ns : 0);
	add_first_readings(replay);
	ending.failed =
		rs_run_writer_start(writer, MAX(length_ns / (int64_t)(rows->count - 1), 1), err);
	if (!ending.failed)
		ending.end_ns = add_rows(replay);
	return rs_run_writer_close(writer, &ending, err);
}

static int save_series(const struct rs_log *log, const struct rs_log_series *series,
		       const char *folder, const struct rs_notifier *notifier, struct rs_error *err)
{
	struct replay replay = { .log = log, .series = series, .notifier = notifier };
	int ret = prepare(&replay, err);

	if (!ret)
		ret = record(&replay, folder, err);
	if (!ret)
		notify(&replay);
	free(replay.totals[RS_SENT].points);
	free(replay.totals[RS_RECEIVED].points);
	free(replay.unmeasured.points);
	free(replay.taken);
	return ret;
}

struct notices {
	const struct rs_notifier *notifier;
	json_t *said;
};

/* Most notices are the same for every series. */
static void say_once(void *context, const char *text)
{
	struct notices *notices = context;

	if (!json_object_get(notices->said, text))
		rs_notify(notices->notifier, "%s", text);
	json_object_set_new(notices->said, text, json_null());
}

/* The name comes from the log, so only plain characters are kept. */
static struct rs_path child_name(const struct rs_log *log, size_t index)
{
	struct rs_path name = rs_path("%zu-%s", index + 1,
				      rs_log_series_name(rs_queue_at(&log->series, index)).text);

	for (char *at = name.text; *at; at++)
		if (!isalnum(*at) && *at != '_')
			*at = '-';
	return name;
}

int rs_log_save(const struct rs_log *log, const char *folder, struct rs_error *err)
{
	struct notices notices = { &log->input->notifier, NULL };
	json_t *folders, *manifest;
	int ret = 0;

	if (log->series.count == 1)
		return save_series(log, rs_queue_at(&log->series, 0), folder, notices.notifier,
				   err);
	notices.said = json_object();
	folders = json_array();
	for (size_t i = 0; !ret && i < log->series.count; i++) {
		json_array_append_new(folders, json_string(child_name(log, i).text));
		ret = save_series(log, rs_queue_at(&log->series, i),
				  rs_path("%s/%s", folder, child_name(log, i).text).text,
				  &(struct rs_notifier){ say_once, &notices }, err);
	}
	manifest = rs_manifest_create("ports",
				      json_pack("{sb so}", "simulated", false, "folders", folders));
	if (!ret)
		ret = manifest ? rs_manifest_claim(folder, manifest, err) : rs_out_of_memory(err);
	json_decref(manifest);
	json_decref(notices.said);
	return ret;
}
