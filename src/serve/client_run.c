/* The server's end of a run: its setup, the meeting, the readings, and its stop. */
#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "client_session_private.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "doctor/precheck.h"
#include "record/format.h"
#include "sources/host_info.h"
#include "traffic/pacer.h"

/* The port that perftest would take, without the names of its interfaces. */
static void keep_first_port(struct rs_queue *ports)
{
	struct rs_port *port = rs_queue_at(ports, 0);

	ports->count = 1;
	for (size_t i = 0; i < port->gid_count; i++)
		port->gids[i].netdev[0] = '\0';
}

/* With no restriction, ports that are down are offered too, so that the client can name them. */
int rs_visit_offered_ports(const struct rs_visit *visit, struct rs_queue *ports,
			   struct rs_error *err)
{
	const struct rs_port_filter *filter = &visit->config->filter;
	int ret = rs_ports_scan(ports, err);

	if (ret || (!visit->load_only && !filter->device && filter->port == RS_ANY &&
		    filter->gid_index == RS_ANY))
		return ret;
	ret = rs_ports_select(ports, filter, "the far host", err);
	if (!ret && visit->load_only)
		keep_first_port(ports);
	return ret;
}

static int open_endpoint(struct rs_visit *visit, const struct rs_setup *setup, struct rs_error *err)
{
	const struct rs_port_filter asked = { setup->device, setup->port, setup->gid_index };
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	int ret = rs_visit_offered_ports(visit, &ports, err);

	if (!ret)
		ret = rs_ports_select(&ports, &asked, "the far host", err);
	if (!ret) {
		const struct rs_port *port = rs_queue_at(&ports, 0);

		visit->gid = port->gids[0];
		if (visit->load_only ||
		    !rs_precheck(port, port->gids, &setup->address.gid, &setup->flow,
				 visit->config->sysfs, &visit->for_client, err))
			visit->endpoint =
				rs_endpoint_open(port, port->gids, &setup->flow, RS_SERVER, err);
		ret = visit->endpoint ? rs_endpoint_connect(visit->endpoint, &setup->address, err)
				      : -err->code;
	}
	rs_queue_free(&ports);
	return ret;
}

static int send_event(struct rs_visit *visit, const char *type, int64_t time_ns, const char *detail,
		      struct rs_error *err)
{
	return rs_channel_send(&visit->channel,
			       json_pack("{ss sI ss}", "type", type, "time_ns", (json_int_t)time_ns,
					 "detail", detail),
			       err);
}

static int send_nic_events(struct rs_visit *visit, struct rs_error *err)
{
	struct rs_nic_event event;
	int ret = 0;

	while (!ret && visit->endpoint && !visit->load_only &&
	       rs_endpoint_next_event(visit->endpoint, &event))
		ret = send_event(visit, RS_NIC_EVENT, rs_now_ns(), event.text, err);
	return ret;
}

static int send_readings(struct rs_visit *visit, struct rs_error *err)
{
	struct rs_sweep *sweeps = rs_inbox_take(&visit->observer.inbox);
	struct rs_qos_change change;
	int ret = 0;

	for (const struct rs_sweep *sweep = sweeps; !ret && sweep; sweep = sweep->next)
		ret = rs_channel_send(&visit->channel, rs_sweep_to_json(sweep, visit->known_values),
				      err);
	rs_sweep_destroy(sweeps);
	while (!ret && rs_qos_monitor_next(visit->observer.monitor, &change))
		ret = send_event(visit, RS_QOS_EVENT, change.time_ns, change.text, err);
	return ret ? ret : send_nic_events(visit, err);
}

/* Takes over @message. */
static int send_with_notices(struct rs_visit *visit, json_t *message, struct rs_error *err)
{
	json_t *notices = visit->for_client.context;

	json_object_set_new(message, "notices", json_copy(notices));
	json_array_clear(notices);
	return rs_channel_send(&visit->channel, message, err);
}

static int choose_job(struct rs_visit *visit, const char *name, struct rs_error *err)
{
	static const struct rs_job_ops *const jobs[] = { &rs_load_job, &rs_latency_job };

	for (size_t i = 0; i < RS_COUNT_OF(jobs); i++)
		if (strcmp(name, jobs[i]->name) == 0)
			visit->job_ops = jobs[i];
	if (name[0] && !visit->job_ops)
		return rs_fail(err, EOPNOTSUPP, "upgrade rocescope on the server",
			       "unknown job \"%s\"", name);
	return 0;
}

/* sysfs comes first: the port's attributes in verbs end at 100 Gb/s a lane. */
static void fit_pacer(struct rs_visit *visit, const struct rs_flow *flow,
		      const struct rs_source_port *port)
{
	json_t *facts = rs_host_facts(port);
	double gbps = rs_json_get_number(facts, "link_gbps");

	visit->burst_bytes = rs_pacer_burst_bytes(
		flow, gbps > 0 ? gbps : rs_endpoint_link_gbps(visit->endpoint));
	json_decref(facts);
}

/* Starts the samplers, and adds this host's facts and QoS to @ready. */
static int observe(struct rs_visit *visit, const struct rs_setup *setup, json_t *ready,
		   struct rs_error *err)
{
	const struct rs_server_config *config = visit->config;
	const struct rs_source_port port = { config->sysfs, setup->device, (unsigned)setup->port,
					     visit->gid.netdev };
	json_t *host;

	if (setup->flow.rate_bps && setup->flow.both_ways)
		fit_pacer(visit, &setup->flow, &port);
	if (visit->load_only) {
		rs_notify(&visit->for_client, "no facts, QoS or counters for a client without its "
					      "token; its log says how to copy that");
		return 0;
	}
	if (setup->pace_ns && config->no_counters)
		rs_notify(&visit->for_client, "the server was started with --no-counters");
	host = rs_observer_start(
		&visit->observer, &port,
		setup->pace_ns && !config->no_counters ? rs_pace_for_interval(setup->pace_ns) : 0,
		config->capture, &visit->for_client, err);
	if (!host)
		return -err->code;
	if (visit->burst_bytes > 0)
		json_object_set_new(host, "burst_bytes",
				    json_integer((json_int_t)visit->burst_bytes));
	json_object_set_new(ready, "host", host);
	json_object_set_new(ready, "qos", rs_qos_to_json(&visit->observer.qos));
	/* The first readings go before the "ready", so that the client has them before traffic. */
	return send_readings(visit, err);
}

/* One without the token learns only what its QPs need. */
static json_t *address_for_client(const struct rs_visit *visit)
{
	const struct rs_address *whole = rs_endpoint_address(visit->endpoint);
	struct rs_address address = *whole;

	if (visit->load_only) {
		address.facts = RS_NO_QP_FACTS;
		address.facts.ece_vendor_id = whole->facts.ece_vendor_id;
		address.facts.ece_options = whole->facts.ece_options;
	}
	return rs_address_to_json(&address);
}

int rs_visit_on_setup(struct rs_visit *visit, const json_t *message, struct rs_error *err)
{
	struct rs_setup setup = { 0 };
	json_t *ready;

	if (visit->endpoint)
		return rs_fail(err, EPROTO, "connect again", "a connection carries one run");
	rs_account_note_setup(visit->account, json_is_true(json_object_get(message, "more")));
	if (rs_setup_from_json(message, &setup, err) || choose_job(visit, setup.job, err) ||
	    rs_account_claim(visit->account, &setup, RS_HANDOVER_NS, err) ||
	    open_endpoint(visit, &setup, err))
		return -err->code;
	ready = json_pack("{ss so}", "type", "ready", "address", address_for_client(visit));
	if (observe(visit, &setup, ready, err)) {
		json_decref(ready);
		return -err->code;
	}
	rs_log(visit->logbook, RS_LOG_RUNS, &visit->client, "%s on %s/%d, GID %d, from %s%s",
	       rs_flow_kind(&setup.flow).text, setup.device, (int)setup.port, (int)setup.gid_index,
	       rs_format_gid(&setup.address.gid).text,
	       visit->load_only ? ", without the token" : "");
	return send_with_notices(visit, ready, err);
}

int rs_visit_on_meet(struct rs_visit *visit, const json_t *message, struct rs_error *err)
{
	if (!visit->endpoint || visit->meeting_began_ns)
		return rs_fail(err, EPROTO, "connect again",
			       "a \"meet\" comes once, after the setup");
	visit->meeting = json_deep_copy(message);
	visit->meeting_began_ns = rs_now_ns();
	return visit->meeting ? 0 : rs_out_of_memory(err);
}

static int go_on_meeting(struct rs_visit *visit, struct rs_error *err)
{
	const struct rs_job_site site = { visit->endpoint,	  &visit->channel,
					  &visit->observer.inbox, visit->config->sysfs,
					  visit->burst_bytes,	  visit->load_only };
	bool done = false, gives_key = rs_endpoint_withholds_key(visit->endpoint);
	int ret = rs_endpoint_meet(visit->endpoint, &done, err);

	if (ret || !done)
		return ret;
	if (gives_key && !json_is_true(json_object_get(visit->meeting, "takes_address")))
		return rs_fail(err, EPROTO, "upgrade rocescope on the client",
			       "the client is too old for this server's READ and -b");
	if (visit->job_ops && !(visit->job = visit->job_ops->open(&site, visit->meeting, err)))
		return -err->code;
	json_decref(visit->meeting);
	visit->meeting = NULL;
	return rs_channel_send(
		&visit->channel,
		json_pack("{ss so}", "type", "met", "address", address_for_client(visit)), err);
}

static void close_job(struct rs_visit *visit)
{
	if (visit->job)
		visit->job_ops->close(visit->job);
	visit->job = NULL;
}

int rs_visit_on_stop(struct rs_visit *visit, const json_t *message, struct rs_error *err)
{
	json_int_t moved_bytes = json_integer_value(json_object_get(message, "moved_bytes"));
	json_t *outcome;

	visit->over = true;
	/* Traffic ends first, so that the last readings hold all of it. */
	close_job(visit);
	if (visit->endpoint)
		rs_endpoint_halt(visit->endpoint);
	outcome = rs_observer_stop(&visit->observer, moved_bytes > 0 ? (uint64_t)moved_bytes : 0);
	json_object_set_new(outcome, "type", json_string("stopped"));
	if (!send_readings(visit, err))
		return send_with_notices(visit, outcome, err);
	json_decref(outcome);
	return -err->code;
}

int rs_visit_tend_run(struct rs_visit *visit, struct rs_error *err)
{
	int64_t now_ns = rs_now_ns();
	int ret = 0;

	if ((visit->meeting && go_on_meeting(visit, err)) ||
	    (visit->job && visit->job_ops->turn(visit->job, err))) {
		/* They may name the cause, and the error ends the connection. */
		send_nic_events(visit, &(struct rs_error){ 0 });
		return -err->code;
	}
	if (now_ns >= visit->next_heartbeat_ns) {
		visit->next_heartbeat_ns = now_ns + RS_HEARTBEAT_NS;
		rs_samplers_poll(visit->observer.samplers, &visit->for_client);
		ret = send_with_notices(visit,
					json_pack("{ss sb}", "type", "heartbeat", "port_up",
						  rs_endpoint_port_is_up(visit->endpoint)),
					err);
	}
	return ret ? ret : send_readings(visit, err);
}

void rs_visit_release_run(struct rs_visit *visit)
{
	close_job(visit);
	json_decref(visit->meeting);
	rs_endpoint_close(visit->endpoint);
	rs_observer_release(&visit->observer);
}
