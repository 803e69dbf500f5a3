#include "load_control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "remote_clock.h"

/* A report cannot be from the future, but the far clock's offset may be out by this much. */
#define MAX_EARLY_NS (60 * RS_SECOND)

/* The server reports many times a second. Its count or its last report may have found our queue
 * full. */
#define MAX_SILENCE_NS (10 * RS_SECOND)

struct rs_drive {
	struct rs_link *link;
	struct rs_streams *streams;
	struct rs_load *load;
	size_t threads, qps;
	uint64_t bytes_before[RS_MAX_STREAMS]; /* Of earlier connections. */
	struct rs_far_time far_times[RS_MAX_THREADS];
	struct rs_standing standings[2]; /* By enum rs_end. */

	int64_t start_ns; /* By rs_now_ns(). */
	int64_t from_ns, end_ns, first_ahead_ns;
	int64_t heard_ns;		    /* From the start, when we last found a report. */
	int64_t sending_ns[RS_MAX_STREAMS]; /* The latest time at which each still had messages. */
	bool has_far_job, told_sent, told_cut, far_heard, far_counted, far_ended, ended;
};

void rs_streams_init(struct rs_streams *streams, const struct rs_flow *flow)
{
	enum rs_end last = rs_flow_needs_server(flow) ? RS_SERVER : RS_CLIENT;

	for (enum rs_end end = RS_CLIENT; end <= last; end++) {
		bool forward = rs_end_measuring(flow, RS_CLIENT) == end;
		const struct rs_stream kind = {
			.way = forward ? RS_SENT : RS_RECEIVED,
			.has_bytes = forward || flow->both_ways,
			.is_sender = end == RS_CLIENT,
		};

		for (int64_t i = 0; i < rs_flow_threads(flow); i++) {
			streams->latest[streams->count].stream = (uint8_t)streams->count;
			streams->kinds[streams->count++] = kind;
		}
	}
}

struct rs_progress rs_streams_forward(const struct rs_streams *streams)
{
	struct rs_progress sum = { .polled_ns = INT64_MAX };

	for (size_t i = 0; i < streams->count; i++) {
		const struct rs_progress *latest = &streams->latest[i];

		if (!streams->kinds[i].has_bytes || streams->kinds[i].way != RS_SENT)
			continue;
		sum.bytes += latest->bytes;
		sum.polled_ns = MIN(sum.polled_ns, latest->polled_ns);
		sum.completed_ns = MAX(sum.completed_ns, latest->completed_ns);
	}
	return sum;
}

int64_t rs_streams_completed_ns(const struct rs_streams *streams)
{
	int64_t completed_ns = 0;

	for (size_t i = 0; i < streams->count; i++)
		completed_ns = MAX(completed_ns, streams->latest[i].completed_ns);
	return completed_ns;
}

struct rs_drive *rs_drive_create(struct rs_link *link, struct rs_streams *streams,
				 int64_t interval_ns, struct rs_error *err)
{
	const struct rs_flow *flow = rs_endpoint_flow(link->endpoint);
	struct rs_drive *drive = calloc(1, sizeof(*drive));

	if (!drive) {
		rs_out_of_memory(err);
		return NULL;
	}
	drive->link = link;
	drive->streams = streams;
	drive->threads = (size_t)rs_flow_threads(flow);
	drive->qps = drive->standings[RS_SERVER].qp_count = (size_t)flow->qps;
	drive->has_far_job = rs_flow_needs_server(flow);
	for (size_t i = 0; i < streams->count; i++)
		drive->bytes_before[i] = streams->latest[i].bytes;
	drive->load = rs_load_create(link->endpoint, interval_ns, link->burst_bytes,
				     link->inboxes[RS_LOCAL], err);
	if (drive->load)
		return drive;
	free(drive);
	return NULL;
}

int rs_drive_start(struct rs_drive *drive, int64_t origin_ns, int64_t from_ns, int64_t end_ns,
		   struct rs_error *err)
{
	drive->start_ns = origin_ns + from_ns;
	drive->from_ns = from_ns;
	drive->end_ns = end_ns;
	drive->first_ahead_ns = rs_client_far_ahead_ns(drive->link->client);
	if (drive->has_far_job)
		rs_client_tell(drive->link->client,
			       json_pack("{ss sI}", "type", "start", "origin_ns",
					 (json_int_t)drive->start_ns + drive->first_ahead_ns));
	return rs_load_start(drive->load, drive->start_ns, end_ns - from_ns, err);
}

void rs_drive_set_end(struct rs_drive *drive, int64_t end_ns)
{
	drive->end_ns = end_ns;
	rs_load_set_end(drive->load, end_ns - drive->from_ns);
}

static void record(struct rs_drive *drive, struct rs_recorder *recorder, struct rs_progress report)
{
	report.polled_ns += drive->from_ns;
	report.completed_ns += drive->from_ns;
	report.bytes += drive->bytes_before[report.stream];
	drive->streams->latest[report.stream] = report;
	rs_recorder_add_progress(recorder, &report);
	if (report.rtt_ns)
		rs_recorder_add_round_trip(recorder, report.polled_ns, report.rtt_ns);
}

static int on_progress(struct rs_drive *drive, struct rs_recorder *recorder, const json_t *message,
		       struct rs_error *err)
{
	int64_t behind_ns = drive->first_ahead_ns - rs_client_far_ahead_ns(drive->link->client);
	int64_t latest_ns = rs_now_ns() - drive->start_ns + MAX_EARLY_NS;
	const json_t *reports = json_object_get(message, "reports");
	struct rs_progress report;

	if (rs_standing_from_json(message, &drive->standings[RS_SERVER], err))
		return -err->code;
	for (size_t i = 0; i < json_array_size(reports); i++) {
		if (rs_report_from_json(json_array_get(reports, i), drive->threads, &report, err))
			return -err->code;
		if (!rs_far_time_adjust(&drive->far_times[report.stream], behind_ns, &report) ||
		    report.polled_ns > latest_ns)
			return rs_fail(err, EPROTO,
				       "use the same release of rocescope at both ends",
				       "the server's reports are out of order");
		report.stream += (uint8_t)drive->threads;
		record(drive, recorder, report);
	}
	drive->far_heard = true;
	drive->heard_ns = rs_now_ns() - drive->start_ns;
	drive->far_ended = json_is_true(json_object_get(message, "last"));
	return 0;
}

static int hear_server(struct rs_drive *drive, struct rs_recorder *recorder, struct rs_error *err)
{
	json_t *message;
	int ret = 0;

	while (!ret && (message = rs_client_next_message(drive->link->client))) {
		const char *type = rs_json_get_text(message, "type");

		if (strcmp(type, "progress") == 0) {
			ret = on_progress(drive, recorder, message, err);
		} else if (strcmp(type, "sent") == 0) {
			drive->far_counted = true;
			ret = rs_sent_from_json(message, drive->load, drive->qps, err);
		}
		json_decref(message);
	}
	return ret;
}

/* After its count, this end may have to say later that the time is up as well. */
static void tell_server(struct rs_drive *drive, int64_t now_ns)
{
	bool cut = now_ns >= drive->end_ns - drive->from_ns;

	if (drive->told_cut || (drive->told_sent && !cut) || !rs_load_has_sent_all(drive->load))
		return;
	drive->told_sent = true;
	drive->told_cut = cut;
	rs_client_tell(drive->link->client, rs_sent_to_json(drive->load, drive->qps, cut));
}

/* With -n: whether the thread that sends what @stream counts has sent its last message. */
static bool has_sent_count(const struct rs_drive *drive, const struct rs_flow *flow, size_t stream)
{
	bool forward = drive->streams->kinds[stream].way == RS_SENT;
	bool all_sent = true;
	uint64_t bytes = 0;

	for (size_t qp = stream % drive->threads; qp < drive->qps; qp += drive->threads) {
		all_sent &= drive->standings[RS_CLIENT].qps[qp].sent >= (uint64_t)flow->messages;
		bytes += (uint64_t)(flow->messages * flow->size_bytes);
	}
	if (drive->streams->latest[stream].bytes >= bytes)
		return true;
	/* The server tells only when all of its threads have, as it does when the time is up. */
	return forward ? all_sent : drive->far_counted && !drive->told_cut;
}

static void end_streams(struct rs_drive *drive, struct rs_recorder *recorder)
{
	const struct rs_flow *flow = rs_endpoint_flow(drive->link->endpoint);

	for (size_t i = 0; flow->messages && i < drive->streams->count; i++) {
		enum rs_end sender =
			drive->streams->kinds[i].way == RS_SENT ? RS_CLIENT : RS_SERVER;

		if (!drive->streams->kinds[i].has_bytes)
			continue;
		if (has_sent_count(drive, flow, i))
			rs_recorder_end_stream(recorder, i, drive->sending_ns[i]);
		else if (rs_flow_is_lossy(flow))
			drive->sending_ns[i] = drive->standings[sender].time_ns;
	}
}

int rs_drive_turn(struct rs_drive *drive, struct rs_recorder *recorder, struct rs_error *err)
{
	int64_t now_ns = rs_now_ns() - drive->start_ns;
	struct rs_progress report;

	rs_standing_of(drive->load, drive->qps, now_ns, &drive->standings[RS_CLIENT]);
	while (rs_load_take(drive->load, &report))
		record(drive, recorder, report);
	if (drive->has_far_job) {
		tell_server(drive, rs_now_ns() - drive->start_ns);
		if (hear_server(drive, recorder, err))
			return -err->code;
	}
	end_streams(drive, recorder);
	if (!drive->has_far_job || (drive->far_ended && drive->far_counted) ||
	    now_ns - drive->heard_ns < MAX_SILENCE_NS)
		return 0;
	return rs_fail(err, ETIMEDOUT,
		       "see the server's log, and check that this host's disk keeps up",
		       "the server's reports on its end of the load have stopped");
}

bool rs_drive_is_under_way(const struct rs_drive *drive)
{
	return !drive->has_far_job || drive->far_heard;
}

bool rs_drive_has_ended(struct rs_drive *drive)
{
	drive->ended = rs_load_has_sent_all(drive->load) && rs_load_has_heard_all(drive->load) &&
		       (!drive->has_far_job || drive->far_ended);
	return drive->ended || rs_load_is_broken(drive->load);
}

bool rs_drive_is_complete(const struct rs_drive *drive)
{
	return drive->ended;
}

const struct rs_standing *rs_drive_standing(const struct rs_drive *drive, enum rs_end end)
{
	return &drive->standings[end];
}

int rs_drive_stop(struct rs_drive *drive, const struct rs_notifier *notifier, struct rs_error *err)
{
	int ret = rs_load_stop(drive->load, err);

	if (!ret && drive->ended && rs_load_probe_failed(drive->load))
		rs_notify(notifier, "the probe's QP failed, so rtt_us ends early");
	return ret;
}

void rs_drive_destroy(struct rs_drive *drive)
{
	if (drive)
		rs_load_destroy(drive->load);
	free(drive);
}
