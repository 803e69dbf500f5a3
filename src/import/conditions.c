/* From a run's manifest and events to what the analysis must know of the link and the load. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/wire_format.h"
#include "base/text.h"
#include "import/run.h"
#include "ports/ports.h"
#include "record/run_writer.h"
#include "sources/host_info.h"

enum { IPV6_EXTRA_BYTES = 20, VLAN_BYTES = 4 };
/* LRH 8, BTH 12, ICRC 4 and VCRC 2. */
enum { INFINIBAND_PACKET_BYTES = 26, GRH_BYTES = 40 };

/* 0 stands for unknown. */
static double lesser(double a, double b)
{
	return a > 0 && b > 0 ? fmin(a, b) : fmax(0, fmax(a, b));
}

static double link_gbps(const json_t *host, size_t qps)
{
	bool soft = rs_is_soft_roce(rs_json_get_text(host, "device"));
	double gbps = soft ? 0 : rs_port_gbps(host, qps);

	/* Up to FDR, InfiniBand's rates count the line code too. */
	if (json_object_get(host, "lid") && gbps <= 56)
		gbps *= gbps <= 40 ? 8.0 / 10 : 64.0 / 66;
	return gbps;
}

static double pcie_gbps(const json_t *host)
{
	return lesser(rs_pcie_gbps(rs_json_get_number(host, "pcie_gts"),
				   rs_json_get_number(host, "pcie_lanes")),
		      rs_pcie_gbps(rs_json_get_number(host, "pcie_bridge_gts"),
				   rs_json_get_number(host, "pcie_bridge_lanes")));
}

static double extra_header_bytes(const json_t *host, const json_t *settings)
{
	if (json_object_get(host, "lid"))
		return INFINIBAND_PACKET_BYTES - RS_PACKET_OVERHEAD_BYTES +
		       (json_object_get(settings, "routed") ? GRH_BYTES : 0);
	/* RoCE v1 has a header as long as IPv6's, but no UDP: near enough. */
	return (strchr(rs_json_get_text(host, "gid"), ':') ? IPV6_EXTRA_BYTES : 0) +
	       (json_object_get(host, "vlan") ? VLAN_BYTES : 0);
}

static double posted_receive_bytes(const json_t *settings)
{
	struct rs_flow flow = rs_flow_kind_in(settings);

	if (!rs_flow_needs_server(&flow))
		return 0;
	if (!rs_end_receives(&flow, RS_SERVER))
		return INFINITY;
	flow.qps = MAX(1, rs_json_get_integer(settings, "qps"));
	flow.receive_depth = rs_json_get_integer(settings, "receive_depth");
	return (double)rs_flow_receive_depth(&flow) * (double)flow.qps *
	       rs_json_get_number(settings, "size_bytes");
}

/* mlx5 has DCQCN's files whatever it runs, and from ConnectX-6 Dx (MT4125) on it has a choice. */
static bool runs_dcqcn(const json_t *host, bool simulated)
{
	const char *algorithm = rs_json_get_text(json_object_get(host, "qos"), "algorithm");
	const char *model = rs_json_get_text(host, "model");

	if (strcmp(algorithm, "DCQCN") != 0)
		return strstr(algorithm, "DCQCN") != NULL;
	return simulated || (strlen(model) == strlen("MT4125") && strcmp(model, "MT4115") >= 0 &&
			     strcmp(model, "MT4125") < 0);
}

static void name_bridge(struct rs_conditions *conditions, const json_t *local, const json_t *remote)
{
	const json_t *host = pcie_gbps(local) == conditions->pcie_gbps ? local : remote;

	conditions->bridge_is_remote = host != local;
	rs_copy_printable(conditions->pcie_bridge, sizeof(conditions->pcie_bridge),
			  rs_json_get_word(host, "pcie_bridge", ""));
}

struct rs_conditions rs_conditions_of(const struct rs_run *run)
{
	return rs_conditions_of_direction(run, false);
}

struct rs_conditions rs_conditions_of_direction(const struct rs_run *run, bool reverse)
{
	const json_t *local = rs_run_host(run, "local"), *remote = rs_run_host(run, "remote");
	const json_t *settings = json_object_get(run->manifest, "settings");
	const struct rs_flow kind = rs_flow_kind_in(settings);
	json_int_t given_qps = rs_json_get_integer(settings, "qps");
	size_t qps = given_qps > 0 ? (size_t)given_qps : RS_ALL_QPS;
	struct rs_conditions conditions = {
		.passive = rs_run_is(run, "watch") || rs_run_is(run, "capture"),
		.reads = (kind.op == RS_READ) != reverse,
		.failed = rs_json_text_is(run->manifest, "status", "failed"),
		.own_load = rs_run_is(run, "run"),
		/* Both directions of a READ send their requests against their data. */
		.both_ways = kind.both_ways && kind.op != RS_READ,
		.from_capture = rs_run_is(run, "capture"),
		.from_log = json_object_get(run->manifest, "log") != NULL,
		/* It follows the first QP, and each of the others may take a path of its own. */
		.probe_shares_path =
			rs_json_get_flag(run->manifest, "simulated") ||
			(rs_json_get_flag(run->manifest, "probe_shares_path") && given_qps <= 1),
		.lossy = rs_flow_is_lossy(&kind),
		.extra_message_bytes = rs_extra_message_bytes(kind.op, kind.transport),
		.size_bytes = rs_json_get_number(settings, "size_bytes"),
		.mtu_bytes = rs_json_get_number(settings, "mtu_bytes"),
		.extra_header_bytes = extra_header_bytes(local, settings),
		.posted_receive_bytes = posted_receive_bytes(settings),
		.link_gbps = lesser(link_gbps(local, qps), link_gbps(remote, qps)),
		.member_gbps = lesser(link_gbps(local, 1), link_gbps(remote, 1)),
		.pcie_gbps = lesser(pcie_gbps(local), pcie_gbps(remote)),
		.pcie_was_read = pcie_gbps(local) > 0 && pcie_gbps(remote) > 0,
		.pace_gbps = rs_json_get_number(settings, "rate_gbps"),
	};
	enum rs_host sender = conditions.reads ? RS_REMOTE : RS_LOCAL;
	const json_t *sending = rs_run_host(run, rs_host_name(sender));
	const struct rs_logged_event *event;

	name_bridge(&conditions, local, remote);
	if (run->given_link_gbps > 0)
		conditions.link_gbps = run->given_link_gbps;
	conditions.limit_gbps = rs_json_get_number(json_object_get(sending, "path"), "limit_gbps");
	conditions.sending_members = (double)MIN(rs_json_get_length(sending, "bond_gbps"), qps);
	conditions.limit_was_read =
		json_is_number(json_object_get(json_object_get(sending, "path"), "limit_gbps"));
	conditions.runs_dcqcn = runs_dcqcn(sending, rs_json_get_flag(run->manifest, "simulated"));
	conditions.window_bytes = conditions.size_bytes * rs_json_get_number(settings, "depth") *
				  rs_json_get_number(settings, "qps");
	/* A pacer posts just in time, and makes up for a gap by no more than one burst. */
	conditions.posted_bytes =
		lesser(conditions.window_bytes, rs_json_get_number(settings, "burst_bytes"));
	/* The NIC works through posted READs, but has only so many on the wire. */
	conditions.window_bytes =
		lesser(conditions.window_bytes, conditions.size_bytes *
							rs_json_get_number(settings, "reads") *
							rs_json_get_number(settings, "qps"));
	for (size_t i = 0; (event = rs_queue_at(&run->events, i)); i++) {
		if (event->host == sender && rs_is_qos_change(event) &&
		    strstr(event->detail, "rate limit") &&
		    conditions.limit_change_count < RS_MAX_LIMIT_CHANGES)
			conditions.limit_changes_s[conditions.limit_change_count++] = event->time_s;
		if (strcmp(event->kind, "port-down") == 0 &&
		    conditions.link_drop_count < RS_MAX_LINK_DROPS)
			conditions.link_drops_s[conditions.link_drop_count++] = event->time_s;
	}
	return conditions;
}
