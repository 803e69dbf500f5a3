/* The path and the priority that a connected flow got at each end. */
#include <string.h>

#include "connection_private.h"
#include "control/messages.h"
#include "ports/driver_quirks.h"

static const struct rs_qp_facts *facts_of(const struct rs_link *link, enum rs_host host)
{
	return host == RS_LOCAL ? &rs_endpoint_address(link->endpoint)->facts
				: &rs_endpoint_remote_address(link->endpoint)->facts;
}

static struct rs_qos_path with_priority(const struct rs_qos *qos, const struct rs_qos_path *path,
					int priority)
{
	struct rs_qos_path moved = rs_qos_path_from_priority(qos, priority);

	moved.tos = path->tos;
	moved.dscp = path->dscp;
	moved.by_pcp = path->by_pcp;
	return moved;
}

static struct rs_qos_text add_path(struct rs_link *link, enum rs_host host,
				   const struct rs_qos *qos)
{
	const struct rs_flow *flow = rs_endpoint_flow(link->endpoint);
	const struct rs_qp_facts *facts = facts_of(link, host);
	struct rs_qos_path path =
		rs_qos_path_at_level(qos, (int)(facts->tos == RS_ANY ? flow->tos : facts->tos),
				     (int)flow->service_level);

	/* A driver that replaces the service level puts the priority there. */
	if (facts->service_level != RS_ANY && facts->service_level != flow->service_level)
		path = with_priority(qos, &path, (int)facts->service_level % RS_PRIORITIES);
	else if (path.by_pcp && rs_driver_named(facts->driver)->ignores_service_level)
		path = with_priority(qos, &path, RS_UNKNOWN);
	path.asked_tos = (int)flow->tos;
	link->priorities[host] = path.priority;
	json_object_update_new(rs_link_host(link, host),
			       json_pack("{so so}", "qos", rs_qos_to_json(qos), "path",
					 rs_qos_path_to_json(&path)));
	return rs_qos_describe_path(&path);
}

/* What is alike at both ends is said once, so that a difference stands out. */
static void add_qos(struct rs_link *link, const char *remote_name, const struct rs_qos *remote,
		    const struct rs_notifier *notifier)
{
	const struct rs_qos *local = &link->host_monitor.qos;
	const struct rs_qos_text here = add_path(link, RS_LOCAL, local),
				 there = add_path(link, RS_REMOTE, remote);
	const char *why = local->unseen[RS_QOS_DCB].why;

	if (strcmp(here.text, there.text) == 0) {
		rs_notify(notifier, "on both hosts: %s", here.text);
	} else {
		rs_notify(notifier, "on this host: %s", here.text);
		rs_notify(notifier, "on %s: %s", remote_name, there.text);
	}
	if (why[0] && strcmp(why, remote->unseen[RS_QOS_DCB].why) == 0) {
		rs_qos_warn(local, "both hosts", notifier);
	} else {
		rs_qos_warn(local, "this host", notifier);
		rs_qos_warn(remote, remote_name, notifier);
	}
}

/* A NIC that does not report a bond's ports looks like one without a bond, so check sysfs. */
static struct rs_qp_facts checked_facts(const struct rs_link *link, enum rs_host host)
{
	struct rs_qp_facts facts = *facts_of(link, host);

	if (rs_driver_named(facts.driver)->assigns_bond_ports && facts.bond_port == RS_ANY &&
	    json_object_get(rs_link_host(link, host), "bond_gbps"))
		facts.probe_shares_path = RS_ANY;
	return facts;
}

/* The probe, or its ACK, must follow the data out of each end that sends any. */
static void add_probe(struct rs_link *link, const struct rs_notifier *notifier)
{
	const struct rs_flow *flow = rs_endpoint_flow(link->endpoint);
	int64_t here = flow->op != RS_READ || flow->both_ways
			       ? checked_facts(link, RS_LOCAL).probe_shares_path
			       : 1;
	int64_t there = rs_flow_server_sends_data(flow)
				? checked_facts(link, RS_REMOTE).probe_shares_path
				: 1;

	if (!flow->probe || (here && there && (here == RS_ANY || there == RS_ANY)))
		return;
	json_object_set_new(link->manifest, "probe_shares_path", json_boolean(here && there));
	if (!here || !there)
		rs_notify(notifier, "the probe cannot be put on the load's path, so rtt_us may "
				    "miss the load's queues");
}

static void warn_of_ignored(const struct rs_flow *flow, const char *driver_name, const char *where,
			    const struct rs_notifier *notifier)
{
	const struct rs_driver *driver = rs_driver_named(driver_name);

	if (flow->flow_label && driver->ignores_flow_label)
		rs_notify(notifier,
			  "%s on %s ignores the flow label, so each connection may take another "
			  "ECMP path",
			  driver->name, where);
	if (flow->transport == RS_RC && flow->ack_timeout != RS_DEFAULT_ACK_TIMEOUT &&
	    driver->ignores_ack_timeout)
		rs_notify(notifier, "%s on %s ignores -u", driver->name, where);
	if (flow->service_level && driver->ignores_service_level)
		rs_notify(notifier, "%s on %s ignores -S: the ToS sets the priority", driver->name,
			  where);
	if (flow->transport == RS_UD && driver->fixed_ud_header)
		rs_notify(notifier,
			  "%s on %s sends all UD from one UDP port and without ECN: it takes one "
			  "ECMP path, and is never marked",
			  driver->name, where);
}

void rs_link_add_paths(struct rs_link *link, const char *remote_name,
		       const struct rs_qos *remote_qos, const struct rs_notifier *notifier)
{
	const struct rs_flow *flow = rs_endpoint_flow(link->endpoint);
	const char *local = facts_of(link, RS_LOCAL)->driver,
		   *remote = facts_of(link, RS_REMOTE)->driver;

	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		const struct rs_qp_facts checked = checked_facts(link, host);
		json_t *facts = rs_qp_facts_to_json(&checked);

		if (json_object_size(facts))
			json_object_set(rs_link_host(link, host), "qp", facts);
		json_decref(facts);
	}
	if (remote_qos)
		add_qos(link, remote_name, remote_qos, notifier);
	warn_of_ignored(flow, local, strcmp(local, remote) == 0 ? "both hosts" : "this host",
			notifier);
	if (strcmp(local, remote) != 0)
		warn_of_ignored(flow, remote, remote_name, notifier);
	add_probe(link, notifier);
}
