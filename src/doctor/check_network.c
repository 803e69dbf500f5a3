/* Shared subnets, routes, and what two paired ports must agree on. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "findings.h"
#include "flow/flow.h"
#include "sources/host_info.h"

/* A table for each interface, clear of the low numbers that people choose. */
enum { FIRST_TABLE = 10000, MAX_NAMED = 4 };
/* IPv6, UDP, BTH, RETH and ICRC. */
enum { PACKET_HEADER_BYTES = 80 };
enum { STRICT_RP_FILTER = 1, ANNOUNCE_BEST_ADDRESS = 2 };

static const char *word(const json_t *facts, const char *key)
{
	return rs_json_get_word(facts, key, "UNKNOWN");
}

static bool is_ipv6(const json_t *address)
{
	return strchr(rs_json_get_text(address, "address"), ':');
}

static bool is_misrouted(const json_t *address)
{
	return json_object_get(address, "leaves_by") &&
	       !rs_json_text_is(address, "leaves_by", rs_json_get_text(address, "netdev"));
}

/* Makes what comes from @address leave by its own interface, if it is for @destination. */
static void fix_by_source(json_t *fix, const json_t *address, const char *destination)
{
	const char *ip = is_ipv6(address) ? "ip -6" : "ip";
	unsigned table = FIRST_TABLE + (unsigned)rs_fact(address, "netdev_index");

	rs_fix(fix, "sudo %s route replace %s dev %s table %u", ip, destination,
	       word(address, "netdev"), table);
	rs_fix(fix, "sudo %s rule add from %s table %u", ip, word(address, "address"), table);
}

/* Either filter keeps an interface from answering for another, once the routes are right. */
static bool answers_for_others(const json_t *member, bool routed)
{
	int64_t ignore = rs_fact(member, "arp_ignore");

	if (ignore < 0 || ignore == 1 || ignore == 2)
		return false;
	return !routed || (rs_fact(member, "arp_filter") <= 0 &&
			   rs_fact(member, "rp_filter") != STRICT_RP_FILTER);
}

/* Without the routes, the same filters drop the ARP that is meant for it. */
static bool drops_own_arp(const json_t *member)
{
	return is_misrouted(member) && (rs_fact(member, "arp_filter") > 0 ||
					rs_fact(member, "rp_filter") == STRICT_RP_FILTER);
}

static void fix_subnet(json_t *fix, const json_t *members, bool routed)
{
	const json_t *member;
	char subnet[160];

	for (size_t i = 0; (member = json_array_get(members, i)); i++) {
		snprintf(subnet, sizeof(subnet), "%s/%d", word(member, "network"),
			 (int)rs_fact(member, "prefix_bits"));
		/* The one that the main table favours too: a link that flaps changes the order. */
		if (!routed)
			fix_by_source(fix, member, subnet);
		/* With slashes, because a VLAN's name has a dot. */
		if (!is_ipv6(member) && (answers_for_others(member, false) ||
					 rs_fact(member, "arp_announce") != ANNOUNCE_BEST_ADDRESS))
			rs_fix(fix,
			       "sudo sysctl -w net/ipv4/conf/%s/arp_ignore=1 "
			       "net/ipv4/conf/%s/arp_announce=2",
			       word(member, "netdev"), word(member, "netdev"));
	}
}

static void name_members(char *out, size_t size, const json_t *members)
{
	size_t count = json_array_size(members);
	const json_t *first = json_array_get(members, 0);

	for (size_t i = 0; i < count && i < MAX_NAMED; i++)
		rs_append(out, size, "%s%s",
			  !i		   ? ""
			  : i + 1 == count ? " and "
					   : ", ",
			  word(json_array_get(members, i), "netdev"));
	if (count > MAX_NAMED)
		rs_append(out, size, " and %zu more", count - MAX_NAMED);
	rs_append(out, size, " share the subnet %s/%d", word(first, "network"),
		  (int)rs_fact(first, "prefix_bits"));
}

static void check_subnet(const struct rs_subject *subject, const json_t *members)
{
	const json_t *member, *misrouted = NULL;
	bool flux = false, drops_arp = false;
	char who[256] = "";
	size_t i;

	json_array_foreach(members, i, member)
		if (!misrouted && is_misrouted(member))
			misrouted = member;
	json_array_foreach(members, i, member) {
		flux |= answers_for_others(member, !misrouted);
		drops_arp |= drops_own_arp(member);
	}
	name_members(who, sizeof(who), members);
	if (misrouted)
		fix_subnet(
			rs_find(subject, flux || drops_arp ? RS_ERROR : RS_WARNING, "shared-subnet",
				"%s without source routing: packets from %s on %s leave by %s.%s",
				who, word(misrouted, "address"), word(misrouted, "netdev"),
				word(misrouted, "leaves_by"),
				drops_arp
					? " Its ARP is dropped by rp_filter or arp_filter: expect "
					  "\"Failed to create AH\"."
				: flux ? " ARP may name the wrong NIC: expect \"Failed to create "
					 "AH\", or status 12."
				       : ""),
			members, false);
	else if (flux)
		fix_subnet(rs_find(subject, RS_WARNING, "arp-flux",
				   "%s, and answer ARP for each other's addresses, so a peer may "
				   "send to the wrong NIC.",
				   who),
			   members, true);
}

void rs_check_subnets(const struct rs_subject *subject, const json_t *subnets)
{
	const json_t *members;

	for (size_t i = 0; (members = json_array_get(subnets, i)); i++)
		check_subnet(subject, members);
}

void rs_check_route(const struct rs_subject *subject, const json_t *route)
{
	const json_t *own = json_object_get(route, "has_own_route");
	bool direct = json_is_true(own) && !json_object_get(route, "gateway");
	char direction[320];
	json_t *fix;

	if (route && !own)
		rs_leave_unchecked(
			subject, "route",
			"its interface is in another network namespace, or netlink is closed");
	if (!own || rs_json_get_flag(route, "same_host"))
		return;
	if (json_is_false(own))
		fix = rs_find(subject, RS_ERROR, "no-route",
			      "No route leads from %s to %s by %s, the only interface that its GID "
			      "can use.",
			      word(route, "address"), word(route, "peer"), word(route, "netdev"));
	else if (is_misrouted(route) &&
		 !(direct && rs_has_finding(subject->report, subject->host, "shared-subnet")))
		fix = rs_find(
			subject, RS_WARNING, "route-elsewhere",
			"Packets from %s to %s leave by %s, but the GID is on %s. So ping tries "
			"another path than RDMA, and rp_filter may drop what comes back.",
			word(route, "address"), word(route, "peer"), word(route, "leaves_by"),
			word(route, "netdev"));
	else
		return;
	snprintf(direction, sizeof(direction), "%s%s%s", word(route, "peer"), direct ? "" : " via ",
		 direct ? "" : rs_json_get_word(route, "gateway", "GATEWAY"));
	fix_by_source(fix, route, direction);
}

static void check_mtus(const struct rs_subject *end, const struct rs_subject *other)
{
	const json_t *port = rs_facts_of_end(end->report, end->host, end->port);
	int64_t bytes = rs_fact(end->port, "mtu_bytes"), larger = rs_fact(other->port, "mtu_bytes");
	json_t *fix;

	if (bytes >= larger || !rs_is_mtu(larger))
		return;
	fix = rs_find(end, RS_WARNING, "mtu-mismatch",
		      "Its RDMA MTU is %d, and that of its remote port, %s, is %d. A run takes the "
		      "smaller; a program that takes its own port's fails with long messages. "
		      "See that the switches carry the larger before you raise it.",
		      (int)bytes, rs_port_name(other->port).text, (int)larger);
	if (rs_json_text_is(port, "link_layer", "InfiniBand"))
		rs_fix(fix, "rocescope run HOST -m %d", (int)bytes);
	else
		rs_fix_mtu(fix,
			   rs_json_text_is(port, "netdev", word(end->port, "netdev")) ? port
										      : end->port,
			   larger);
}

static void check_speeds(const struct rs_subject *end, const struct rs_subject *other)
{
	const json_t *port = rs_facts_of_end(end->report, end->host, end->port),
		     *remote = rs_facts_of_end(end->report, other->host, other->port);
	double gbps = rs_port_gbps(port, RS_ALL_QPS),
	       remote_gbps = rs_port_gbps(remote, RS_ALL_QPS);
	bool infiniband = rs_json_text_is(port, "link_layer", "InfiniBand");

	if (gbps > 0 && gbps < remote_gbps)
		rs_fix(rs_find(end, RS_NOTE, "speed-mismatch",
			       "Its link has %g Gb/s, and that of its remote port, %s, has %g. "
			       "Traffic towards it will queue in the switch.",
			       gbps, rs_port_name(remote).text, remote_gbps),
		       infiniband ? "ibstat %s" : "sudo ethtool %s",
		       word(port, infiniband ? "device" : "netdev"));
}

static void check_path(const struct rs_subject *local, const json_t *path)
{
	int64_t bytes = rs_fact(path, "mtu_bytes"), tried = rs_fact(path, "tried_mtu_bytes");
	int64_t own_bytes =
		rs_fact(rs_facts_of_end(local->report, RS_HERE, local->port), "netdev_mtu_bytes");
	const json_t *remote = rs_partner(local);
	json_t *fix;

	if (!path || json_object_get(path, "why"))
		rs_leave_unchecked(local, "path-mtu",
				   path ? rs_json_get_text(path, "why")
					: "on InfiniBand the subnet manager knows it");
	if (bytes >= tried)
		return;
	/* As on a VLAN that kept its MTU when its port's was raised. */
	if (own_bytes > 0 && rs_is_mtu(bytes) && own_bytes < 2 * bytes + PACKET_HEADER_BYTES) {
		rs_leave_unchecked(
			local, "path-mtu",
			"the GID's interface has a smaller MTU than its port, so the longer "
			"datagrams cannot leave: raise it with `ip link set`");
		return;
	}
	fix = rs_find(local, RS_ERROR, "path-mtu",
		      "Both ports have an RDMA MTU of at least %d, but the path to %s carries only "
		      "%d: small messages will pass, and large ones stall. Raise the MTU of the "
		      "switches and routers between them, and until then use -m.",
		      (int)tried, word(remote, "gid"), (int)bytes);
	rs_fix(fix, "rocescope run %s -d %s -m %d",
	       rs_json_get_word(json_object_get(local->report, "server"), "host", "HOST"),
	       word(local->port, "device"), (int)bytes);
}

static bool has_a_pair(const json_t *report)
{
	const json_t *pair;

	for (size_t i = 0; (pair = rs_json_get_item(report, "pairs", i)); i++)
		if (json_object_get(pair, RS_THERE))
			return true;
	return false;
}

/*
 * A remote port that is down has its own finding, and beside a pair this port may serve other
 * hosts.
 */
static void check_unpaired(const struct rs_subject *local, const json_t *pair)
{
	const json_t *down = json_object_get(pair, RS_THERE);
	const char *remedy = rs_json_get_text(pair, "remedy");
	char why[1024];

	snprintf(why, sizeof(why), "%s%s%s", rs_json_get_text(pair, "why"), remedy[0] ? "; " : "",
		 remedy);
	if (down ? rs_facts_of_end(local->report, RS_THERE, down) != NULL
		 : has_a_pair(local->report))
		rs_leave_unchecked(local, "pair", why);
	else
		rs_fix(rs_find(local, RS_ERROR, "no-pair", "It pairs with no remote port: %s.",
			       why),
		       "rocescope doctor %s --remote-dev DEVICE",
		       rs_json_get_word(json_object_get(local->report, "server"), "host", "HOST"));
}

void rs_check_pair(json_t *report, const json_t *pair)
{
	const struct rs_subject ends[] = { { report, RS_HERE, json_object_get(pair, RS_HERE) },
					   { report, RS_THERE, json_object_get(pair, RS_THERE) } };

	if (json_object_get(pair, "why")) {
		check_unpaired(&ends[0], pair);
		return;
	}
	for (size_t i = 0; i < RS_COUNT_OF(ends); i++) {
		rs_check_route(&ends[i], json_object_get(ends[i].port, "route"));
		check_mtus(&ends[i], &ends[!i]);
		check_speeds(&ends[i], &ends[!i]);
	}
	check_path(&ends[0], json_object_get(pair, "path"));
}
