/* The main loop for one connection: it collects the other threads' results and records them. */
#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "control/protocol.h"
#include "default_interval.h"
#include "record/format.h"
#include "session_private.h"

/* Asking for a port's state is a firmware command on some NICs. */
#define PORT_CHECK_NS (250 * RS_MS)
/* A shorter flap is a dip with its own events. Longer, and the user would wait over 5 s. */
#define MAX_DOWN_NS (2500 * RS_MS)
/* After a failure the server may be out of reach, and the user should not wait for it. */
#define SHORT_TIMEOUT_NS (250 * RS_MS)

static void add_event(struct rs_session *session, enum rs_host host, const char *type,
		      const struct rs_host_event *event)
{
	rs_run_writer_add_event(
		session->writer,
		&(struct rs_event){ event->time_ns - session->origin_ns, host, type, event->text });
}

static void gather_events(struct rs_session *session)
{
	struct rs_link *link = &session->link;
	struct rs_host_event event;

	rs_samplers_poll(link->host_monitor.samplers, session->notifier);
	rs_client_relay_notices(link->client, session->notifier);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		while (host == RS_LOCAL ? rs_qos_monitor_next(link->host_monitor.monitor, &event)
					: rs_client_next_change(link->client, &event))
			add_event(session, host, RS_QOS_EVENT, &event);
		while (rs_link_next_nic_event(link, host, &event))
			add_event(session, host, RS_NIC_EVENT, &event);
	}
}

/* Our own counts are read at the rows' edges, and an error in the offset must not move them off. */
static int64_t sample_time_ns(const struct rs_session *session, const struct rs_sample *sample)
{
	int64_t time_ns = sample->time_ns - session->origin_ns,
		pace_ns = rs_pace_for_interval(rs_first_interval_ns(session->config));

	if (time_ns <= 0 || (strcmp(sample->source, RS_SOURCE_MESSAGES) != 0 &&
			     strcmp(sample->source, RS_SOURCE_LOSSES) != 0))
		return time_ns;
	return (time_ns + pace_ns / 2) / pace_ns * pace_ns;
}

static int gather(struct rs_session *session, struct rs_error *err)
{
	struct rs_recorder *recorder = rs_run_writer_recorder(session->writer);
	int ret = rs_load_control_poll(session->load_control, recorder, err);

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		struct rs_sample *samples = rs_sample_queue_take(session->link.sample_queues[host]);

		for (struct rs_sample *sample = samples; sample; sample = sample->next) {
			sample->time_ns = sample_time_ns(session, sample);
			rs_recorder_add_sample(recorder, host, sample);
		}
		rs_sample_destroy(samples);
	}
	gather_events(session);
	return ret;
}

static void set_pace(struct rs_session *session)
{
	rs_host_monitor_set_pace(&session->link.host_monitor,
				 rs_pace_for_interval(session->interval_ns));
	rs_client_set_pace(session->link.client, rs_pace_for_interval(session->interval_ns));
}

static int start_rows(struct rs_session *session, int64_t interval_ns, struct rs_error *err)
{
	int ret = rs_session_start_rows(session, interval_ns, err);

	set_pace(session);
	return ret;
}

/* Picks the interval if the user gave none, and warns if the one in use is too short. */
static int check_interval(struct rs_session *session, struct rs_error *err)
{
	const struct rs_flow *flow = &session->qp_stats.flow;
	const struct rs_progress latest = rs_streams_forward(&session->streams);
	uint64_t completions = latest.bytes / (uint64_t)(rs_flow_batch_messages(flow) *
							 flow->size_bytes * flow->qps);
	int64_t fitting_ns = rs_interval_for(completions, latest.polled_ns);
	double spacing_s = rs_seconds(latest.polled_ns) / (double)completions;
	int ret = 0;

	if (session->interval_checked || !fitting_ns)
		return 0;
	session->interval_checked = true;
	if (!session->interval_ns) {
		ret = start_rows(session, fitting_ns, err);
		if (fitting_ns != RS_DEFAULT_INTERVAL_NS)
			rs_notify(session->notifier,
				  "rows of %s, because this link is too slow to fill shorter ones",
				  rs_format_seconds(rs_seconds(fitting_ns)).text);
	}
	if (!latest.bytes)
		rs_notify(session->notifier, "nothing has completed in the first second; "
					     "the path is dead, or too slow for this -s");
	else if (completions && !flow->messages && spacing_s > rs_seconds(session->interval_ns))
		rs_notify(
			session->notifier,
			"a message completes only every %s, so rows of %s show no more detail than "
			"that; a smaller -s would",
			rs_format_seconds(spacing_s).text,
			rs_format_seconds(rs_seconds(session->interval_ns)).text);
	return ret;
}

static int port_is_down(const struct rs_session *session, enum rs_host host, struct rs_error *err)
{
	return rs_fail(
		err, ENETDOWN,
		"check its interface (ip link), the cable and the switch port; then run again",
		"port %s of %s went down", session->link.port_names[host],
		host == RS_LOCAL ? "this host" : session->config->host);
}

static void note_port(struct rs_session *session, enum rs_host host, bool up, int64_t now_ns)
{
	char detail[128];

	session->down_since_ns[host] = up ? -1 : now_ns;
	snprintf(detail, sizeof(detail), "port %s is %s", session->link.port_names[host],
		 up ? "up again" : "down");
	rs_run_writer_add_event(
		session->writer,
		&(struct rs_event){ now_ns, host, up ? "port-up" : "port-down", detail });
	if (!up)
		rs_outage_begin(session, now_ns);
	else if (session->down_since_ns[!host] < 0)
		rs_outage_end(session, now_ns);
}

static int check_ports(struct rs_session *session, int64_t now_ns, struct rs_error *err)
{
	const bool up[] = {
		[RS_LOCAL] = rs_endpoint_port_is_up(session->link.endpoint),
		[RS_REMOTE] = rs_client_remote_port_is_up(session->link.client),
	};

	session->next_port_check_ns = now_ns + PORT_CHECK_NS;
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		if (up[host] != (session->down_since_ns[host] < 0))
			note_port(session, host, up[host], now_ns);
		if (!up[host] && now_ns - session->down_since_ns[host] >= MAX_DOWN_NS)
			return port_is_down(session, host, err);
	}
	return 0;
}

static int record(struct rs_session *session, struct rs_error *err)
{
	int64_t asked_ns = session->config->interval_ns;

	/* The columns are fixed with the first row, so the server's own counts must be in. */
	if (rs_load_control_has_started(session->load_control) &&
	    ((asked_ns && !session->interval_ns && start_rows(session, asked_ns, err)) ||
	     check_interval(session, err)))
		return -err->code;
	if (rs_qp_stats_update(&session->qp_stats, session->load_control, session->from_ns,
			       session->end_ns, session->interval_ns, err))
		return -err->code;
	return rs_session_write(session, err);
}

static void send_table_parts(const struct rs_link *link)
{
	while (link->table && json_array_size(link->table->parts)) {
		rs_client_send(link->client, json_deep_copy(json_array_get(link->table->parts, 0)));
		json_array_remove(link->table->parts, 0);
	}
}

static int poll_run(struct rs_session *session, struct rs_error *err)
{
	int64_t now_ns = rs_session_now_ns(session);

	if (gather(session, err))
		return -err->code;
	session->recording_failed = record(session, err) != 0;
	send_table_parts(&session->link);
	if (session->recording_failed || rs_client_check(session->link.client, err))
		return -err->code;
	return now_ns >= session->next_port_check_ns ? check_ports(session, now_ns, err) : 0;
}

/* A QP fails because something else did. If we can see what, that is the better message. */
static void explain_failed_traffic(struct rs_session *session, struct rs_error *err)
{
	struct rs_error ignored;

	check_ports(session, rs_session_now_ns(session), &ignored);
	if (session->down_since_ns[RS_LOCAL] >= 0)
		port_is_down(session, RS_LOCAL, err);
	else if (session->down_since_ns[RS_REMOTE] >= 0)
		port_is_down(session, RS_REMOTE, err);
	else
		rs_client_check(session->link.client, err);
}

/* Takes ownership of @outcome, which is from a host's rs_host_monitor_stop(). */
static void note_outcome(struct rs_session *session, enum rs_host host, json_t *outcome)
{
	json_t *capture = json_object_get(outcome, "capture");

	json_object_set(
		json_object_get(json_object_get(session->manifest, "hosts"), rs_host_name(host)),
		"sources", json_object_get(outcome, "sources"));
	if (host == RS_REMOTE)
		json_object_set_new(capture, "host", json_string(rs_host_name(host)));
	if (json_is_object(capture))
		rs_run_writer_note(session->writer, host == RS_LOCAL ? "capture" : "remote_capture",
				   json_incref(capture));
	json_decref(outcome);
}

/* Stops the traffic, then takes both hosts' last readings. Returns whether the load has failed. */
static bool stop_load(struct rs_session *session, bool failed, struct rs_error *err)
{
	struct rs_link *link = &session->link;
	struct rs_error later;
	uint64_t bytes;

	if (rs_load_control_stop(session->load_control, session->notifier, failed ? &later : err) &&
	    !failed) {
		failed = true;
		gather(session, &later);
		explain_failed_traffic(session, err);
	}
	gather(session, &later);
	bytes = rs_streams_forward(&session->streams).bytes;
	rs_endpoint_halt(link->endpoint);
	if (rs_client_finish(link->client, failed ? SHORT_TIMEOUT_NS : RS_SERVER_SILENCE_NS, bytes,
			     &later) &&
	    !failed)
		rs_notify(session->notifier, "the remote host's last readings are missing: %s",
			  later.cause);
	note_outcome(session, RS_REMOTE, rs_client_take_outcome(link->client));
	note_outcome(session, RS_LOCAL, rs_host_monitor_stop(&link->host_monitor, bytes));
	gather(session, &later);
	rs_qp_stats_add(&session->qp_stats, session->load_control);
	return failed;
}

int rs_run_loop(struct rs_session *session, struct rs_error *err)
{
	int ret = rs_load_control_start(session->load_control, session->origin_ns, session->from_ns,
					session->end_ns, err);

	session->down_since_ns[RS_LOCAL] = session->down_since_ns[RS_REMOTE] = -1;
	if (session->interval_ns)
		set_pace(session);
	while (!ret && rs_session_now_ns(session) < session->from_ns)
		rs_sleep_ns(session->from_ns - rs_session_now_ns(session));
	while (!ret && !(ret = poll_run(session, err)) &&
	       !rs_load_control_has_ended(session->load_control))
		rs_sleep_ns(RS_RUN_POLL_NS);
	return stop_load(session, ret != 0, err) ? -err->code : 0;
}
