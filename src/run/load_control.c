#include "load_control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "control/messages.h"
#include "remote_clock.h"

/* A report cannot be from the future, but the remote clock's offset may be out by this much. */
#define MAX_EARLY_NS (60 * RS_SECOND)

/* Reports come often, but the server's count or last report is lost if our queue is full. */
#define MAX_SILENCE_NS (10 * RS_SECOND)

struct rs_load_control {
	struct rs_link *link;
	struct rs_streams *streams;
	struct rs_load *load;
	size_t threads, qps;
	uint64_t bytes_before[RS_MAX_STREAMS]; /* Of earlier connections. */
	struct rs_remote_time remote_times[RS_MAX_THREADS];
	struct rs_load_totals totals[2]; /* By enum rs_end. */

	int64_t start_ns; /* By rs_now_ns(). */
	int64_t from_ns, end_ns, first_ahead_ns;
	int64_t last_report_ns;		    /* From the start, when we last found a report. */
	int64_t sending_ns[RS_MAX_STREAMS]; /* The latest time at which each still had messages. */
	bool has_remote_job, counts_sent, cut_sent, remote_reported, remote_counted, remote_ended,
		ended;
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
	struct rs_load_control *control = calloc(1, sizeof(*control));

	if (!control) {
		rs_out_of_memory(err);
		return NULL;
	}
	control->link = link;
	control->streams = streams;
	control->threads = (size_t)rs_flow_threads(flow);
	control->qps = control->totals[RS_SERVER].qp_count = (size_t)flow->qps;
	control->has_remote_job = rs_flow_needs_server(flow);
	for (size_t i = 0; i < streams->count; i++)
		control->bytes_before[i] = streams->latest[i].bytes;
	control->load = rs_load_create(link->endpoint, interval_ns, link->burst_bytes,
				       link->sample_queues[RS_LOCAL], err);
	if (control->load)
		return control;
	free(control);
	return NULL;
}

int rs_load_control_start(struct rs_load_control *control, int64_t origin_ns, int64_t from_ns,
			  int64_t end_ns, struct rs_error *err)
{
	control->start_ns = origin_ns + from_ns;
	control->from_ns = from_ns;
	control->end_ns = end_ns;
	control->first_ahead_ns = rs_client_remote_ahead_ns(control->link->client);
	if (control->has_remote_job)
		rs_client_send(control->link->client,
			       json_pack("{ss sI}", "type", "start", "origin_ns",
					 (json_int_t)control->start_ns + control->first_ahead_ns));
	return rs_load_start(control->load, control->start_ns, end_ns - from_ns, err);
}

void rs_load_control_set_end(struct rs_load_control *control, int64_t end_ns)
{
	control->end_ns = end_ns;
	rs_load_set_end(control->load, end_ns - control->from_ns);
}

static void record(struct rs_load_control *control, struct rs_recorder *recorder,
		   struct rs_progress report)
{
	report.polled_ns += control->from_ns;
	report.completed_ns += control->from_ns;
	report.bytes += control->bytes_before[report.stream];
	control->streams->latest[report.stream] = report;
	rs_recorder_add_progress(recorder, &report);
	if (report.rtt_ns)
		rs_recorder_add_round_trip(recorder, report.polled_ns, report.rtt_ns);
}

static int on_progress(struct rs_load_control *control, struct rs_recorder *recorder,
		       const json_t *message, struct rs_error *err)
{
	int64_t behind_ns =
		control->first_ahead_ns - rs_client_remote_ahead_ns(control->link->client);
	int64_t latest_ns = rs_now_ns() - control->start_ns + MAX_EARLY_NS;
	const json_t *reports = json_object_get(message, "reports");
	struct rs_progress report;

	if (rs_load_totals_from_json(message, &control->totals[RS_SERVER], err))
		return -err->code;
	for (size_t i = 0; i < json_array_size(reports); i++) {
		if (rs_report_from_json(json_array_get(reports, i), control->threads, &report, err))
			return -err->code;
		if (!rs_remote_time_adjust(&control->remote_times[report.stream], behind_ns,
					   &report) ||
		    report.polled_ns > latest_ns)
			return rs_fail(err, EPROTO, RS_SAME_RELEASE,
				       "the server's reports are out of order");
		report.stream += (uint8_t)control->threads;
		record(control, recorder, report);
	}
	control->remote_reported = true;
	control->last_report_ns = rs_now_ns() - control->start_ns;
	control->remote_ended = rs_json_get_flag(message, "last");
	return 0;
}

static int read_server_messages(struct rs_load_control *control, struct rs_recorder *recorder,
				struct rs_error *err)
{
	json_t *message;
	int ret = 0;

	while (!ret && (message = rs_client_next_message(control->link->client))) {
		const char *type = rs_json_get_text(message, "type");

		if (strcmp(type, "progress") == 0) {
			ret = on_progress(control, recorder, message, err);
		} else if (strcmp(type, "sent") == 0) {
			control->remote_counted = true;
			ret = rs_sent_from_json(message, control->load, control->qps, err);
		}
		json_decref(message);
	}
	return ret;
}

/* After its count, this end may have to say later that the time is up as well. */
static void send_sent_counts(struct rs_load_control *control, int64_t now_ns)
{
	bool cut = now_ns >= control->end_ns - control->from_ns;

	if (control->cut_sent || (control->counts_sent && !cut) ||
	    !rs_load_has_sent_all(control->load))
		return;
	control->counts_sent = true;
	control->cut_sent = cut;
	rs_client_send(control->link->client, rs_sent_to_json(control->load, control->qps, cut));
}

/* With -n: whether the thread that sends what @stream counts has sent its last message. */
static bool has_sent_count(const struct rs_load_control *control, const struct rs_flow *flow,
			   size_t stream)
{
	bool forward = control->streams->kinds[stream].direction == RS_SENT;
	bool all_sent = true;
	uint64_t bytes = 0;

	for (size_t qp = stream % control->threads; qp < control->qps; qp += control->threads) {
		all_sent &= control->totals[RS_CLIENT].qps[qp].sent >= (uint64_t)flow->messages;
		bytes += (uint64_t)(flow->messages * flow->size_bytes);
	}
	if (control->streams->latest[stream].bytes >= bytes)
		return true;
	/* The server sends its count only when all its threads have, or the time is up. */
	return forward ? all_sent : control->remote_counted && !control->cut_sent;
}

static void end_streams(struct rs_load_control *control, struct rs_recorder *recorder)
{
	const struct rs_flow *flow = rs_endpoint_flow(control->link->endpoint);

	for (size_t i = 0; flow->messages && i < control->streams->count; i++) {
		enum rs_end sender =
			control->streams->kinds[i].direction == RS_SENT ? RS_CLIENT : RS_SERVER;

		if (!control->streams->kinds[i].has_bytes)
			continue;
		if (has_sent_count(control, flow, i))
			rs_recorder_end_stream(recorder, i, control->sending_ns[i]);
		else if (rs_flow_is_lossy(flow))
			control->sending_ns[i] = control->totals[sender].time_ns;
	}
}

int rs_load_control_poll(struct rs_load_control *control, struct rs_recorder *recorder,
			 struct rs_error *err)
{
	int64_t now_ns = rs_now_ns() - control->start_ns;
	struct rs_progress report;

	rs_load_totals_of(control->load, control->qps, now_ns, &control->totals[RS_CLIENT]);
	while (rs_load_take(control->load, &report))
		record(control, recorder, report);
	if (control->has_remote_job) {
		send_sent_counts(control, rs_now_ns() - control->start_ns);
		if (read_server_messages(control, recorder, err))
			return -err->code;
	}
	end_streams(control, recorder);
	if (!control->has_remote_job || (control->remote_ended && control->remote_counted) ||
	    now_ns - control->last_report_ns < MAX_SILENCE_NS)
		return 0;
	return rs_fail(err, ETIMEDOUT,
		       "see the server's log, and check that this host's disk keeps up",
		       "the server's reports on its end of the load have stopped");
}

bool rs_load_control_has_started(const struct rs_load_control *control)
{
	return !control->has_remote_job || control->remote_reported;
}

bool rs_load_control_has_ended(struct rs_load_control *control)
{
	control->ended = rs_load_has_sent_all(control->load) &&
			 rs_load_has_received_all(control->load) &&
			 (!control->has_remote_job || control->remote_ended);
	return control->ended || rs_load_is_broken(control->load);
}

bool rs_load_control_is_complete(const struct rs_load_control *control)
{
	return control->ended;
}

const struct rs_load_totals *rs_load_control_totals(const struct rs_load_control *control,
						    enum rs_end end)
{
	return &control->totals[end];
}

int rs_load_control_stop(struct rs_load_control *control, const struct rs_notifier *notifier,
			 struct rs_error *err)
{
	int ret = rs_load_stop(control->load, err);

	if (!ret && control->ended && rs_load_probe_failed(control->load))
		rs_notify(notifier, "the probe's QP failed, so rtt_us ends early");
	return ret;
}

void rs_load_control_destroy(struct rs_load_control *control)
{
	if (control)
		rs_load_destroy(control->load);
	free(control);
}
