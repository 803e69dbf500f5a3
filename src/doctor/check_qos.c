/* Whether rails and hosts agree on trust, DSCP, PFC and ECN. The majority is taken to be right. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "findings.h"
#include "qos/settings.h"

enum { DSCP_SHIFT = 2, NO_OVERRIDE = 256, RECEIVER_SHIFT = 8, USUAL_DSCP = 26, CNP_DSCP = 48 };

struct rail {
	struct rs_subject subject;
	struct rs_qos qos;
	int dscp;      /* The one whose priority is being compared. */
	int64_t value; /* Of the aspect being compared. */
};

struct aspect {
	const char *id, *check;
	enum rs_qos_part part;
	/* RS_UNKNOWN leaves the rail out. */
	int64_t (*value)(const struct rail *rail);
	void (*describe)(char *out, size_t size, const struct rail *rail);
	void (*fix)(json_t *fix, const struct rail *outlier, const struct rail *model);
};

static const char *netdev_of(const struct rail *rail)
{
	return rs_json_get_word(json_object_get(rail->subject.port, "qos"), "netdev", "NETDEV");
}

static const char *device_of(const struct rail *rail)
{
	return rs_json_get_word(rail->subject.port, "device", "DEVICE");
}

static int default_tos(const struct rs_qos *qos)
{
	return rs_qos_default_tos(qos, NULL, &(struct rs_notifier){ 0 }).tos;
}

static struct rs_qos_text list_priorities(int64_t mask)
{
	return rs_setting_format(&(struct rs_setting){ .form = RS_AS_PRIORITIES },
				 mask & UINT8_MAX);
}

static int64_t priority_value(const struct rail *rail)
{
	struct rs_qos unforced = rail->qos;

	unforced.tos_override = RS_UNKNOWN;
	return unforced.trust == RS_TRUST_DSCP
		       ? rs_qos_path(&unforced, rail->dscp << DSCP_SHIFT).priority
		       : RS_UNKNOWN;
}

static void describe_priority(char *out, size_t size, const struct rail *rail)
{
	snprintf(out, size, "maps DSCP %d to priority %d", rail->dscp, (int)rail->value);
}

static void fix_priority(json_t *fix, const struct rail *outlier, const struct rail *model)
{
	rs_fix(fix, "sudo dcb app replace dev %s dscp-prio %d:%d", netdev_of(outlier), model->dscp,
	       (int)priority_value(model));
}

static int64_t trust_value(const struct rail *rail)
{
	return rail->qos.trust;
}

static void describe_trust(char *out, size_t size, const struct rail *rail)
{
	snprintf(out, size, "trusts %s", rail->value == RS_TRUST_DSCP ? "DSCP" : "PCP");
}

/* Drivers trust DSCP for as long as there is an entry for one. */
static void fix_trust(json_t *fix, const struct rail *outlier, const struct rail *model)
{
	int dscp = default_tos(&model->qos) >> DSCP_SHIFT;
	struct rail entry = *model;

	if (model->value != RS_TRUST_DSCP) {
		rs_fix(fix, "sudo dcb app flush dev %s dscp-prio", netdev_of(outlier));
		return;
	}
	entry.dscp = dscp ? dscp : USUAL_DSCP;
	fix_priority(fix, outlier, &entry);
	/* mlx5 leaves a DSCP on priority 0 once its entry has been deleted, as by that flush. */
	entry.dscp = CNP_DSCP;
	if (dscp != CNP_DSCP)
		fix_priority(fix, outlier, &entry);
}

static int64_t override_value(const struct rail *rail)
{
	if (rail->qos.tos_override != RS_UNKNOWN)
		return rail->qos.tos_override;
	return rail->qos.unseen[RS_QOS_OVERRIDE].why[0] ? RS_UNKNOWN : NO_OVERRIDE;
}

static void describe_override(char *out, size_t size, const struct rail *rail)
{
	if (rail->value == NO_OVERRIDE)
		snprintf(out, size, "forces no ToS");
	else
		snprintf(out, size, "forces ToS %d (DSCP %d)", (int)rail->value,
			 (int)rail->value >> DSCP_SHIFT);
}

static void fix_override(json_t *fix, const struct rail *outlier, const struct rail *model)
{
	rs_fix(fix, "echo %d | sudo tee /sys/class/infiniband/%s/tc/%d/traffic_class",
	       (int)model->qos.tos_override, device_of(outlier),
	       (int)rs_fact(outlier->subject.port, "port"));
}

static int64_t pfc_value(const struct rail *rail)
{
	return rail->qos.pfc;
}

static void describe_pfc(char *out, size_t size, const struct rail *rail)
{
	snprintf(out, size, "has PFC on %s%s", rail->value ? "priority " : "no priority",
		 rail->value ? list_priorities(rail->value).text : "");
}

static void fix_pfc(json_t *fix, const struct rail *outlier, const struct rail *model)
{
	char on[64] = "";

	for (int priority = 0; priority < RS_PRIORITIES; priority++)
		if (model->value >> priority & 1)
			rs_append(on, sizeof(on), " %d:on", priority);
	rs_fix(fix, "sudo dcb pfc set dev %s prio-pfc all:off%s  # the link may go down briefly",
	       netdev_of(outlier), on);
}

static int64_t ecn_value(const struct rail *rail)
{
	if (rail->qos.ecn_sender == RS_UNKNOWN || rail->qos.ecn_receiver == RS_UNKNOWN)
		return RS_UNKNOWN;
	return rail->qos.ecn_sender | rail->qos.ecn_receiver << RECEIVER_SHIFT;
}

static void describe_ecn(char *out, size_t size, const struct rail *rail)
{
	snprintf(out, size, "has ECN on priorities %s as a sender and %s as a receiver",
		 list_priorities(rail->value).text,
		 list_priorities(rail->value >> RECEIVER_SHIFT).text);
}

static void fix_ecn(json_t *fix, const struct rail *outlier, const struct rail *model)
{
	/* Broadcom's driver has one switch for all, and NVIDIA's one for each role and priority. */
	if (strcmp(outlier->qos.algorithm, "DCQCN") != 0) {
		rs_fix(fix,
		       "sudo sh -c 'cd /sys/kernel/config/bnxt_re/%s/ports/%d/cc && echo %d "
		       ">ecn_enable && echo 1 >apply'  # the kernel's own driver has "
		       "/sys/kernel/debug/bnxt_re/%s/cc_config/enable_cc instead",
		       device_of(outlier), (int)rs_fact(outlier->subject.port, "port"),
		       model->value != 0,
		       rs_json_get_word(outlier->subject.port, "pci_address", "ADDRESS"));
		return;
	}
	for (int bit = 0; bit < 2 * RECEIVER_SHIFT; bit++)
		if ((outlier->value ^ model->value) >> bit & 1)
			rs_fix(fix, "echo %d | sudo tee /sys/class/net/%s/ecn/roce_%s/enable/%d",
			       (int)(model->value >> bit & 1), netdev_of(outlier),
			       bit < RECEIVER_SHIFT ? "rp" : "np", bit % RECEIVER_SHIFT);
}

static const struct aspect dscp_map = {
	"dscp-mismatch", "dscp", RS_QOS_DCB, priority_value, describe_priority, fix_priority,
};

static const struct aspect aspects[] = {
	{ "trust-mismatch", "trust", RS_QOS_DCB, trust_value, describe_trust, fix_trust },
	{ "tos-mismatch", "tos", RS_QOS_OVERRIDE, override_value, describe_override, fix_override },
	{ "pfc-mismatch", "pfc", RS_QOS_DCB, pfc_value, describe_pfc, fix_pfc },
	{ "ecn-mismatch", "ecn", RS_QOS_CONGESTION, ecn_value, describe_ecn, fix_ecn },
};

/* Breaks ties: a port that someone has set up for RoCE is likelier to be right. */
static int roce_setup_score(const struct rail *rail)
{
	const struct rs_qos *qos = &rail->qos;
	int64_t ecn = ecn_value(rail);
	int lossless = rs_qos_path(qos, default_tos(qos)).pfc == 1;

	return (qos->trust == RS_TRUST_DSCP) + (qos->pfc > 0) + lossless +
	       (qos->tos_override != RS_UNKNOWN) +
	       (ecn > 0 ? __builtin_popcount((unsigned)ecn) : 0);
}

static size_t count_with(const struct rs_queue *rails, int64_t value)
{
	const struct rail *rail;
	size_t count = 0;

	for (size_t i = 0; (rail = rs_queue_at(rails, i)); i++)
		count += rail->value == value;
	return count;
}

static const struct rail *choose_reference(const struct rs_queue *rails)
{
	const struct rail *rail, *model = NULL;
	size_t max = 0;

	for (size_t i = 0; (rail = rs_queue_at(rails, i)); i++) {
		size_t count = count_with(rails, rail->value);

		if (rail->value == RS_UNKNOWN || count < max)
			continue;
		if (!model || count > max || roce_setup_score(rail) > roce_setup_score(model))
			model = rail;
		max = count;
	}
	return model;
}

/* A NIC of another model may serve another network, unless it is paired with this one. */
static enum rs_severity severity_of(const struct rs_queue *rails, const struct rail *outlier)
{
	const json_t *partner = rs_partner(&outlier->subject);
	const char *model = rs_json_get_text(outlier->subject.port, "model");
	const struct rail *rail;

	for (size_t i = 0; (rail = rs_queue_at(rails, i)); i++) {
		const struct rs_subject *other = &rail->subject;

		if (rail->value != RS_UNKNOWN && rail->value != outlier->value &&
		    (rs_json_text_is(other->port, "model", model) ||
		     (strcmp(other->host, outlier->subject.host) != 0 &&
		      rs_facts_of_end(other->report, other->host, partner) == other->port)))
			return RS_WARNING;
	}
	return RS_NOTE;
}

static void compare(const struct rs_queue *rails, const struct aspect *aspect, int dscp)
{
	const struct rail *model;
	struct rail *rail;

	for (size_t i = 0; (rail = rs_queue_at(rails, i)); i++) {
		rail->dscp = dscp;
		rail->value = aspect->value(rail);
	}
	model = choose_reference(rails);
	for (size_t i = 0; model && (rail = rs_queue_at(rails, i)); i++) {
		char own[128], usual[128], others[48] = "";
		size_t more = count_with(rails, model->value) - 1;

		if (rail->value == RS_UNKNOWN || rail->value == model->value)
			continue;
		aspect->describe(own, sizeof(own), rail);
		aspect->describe(usual, sizeof(usual), model);
		if (more)
			snprintf(others, sizeof(others), ", like %zu more,", more);
		aspect->fix(rs_find(&rail->subject, severity_of(rails, rail), aspect->id,
				    "It %s, but %s of %s host%s %s. Which is right depends on the "
				    "switches.",
				    own, rs_port_name(model->subject.port).text,
				    strcmp(model->subject.host, rail->subject.host) == 0
					    ? "the same"
					    : "the other",
				    others, usual),
			    rail, model);
	}
}

static void check_alone(const struct rail *rail)
{
	const struct rs_qos *qos = &rail->qos;
	const struct rs_qos_path path = rs_qos_path(qos, default_tos(qos));
	char class[16] = "all";

	if (path.traffic_class != RS_UNKNOWN)
		snprintf(class, sizeof(class), "%d", path.traffic_class);
	for (size_t i = 0; i < RS_COUNT_OF(aspects); i++) {
		const char *why = qos->unseen[aspects[i].part].why;

		if (aspects[i].value(rail) == RS_UNKNOWN)
			rs_leave_unchecked(&rail->subject, aspects[i].check,
					   why[0] ? why : "the driver does not report it");
	}
	if (qos->bond_mismatch[0])
		rs_fix(rs_find(&rail->subject, RS_WARNING, "bond-mismatch",
			       "The members of its bond differ: %s.", qos->bond_mismatch),
		       "rocescope qos -d %s", device_of(rail));
	if (path.limit_gbps > 0)
		rs_fix(rs_find(&rail->subject, RS_NOTE, "rate-limit",
			       "A run's traffic class is limited to %g Gb/s. Remove the limit "
			       "unless it is intended.",
			       path.limit_gbps),
		       "sudo dcb maxrate set dev %s tc-maxrate %s:0bit  # before iproute2 6.18, "
		       "dcb gets any other rate wrong",
		       netdev_of(rail), class);
}

static void add_rails(struct rs_queue *rails, json_t *report, const char *host)
{
	const json_t *ports = json_object_get(rs_facts_of_host(report, host), "ports"), *port;

	for (size_t i = 0; (port = json_array_get(ports, i)); i++)
		if (rs_json_text_is(port, "link_layer", "Ethernet") &&
		    !rs_json_text_is(port, "state", "Down")) {
			const json_t *qos = json_object_get(port, "qos");
			struct rail rail = { { report, host, port }, .qos = rs_qos_from_json(qos) };

			if (qos)
				rs_queue_push(rails, &rail);
			else
				rs_leave_unchecked(&rail.subject, "qos",
						   "drivers were too slow to answer");
		}
}

void rs_check_qos(json_t *report)
{
	struct rs_queue rails = RS_QUEUE_OF(struct rail);
	/* The other DSCPs carry no RoCE. */
	bool in_use[RS_DSCPS] = { [USUAL_DSCP] = true, [CNP_DSCP] = true };
	const struct rail *rail;

	add_rails(&rails, report, RS_HERE);
	add_rails(&rails, report, RS_THERE);
	for (size_t i = 0; (rail = rs_queue_at(&rails, i)); i++) {
		check_alone(rail);
		in_use[default_tos(&rail->qos) >> DSCP_SHIFT] = true;
	}
	for (size_t i = 0; i < RS_COUNT_OF(aspects); i++)
		compare(&rails, &aspects[i], 0);
	for (int dscp = 0; dscp < RS_DSCPS; dscp++)
		if (in_use[dscp])
			compare(&rails, &dscp_map, dscp);
	rs_queue_free(&rails);
}
