/* From a ToS to a priority and a traffic class, and back from the lossless priority to a ToS. */
#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "qos/settings.h"

enum { ECN_BITS = 2, ECT_0 = 2, DSCPS_PER_PRIORITY = RS_DSCPS / RS_PRIORITIES };
/* What NVIDIA's and Broadcom's guides, and so most switches, use for RoCE. */
enum { USUAL_DSCP = 26 };

/* Where all priorities are alike, it need not be known which one is used. */
static int covers(int64_t mask, int priority)
{
	if (mask == 0 || mask == UINT8_MAX)
		return mask != 0;
	if (mask == RS_UNKNOWN || priority == RS_UNKNOWN)
		return RS_UNKNOWN;
	return (int)(mask >> priority & 1);
}

static double limit_gbps(const struct rs_qos *qos, int traffic_class)
{
	int64_t kbps = qos->maxrate_kbps[traffic_class == RS_UNKNOWN ? 0 : traffic_class];

	for (int i = 0; traffic_class == RS_UNKNOWN && i < RS_CLASSES; i++)
		if (qos->maxrate_kbps[i] != kbps)
			return NAN;
	return kbps == RS_UNKNOWN ? NAN : (double)kbps / RS_KBPS_PER_GBPS;
}

struct rs_qos_path rs_qos_path_from_priority(const struct rs_qos *qos, int priority)
{
	int sender = covers(qos->ecn_sender, priority),
	    receiver = covers(qos->ecn_receiver, priority);
	struct rs_qos_path path = {
		.asked_tos = RS_UNKNOWN,
		.tos = RS_UNKNOWN,
		.dscp = RS_UNKNOWN,
		.priority = priority,
		.traffic_class =
			priority == RS_UNKNOWN ? RS_UNKNOWN : (int)qos->priority_class[priority],
		.pfc = covers(qos->pfc, priority),
		.ecn = sender == 1 || receiver == 0 ? receiver : sender,
	};

	path.limit_gbps = limit_gbps(qos, path.traffic_class);
	return path;
}

static bool goes_by_service_level(const struct rs_qos *qos)
{
	return qos->trust == RS_TRUST_PCP && qos->priority_from == RS_UNKNOWN;
}

static int priority_of(const struct rs_qos *qos, int dscp)
{
	/* Linux's priorities for IPv4's old bits for throughput (8) and delay (16). */
	static const int by_tos_bits[] = { 0, 2, 6, 4 };

	if (qos->priority_from == RS_FROM_VLAN_MAP)
		return RS_UNKNOWN;
	if (qos->priority_from == RS_FROM_TOS_BITS)
		return by_tos_bits[dscp >> 1 & 3];
	if (qos->trust != RS_TRUST_DSCP)
		return qos->trust == RS_TRUST_PCP ? 0 : RS_UNKNOWN;
	return qos->dscp_priority[dscp] == RS_UNKNOWN ? dscp / DSCPS_PER_PRIORITY
						      : (int)qos->dscp_priority[dscp];
}

struct rs_qos_path rs_qos_path(const struct rs_qos *qos, int tos)
{
	return rs_qos_path_at_level(qos, tos, 0);
}

struct rs_qos_path rs_qos_path_at_level(const struct rs_qos *qos, int tos, int service_level)
{
	bool overridden = qos->tos_override != RS_UNKNOWN;
	int used = (overridden ? (int)qos->tos_override : tos) & UINT8_MAX, dscp = used >> ECN_BITS;
	struct rs_qos_path path = rs_qos_path_from_priority(
		qos, goes_by_service_level(qos) ? service_level % RS_PRIORITIES
						: priority_of(qos, dscp));

	path.asked_tos = tos;
	path.tos = used;
	path.dscp = dscp;
	path.by_pcp = goes_by_service_level(qos);
	path.assumed = path.priority != RS_UNKNOWN && qos->trust == RS_TRUST_DSCP &&
		       qos->dscp_priority[dscp] == RS_UNKNOWN;
	path.has_rules = !overridden && qos->tos_rules > 0;
	return path;
}

static void describe_number(struct rs_qos_text *out, const char *label, int value)
{
	if (value == RS_UNKNOWN)
		rs_append(out->text, sizeof(out->text), ", %s unknown", label);
	else
		rs_append(out->text, sizeof(out->text), ", %s %d", label, value);
}

struct rs_qos_text rs_qos_describe_path(const struct rs_qos_path *path)
{
	static const char *const states[] = { "unknown", "off", "on" };
	struct rs_qos_text out = { "" };

	rs_append(out.text, sizeof(out.text), "ToS %d", path->tos);
	if (path->tos != path->asked_tos)
		rs_append(out.text, sizeof(out.text),
			  " (the host's override or its driver replaces %d)", path->asked_tos);
	if (path->has_rules)
		rs_append(out.text, sizeof(out.text), " (unless a rule by address replaces it)");
	describe_number(&out, "DSCP", path->dscp);
	describe_number(&out, "priority", path->priority);
	if (path->by_pcp || path->assumed)
		rs_append(out.text, sizeof(out.text), " (%s)",
			  path->by_pcp ? "the NIC trusts PCP, not DSCP"
				       : "assumed: the DSCP has no entry");
	describe_number(&out, "class", path->traffic_class);
	rs_append(out.text, sizeof(out.text), ", PFC %s, ECN %s", states[path->pfc + 1],
		  states[path->ecn + 1]);
	if (path->limit_gbps > 0)
		rs_append(out.text, sizeof(out.text), ", limited to %s",
			  rs_format_limit(path->limit_gbps * RS_KBPS_PER_GBPS).text);
	else if (!isnan(path->limit_gbps))
		rs_append(out.text, sizeof(out.text), ", no rate limit");
	return out;
}

static json_t *number(int value)
{
	return value == RS_UNKNOWN ? json_null() : json_integer(value);
}

static json_t *flag(int value)
{
	return value == RS_UNKNOWN ? json_null() : json_boolean(value);
}

json_t *rs_qos_path_to_json(const struct rs_qos_path *path)
{
	return json_pack("{so so so so sb so so so so}", "asked_tos", number(path->asked_tos),
			 "tos", number(path->tos), "dscp", number(path->dscp), "priority",
			 number(path->priority), "priority_assumed", path->assumed, "traffic_class",
			 number(path->traffic_class), "pfc", flag(path->pfc), "ecn",
			 flag(path->ecn), "limit_gbps", rs_json_number(path->limit_gbps));
}

/* A configured entry is preferred to a default. RS_UNKNOWN if none leads there. */
static int dscp_for(const struct rs_qos *qos, int priority)
{
	bool has_map = qos->trust == RS_TRUST_DSCP && qos->priority_from == RS_UNKNOWN;

	if (goes_by_service_level(qos))
		return RS_UNKNOWN;
	if (has_map && qos->dscp_priority[USUAL_DSCP] == priority)
		return USUAL_DSCP;
	for (int dscp = 0; has_map && dscp < RS_DSCPS; dscp++)
		if (qos->dscp_priority[dscp] == priority)
			return dscp;
	if (priority_of(qos, USUAL_DSCP) == priority)
		return USUAL_DSCP;
	for (int dscp = 0; dscp < RS_DSCPS; dscp++)
		if (priority_of(qos, dscp) == priority)
			return dscp;
	return RS_UNKNOWN;
}

static struct rs_default_tos tos_for_pfc(const struct rs_qos *qos)
{
	struct rs_default_tos choice = { 0 };
	int priority, dscp;

	if (qos->pfc == RS_UNKNOWN)
		return (struct rs_default_tos){ 0, "it is unknown which priority has PFC" };
	if (qos->pfc == 0)
		return (struct rs_default_tos){ 0, "no priority has PFC" };
	if (qos->pfc & (qos->pfc - 1))
		return (struct rs_default_tos){ 0, "several priorities have PFC; --tos picks one" };
	priority = __builtin_ctz((unsigned)qos->pfc);
	dscp = dscp_for(qos, priority);
	if (dscp != RS_UNKNOWN)
		choice.tos = dscp << ECN_BITS | ECT_0;
	snprintf(choice.reason, sizeof(choice.reason), "priority %d alone has PFC%s", priority,
		 rs_qos_path(qos, choice.tos).priority == priority ? ""
		 : qos->priority_from == RS_FROM_VLAN_MAP ? ", but the VLAN's egress map decides"
							  : ", but no ToS leads to it");
	return choice;
}

struct rs_default_tos rs_qos_default_tos(const struct rs_qos *qos, const char *nccl_ib_tc,
					 const struct rs_notifier *notifier)
{
	/* As NCCL has it. */
	enum { NOT_SET = -1 };
	struct rs_default_tos choice;
	int64_t tos = NOT_SET;
	char shown[32];

	if (qos->tos_override != RS_UNKNOWN)
		return (struct rs_default_tos){ (int)qos->tos_override, "the host's override" };
	rs_copy_printable(shown, sizeof(shown), nccl_ib_tc);
	if (shown[0] && (!rs_parse_integer(nccl_ib_tc, &tos) || tos < NOT_SET || tos > UINT8_MAX))
		rs_notify(notifier,
			  "NCCL_IB_TC=\"%s\" is ignored: a ToS is a whole number from 0 to %d",
			  shown, UINT8_MAX);
	else if (tos != NOT_SET)
		return (struct rs_default_tos){ (int)tos, "NCCL_IB_TC" };
	choice = tos_for_pfc(qos);
	if (!choice.tos && qos->rdma_cm_tos > 0)
		return (struct rs_default_tos){ (int)qos->rdma_cm_tos,
						"rdma_cm's default_roce_tos" };
	return choice;
}
