#include "route.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <netlink/msg.h>

#include "sources/netlink_request.h"

enum { IPV4_AT = 12 };

static int on_reply(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	const struct rtmsg *reply = nlmsg_data(header);
	struct nlattr *netdev = nlmsg_find_attr(header, sizeof(*reply), RTA_OIF);
	struct nlattr *gateway = nlmsg_find_attr(header, sizeof(*reply), RTA_GATEWAY);
	int skipped = reply->rtm_family == AF_INET ? IPV4_AT : 0;
	struct rs_ip_route *route = context;

	route->answered = true;
	route->type = reply->rtm_type;
	route->netdev_index = netdev ? nla_get_u32(netdev) : 0;
	if (!gateway)
		return NL_OK;
	route->gateway.s6_addr16[5] = UINT16_MAX;
	nla_memcpy(route->gateway.s6_addr + skipped, gateway,
		   (int)sizeof(route->gateway) - skipped);
	return NL_OK;
}

static int on_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *context)
{
	struct rs_ip_route *route = context;

	(void)sender;
	route->answered = error->error == -ENETUNREACH || error->error == -EHOSTUNREACH ||
			  error->error == -EACCES || error->error == -EINVAL;
	return NL_STOP;
}

static bool build(struct nl_msg *request, const struct rs_route_query *query)
{
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&query->to);
	int skipped = ipv4 ? IPV4_AT : 0, size = (int)sizeof(query->to) - skipped;
	struct rtmsg header = {
		.rtm_family = ipv4 ? AF_INET : AF_INET6,
		.rtm_dst_len = (uint8_t)(8 * size),
		.rtm_src_len = (uint8_t)(8 * size),
		.rtm_flags = query->listed_only ? RTM_F_FIB_MATCH : 0,
	};

	return nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO) == 0 &&
	       nla_put(request, RTA_DST, size, query->to.s6_addr + skipped) == 0 &&
	       nla_put(request, RTA_SRC, size, query->from.s6_addr + skipped) == 0 &&
	       nla_put_u32(request, RTA_OIF, query->netdev_index) == 0;
}

struct rs_ip_route rs_route_get(struct rs_route_query query)
{
	struct nl_msg *request = nlmsg_alloc_simple(RTM_GETROUTE, 0);
	struct rs_ip_route route = { 0 };

	if (request && build(request, &query))
		rs_rtnetlink_exchange(request, on_reply, on_error, &route);
	else
		nlmsg_free(request);
	return route;
}
