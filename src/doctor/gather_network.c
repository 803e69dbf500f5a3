/* The interfaces that share a subnet, and the route from a GID to its peer. */
#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "gatherers.h"
#include "route.h"

enum { ADDRESS_BITS = 128, MAPPED_BITS = 96, MAX_MEMBERS = 255 };

static struct in6_addr network_of(struct in6_addr address, unsigned prefix_bits)
{
	for (unsigned bit = prefix_bits; bit < ADDRESS_BITS; bit++)
		address.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
	return address;
}

bool rs_subnets_overlap(const struct rs_gid *a, const struct rs_gid *b)
{
	unsigned bits = a->prefix_bits < b->prefix_bits ? a->prefix_bits : b->prefix_bits;
	struct in6_addr first = network_of(a->address, bits), second = network_of(b->address, bits);

	/* Every link has the same link-local subnet. */
	return bits && IN6_ARE_ADDR_EQUAL(&first, &second) && !IN6_IS_ADDR_LINKLOCAL(&first);
}

/* Not so a rail's 10.1.1.5/24 and a management port's 10.0.0.5/8, which routes tell apart. */
static bool are_neighbours(const struct rs_gid *a, const struct rs_gid *b)
{
	struct rs_gid a_at_b = *a, b_at_a = *b;

	a_at_b.prefix_bits = b->prefix_bits;
	b_at_a.prefix_bits = a->prefix_bits;
	return rs_subnets_overlap(a, &b_at_a) && rs_subnets_overlap(&a_at_b, b);
}

static int64_t read_number(struct rs_path path)
{
	int64_t value;

	return rs_sysfs_read_integer(path.text, &value) ? value : -1;
}

/* An interface that has both an address and a master is in a VRF, with routes of its own. */
static unsigned vrf_of(const char *netdev)
{
	int64_t index = read_number(rs_path("/sys/class/net/%s/master/ifindex", netdev));

	return index > 0 ? (unsigned)index : 0;
}

/* The kernel takes the larger of the interface's value and that of "all". */
static void add_setting(json_t *facts, const char *netdev, const char *name)
{
	int64_t own = read_number(rs_path("/proc/sys/net/ipv4/conf/%s/%s", netdev, name));
	int64_t all = read_number(rs_path("/proc/sys/net/ipv4/conf/all/%s", name));

	if (own >= 0)
		json_object_set_new(facts, name, json_integer(own > all ? own : all));
}

static json_t *describe_address(const struct rs_gid *gid)
{
	return json_pack("{ss si ss}", "netdev", gid->netdev, "netdev_index",
			 if_nametoindex(gid->netdev), "address", rs_format_gid(&gid->address).text);
}

/* As ARP's filters see it, and any socket that is bound to the address alone. */
static struct rs_ip_route route_by_source(const struct rs_gid *gid, struct in6_addr to)
{
	return rs_route_get(
		(struct rs_route_query){ gid->address, to, vrf_of(gid->netdev), false });
}

static void add_egress(json_t *facts, const struct rs_ip_route *route)
{
	char netdev[IF_NAMESIZE];

	if (route->type == RTN_UNICAST && if_indextoname(route->netdev_index, netdev))
		json_object_set_new(facts, "leaves_by", rs_json_text(netdev));
}

/* To the first address of the subnet that is not one of this host's. */
static struct rs_ip_route route_to_a_neighbour(const struct rs_gid *gid)
{
	struct rs_gid neighbour = *gid;
	struct rs_ip_route route;

	neighbour.address = network_of(gid->address, gid->prefix_bits);
	do {
		neighbour.address.s6_addr[15]++;
		route = route_by_source(gid, neighbour.address);
	} while (route.type == RTN_LOCAL && neighbour.address.s6_addr[15] < UINT8_MAX);
	return rs_subnets_overlap(gid, &neighbour) ? route : (struct rs_ip_route){ 0 };
}

static json_t *describe_member(const struct rs_gid *gid)
{
	static const char *const settings[] = { "arp_ignore", "arp_announce", "arp_filter",
						"rp_filter" };
	const struct in6_addr network = network_of(gid->address, gid->prefix_bits);
	const struct rs_ip_route route = route_to_a_neighbour(gid);
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&gid->address);
	json_t *member = describe_address(gid);

	json_object_update_new(member, json_pack("{ss si}", "network", rs_format_gid(&network).text,
						 "prefix_bits",
						 gid->prefix_bits - (ipv4 ? MAPPED_BITS : 0U)));
	add_egress(member, &route);
	for (size_t i = 0; ipv4 && i < RS_COUNT_OF(settings); i++)
		add_setting(member, gid->netdev, settings[i]);
	return member;
}

static struct in6_addr mapped(const struct sockaddr *address, int family)
{
	struct in6_addr out = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (family == AF_INET6)
		return ((const struct sockaddr_in6 *)address)->sin6_addr;
	out.s6_addr32[3] = ((const struct sockaddr_in *)address)->sin_addr.s_addr;
	return out;
}

/* False unless @entry is an IP address of a link that is switched on. */
static bool take_address(const struct ifaddrs *entry, struct rs_gid *gid)
{
	int family = entry->ifa_addr && entry->ifa_netmask ? entry->ifa_addr->sa_family : AF_UNSPEC;
	struct in6_addr mask;

	if ((family != AF_INET && family != AF_INET6) ||
	    (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
		return false;
	*gid = (struct rs_gid){ .address = mapped(entry->ifa_addr, family),
				.prefix_bits = family == AF_INET ? MAPPED_BITS : 0 };
	mask = mapped(entry->ifa_netmask, family);
	for (size_t word = gid->prefix_bits / 32; word < RS_COUNT_OF(mask.s6_addr32); word++)
		gid->prefix_bits += (unsigned)__builtin_popcount(mask.s6_addr32[word]);
	rs_copy_printable(gid->netdev, sizeof(gid->netdev), entry->ifa_name);
	/* "eth0:1" is an address of eth0. */
	gid->netdev[strcspn(gid->netdev, ":")] = '\0';
	return true;
}

static bool is_listed(const json_t *subnets, const struct rs_gid *gid)
{
	const struct rs_gid_text address = rs_format_gid(&gid->address);
	const json_t *members, *member;
	size_t i, j;

	json_array_foreach(subnets, i, members)
		json_array_foreach(members, j, member)
			if (rs_json_text_is(member, "address", address.text) &&
			    rs_json_text_is(member, "netdev", gid->netdev))
				return true;
	return false;
}

void rs_gather_subnet(json_t *subnets, const struct rs_gid *gid)
{
	struct rs_gid members[MAX_MEMBERS];
	struct ifaddrs *entries;
	size_t count = 0;
	bool shared = false;
	json_t *list;

	if (!gid->netdev[0] || is_listed(subnets, gid) || getifaddrs(&entries) != 0)
		return;
	for (struct ifaddrs *entry = entries; entry && count < MAX_MEMBERS;
	     entry = entry->ifa_next) {
		struct rs_gid *other = &members[count];

		if (!take_address(entry, other) || other->prefix_bits == ADDRESS_BITS ||
		    !are_neighbours(gid, other) || vrf_of(other->netdev) != vrf_of(gid->netdev))
			continue;
		shared |= strcmp(other->netdev, members[0].netdev) != 0;
		count++;
	}
	freeifaddrs(entries);
	if (!shared)
		return;
	list = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, describe_member(&members[i]));
	json_array_append_new(subnets, list);
}

json_t *rs_gather_route(const struct rs_gid *gid, const struct in6_addr *peer)
{
	/* RDMA asks with the GID's interface as well as with its address. */
	struct rs_route_query bound = { gid->address, *peer, if_nametoindex(gid->netdev), false };
	struct rs_ip_route by_source, own;
	json_t *facts;

	if (!gid->v2 || IN6_IS_ADDR_LINKLOCAL(peer) ||
	    IN6_IS_ADDR_V4MAPPED(peer) != IN6_IS_ADDR_V4MAPPED(&gid->address))
		return NULL;
	facts = describe_address(gid);
	json_object_set_new(facts, "peer", json_string(rs_format_gid(peer).text));
	by_source = route_by_source(gid, *peer);
	own = rs_route_get(bound);
	bound.listed_only = true;
	if (!bound.netdev_index || !by_source.answered || !own.answered)
		return facts;
	add_egress(facts, &by_source);
	json_object_update_new(facts, json_pack("{sb sb}", "same_host", by_source.type == RTN_LOCAL,
						"has_own_route",
						own.netdev_index == bound.netdev_index &&
							rs_route_get(bound).type == RTN_UNICAST));
	if (own.netdev_index == bound.netdev_index && !IN6_IS_ADDR_UNSPECIFIED(&own.gateway))
		json_object_set_new(facts, "gateway",
				    json_string(rs_format_gid(&own.gateway).text));
	return facts;
}
