#include "run/connection.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "connection_private.h"
#include "control/messages.h"
#include "control/messages_load.h"
#include "control/protocol.h"
#include "doctor/precheck.h"
#include "memory/buffer.h"
#include "memory/gpu.h"
#include "qos/lease.h"
#include "sources/host_info.h"
#include "traffic/pacer.h"

#define QP_HANDSHAKE_NS (10 * RS_SECOND)
#define QP_HANDSHAKE_PER_QP_NS (20 * RS_MS)

static int choose_local_port(const struct rs_port_filter *filter, struct rs_queue *ports,
			     struct rs_error *err)
{
	char names[768];

	if (rs_ports_scan(ports, err) || rs_ports_select(ports, filter, "this host", err))
		return -err->code;
	if (ports->count == 1)
		return 0;
	rs_ports_describe(ports, names, sizeof(names));
	return rs_refuse(err, "pick one with -d DEVICE, and -i PORT if the device has several",
			 "this host has %zu active ports: %s", ports->count, names);
}

/* Takes ownership of @facts. */
static void add_host(struct rs_link *link, const struct rs_pairing *pair, enum rs_host host,
		     json_t *facts)
{
	const struct rs_port *port = pair->port[host];
	const struct rs_gid *gid = pair->gid[host];

	json_object_update_new(facts,
			       json_pack("{ss si ss si ss si}", "device", port->device, "port",
					 port->number, "netdev", gid->netdev, "gid_index",
					 gid->index, "gid", rs_format_gid(&gid->address).text,
					 "roce_version", gid->v2 ? 2 : 1));
	if (port->infiniband) {
		json_object_del(facts, "roce_version");
		json_object_update_new(facts,
				       json_pack("{si si}", "lid", port->lid, "lmc", port->lmc));
	}
	json_object_set_new(json_object_get(link->manifest, "hosts"), rs_host_name(host), facts);
	snprintf(link->port_names[host], sizeof(link->port_names[host]), "%s/%u", port->device,
		 port->number);
}

static void fit_pacer_to_link(const struct rs_flow *flow, struct rs_link *link,
			      const struct rs_notifier *notifier)
{
	double link_gbps = rs_link_gbps(link, RS_LOCAL),
	       port_gbps = fmax(link_gbps,
				rs_port_gbps(rs_link_host(link, RS_LOCAL), (size_t)flow->qps)),
	       max_gbps = port_gbps * rs_flow_payload_share(flow);

	link->burst_bytes = rs_pacer_burst_bytes(flow, link_gbps);
	if (max_gbps > 0 && (double)flow->rate_bps / 1e9 > max_gbps)
		rs_notify(notifier,
			  "--rate has no effect: it counts payload, of which this %gG port "
			  "carries %s at most",
			  port_gbps, rs_format_rate(max_gbps).text);
}

/* 0 if it is not known. */
static double known_link_gbps(const struct rs_port *port, const json_t *facts)
{
	double gbps = rs_json_get_number(facts, "link_gbps");

	if (rs_is_soft_roce(port->device))
		return 0;
	return gbps > 0 ? gbps : port->link_gbps;
}

static int start_local_side(const struct rs_session_config *config, const struct rs_pairing *pair,
			    struct rs_setup *setup, const struct rs_notifier *notifier,
			    struct rs_link *link, struct rs_error *err)
{
	const struct rs_port *port = pair->port[RS_LOCAL];
	const struct rs_source_port source = { config->sysfs, port->device, port->number,
					       pair->gid[RS_LOCAL]->netdev };
	json_t *facts;

	facts = rs_host_monitor_start(&link->host_monitor, &source, setup->pace_ns, config->capture,
				      notifier, err);
	if (!facts)
		return -err->code;
	add_host(link, pair, RS_LOCAL, facts);
	rs_warn_of_journal(&source, notifier);
	rs_fit_flow_to_host(&setup->flow, port->infiniband ? NULL : &link->host_monitor.qos,
			    known_link_gbps(port, facts), notifier);
	if (rs_precheck(port, pair->gid[RS_LOCAL], &pair->gid[RS_REMOTE]->address, &setup->flow,
			config->sysfs, notifier, err))
		return -err->code;
	link->endpoint = rs_endpoint_open(port, pair->gid[RS_LOCAL], &setup->flow, RS_CLIENT, err);
	if (!link->endpoint)
		return -err->code;
	rs_buffer_describe(rs_endpoint_buffer(link->endpoint), &source, facts, notifier);
	if (rs_endpoint_flow(link->endpoint)->depth < setup->flow.depth) {
		setup->flow.depth = rs_endpoint_flow(link->endpoint)->depth;
		rs_notify(notifier, "depth %d instead, to fit %s and the limit on locked memory",
			  (int)setup->flow.depth, port->device);
	}
	if (rs_endpoint_numa_node(link->endpoint) >= 0) {
		json_object_set_new(facts, "pinned_to_node",
				    json_integer(rs_endpoint_numa_node(link->endpoint)));
		rs_notify(notifier, "threads%s are pinned to the NIC's NUMA node, %d",
			  setup->flow.gpu ? "" : " and buffers",
			  rs_endpoint_numa_node(link->endpoint));
	}
	if (setup->flow.rate_bps)
		fit_pacer_to_link(&setup->flow, link, notifier);
	return 0;
}

/* Sets @met if the server has said so. That brings its QPs' facts, and the key of its buffer. */
static int read_met(struct rs_link *link, bool *met, struct rs_error *err)
{
	json_t *message = rs_client_next_message(link->client);
	const json_t *address = json_object_get(message, "address");
	struct rs_address remote;
	int ret = 0;

	*met = rs_message_is(message, "met");
	if (*met) {
		ret = rs_address_from_json(address, rs_endpoint_flow(link->endpoint)->qps, &remote,
					   err);
		if (!ret)
			rs_endpoint_update_remote(link->endpoint, &remote);
	}
	json_decref(message);
	return ret;
}

static int do_qp_handshake(const struct rs_session_config *config, struct rs_link *link,
			   struct rs_error *err)
{
	const struct rs_flow *flow = rs_endpoint_flow(link->endpoint);
	int64_t deadline_ns = rs_now_ns() + QP_HANDSHAKE_NS + flow->qps * QP_HANDSHAKE_PER_QP_NS;
	bool met = false, done = false;

	if (!rs_flow_needs_server(flow) && !rs_flow_server_sends_data(flow) && !flow->rdma_cm)
		return 0;
	rs_client_send(link->client, json_pack("{ss sI}", "type", "meet", "interval_ns",
					       (json_int_t)rs_first_interval_ns(config)));
	while (!(met && done) && !*config->stop) {
		if (rs_client_check(link->client, err) ||
		    rs_endpoint_meet(link->endpoint, &done, err))
			return -err->code;
		if (rs_now_ns() > deadline_ns)
			return rs_fail(err, ETIMEDOUT, "`rocescope doctor HOST` checks the path",
				       "the QPs of %s and of %s do not reach each other",
				       link->port_names[RS_LOCAL], config->host);
		if (!met && read_met(link, &met, err))
			return -err->code;
		if (done && !met)
			rs_sleep_ns(RS_MS);
	}
	return *config->stop ? rs_fail(err, EINTR, NULL, "interrupted before any traffic") : 0;
}

static int connect_pair(const struct rs_session_config *config, const struct rs_flow *flow,
			const struct rs_pairing *pair, const struct rs_notifier *notifier,
			struct rs_link *link, struct rs_error *err)
{
	/* No slower than the default until the rows begin, for the idle check. */
	int64_t interval_ns = rs_first_interval_ns(config) < RS_DEFAULT_INTERVAL_NS
				      ? config->interval_ns
				      : RS_DEFAULT_INTERVAL_NS;
	struct rs_setup setup = {
		.port = pair->port[RS_REMOTE]->number,
		.gid_index = pair->gid[RS_REMOTE]->index,
		.more = config->more || config->reconnect,
		.table_follows = config->table != NULL,
		.flow = *flow,
		.pace_ns = config->no_counters ? 0 : rs_pace_for_interval(interval_ns),
	};
	bool infiniband = pair->port[RS_LOCAL]->infiniband;
	struct rs_remote_end remote;

	if (rs_fit_flow_to_ports(config, pair, &setup.flow, notifier, err) ||
	    start_local_side(config, pair, &setup, notifier, link, err))
		return -err->code;
	if (rs_flow_needs_server(&setup.flow))
		rs_copy_printable(setup.job, sizeof(setup.job),
				  config->job ? config->job : RS_LOAD_JOB);
	rs_copy_printable(setup.device, sizeof(setup.device), pair->port[RS_REMOTE]->device);
	setup.address = *rs_endpoint_address(link->endpoint);
	if (rs_client_setup(link->client, &setup, &remote, notifier, err))
		return -err->code;
	link->table = config->table;
	add_host(link, pair, RS_REMOTE, remote.facts);
	remote.address.ip =
		infiniband ? *rs_client_server_address(link->client) : remote.address.gid;
	if (rs_endpoint_connect(link->endpoint, &remote.address, err))
		return -err->code;
	/* The largest -o asks for as many as there can be. */
	if (setup.flow.reads > rs_endpoint_reads(link->endpoint) && setup.flow.reads < RS_MAX_READS)
		rs_notify(notifier, "-o is lowered to %d, the most that both NICs allow",
			  (int)rs_endpoint_reads(link->endpoint));
	if (json_object_set_new(link->manifest, "settings",
				rs_describe_settings(config, link->endpoint, link->burst_bytes)) ||
	    json_object_set_new(link->manifest, "options", rs_describe_options(config)))
		return rs_out_of_memory(err);
	/* What the server chose, so that the run can be repeated. */
	if (setup.flow.gpu || json_object_get(remote.facts, "gpu_kind"))
		rs_json_set_text(json_object_get(link->manifest, "settings"), "remote_memory",
				 rs_remote_memory_names[json_object_get(remote.facts, "gpu_kind")
								? RS_REMOTE_GPU
								: RS_REMOTE_HOST]);
	if (do_qp_handshake(config, link, err))
		return -err->code;
	rs_link_add_paths(link, config->host, infiniband ? NULL : &remote.qos, notifier);
	return config->checked ? 0 : rs_check_ports_are_idle(config, link, notifier, err);
}

static int pair_with_server(const struct rs_session_config *config, const struct rs_port *port,
			    struct rs_link *link, struct rs_pairing *pair, struct rs_error *err)
{
	const struct rs_port *down;
	struct rs_queue *remote_ports;

	link->client =
		rs_client_connect(config->host, config->tcp_port, &link->remote_sample_queue, err);
	if (!link->client)
		return -err->code;
	remote_ports = rs_client_remote_ports(link->client);
	/* Another remote port may be up, but on a network that the user never meant to load. */
	down = config->remote.device ? NULL : rs_ports_partner_if_down(port, remote_ports);
	if (down)
		return rs_fail(err, ENETDOWN,
			       "bring its interface up and check its cable, or pick another remote "
			       "port with --remote-dev",
			       "port %s/%u of %s is down: %s", down->device, down->number,
			       config->host, down->state);
	if (rs_ports_select(remote_ports, &config->remote, config->host, err))
		return -err->code;
	return rs_ports_pair(port, remote_ports, rs_client_server_address(link->client), pair, err);
}

/* Before we connect: it may take longer than a server waits for its client. */
static int start_gpu(const struct rs_session_config *config, const struct rs_port *port,
		     struct rs_flow *flow, struct rs_error *err)
{
	const struct rs_source_port source = { config->sysfs, port->device, port->number, NULL };

	return rs_flow_check_gpu(flow, RS_CLIENT, false, err)
		       ? -err->code
		       : rs_gpu_find(&flow->gpu, &source, RS_GPU_START_NS, config->stop, err);
}

int rs_link_open(const struct rs_session_config *config, const struct rs_notifier *notifier,
		 struct rs_link *link, struct rs_error *err)
{
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	struct rs_pairing pair = { 0 };
	struct rs_flow flow = config->flow;
	int ret = choose_local_port(&config->local, &ports, err);

	*link = (struct rs_link){
		.host_monitor = RS_HOST_MONITOR_INIT,
		.remote_sample_queue = RS_SAMPLE_QUEUE_INIT,
		.priorities = { RS_UNKNOWN, RS_UNKNOWN },
		.sample_queues = { &link->host_monitor.sample_queue, &link->remote_sample_queue },
		.manifest = json_pack("{sb s{} s{}}", "simulated", false, "settings", "hosts"),
	};
	if (!ret)
		ret = start_gpu(config, rs_queue_at(&ports, 0), &flow, err);
	if (!ret)
		ret = pair_with_server(config, rs_queue_at(&ports, 0), link, &pair, err);
	if (!ret && pair.reason)
		ret = connect_pair(config, &flow, &pair, notifier, link, err);
	rs_queue_free(&ports);
	return ret;
}

bool rs_link_next_nic_event(struct rs_link *link, enum rs_host host, struct rs_host_event *event)
{
	struct rs_nic_event local;

	if (host == RS_REMOTE)
		return rs_client_next_nic_event(link->client, event);
	if (!rs_endpoint_next_event(link->endpoint, &local))
		return false;
	event->time_ns = rs_now_ns();
	rs_copy_printable(event->text, sizeof(event->text), local.text);
	return true;
}

void rs_link_close(struct rs_link *link)
{
	rs_endpoint_close(link->endpoint);
	rs_host_monitor_release(&link->host_monitor);
	if (link->table)
		link->table->awaited = !rs_client_finish(link->client, RS_HEARTBEAT_NS, 0,
							 &(struct rs_error){ 0 });
	rs_client_close(link->client);
	rs_sample_destroy(rs_sample_queue_take(&link->remote_sample_queue));
	json_decref(link->manifest);
}

json_t *rs_session_preview(const struct rs_session_config *config,
			   const struct rs_notifier *notifier, struct rs_error *err)
{
	struct rs_link link;
	json_t *manifest =
		rs_link_open(config, notifier, &link, err) ? NULL : json_incref(link.manifest);

	/* A busy server takes a while, and counts it a failed run if we leave before its answer. */
	if (manifest)
		rs_client_finish(link.client, RS_SERVER_SILENCE_NS, 0, &(struct rs_error){ 0 });
	rs_link_close(&link);
	return manifest;
}
