/* Narrows a host's ports to those that can be used, and says why when none can. */
#include "ports/ports.h"

#include <arpa/inet.h>
#include <errno.h>

#include "base/text.h"

struct rs_gid_text rs_format_gid(const struct in6_addr *address)
{
	struct rs_gid_text out;

	if (IN6_IS_ADDR_V4MAPPED(address))
		inet_ntop(AF_INET, &address->s6_addr32[3], out.text, sizeof(out.text));
	else
		inet_ntop(AF_INET6, address, out.text, sizeof(out.text));
	return out;
}

bool rs_parse_gid(const char *text, struct in6_addr *address)
{
	*address = (struct in6_addr){ .s6_addr = { [10] = 0xff, [11] = 0xff } };
	return inet_pton(AF_INET, text, &address->s6_addr32[3]) == 1 ||
	       inet_pton(AF_INET6, text, address) == 1;
}

static const struct rs_gid *gid_to_show(const struct rs_port *port)
{
	for (size_t i = 0; i < port->gid_count; i++)
		if (!IN6_IS_ADDR_LINKLOCAL(&port->gids[i].address))
			return &port->gids[i];
	return port->gid_count ? port->gids : NULL;
}

void rs_ports_describe(const struct rs_queue *ports, char *out, size_t size)
{
	const struct rs_port *port;

	out[0] = '\0';
	for (size_t i = 0; (port = rs_queue_at(ports, i)); i++) {
		const struct rs_gid *gid = gid_to_show(port);

		rs_append(out, size, "%s%s/%u", i ? ", " : "", port->device, port->number);
		if (!port->active)
			rs_append(out, size, " (down)");
		else if (port->infiniband)
			rs_append(out, size, " (InfiniBand, LID %u)", port->lid);
		else if (!port->roce)
			rs_append(out, size, " (iWARP)");
		else if (gid)
			rs_append(out, size, " (%s on %s)", rs_format_gid(&gid->address).text,
				  gid->netdev);
	}
}

/* What a port must be, in the order in which its lack is reported. */
enum requirement { NAMED, USABLE, ACTIVE, HAS_GID };

static bool meets(const struct rs_port *port, const struct rs_port_filter *filter,
		  enum requirement requirement)
{
	if (requirement == NAMED)
		return (!filter->device || strcmp(port->device, filter->device) == 0) &&
		       (filter->port == RS_ANY || port->number == filter->port);
	if (requirement != HAS_GID)
		return requirement == ACTIVE ? port->active : port->roce || port->infiniband;
	for (size_t i = 0; i < port->gid_count; i++)
		if (filter->gid_index == RS_ANY || port->gids[i].index == filter->gid_index)
			return true;
	return false;
}

/* Leaves @ports as it is, and returns false, if none would be left. */
static bool keep(struct rs_queue *ports, const struct rs_port_filter *filter,
		 enum requirement requirement)
{
	struct rs_port *all = rs_queue_at(ports, 0);
	size_t kept = 0;

	for (size_t i = 0; i < ports->count; i++)
		if (meets(&all[i], filter, requirement))
			memmove(&all[kept++], &all[i], sizeof(*all));
	if (kept)
		ports->count = kept;
	return kept > 0;
}

static void keep_gid(struct rs_port *port, int64_t index)
{
	for (size_t i = 0; index != RS_ANY && i < port->gid_count; i++) {
		if (port->gids[i].index == index) {
			port->gids[0] = port->gids[i];
			port->gid_count = 1;
		}
	}
}

static int no_such_port(const struct rs_queue *ports, const struct rs_port_filter *filter,
			const char *host, struct rs_error *err)
{
	char all[768], wanted[160] = "";

	rs_ports_describe(ports, all, sizeof(all));
	if (filter->device)
		rs_append(wanted, sizeof(wanted), " device %.64s", filter->device);
	if (filter->port != RS_ANY)
		rs_append(wanted, sizeof(wanted), "%s port %d", filter->device ? " with a" : "",
			  (int)filter->port);
	return rs_fail(err, ENODEV, "name one of those (-i is the device's port, not an interval)",
		       "%s has no RDMA%s; it offers %s", host, wanted, all);
}

static int no_such_gid(const struct rs_port *port, int64_t index, const char *host,
		       struct rs_error *err)
{
	char all[768] = "";

	if (!port->gid_count)
		return rs_fail(err, EADDRNOTAVAIL, "give its network interface an IP address",
			       "%s/%u of %s has no GID", port->device, port->number, host);
	for (size_t i = 0; i < port->gid_count; i++)
		rs_append(all, sizeof(all), "%s%u (%s, RoCE v%d)", i ? ", " : "",
			  port->gids[i].index, rs_format_gid(&port->gids[i].address).text,
			  port->gids[i].v2 ? 2 : 1);
	return rs_fail(err, EADDRNOTAVAIL, "leave out -x, and the RoCE v2 GID is chosen for you",
		       "%s/%u of %s has no GID at index %d; it has %s", port->device, port->number,
		       host, (int)index, all);
}

int rs_ports_select(struct rs_queue *ports, const struct rs_port_filter *filter, const char *host,
		    struct rs_error *err)
{
	struct rs_port *port = rs_queue_at(ports, 0);

	if (!port || !keep(ports, filter, NAMED))
		return no_such_port(ports, filter, host, err);
	if (!keep(ports, filter, USABLE))
		return rs_fail(err, EOPNOTSUPP, "choose another port, or switch this one to RoCE",
			       "%s/%u of %s is iWARP, not RoCE or InfiniBand", port->device,
			       port->number, host);
	if (!keep(ports, filter, ACTIVE))
		return rs_fail(err, ENETDOWN,
			       port->infiniband
				       ? "check the cable, the switch port and that a subnet "
					 "manager runs (sminfo); `rocescope doctor` says more"
				       : "bring its interface up (`rdma link` names it; `ip link "
					 "set NAME up`), "
					 "then check the cable and the switch port",
			       "port %s/%u of %s is down: %s%s", port->device, port->number, host,
			       port->state, ports->count > 1 ? ", and so are the others" : "");
	if (!keep(ports, filter, HAS_GID))
		return no_such_gid(port, filter->gid_index, host, err);
	for (size_t i = 0; (port = rs_queue_at(ports, i)); i++)
		keep_gid(port, filter->gid_index);
	return 0;
}
