/* Picks the remote port, and the GID at each end. */
#include <errno.h>
#include <string.h>

#include "ports/ports.h"

/* The bits of a pair's score, each outweighing all below it. */
enum criterion {
	USABLE = 1 << 0,
	IPV4 = 1 << 1,
	IS_CONTROL_ADDRESS = 1 << 2,
	ACTIVE = 1 << 3,
	SAME_NUMBER = 1 << 4,
	SAME_NAME = 1 << 5,
	ROUTABLE = 1 << 6,
	SAME_SUBNET = 1 << 7,
	ROCE_V2 = 1 << 8,
};

static bool share_subnet(const struct rs_gid *a, const struct rs_gid *b)
{
	unsigned bits = a->prefix_bits > b->prefix_bits ? a->prefix_bits : b->prefix_bits;

	for (unsigned bit = 0; bit < bits; bit++)
		if ((a->address.s6_addr[bit / 8] ^ b->address.s6_addr[bit / 8]) &
		    (0x80U >> bit % 8))
			return false;
	return bits > 0;
}

static unsigned port_score(const struct rs_port *local, const struct rs_port *remote)
{
	bool same_name = strcmp(local->device, remote->device) == 0;

	return USABLE | (remote->active ? ACTIVE : 0U) | (same_name ? SAME_NAME : 0U) |
	       (same_name && local->number == remote->number ? SAME_NUMBER : 0U);
}

static unsigned pair_score(const struct rs_pairing *pair, const struct in6_addr *control_address)
{
	const struct rs_gid *local = pair->gid[0], *remote = pair->gid[1];
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&local->address);
	bool link_local = IN6_IS_ADDR_LINKLOCAL(&local->address);

	if (pair->port[0]->infiniband != pair->port[1]->infiniband)
		return 0;
	/* LIDs need no subnet, and the names say which ports belong together. */
	if (pair->port[0]->infiniband)
		return port_score(pair->port[0], pair->port[1]) | ROUTABLE;
	if (local->v2 != remote->v2 || ipv4 != (bool)IN6_IS_ADDR_V4MAPPED(&remote->address) ||
	    link_local != (bool)IN6_IS_ADDR_LINKLOCAL(&remote->address))
		return 0;
	/* Every link has the same link-local subnet, so that one shows nothing. */
	return port_score(pair->port[0], pair->port[1]) | (ipv4 ? IPV4 : 0U) |
	       (IN6_ARE_ADDR_EQUAL(&remote->address, control_address) ? IS_CONTROL_ADDRESS : 0U) |
	       (link_local ? 0U : ROUTABLE) |
	       (!link_local && share_subnet(local, remote) ? SAME_SUBNET : 0U) |
	       (local->v2 ? ROCE_V2 : 0U);
}

/* Sets the best two GIDs of the pair's ports, and returns their score. */
static unsigned best_gids(struct rs_pairing *pair, const struct in6_addr *control_address)
{
	struct rs_pairing trial = *pair;
	unsigned best = 0;

	for (size_t i = 0; i < pair->port[0]->gid_count; i++) {
		for (size_t j = 0; j < pair->port[1]->gid_count; j++) {
			trial.gid[0] = &pair->port[0]->gids[i];
			trial.gid[1] = &pair->port[1]->gids[j];
			if (pair_score(&trial, control_address) > best) {
				best = pair_score(&trial, control_address);
				*pair = trial;
			}
		}
	}
	return best;
}

const struct rs_port *rs_ports_partner_if_down(const struct rs_port *local,
					       const struct rs_queue *remote)
{
	const struct rs_port *port, *partner = NULL;
	unsigned best = 0;

	for (size_t i = 0; (port = rs_queue_at(remote, i)); i++) {
		struct rs_pairing pair = { .port = { local, port } };
		unsigned score = best_gids(&pair, &in6addr_any), by_name = port_score(local, port);

		/* An interface that was taken down has lost its GIDs, and only its name is left. */
		if (!port->active && !(score & ROUTABLE) && (by_name & SAME_NAME))
			score = by_name | ROUTABLE | ROCE_V2;
		if (port->roce == local->roce && port->infiniband == local->infiniband &&
		    score > best) {
			best = score;
			partner = port;
		}
	}
	return partner && !partner->active ? partner : NULL;
}

static const char *reason(unsigned score, size_t remote_ports)
{
	if (score & SAME_SUBNET)
		return "same subnet";
	if (remote_ports == 1)
		return "the only remote port";
	if (score & SAME_NAME)
		return "same name";
	return score & IS_CONTROL_ADDRESS ? "it has the address that you gave"
					  : "the only remote port with a matching address";
}

int rs_ports_pair(const struct rs_port *local, const struct rs_queue *remote,
		  const struct in6_addr *control_address, struct rs_pairing *pairing,
		  struct rs_error *err)
{
	const struct rs_port *port;
	unsigned best = 0;
	bool tied = false;
	char all[768];

	for (size_t i = 0; (port = rs_queue_at(remote, i)); i++) {
		struct rs_pairing pair = { .port = { local, port } };
		unsigned score = best_gids(&pair, control_address);

		/*
		 * A device also lists the addresses of interfaces stacked on its own. Where two
		 * have the same address, it belongs to the one with fewer.
		 */
		if (best && score == best &&
		    IN6_ARE_ADDR_EQUAL(&pair.gid[1]->address, &pairing->gid[1]->address)) {
			if (port->gid_count < pairing->port[1]->gid_count)
				*pairing = pair;
			continue;
		}
		tied = score == best || (tied && score < best);
		if (score > best) {
			best = score;
			*pairing = pair;
		}
	}
	rs_ports_describe(remote, all, sizeof(all));
	if (!best && local->infiniband)
		return rs_fail(err, EADDRNOTAVAIL, "pick a RoCE port here with -d",
			       "%s/%u is InfiniBand, and the remote end offers only %s",
			       local->device, local->number, all);
	if (!best)
		return rs_fail(
			err, EADDRNOTAVAIL,
			"give both interfaces an address of the same family, and leave out -x",
			"no GID of %s/%u has the RoCE version and IP family of one at the remote "
			"end, which offers %s",
			local->device, local->number, all);
	if (tied)
		return rs_refuse(
			err, "pick one with --remote-dev",
			"neither subnet nor name tells which remote port pairs with %s/%u: %s",
			local->device, local->number, all);
	pairing->reason = reason(best, remote->count);
	return 0;
}
