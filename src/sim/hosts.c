#include "hosts.h"

#include "analysis/wire_format.h"
#include "arithmetic.h"
#include "base/text.h"
#include "base/units.h"

enum { USUAL_DEPTH = 128, FULL_LANES = 16, TOS_PER_PRIORITY = 32 };

/* PCIe 3.0, the first to code 128 bits in 130; those before it code 8 in 10. */
#define GEN3_GTS 8.0
/* A packet of 256 bytes has 24 of framing, header and CRC. */
#define PCIE_PAYLOAD_SHARE (256.0 / 280)

/* mlx5's default maps: eight DSCPs to a priority, and classes 0 and 1 swapped. */
static struct rs_qos qos_of(const struct rs_scenario *scenario, enum rs_host host)
{
	struct rs_qos qos = rs_qos_unknown();
	int64_t flow_bit = 1 << ((int)scenario->tos / TOS_PER_PRIORITY);

	qos.trust = RS_TRUST_DSCP;
	for (int dscp = 0; dscp < RS_DSCPS; dscp++)
		qos.dscp_priority[dscp] = dscp * RS_PRIORITIES / RS_DSCPS;
	for (int i = 0; i < RS_CLASSES; i++) {
		qos.priority_class[i] = i < 2 ? 1 - i : i;
		qos.maxrate_kbps[i] =
			host == RS_LOCAL ? llround(scenario->maxrate_gbps[i] * 1e6) : 0;
	}
	qos.pfc = scenario->pfc > 0 ? flow_bit : 0;
	/* A NIC that steers by delay shows no DCQCN settings. */
	if (scenario->delay_target_us == 0) {
		rs_copy_printable(qos.algorithm, sizeof(qos.algorithm), "DCQCN");
		qos.ecn_sender = qos.ecn_receiver =
			scenario->ecn > 0 || scenario->slow_restart > 0 ? flow_bit : 0;
	}
	return qos;
}

struct rs_qos_path rs_scenario_path(const struct rs_scenario *scenario)
{
	struct rs_qos qos = qos_of(scenario, RS_LOCAL);

	return rs_qos_path(&qos, (int)scenario->tos);
}

double rs_message_wire_bytes(const struct rs_scenario *scenario)
{
	/* What needs receive buffers is a SEND, which has no RETH. */
	return rs_wire_bytes_per_message(scenario->size_bytes, scenario->mtu_bytes) -
	       (scenario->receive_buffers > 0 ? RS_MESSAGE_OVERHEAD_BYTES : 0);
}

/* From a message's first byte to its completion, with no queue. */
static double message_s(const struct rs_scenario *scenario)
{
	return scenario->base_rtt_us / 1e6 +
	       rs_message_wire_bytes(scenario) / rs_bytes_from_gbit(scenario->link_gbps);
}

double rs_scenario_depth(const struct rs_scenario *scenario)
{
	double in_flight = message_s(scenario) * rs_bytes_from_gbit(scenario->link_gbps) /
			   rs_message_wire_bytes(scenario);

	return scenario->depth > 0 ? scenario->depth : fmax(USUAL_DEPTH, 2 * ceil(in_flight));
}

double rs_posted_wire_bytes(const struct rs_scenario *scenario)
{
	return rs_scenario_depth(scenario) * scenario->qps * rs_message_wire_bytes(scenario);
}

static double pcie_payload_gbps(double gts, double lanes)
{
	return gts * lanes * (gts < GEN3_GTS ? 8.0 / 10 : 128.0 / 130) * PCIE_PAYLOAD_SHARE;
}

static double pcie_gts(const struct rs_scenario *scenario, enum rs_host host)
{
	double gts = GEN3_GTS;

	if (host == RS_LOCAL && scenario->pcie_gts > 0)
		return scenario->pcie_gts;
	while (pcie_payload_gbps(gts, FULL_LANES) < scenario->link_gbps)
		gts *= 2;
	return gts;
}

static double pcie_lanes(const struct rs_scenario *scenario, enum rs_host host)
{
	return host == RS_LOCAL ? scenario->pcie_lanes : FULL_LANES;
}

double rs_pcie_wire_gbps(const struct rs_scenario *scenario, enum rs_host host)
{
	return pcie_payload_gbps(pcie_gts(scenario, host), pcie_lanes(scenario, host)) *
	       rs_message_wire_bytes(scenario) / scenario->size_bytes;
}

double rs_sender_wire_gbps(const struct rs_scenario *scenario)
{
	double limit_gbps = rs_or_infinite(rs_scenario_path(scenario).limit_gbps);
	double window_gbps =
		rs_posted_wire_bytes(scenario) / message_s(scenario) / rs_bytes_from_gbit(1);
	double pace_gbps = rs_or_infinite(scenario->pace_gbps) * rs_message_wire_bytes(scenario) /
			   scenario->size_bytes;

	return fmin(fmin(limit_gbps, pace_gbps),
		    fmin(rs_pcie_wire_gbps(scenario, RS_LOCAL), window_gbps));
}

json_t *rs_describe_simulated_host(const struct rs_scenario *scenario, enum rs_host host)
{
	struct rs_qos qos = qos_of(scenario, host);
	struct rs_qos_path path = rs_qos_path(&qos, (int)scenario->tos);

	return json_pack("{ss sf sf si so so}", "hostname",
			 host == RS_LOCAL ? "simulated-sender" : "simulated-receiver", "link_gbps",
			 scenario->link_gbps, "pcie_gts", pcie_gts(scenario, host), "pcie_lanes",
			 (int)pcie_lanes(scenario, host), "path", rs_qos_path_to_json(&path), "qos",
			 rs_qos_to_json(&qos));
}
