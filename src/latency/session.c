/* The main thread of a latency run: it gathers what both ping loops found, and records it. */
#include "latency/session.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "control/protocol.h"
#include "folder.h"
#include "latency/messages.h"
#include "latency/ping_thread.h"
#include "run/connection.h"

#define POLL_NS (20 * RS_MS)
#define SAVE_NS RS_SECOND
/* After a failure the server may be out of reach, and the user should not wait for it. */
#define TIMEOUT_AFTER_FAILURE_NS (500 * RS_MS)
/* Longer than most stalls, and long enough for a message to go and return at 30 Mb/s. */
#define TIMEOUT_NS (500 * RS_MS)
#define TIMEOUT_PER_BYTE_NS 600

struct session {
	struct rs_session_config config;
	struct rs_ping_plan plan;
	const struct rs_latency_listener *listener;
	struct rs_link link;
	struct rs_pinger *pinger;
	struct rs_latency_stats *stats;
	struct rs_latency_folder folder;

	int64_t origin_ns, next_save_ns; /* By rs_now_ns(). */
	bool remote_started, remote_stopped;
	int64_t remote_slices;
	struct rs_slice remote_slice;
};

static void shift_spans(struct rs_spans *spans, int64_t by_ns)
{
	for (size_t i = 0; i < spans->count; i++)
		spans->items[i].end_ns -= by_ns;
}

static int add_slice(struct session *session, enum rs_host host, struct rs_slice *slice,
		     struct rs_error *err)
{
	int64_t origin_ns =
		session->origin_ns +
		(host == RS_REMOTE ? rs_client_remote_ahead_ns(session->link.client) : 0);

	slice->start_ns -= origin_ns;
	slice->end_ns -= origin_ns;
	shift_spans(&slice->slow, origin_ns);
	shift_spans(&slice->holds, origin_ns);
	if (!session->stats->from[host].done && (slice->trips.count || slice->lost || !slice->done))
		rs_write_latency_row(session->folder.rows, session->stats->op, host, slice);
	return rs_latency_stats_add(session->stats, host, slice) ? 0 : rs_out_of_memory(err);
}

static int on_message(struct session *session, const json_t *message, struct rs_error *err)
{
	const char *type = rs_json_get_text(message, "type");

	if (strcmp(type, RS_LATENCY_STARTED) == 0) {
		session->remote_started = true;
		json_object_set_new(rs_link_host(&session->link, RS_REMOTE), "tuning",
				    rs_host_settings_from_json(message));
	}
	session->remote_stopped |= strcmp(type, RS_LATENCY_STOPPED) == 0;
	if (strcmp(type, RS_LATENCY_SLICE) != 0 || !session->pinger)
		return 0;
	if (rs_slice_from_json(message, session->remote_slices++, &session->remote_slice, err))
		return -err->code;
	return add_slice(session, RS_REMOTE, &session->remote_slice, err);
}

static int gather_counters(struct session *session, struct rs_error *err)
{
	bool ok = true;

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		struct rs_sample *samples = rs_sample_queue_take(session->link.sample_queues[host]);

		for (struct rs_sample *sample = samples; ok && sample; sample = sample->next) {
			sample->time_ns -= session->origin_ns;
			ok = rs_counter_events_add(&session->stats->rises, host, sample);
		}
		rs_sample_destroy(samples);
	}
	return ok ? 0 : rs_out_of_memory(err);
}

static int gather(struct session *session, struct rs_error *err)
{
	struct rs_link *link = &session->link;
	struct rs_host_event event;
	struct rs_slice *slice;
	json_t *message;
	int ret = 0;

	while (!ret && session->pinger && (slice = rs_pinger_take(session->pinger)))
		ret = add_slice(session, RS_LOCAL, slice, err);
	while (!ret && (message = rs_client_next_message(link->client))) {
		ret = on_message(session, message, err);
		json_decref(message);
	}
	rs_samplers_poll(link->host_monitor.samplers, &session->listener->notifier);
	rs_client_relay_notices(link->client, &session->listener->notifier);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++)
		while (rs_link_next_nic_event(link, host, &event))
			rs_notify(&session->listener->notifier, "%s host: %s", rs_host_name(host),
				  event.text);
	return ret || !session->pinger ? ret : gather_counters(session, err);
}

/* Counts polls and not time, since a silence may be this process's own stall. */
static int await(struct session *session, const bool *answered, int64_t timeout_ns,
		 struct rs_error *err)
{
	for (int64_t waited_ns = 0; waited_ns < timeout_ns; waited_ns += POLL_NS) {
		rs_sleep_ns(POLL_NS);
		if (gather(session, err))
			return -err->code;
		if (*answered)
			return 0;
		if (rs_client_check(session->link.client, err))
			return -err->code;
	}
	return rs_fail(err, ETIMEDOUT, "check the load on that host, and run again",
		       "the server's latency job did not answer for %.1f s",
		       rs_seconds(timeout_ns));
}

static void show_progress(const struct session *session)
{
	const struct rs_ping_stats *from = session->stats->from;
	struct rs_latency_progress progress = { .op = session->config.flow.op,
						.bytes = session->config.flow.size_bytes,
						.time_ns = from[RS_LOCAL].end_ns };

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		const struct rs_histogram *trips = &from[host].trips;

		progress.typical_us[host] =
			rs_latency_us(progress.op, rs_histogram_quantile_ns(trips, 0.5));
		progress.max_us[host] =
			trips->count ? rs_latency_us(progress.op, (double)trips->max_ns) : NAN;
		progress.outliers += from[host].outliers;
		progress.lost += from[host].lost + from[host].warm_up_lost;
	}
	session->listener->show(session->listener->context, &progress);
}

static int poll_once(struct session *session, struct rs_error *err)
{
	bool save = rs_now_ns() >= session->next_save_ns;

	if (gather(session, err))
		return -err->code;
	rs_latency_stats_attribute(session->stats, false);
	show_progress(session);
	if (save)
		session->next_save_ns = rs_now_ns() + SAVE_NS;
	if (rs_latency_folder_flush(&session->folder, save ? session->stats : NULL, err))
		return -err->code;
	return rs_client_check(session->link.client, err);
}

static int begin(struct session *session, struct rs_error *err)
{
	struct rs_link *link = &session->link;
	json_t *host = rs_link_host(link, RS_LOCAL);
	const struct rs_source_port port = { .sysfs = session->config.sysfs,
					     .device = rs_json_get_text(host, "device") };
	json_t *start = rs_ping_plan_to_json(&session->plan);
	int64_t pace_ns = rs_pace_for_interval(session->plan.interval_ns);

	rs_host_monitor_set_pace(&link->host_monitor, pace_ns);
	rs_client_set_pace(link->client, pace_ns);
	json_object_set(start, "device", json_object_get(rs_link_host(link, RS_REMOTE), "device"));
	rs_client_send(link->client, start);
	if (await(session, &session->remote_started, RS_SERVER_SILENCE_NS, err))
		return -err->code;
	session->pinger = rs_pinger_start(link->endpoint, &session->plan, RS_CLIENT, err);
	if (!session->pinger)
		return -err->code;
	session->origin_ns = rs_pinger_origin_ns(session->pinger);
	session->next_save_ns = session->origin_ns + SAVE_NS;
	json_object_set_new(host, "tuning", rs_pinger_host_settings(session->pinger, &port));
	return rs_latency_folder_begin(&session->folder,
				       rs_utc_now_ns() - (rs_now_ns() - session->origin_ns), err);
}

/* Pings fail because something else did. If we can see what, that is the better message. */
static int explain_failed_pings(const struct session *session, struct rs_error *err)
{
	const struct rs_link *link = &session->link;
	enum rs_host down = rs_endpoint_port_is_up(link->endpoint) ? RS_REMOTE : RS_LOCAL;

	if (down == RS_LOCAL || !rs_client_remote_port_is_up(link->client))
		return rs_fail(err, ENETDOWN,
			       "check its interface (ip link), the cable and the switch port; then "
			       "run again",
			       "port %s of %s went down", link->port_names[down],
			       down == RS_LOCAL ? "this host" : session->config.host);
	rs_client_check(link->client, err);
	return -err->code;
}

/* Our loop answers until the server's has stopped, so that the end loses no ping. */
static int stop_pings(struct session *session, int ret, struct rs_error *err)
{
	struct rs_error later;
	bool broken = rs_pinger_has_failed(session->pinger);
	int stop_ret;

	rs_pinger_end(session->pinger);
	rs_client_send(session->link.client, json_pack("{ss}", "type", RS_LATENCY_STOP));
	stop_ret = await(session, &session->remote_stopped,
			 ret || broken ? TIMEOUT_AFTER_FAILURE_NS : RS_SERVER_SILENCE_NS,
			 ret || broken ? &later : err);
	rs_pinger_stop(session->pinger, broken && !ret ? err : &later);
	if (ret)
		return ret;
	return broken ? explain_failed_pings(session, err) : stop_ret;
}

static int finish(struct session *session, int ret, struct rs_error *err)
{
	struct rs_link *link = &session->link;
	struct rs_error later;

	ret = stop_pings(session, ret, err);
	rs_endpoint_halt(link->endpoint);
	if (rs_client_finish(link->client, ret ? TIMEOUT_AFTER_FAILURE_NS : RS_SERVER_SILENCE_NS, 0,
			     &later) &&
	    !ret)
		rs_notify(&session->listener->notifier,
			  "the remote host's last readings are missing: %s", later.cause);
	json_decref(rs_host_monitor_stop(&link->host_monitor, 0));
	if (gather(session, ret ? &later : err))
		ret = -err->code;
	rs_latency_stats_attribute(session->stats, true);
	if (rs_latency_folder_flush(&session->folder, session->stats, ret ? &later : err))
		ret = -err->code;
	return ret;
}

static int ping_and_record(struct session *session, bool *interrupted, struct rs_error *err)
{
	const struct rs_ping_stats *local = &session->stats->from[RS_LOCAL],
				   *remote = &session->stats->from[RS_REMOTE];
	int ret = begin(session, err);

	if (!session->pinger)
		return ret;
	while (!ret && !*interrupted && !rs_pinger_has_failed(session->pinger) &&
	       !(local->done && remote->done)) {
		rs_sleep_ns(POLL_NS);
		ret = poll_once(session, err);
		*interrupted = *session->config.stop;
	}
	return finish(session, ret, err);
}

static void describe_plan(const struct session *session)
{
	const struct rs_flow *flow = rs_endpoint_flow(session->link.endpoint);
	const struct rs_ping_plan *plan = &session->plan;

	json_object_update_new(
		json_object_get(session->link.manifest, "settings"),
		json_pack("{so so}", "pings", plan->pings ? json_integer(plan->pings) : json_null(),
			  "ping_timeout_s",
			  rs_json_number(rs_flow_is_lossy(flow) ? rs_seconds(plan->timeout_ns)
								: NAN)));
}

static void configure(struct session *session, const struct rs_latency_config *config)
{
	struct rs_flow *flow = &session->config.flow;
	int64_t timeout_ns = TIMEOUT_NS + config->session.flow.size_bytes * TIMEOUT_PER_BYTE_NS;

	session->config = config->session;
	session->config.job = RS_LATENCY_JOB;
	session->plan = (struct rs_ping_plan){
		.interval_ns = config->session.interval_ns,
		.duration_ns = config->session.duration_ns,
		.pings = flow->messages,
		.timeout_ns = config->timeout_ns ? config->timeout_ns
						 : MIN(timeout_ns, RS_MAX_PING_TIMEOUT_NS),
	};
	flow->both_ways = true;
	flow->probe = false;
	flow->messages = 0;
	flow->qps = flow->threads = flow->post_list = 1;
	flow->depth = flow->receive_depth = RS_PING_DEPTH;
}

static int record(struct session *session, struct rs_latency_outcome *outcome, struct rs_error *err)
{
	int ret;

	if (*session->config.stop)
		return rs_fail(err, EINTR, NULL, "interrupted before any traffic");
	session->stats = rs_latency_stats_create(session->config.flow.op, session->link.priorities);
	if (!session->stats)
		return rs_out_of_memory(err);
	describe_plan(session);
	session->folder.path = session->config.folder;
	session->folder.manifest = session->link.manifest;
	if (rs_latency_folder_open(&session->folder, err))
		return -err->code;
	session->stats->rises.on_rise = rs_write_rise;
	session->stats->rises.context = session->folder.rises;
	outcome->recorded = true;
	outcome->mtu_bytes = rs_endpoint_flow(session->link.endpoint)->mtu_bytes;
	ret = ping_and_record(session, &outcome->interrupted, err);
	return rs_manifest_finish(session->folder.path, session->link.manifest,
				  outcome->interrupted, ret, err);
}

int rs_latency_run(const struct rs_latency_config *config,
		   const struct rs_latency_listener *listener, struct rs_latency_outcome *outcome,
		   struct rs_error *err)
{
	static const struct rs_notifier silent;
	struct session *session = calloc(1, sizeof(*session));
	int ret;

	*outcome = (struct rs_latency_outcome){ 0 };
	if (!session)
		return rs_out_of_memory(err);
	session->listener = listener;
	configure(session, config);
	ret = rs_link_open(&session->config, listener->quiet_setup ? &silent : &listener->notifier,
			   &session->link, err);
	if (!ret)
		ret = record(session, outcome, err);
	rs_pinger_destroy(session->pinger);
	rs_latency_folder_close(&session->folder);
	rs_latency_stats_destroy(session->stats);
	rs_link_close(&session->link);
	free(session);
	return ret;
}
