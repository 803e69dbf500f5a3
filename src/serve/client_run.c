/* The server's end of a run: its setup, the QP handshake, the readings, and its stop. */
#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "client_session_private.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "doctor/precheck.h"
#include "memory/buffer.h"
#include "memory/gpu.h"
#include "record/format.h"
#include "sources/host_info.h"
#include "traffic/pacer.h"

/* With no restriction, ports that are down are offered too, so that the client can name them. */
int rs_serve_offered_ports(const struct rs_client_session *session, struct rs_queue *ports,
			   struct rs_error *err)
{
	const struct rs_port_filter *filter = &session->config->filter;
	struct rs_port *first;
	int ret = rs_ports_scan(ports, err);

	if (ret || (!session->load_only && !filter->device && filter->port == RS_ANY &&
		    filter->gid_index == RS_ANY))
		return ret;
	ret = rs_ports_select(ports, filter, "the remote host", err);
	if (ret || !session->load_only)
		return ret;
	/* Only the port that perftest would take, without the names of its interfaces. */
	ports->count = 1;
	first = rs_queue_at(ports, 0);
	for (size_t i = 0; i < first->gid_count; i++)
		first->gids[i].netdev[0] = '\0';
	return 0;
}

/* Replaces the client's GPU in @flow by ours. A client never chooses which GPU that is. */
static int choose_memory(const struct rs_server_config *config, struct rs_flow *flow,
			 struct rs_error *err)
{
	bool wanted = flow->remote_memory == RS_REMOTE_AUTO ? flow->gpu || config->gpu_unasked
							    : flow->remote_memory == RS_REMOTE_GPU;

	if (flow->remote_memory == RS_REMOTE_GPU && !config->gpu)
		return rs_fail(err, EPERM,
			       "start it with `rocescope serve --gpu nearest`, or give the client "
			       "--remote-memory host",
			       "it was not started with --gpu, so clients may use no GPU there");
	flow->gpu = wanted ? config->gpu : 0;
	flow->gpu_dmabuf = config->gpu_dmabuf;
	return 0;
}

static int start_gpu(struct rs_client_session *session, struct rs_setup *setup,
		     struct rs_error *err)
{
	const struct rs_server_config *config = session->config;
	const struct rs_source_port port = { config->sysfs, setup->device, (unsigned)setup->port,
					     NULL };

	if (rs_channel_send(&session->channel, json_pack("{ss}", "type", RS_STARTING_GPU), err) ||
	    rs_gpu_find(&setup->flow.gpu, &port, rs_server_limit_ns(config, RS_GPU_START_NS),
			config->stop, err))
		return -err->code;
	/* That silence was ours. */
	session->channel.heard_ns = rs_now_ns();
	return 0;
}

static int open_endpoint(struct rs_client_session *session, struct rs_setup *setup,
			 struct rs_error *err)
{
	const struct rs_port_filter asked = { setup->device, setup->port, setup->gid_index };
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	int ret = rs_serve_offered_ports(session, &ports, err);

	if (!ret)
		ret = rs_ports_select(&ports, &asked, "the remote host", err);
	if (!ret && setup->flow.gpu)
		ret = start_gpu(session, setup, err);
	if (!ret) {
		const struct rs_port *port = rs_queue_at(&ports, 0);

		session->gid = port->gids[0];
		if (session->load_only ||
		    !rs_precheck(port, port->gids, &setup->address.gid, &setup->flow,
				 session->config->sysfs, &session->for_client, err))
			session->endpoint =
				rs_endpoint_open(port, port->gids, &setup->flow, RS_SERVER, err);
		ret = session->endpoint
			      ? rs_endpoint_connect(session->endpoint, &setup->address, err)
			      : -err->code;
	}
	rs_queue_free(&ports);
	return ret;
}

static int send_event(struct rs_client_session *session, const char *type, int64_t time_ns,
		      const char *detail, struct rs_error *err)
{
	return rs_channel_send(&session->channel,
			       json_pack("{ss sI ss}", "type", type, "time_ns", (json_int_t)time_ns,
					 "detail", detail),
			       err);
}

static int send_nic_events(struct rs_client_session *session, struct rs_error *err)
{
	struct rs_nic_event event;
	int ret = 0;

	while (!ret && session->endpoint && !session->load_only &&
	       rs_endpoint_next_event(session->endpoint, &event))
		ret = send_event(session, RS_NIC_EVENT, rs_now_ns(), event.text, err);
	return ret;
}

static int send_readings(struct rs_client_session *session, struct rs_error *err)
{
	struct rs_sample *samples = rs_sample_queue_take(&session->host_monitor.sample_queue);
	struct rs_host_event change;
	int ret = 0;

	for (const struct rs_sample *sample = samples; !ret && sample; sample = sample->next)
		ret = rs_channel_send(&session->channel,
				      rs_sample_to_json(sample, session->known_values), err);
	rs_sample_destroy(samples);
	while (!ret && rs_qos_monitor_next(session->host_monitor.monitor, &change))
		ret = send_event(session, RS_QOS_EVENT, change.time_ns, change.text, err);
	return ret ? ret : send_nic_events(session, err);
}

/* Takes ownership of @message. */
static int send_with_notices(struct rs_client_session *session, json_t *message,
			     struct rs_error *err)
{
	json_t *notices = session->for_client.context;

	json_object_set_new(message, "notices", json_copy(notices));
	json_array_clear(notices);
	return rs_channel_send(&session->channel, message, err);
}

static int choose_job(struct rs_client_session *session, const char *name, struct rs_error *err)
{
	static const struct rs_job_ops *const jobs[] = { &rs_load_job, &rs_latency_job };

	for (size_t i = 0; i < RS_COUNT_OF(jobs); i++)
		if (strcmp(name, jobs[i]->name) == 0)
			session->job_ops = jobs[i];
	if (name[0] && !session->job_ops)
		return rs_fail(err, EOPNOTSUPP, "upgrade rocescope on the server",
			       "unknown job \"%s\"", name);
	return 0;
}

/* sysfs comes first: the port's attributes in verbs end at 100 Gb/s a lane. */
static void fit_pacer(struct rs_client_session *session, const struct rs_flow *flow,
		      const struct rs_source_port *port)
{
	json_t *facts = rs_host_facts(port);
	double gbps = rs_json_get_number(facts, "link_gbps");

	session->burst_bytes = rs_pacer_burst_bytes(
		flow, gbps > 0 ? gbps : rs_endpoint_link_gbps(session->endpoint));
	json_decref(facts);
}

/* Starts the samplers, and adds this host's facts and QoS to @ready. */
static int start_monitor(struct rs_client_session *session, const struct rs_setup *setup,
			 json_t *ready, struct rs_error *err)
{
	const struct rs_server_config *config = session->config;
	const struct rs_source_port port = { config->sysfs, setup->device, (unsigned)setup->port,
					     session->gid.netdev };
	json_t *host;

	if (setup->flow.rate_bps && setup->flow.both_ways)
		fit_pacer(session, &setup->flow, &port);
	if (session->load_only) {
		rs_notify(&session->for_client,
			  "no facts, QoS or counters for a client without its "
			  "token; its log says how to copy that");
		/* Or its report would say host memory. */
		if (setup->flow.gpu)
			json_object_set_new(ready, "host",
					    json_pack("{ss}", "gpu_kind", "unknown"));
		return 0;
	}
	if (setup->pace_ns && config->no_counters)
		rs_notify(&session->for_client, "the server was started with --no-counters");
	host = rs_host_monitor_start(
		&session->host_monitor, &port,
		setup->pace_ns && !config->no_counters ? rs_pace_for_interval(setup->pace_ns) : 0,
		config->capture, &session->for_client, err);
	if (!host)
		return -err->code;
	rs_buffer_describe(rs_endpoint_buffer(session->endpoint), &port, host,
			   &session->for_client);
	if (session->burst_bytes > 0)
		json_object_set_new(host, "burst_bytes",
				    json_integer((json_int_t)session->burst_bytes));
	json_object_set_new(ready, "host", host);
	json_object_set_new(ready, "qos", rs_qos_to_json(&session->host_monitor.qos));
	/* The first readings go before the "ready", so that the client has them before traffic. */
	return send_readings(session, err);
}

/* A client without the token learns only what its QPs need. */
static json_t *address_for_client(const struct rs_client_session *session)
{
	const struct rs_address *whole = rs_endpoint_address(session->endpoint);
	struct rs_address address = *whole;

	if (session->load_only) {
		address.facts = RS_NO_QP_FACTS;
		address.facts.ece_vendor_id = whole->facts.ece_vendor_id;
		address.facts.ece_options = whole->facts.ece_options;
	}
	return rs_address_to_json(&address);
}

int rs_serve_on_setup(struct rs_client_session *session, const json_t *message,
		      struct rs_error *err)
{
	struct rs_setup setup = { 0 };
	json_t *ready;

	if (session->endpoint)
		return rs_fail(err, EPROTO, "connect again", "a connection carries one run");
	rs_account_note_setup(session->account, rs_json_get_flag(message, "more"));
	if (rs_setup_from_json(message, &setup, err) || choose_job(session, setup.job, err) ||
	    choose_memory(session->config, &setup.flow, err) ||
	    rs_flow_check_gpu(&setup.flow, RS_SERVER, session->job_ops == &rs_latency_job, err) ||
	    rs_account_claim(session->account, &setup, RS_HANDOVER_NS, err) ||
	    open_endpoint(session, &setup, err))
		return -err->code;
	session->table_follows = setup.table_follows;
	ready = json_pack("{ss so}", "type", "ready", "address", address_for_client(session));
	if (start_monitor(session, &setup, ready, err)) {
		json_decref(ready);
		return -err->code;
	}
	rs_log(session->log, RS_LOG_RUNS, &session->client, "%s on %s/%d, GID %d, from %s%s",
	       rs_flow_kind(&setup.flow).text, setup.device, (int)setup.port, (int)setup.gid_index,
	       rs_format_gid(&setup.address.gid).text,
	       session->load_only ? ", without the token" : "");
	return send_with_notices(session, ready, err);
}

int rs_serve_on_meet(struct rs_client_session *session, const json_t *message, struct rs_error *err)
{
	if (!session->endpoint || session->meet_began_ns)
		return rs_fail(err, EPROTO, "connect again",
			       "a \"meet\" comes once, after the setup");
	session->meet_request = json_deep_copy(message);
	session->meet_began_ns = rs_now_ns();
	return session->meet_request ? 0 : rs_out_of_memory(err);
}

static int continue_qp_handshake(struct rs_client_session *session, struct rs_error *err)
{
	const struct rs_job_env env = {
		session->endpoint,	&session->channel,    &session->host_monitor.sample_queue,
		session->config->sysfs, session->burst_bytes, session->load_only
	};
	bool done = false;
	int ret = rs_endpoint_meet(session->endpoint, &done, err);

	if (ret || !done)
		return ret;
	if (session->job_ops &&
	    !(session->job = session->job_ops->open(&env, session->meet_request, err)))
		return -err->code;
	json_decref(session->meet_request);
	session->meet_request = NULL;
	return rs_channel_send(
		&session->channel,
		json_pack("{ss so}", "type", "met", "address", address_for_client(session)), err);
}

static void close_job(struct rs_client_session *session)
{
	if (session->job)
		session->job_ops->close(session->job);
	session->job = NULL;
}

int rs_serve_on_stop(struct rs_client_session *session, const json_t *message, struct rs_error *err)
{
	json_int_t moved_bytes = rs_json_get_integer(message, "moved_bytes");
	json_t *outcome;

	session->over = true;
	/* Not before now, or a client that is killed would keep a server for one client waiting. */
	if (session->table_follows)
		rs_account_note_setup(session->account, true);
	/* Traffic ends first, so that the last readings hold all of it. */
	close_job(session);
	if (session->endpoint)
		rs_endpoint_halt(session->endpoint);
	outcome = rs_host_monitor_stop(&session->host_monitor,
				       moved_bytes > 0 ? (uint64_t)moved_bytes : 0);
	json_object_set_new(outcome, "type", json_string("stopped"));
	if (!send_readings(session, err))
		return send_with_notices(session, outcome, err);
	json_decref(outcome);
	return -err->code;
}

int rs_serve_poll_run(struct rs_client_session *session, struct rs_error *err)
{
	int64_t now_ns = rs_now_ns();
	int ret = 0;

	if ((session->meet_request && continue_qp_handshake(session, err)) ||
	    (session->job && session->job_ops->poll(session->job, err))) {
		/* They may name the cause, and the error ends the connection. */
		send_nic_events(session, &(struct rs_error){ 0 });
		return -err->code;
	}
	if (now_ns >= session->next_heartbeat_ns) {
		session->next_heartbeat_ns = now_ns + RS_HEARTBEAT_NS;
		rs_samplers_poll(session->host_monitor.samplers, &session->for_client);
		ret = send_with_notices(session,
					json_pack("{ss sb}", "type", "heartbeat", "port_up",
						  rs_endpoint_port_is_up(session->endpoint)),
					err);
	}
	return ret ? ret : send_readings(session, err);
}

void rs_serve_release_run(struct rs_client_session *session)
{
	close_job(session);
	json_decref(session->meet_request);
	rs_endpoint_close(session->endpoint);
	rs_host_monitor_release(&session->host_monitor);
}
