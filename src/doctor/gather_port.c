/* The facts of one port. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "gatherers.h"
#include "qos/qos.h"
#include "sources/host_info.h"
#include "sources/netdev.h"
#include "sources/port_list.h"

/* By the numbers that InfiniBand gives them. */
enum { STATES = 8 };
static const char *const logical_states[STATES] = { NULL,    "Down",   "Init",
						    "Armed", "Active", "Active" };
static const char *const physical_states[STATES] = {
	NULL, "Sleep", "Polling", "Disabled", "Training", "LinkUp", "Recovering", "Test",
};

struct line {
	char text[64];
};

static struct rs_path netdev_file(const struct rs_source_port *at, const char *name)
{
	return rs_sysfs_netdev_file(at, at->netdev, name);
}

/* Empty if it cannot be read. */
static struct line read_line(struct rs_path path)
{
	struct line line;

	rs_read_line(path.text, line.text, sizeof(line.text));
	return line;
}

bool rs_read_gids(const struct rs_source_port *at, struct rs_port *port)
{
	for (unsigned index = 0; index < RS_MAX_GIDS; index++) {
		struct line type = read_line(
			rs_sysfs_port_file(at, rs_path("gid_attrs/types/%u", index).text));
		struct rs_gid *gid = &port->gids[port->gid_count];

		if (!type.text[0] ||
		    !rs_parse_gid(
			    read_line(rs_sysfs_port_file(at, rs_path("gids/%u", index).text)).text,
			    &gid->address) ||
		    IN6_IS_ADDR_UNSPECIFIED(&gid->address))
			continue;
		gid->index = index;
		gid->v2 = strstr(type.text, "v2") != NULL;
		rs_copy_printable(
			gid->netdev, sizeof(gid->netdev),
			read_line(rs_sysfs_port_file(at, rs_path("gid_attrs/ndevs/%u", index).text))
				.text);
		port->gid_count++;
	}
	return port->gid_count > 0;
}

/* From sysfs's "4: ACTIVE", or else from the words of verbs. */
static void add_state(json_t *facts, const char *key, const char *const names[STATES],
		      struct line line, const struct rs_port *port)
{
	long number = strtol(line.text, NULL, 10);

	for (long i = 1; i < STATES; i++)
		if (names[i] &&
		    (i == number || (!number && port && strcasestr(port->state, names[i]))))
			json_object_set_new(facts, key, json_string(names[i]));
}

static const char *link_layer(const struct rs_source_port *at, const struct rs_port *port)
{
	struct rs_path layer = rs_sysfs_port_file(at, "link_layer");

	if (strstr(read_line(rs_sysfs_device_file(at, "node_type")).text, "RNIC"))
		return "iWARP";
	if (rs_sysfs_holds(layer.text, "InfiniBand") || (port && port->infiniband))
		return "InfiniBand";
	return rs_sysfs_holds(layer.text, "Ethernet") || (port && port->roce) ? "Ethernet"
									      : "unknown";
}

static int gid_score(const struct rs_gid *gid)
{
	return 4 * gid->v2 + 2 * !IN6_IS_ADDR_LINKLOCAL(&gid->address) +
	       IN6_IS_ADDR_V4MAPPED(&gid->address);
}

/* The one that was asked for, or that a run would prefer. */
static const struct rs_gid *choose_gid(const struct rs_port *port, int64_t index)
{
	const struct rs_gid *best = NULL;

	for (const struct rs_gid *gid = port->gids; gid < port->gids + port->gid_count; gid++)
		if (index == RS_ANY ? !best || gid_score(gid) > gid_score(best)
				    : gid->index == index)
			best = gid;
	return best;
}

static const struct rs_gid *add_gid(json_t *facts, const struct rs_port *port, int64_t index)
{
	const struct rs_gid *gid = choose_gid(port, index), *best = choose_gid(port, RS_ANY);

	json_object_set_new(facts, "gid_count", json_integer((json_int_t)port->gid_count));
	if (best)
		json_object_set_new(facts, "best_gid_index", json_integer(best->index));
	if (gid)
		json_object_update_new(facts, json_pack("{si ss si}", "gid_index", gid->index,
							"gid", rs_format_gid(&gid->address).text,
							"roce_version", gid->v2 ? 2 : 1));
	return gid;
}

struct netdev_search {
	const struct rs_source_port *at;
	struct line found;
};

static void visit_netdev(void *context, const char *name)
{
	struct netdev_search *search = context;
	struct line index = read_line(
		rs_sysfs_device_file(search->at, rs_path("device/net/%s/dev_port", name).text));

	if (!search->found.text[0] && strtoul(index.text, NULL, 10) + 1 == search->at->port)
		rs_copy_printable(search->found.text, sizeof(search->found.text), name);
}

/* A port that is down may have no GID to name it. Soft-RoCE has a file for that. */
static struct line find_netdev(const struct rs_source_port *at, const struct rs_gid *gid)
{
	struct netdev_search search = { at,
					read_line(rs_sysfs_port_file(at, "gid_attrs/ndevs/0")) };

	if (gid && gid->netdev[0])
		rs_copy_printable(search.found.text, sizeof(search.found.text), gid->netdev);
	if (!search.found.text[0])
		rs_copy_printable(search.found.text, sizeof(search.found.text),
				  rs_switchdev_uplink(at).text);
	if (!search.found.text[0])
		search.found = read_line(rs_sysfs_device_file(at, "parent"));
	rs_visit_folder(rs_sysfs_device_file(at, "device/net").text, visit_netdev, &search);
	return search.found;
}

#define LOWER "lower_"

struct lowers {
	size_t count;
	struct line last;
};

static void visit_lower(void *context, const char *name)
{
	struct lowers *lowers = context;

	if (strncmp(name, LOWER, strlen(LOWER)) != 0)
		return;
	lowers->count++;
	rs_copy_printable(lowers->last.text, sizeof(lowers->last.text), name + strlen(LOWER));
}

/* The netdev below a VLAN caps its MTU. A bond passes its own down to its members. */
static void add_lower(json_t *facts, const struct rs_source_port *at)
{
	struct lowers lowers = { 0 };
	const struct rs_source_port lower = { .sysfs = at->sysfs, .netdev = lowers.last.text };

	rs_visit_folder(netdev_file(at, "").text, visit_lower, &lowers);
	if (lowers.count != 1)
		return;
	json_object_set_new(facts, "lower_netdev", rs_json_text(lower.netdev));
	rs_gather_number(facts, "lower_mtu_bytes", netdev_file(&lower, "mtu").text);
}

static void add_netdev(json_t *facts, const struct rs_source_port *at)
{
	int64_t flags;

	json_object_set_new(facts, "netdev", rs_json_text(at->netdev));
	add_lower(facts, at);
	if (rs_exists(netdev_file(at, "bonding_slave").text))
		rs_json_set_text(facts, "bond", rs_sysfs_link_name(netdev_file(at, "master")).text);
	rs_gather_number(facts, "netdev_mtu_bytes", netdev_file(at, "mtu").text);
	if (rs_sysfs_read_integer(netdev_file(at, "flags").text, &flags))
		json_object_set_new(facts, "netdev_up", json_boolean(flags & IFF_UP));
}

static void add_infiniband(json_t *facts, const struct rs_source_port *at,
			   const struct rs_port *port)
{
	/* "400 Gb/sec (4X NDR)" */
	struct line rate = read_line(rs_sysfs_port_file(at, "rate"));
	const char *width = strchr(rate.text, '(');

	if (port && port->infiniband)
		json_object_update_new(facts,
				       json_pack("{si si}", "lid", port->lid, "lmc", port->lmc));
	rs_gather_number(facts, "lid", rs_sysfs_port_file(at, "lid").text);
	rs_gather_number(facts, "lmc", rs_sysfs_port_file(at, "lid_mask_count").text);
	if (width)
		json_object_set_new(facts, "link_lanes", json_integer(strtol(width + 1, NULL, 10)));
}

json_t *rs_gather_port(struct rs_source_port at, const struct rs_port *port, int64_t gid_index)
{
	const char *layer = link_layer(&at, port);
	json_t *facts = json_pack("{so si ss}", "device", rs_json_text(at.device), "port", at.port,
				  "link_layer", layer);
	struct line netdev = { "" };

	add_state(facts, "state", logical_states, read_line(rs_sysfs_port_file(&at, "state")),
		  port);
	add_state(facts, "physical_state", physical_states,
		  read_line(rs_sysfs_port_file(&at, "phys_state")), port);
	if (rs_is_switchdev(&at))
		json_object_set_new(facts, "state",
				    json_string(rs_port_is_active(&at) ? "Active" : "Down"));
	if (port && port->mtu_bytes)
		json_object_set_new(facts, "mtu_bytes", json_integer(port->mtu_bytes));
	if (strcmp(layer, "InfiniBand") == 0)
		add_infiniband(facts, &at, port);
	else
		netdev = find_netdev(&at, port ? add_gid(facts, port, gid_index) : NULL);
	at.netdev = netdev.text[0] ? netdev.text : NULL;
	if (at.netdev)
		add_netdev(facts, &at);
	json_object_update_new(facts, rs_host_facts(&at));
	json_object_del(facts, "hostname");
	json_object_del(facts, "kernel");
	rs_gather_numa(facts, &at);
	return facts;
}

/* The kernel was asked too, and may have answered for a netdev of this machine of the same name. */
static void drop_kernel_values(struct rs_qos *qos, struct rs_source_port at)
{
	const struct rs_qos unknown = rs_qos_unknown();

	at.netdev = qos->netdev;
	qos->pfc = RS_UNKNOWN;
	memcpy(qos->priority_class, unknown.priority_class, sizeof(qos->priority_class));
	if (!rs_exists(netdev_file(&at, "qos/trust").text))
		qos->trust = RS_UNKNOWN;
	if (!rs_exists(netdev_file(&at, "qos/maxrate").text))
		memcpy(qos->maxrate_kbps, unknown.maxrate_kbps, sizeof(qos->maxrate_kbps));
	qos->unseen[RS_QOS_DCB] = (struct rs_qos_gap){ "a sysfs tree does not show it", "" };
}

void rs_gather_qos(json_t *facts, struct rs_source_port at)
{
	struct rs_qos qos;

	at.netdev = json_string_value(json_object_get(facts, "netdev"));
	/* Only for the deadline of its first reading. */
	rs_qos_monitor_stop(rs_qos_monitor_start(&at, &qos));
	if (at.sysfs)
		drop_kernel_values(&qos, at);
	qos.parameter_count = 0;
	json_object_set_new(facts, "qos", rs_qos_to_json(&qos));
}
