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

struct rs_load_control {
	struct rs_link *link;
	struct rs_streams *streams;
	struct rs_load *load;
	size_t threads, qps;
	uint64_t bytes_before[RS_MAX_STREAMS]; /* Of earlier connections. */
	struct rs_remote_time remote_times[RS_MAX_THREADS];
	struct rs_load_totals standings[2]; /* By enum rs_end. */

	int64_t start_ns; /* By rs_now_ns(). */
	int64_t from_ns, end_ns, first_ahead_ns;
	int64_t heard_ns;		    /* From the start, when we last found a report. */
	int64_t sending_ns[RS_MAX_STREAMS]; /* The latest time at which each still had messages. */
	bool has_remote_job, told_sent, told_cut, remote_heard, remote_counted, remote_ended, ended;
};

void rs_streams_init(struct rs_streams *streams, const struct rs_flow *flow)
{
	enum rs_end last = rs_flow_needs_server(flow) ? RS_SERVER : RS_CLIENT;

	for (enum rs_end end = RS_CLIENT; end <= last; end++) {
		bool forward = rs_end_measuring(flow, RS_CLIENT) == end;
		const struct rs_stream kind = {
			.direction = forward ? RS_SENT : RS_RECEIVED,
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

		if (!streams->kinds[i].has_bytes || streams->kinds[i].direction != RS_SENT)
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

struct rs_load_control *rs_load_control_create(struct rs_link *link, struct rs_streams *streams,
					       int64_t interval_ns, struct rs_error *err)
{
	const struct rs_flow *flow = rs_endpoint_flow(link->endpoint);
	struct rs_load_control *load_control = calloc(1, sizeof(*load_control));

	if (!load_control) {
		rs_out_of_memory(err);
		return NULL;
	}
	load_control->link = link;
	load_control->streams = streams;
	load_control->threads = (size_t)rs_flow_threads(flow);
	load_control->qps = load_control->standings[RS_SERVER].qp_count = (size_t)flow->qps;
	load_control->has_remote_job = rs_flow_needs_server(flow);
	for (size_t i = 0; i < streams->count; i++)
		load_control->bytes_before[i] = streams->latest[i].bytes;
	load_control->load = rs_load_create(link->endpoint, interval_ns, link->burst_bytes,
					    link->sample_queues[RS_LOCAL], err);
	if (load_control->load)
		return load_control;
	free(load_control);
	return NULL;
}

int rs_load_control_start(struct rs_load_control *load_control, int64_t origin_ns, int64_t from_ns,
			  int64_t end_ns, struct rs_error *err)
{
	load_control->start_ns = origin_ns + from_ns;
	load_control->from_ns = from_ns;
	load_control->end_ns = end_ns;
	load_control->first_ahead_ns = rs_client_remote_ahead_ns(load_control->link->client);
	if (load_control->has_remote_job)
		rs_client_tell(load_control->link->client,
			       json_pack("{ss sI}", "type", "start", "origin_ns",
					 (json_int_t)load_control->start_ns +
						 load_control->first_ahead_ns));
	return rs_load_start(load_control->load, load_control->start_ns, end_ns - from_ns, err);
}

void rs_load_control_set_end(struct rs_load_control *load_control, int64_t end_ns)
{
	load_control->end_ns = end_ns;
	rs_load_set_end(load_control->load, end_ns - load_control->from_ns);
}

static void record(struct rs_load_control *load_control, struct rs_recorder *recorder,
		   struct rs_progress report)
{
	report.polled_ns += load_control->from_ns;
	report.completed_ns += load_control->from_ns;
	report.bytes += load_control->bytes_before[report.stream];
	load_control->streams->latest[report.stream] = report;
	rs_recorder_add_progress(recorder, &report);
	if (report.rtt_ns)
		rs_recorder_add_round_trip(recorder, report.polled_ns, report.rtt_ns);
}

static int on_progress(struct rs_load_control *load_control, struct rs_recorder *recorder,
		       const json_t *message, struct rs_error *err)
{
	int64_t behind_ns = load_control->first_ahead_ns -
			    rs_client_remote_ahead_ns(load_control->link->client);
	int64_t latest_ns = rs_now_ns() - load_control->start_ns + MAX_EARLY_NS;
	const json_t *reports = json_object_get(message, "reports");
	struct rs_progress report;

	if (rs_load_totals_from_json(message, &load_control->standings[RS_SERVER], err))
		return -err->code;
	for (size_t i = 0; i < json_array_size(reports); i++) {
		if (rs_report_from_json(json_array_get(reports, i), load_control->threads, &report,
					err))
			return -err->code;
		if (!rs_remote_time_adjust(&load_control->remote_times[report.stream], behind_ns,
					   &report) ||
		    report.polled_ns > latest_ns)
			return rs_fail(err, EPROTO,
				       "use the same release of rocescope at both ends",
				       "the server's reports are out of order");
		report.stream += (uint8_t)load_control->threads;
		record(load_control, recorder, report);
	}
	load_control->remote_heard = true;
	load_control->heard_ns = rs_now_ns() - load_control->start_ns;
	load_control->remote_ended = rs_json_get_flag(message, "last");
	return 0;
}

static int hear_server(struct rs_load_control *load_control, struct rs_recorder *recorder,
		       struct rs_error *err)
{
	json_t *message;
	int ret = 0;

	while (!ret && (message = rs_client_next_message(load_control->link->client))) {
		const char *type = rs_json_get_text(message, "type");

		if (strcmp(type, "progress") == 0) {
			ret = on_progress(load_control, recorder, message, err);
		} else if (strcmp(type, "sent") == 0) {
			load_control->remote_counted = true;
			ret = rs_sent_from_json(message, load_control->load, load_control->qps,
						err);
		}
		json_decref(message);
	}
	return ret;
}

/* After its count, this end may have to say later that the time is up as well. */
static void tell_server(struct rs_load_control *load_control, int64_t now_ns)
{
	bool cut = now_ns >= load_control->end_ns - load_control->from_ns;

	if (load_control->told_cut || (load_control->told_sent && !cut) ||
	    !rs_load_has_sent_all(load_control->load))
		return;
	load_control->told_sent = true;
	load_control->told_cut = cut;
	rs_client_tell(load_control->link->client,
		       rs_sent_to_json(load_control->load, load_control->qps, cut));
}

/* With -n: whether the thread that sends what @stream counts has sent its last message. */
static bool has_sent_count(const struct rs_load_control *load_control, const struct rs_flow *flow,
			   size_t stream)
{
	bool forward = load_control->streams->kinds[stream].direction == RS_SENT;
	bool all_sent = true;
	uint64_t bytes = 0;

	for (size_t qp = stream % load_control->threads; qp < load_control->qps;
	     qp += load_control->threads) {
		all_sent &=
			load_control->standings[RS_CLIENT].qps[qp].sent >= (uint64_t)flow->messages;
		bytes += (uint64_t)(flow->messages * flow->size_bytes);
	}
	if (load_control->streams->latest[stream].bytes >= bytes)
		return true;
	/* The server tells only when all of its threads have, as it does when the time is up. */
	return forward ? all_sent : load_control->remote_counted && !load_control->told_cut;
}

static void end_streams(struct rs_load_control *load_control, struct rs_recorder *recorder)
{
	const struct rs_flow *flow = rs_endpoint_flow(load_control->link->endpoint);

	for (size_t i = 0; flow->messages && i < load_control->streams->count; i++) {
		enum rs_end sender = load_control->streams->kinds[i].direction == RS_SENT
					     ? RS_CLIENT
					     : RS_SERVER;

		if (!load_control->streams->kinds[i].has_bytes)
			continue;
		if (has_sent_count(load_control, flow, i))
			rs_recorder_end_stream(recorder, i, load_control->sending_ns[i]);
		else if (rs_flow_is_lossy(flow))
			load_control->sending_ns[i] = load_control->standings[sender].time_ns;
	}
}

int rs_load_control_turn(struct rs_load_control *load_control, struct rs_recorder *recorder,
			 struct rs_error *err)
{
	int64_t now_ns = rs_now_ns() - load_control->start_ns;
	struct rs_progress report;

	rs_load_totals_of(load_control->load, load_control->qps, now_ns,
			  &load_control->standings[RS_CLIENT]);
	while (rs_load_take(load_control->load, &report))
		record(load_control, recorder, report);
	if (load_control->has_remote_job) {
		tell_server(load_control, rs_now_ns() - load_control->start_ns);
		if (hear_server(load_control, recorder, err))
			return -err->code;
	}
	end_streams(load_control, recorder);
	if (!load_control->has_remote_job ||
	    (load_control->remote_ended && load_control->remote_counted) ||
	    now_ns - load_control->heard_ns < MAX_SILENCE_NS)
		return 0;
	return rs_fail(err, ETIMEDOUT,
		       "see the server's log, and check that this host's disk keeps up",
		       "the server's reports on its end of the load have stopped");
}

bool rs_drive_is_under_way(const struct rs_load_control *load_control)
{
	return !load_control->has_remote_job || load_control->remote_heard;
}

bool rs_load_control_has_ended(struct rs_load_control *load_control)
{
	load_control->ended = rs_load_has_sent_all(load_control->load) &&
			      rs_load_has_heard_all(load_control->load) &&
			      (!load_control->has_remote_job || load_control->remote_ended);
	return load_control->ended || rs_load_is_broken(load_control->load);
}

bool rs_load_control_is_complete(const struct rs_load_control *load_control)
{
	return load_control->ended;
}

const struct rs_load_totals *rs_load_control_totals(const struct rs_load_control *load_control,
						    enum rs_end end)
{
	return &load_control->standings[end];
}

int rs_load_control_stop(struct rs_load_control *load_control, const struct rs_notifier *notifier,
			 struct rs_error *err)
{
	int ret = rs_load_stop(load_control->load, err);

	if (!ret && load_control->ended && rs_load_probe_failed(load_control->load))
		rs_notify(notifier, "the probe's QP failed, so rtt_us ends early");
	return ret;
}

void rs_load_control_destroy(struct rs_load_control *load_control)
{
	if (load_control)
		rs_load_destroy(load_control->load);
	free(load_control);
}
