/* Chooses what the user left open in a flow, announces it, and describes it for run.json. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "connection_private.h"
#include "flow/settings.h"
#include "traffic/pacer.h"

static int choose_mtu(const struct rs_pairing *pair, struct rs_flow *flow, struct rs_error *err)
{
	unsigned local_mtu = pair->port[RS_LOCAL]->mtu_bytes,
		 remote_mtu = pair->port[RS_REMOTE]->mtu_bytes;
	unsigned largest = local_mtu < remote_mtu ? local_mtu : remote_mtu;

	if (flow->mtu_bytes > largest)
		return rs_refuse(
			err,
			"lower -m, or raise the MTU of both interfaces (4096 needs at least 4200)",
			"-m %d is more than the ports allow: %u here, %u at the remote end",
			(int)flow->mtu_bytes, local_mtu, remote_mtu);
	if (!flow->mtu_bytes)
		flow->mtu_bytes = largest;
	if (!flow->size_bytes)
		flow->size_bytes =
			flow->transport == RS_UD ? flow->mtu_bytes : RS_DEFAULT_SIZE_BYTES;
	return 0;
}

static int choose_path(const struct rs_session_config *config, const struct rs_pairing *pair,
		       struct rs_flow *flow, struct rs_error *err)
{
	const struct rs_port *local = pair->port[RS_LOCAL], *remote = pair->port[RS_REMOTE];
	int64_t last_lid = remote->lid + (1 << remote->lmc) - 1;

	if (!local->infiniband && (config->dlid || flow->path))
		return rs_refuse(err, "leave out --dlid; on RoCE, --flow-label picks the path",
				 "%s/%u is a RoCE port, and has no LIDs", local->device,
				 local->number);
	if (config->dlid && (config->dlid < remote->lid || config->dlid > last_lid))
		return rs_refuse(
			err, "give one of those, or --dlid all; the subnet manager sets the LMC",
			"--dlid %d is not a LID of %s/%u at the remote end: with LMC %u it has %u "
			"to "
			"%d",
			(int)config->dlid, remote->device, remote->number, remote->lmc, remote->lid,
			(int)last_lid);
	if (config->dlid)
		flow->path = config->dlid - remote->lid;
	if (flow->path == RS_ALL_PATHS)
		flow->qps = roundup(flow->qps, 1 << MAX(local->lmc, remote->lmc));
	/* As in perftest, a GID index asks for a GRH. So does what only a GRH can carry. */
	flow->routed = local->infiniband &&
		       (config->local.gid_index != RS_ANY || flow->flow_label || flow->tos > 0);
	return 0;
}

static struct rs_port_text {
	char text[256];
} describe_end(const struct rs_port *port, const struct rs_gid *gid)
{
	struct rs_port_text out = { "" };

	rs_append(out.text, sizeof(out.text), "%s/%u, ", port->device, port->number);
	if (port->infiniband)
		rs_append(out.text, sizeof(out.text), "LID %u (LMC %u", port->lid, port->lmc);
	else
		rs_append(out.text, sizeof(out.text), "GID %u (%s%s%s", gid->index,
			  rs_format_gid(&gid->address).text, gid->netdev[0] ? " on " : "",
			  gid->netdev);
	return out;
}

static void announce_pair(const struct rs_session_config *config, const struct rs_pairing *pair,
			  const struct rs_notifier *notifier)
{
	const struct rs_port *local = pair->port[RS_LOCAL], *remote = pair->port[RS_REMOTE];
	const char *roce = pair->gid[RS_LOCAL]->v2 ? "RoCE v2" : "RoCE v1";

	rs_notify(notifier, "from %s, %s)", describe_end(local, pair->gid[RS_LOCAL]).text,
		  local->infiniband ? "InfiniBand" : roce);
	rs_notify(notifier, "  to %s) of %s; paired by: %s",
		  describe_end(remote, pair->gid[RS_REMOTE]).text, config->host,
		  config->remote.device ? "--remote-dev" : pair->reason);
	if (local->roce && !pair->gid[RS_LOCAL]->v2)
		rs_notify(notifier, "RoCE v1 has no ECN and no CNPs, and cannot cross a router");
	if (local->mtu_bytes != remote->mtu_bytes)
		rs_notify(notifier, "the ports' MTUs differ: %u here, %u at the remote end",
			  local->mtu_bytes, remote->mtu_bytes);
}

int rs_fit_flow_to_ports(const struct rs_session_config *config, const struct rs_pairing *pair,
			 struct rs_flow *flow, const struct rs_notifier *notifier,
			 struct rs_error *err)
{
	if (choose_mtu(pair, flow, err) || choose_path(config, pair, flow, err) ||
	    rs_flow_check(flow, err))
		return -err->code;
	announce_pair(config, pair, notifier);
	return 0;
}

static void fit_pacer_and_probe(struct rs_flow *flow, const struct rs_notifier *notifier)
{
	/* Each thread paces its own share. */
	int64_t max_bytes =
		MAX(1, rs_paced_size_limit_bytes(flow->rate_bps / rs_flow_threads(flow)));

	if (flow->rate_bps && flow->size_bytes > max_bytes) {
		flow->size_bytes = max_bytes;
		rs_notify(notifier,
			  "messages of %d B, because a larger one would be a burst that --rate "
			  "cannot pace",
			  (int)flow->size_bytes);
	}
	if (flow->rate_bps && flow->post_list * flow->size_bytes > max_bytes) {
		flow->post_list = max_bytes / flow->size_bytes;
		rs_notify(notifier,
			  "-l %d, because a longer list would be a burst that --rate cannot pace",
			  (int)flow->post_list);
	}
	/* So that every message on the wire is counted, and a switch's drops match ours. */
	flow->probe &= !rs_flow_is_lossy(flow);
	if (flow->probe && flow->qps == RS_MAX_QPS) {
		flow->probe = false;
		rs_notify(notifier,
			  "no round-trip probe: it needs a QP of its own, so lower -q by one");
	}
}

void rs_fit_flow_to_host(struct rs_flow *flow, const struct rs_qos *qos, double link_gbps,
			 const struct rs_notifier *notifier)
{
	struct rs_default_tos tos = { (int)MAX(flow->tos, 0), "--tos" };
	char rest[256] = "";

	if (flow->tos == RS_ANY && qos)
		tos = rs_qos_default_tos(qos, getenv("NCCL_IB_TC"), notifier);
	flow->tos = tos.tos;
	fit_pacer_and_probe(flow, notifier);
	if (flow->auto_depth)
		flow->depth = rs_flow_depth_for_link(flow, link_gbps);
	if (qos || flow->tos)
		rs_append(rest, sizeof(rest), ", ToS %d (%s)", tos.tos, tos.reason);
	if (!qos || flow->service_level)
		rs_append(rest, sizeof(rest), ", SL %d", (int)flow->service_level);
	if (flow->threads > 1)
		rs_append(rest, sizeof(rest), ", %d threads", (int)flow->threads);
	/* In KiB or MiB, since scripts search both streams for the row that has the size in bytes.
	 */
	rs_notify(notifier, "%s of %s%s, %d QP%s, depth %d, MTU %d%s%s", rs_flow_kind(flow).text,
		  rs_format_size((double)flow->size_bytes).text,
		  flow->both_ways ? " both ways" : "", (int)flow->qps, flow->qps == 1 ? "" : "s",
		  (int)flow->depth, (int)flow->mtu_bytes, rest,
		  flow->rdma_cm ? ", by rdma_cm" : "");
	if (flow->rate_bps)
		rs_notify(notifier, "paced at %s of payload",
			  rs_format_rate((double)flow->rate_bps / 1e9).text);
}

static void set_unless(int64_t unset, json_t *object, const char *key, int64_t value)
{
	if (value != unset)
		json_object_set_new(object, key, json_integer(value));
}

json_t *rs_describe_settings(const struct rs_session_config *config,
			     const struct rs_endpoint *endpoint, double burst_bytes)
{
	const struct rs_flow *flow = rs_endpoint_flow(endpoint);
	json_t *settings = json_pack(
		"{so sf so}", "host", rs_json_text(config->host), "interval_s",
		rs_seconds(rs_first_interval_ns(config)), "duration_s",
		config->duration_ns ? json_real(rs_seconds(config->duration_ns)) : json_null());

	json_object_update_new(settings, rs_flow_saved_settings(flow));
	set_unless(0, settings, "reads", flow->op == RS_READ ? rs_endpoint_reads(endpoint) : 0);
	if (config->reconnect)
		json_object_set_new(settings, "reconnect", json_true());
	if (flow->rate_bps)
		json_object_update_new(settings, json_pack("{sf sI}", "rate_gbps",
							   (double)flow->rate_bps / 1e9,
							   "burst_bytes", (json_int_t)burst_bytes));
	return settings;
}

json_t *rs_describe_options(const struct rs_session_config *config)
{
	const struct rs_port_filter *remote = &config->remote;
	json_t *options = json_object();

	set_unless(0, options, "tcp_port", config->temporary_server ? 0 : config->tcp_port);
	rs_json_set_text(options, "token_file", config->token_file);
	set_unless(RS_ANY, options, "port", config->local.port);
	set_unless(RS_ANY, options, "gid_index", config->local.gid_index);
	rs_json_set_text(options, "remote_dev",
			 remote->device && remote->port != RS_ANY
				 ? rs_path("%s/%d", remote->device, (int)remote->port).text
				 : remote->device);
	set_unless(0, options, "depth", config->flow.auto_depth ? 0 : config->flow.depth);
	set_unless(RS_ANY, options, "tos", config->flow.tos);
	set_unless(0, options, "dlid", config->dlid);
	rs_json_set_text(options, "dlid", config->flow.path == RS_ALL_PATHS ? "all" : NULL);
	rs_json_set_text(options, "sysfs", config->sysfs);
	if (config->flow.unpinned)
		json_object_set_new(options, "unpinned", json_true());
	if (config->interval_ns)
		json_object_set_new(options, "interval_s",
				    json_real(rs_seconds(config->interval_ns)));
	return options;
}
