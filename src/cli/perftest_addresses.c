/* perftest's flags that choose a GID by its address, where we take its index. */
#include <errno.h>
#include <string.h>

#include "base/units.h"
#include "commands.h"
#include "perftest_translate.h"
#include "ports/ports.h"

struct choice {
	const struct in6_addr *source; /* NULL for any IPv6 address. */
	const struct rs_port *port;
	const struct rs_gid *gid;
	int score;
};

static void consider(struct choice *choice, const struct rs_port *port, const struct rs_gid *gid)
{
	int score = 1 + 2 * gid->v2 + !IN6_IS_ADDR_LINKLOCAL(&gid->address);
	bool fits = choice->source ? IN6_ARE_ADDR_EQUAL(&gid->address, choice->source)
				   : !IN6_IS_ADDR_V4MAPPED(&gid->address);

	if (fits && score > choice->score)
		*choice = (struct choice){ choice->source, port, gid, score };
}

static int64_t number_or_any(const char *text)
{
	int64_t value;

	return text && rs_parse_integer(text, &value) ? value : RS_ANY;
}

static int list_ports(const struct rs_translation *translation, struct rs_queue *ports,
		      struct rs_error *err)
{
	const struct rs_port_filter filter = {
		.device = rs_translation_value(translation, "ib-dev"),
		.port = number_or_any(rs_translation_value(translation, "ib-port")),
		.gid_index = number_or_any(rs_translation_value(translation, "gid-index")),
	};
	int ret = rs_ports_scan(ports, err);

	return ret ? ret : rs_ports_select(ports, &filter, "this host", err);
}

static int choose(struct rs_translation *translation, const struct rs_queue *ports,
		  struct choice choice, struct rs_error *err)
{
	/* The command's configuration points to it from now on. */
	static char device[RS_DEVICE_NAME_SIZE];
	const struct rs_port *port = rs_queue_at(ports, 0);

	/* Its GIDs are of no IP family, and to pick one would add a GRH. */
	if (!choice.source && port->infiniband)
		return 0;
	if (!choice.source && ports->count > 1)
		return rs_refuse(err, "name one with -d and -i",
				 "--ipv6 picks a GID of one port, and this host has %zu",
				 ports->count);
	for (size_t i = 0; (port = rs_queue_at(ports, i)); i++)
		for (size_t j = 0; j < port->gid_count; j++)
			consider(&choice, port, &port->gids[j]);
	if (!choice.gid && !choice.source)
		return rs_fail(err, EADDRNOTAVAIL,
			       "give its interface an IPv6 address, or leave --ipv6 out",
			       "--ipv6: the port has no IPv6 GID");
	if (!choice.gid) {
		rs_notify(&rs_to_stderr,
			  "the source address has no effect: it is no GID of the port, "
			  "and the control connection follows the routing table");
		return 0;
	}
	memcpy(device, choice.port->device, sizeof(device));
	rs_translation_put(translation, "ib-dev", device);
	rs_translation_put_number(translation, "ib-port", choice.port->number);
	rs_translation_put_number(translation, "gid-index", choice.gid->index);
	return 0;
}

int rs_translation_addresses(struct rs_translation *translation, struct rs_error *err)
{
	const char *flag =
		rs_translation_value(translation, "source_ip") ? "source_ip" : "bind_source_ip";
	const char *source = rs_translation_take(translation, flag);
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	struct in6_addr address;
	int ret;

	if (!rs_translation_take(translation, "ipv6") && !source)
		return 0;
	if (source && !rs_parse_gid(source, &address))
		return rs_refuse(err, "give one of this host's, as in 192.0.2.1",
				 "--%s takes an IP address, not \"%.64s\"", flag, source);
	ret = list_ports(translation, &ports, err);
	if (!ret)
		ret = choose(translation, &ports,
			     (struct choice){ .source = source ? &address : NULL }, err);
	rs_queue_free(&ports);
	return ret;
}
