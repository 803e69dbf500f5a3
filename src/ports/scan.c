/* Lists the host's RDMA ports through verbs. */
#include <errno.h>
#include <ifaddrs.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ports/ports.h"

#define NO_DEVICE_REMEDY                                                                           \
	"load the NIC's RDMA driver and ib_uverbs (`rdma link` should list it) and install "       \
	"ibverbs-providers; a container also needs /dev/infiniband. With no NIC, try "             \
	"`rocescope run --sim clock-mismatch`"

enum { MAPPED_PREFIX_BITS = 96 };

static unsigned count_ones(const void *mask, size_t size)
{
	unsigned ones = 0;

	for (size_t i = 0; i < size; i++)
		ones += (unsigned)__builtin_popcount(((const uint8_t *)mask)[i]);
	return ones;
}

static unsigned prefix_bits(const struct ifaddrs *entry, const struct in6_addr *address)
{
	for (; entry; entry = entry->ifa_next) {
		const struct sockaddr_in6 *v6 = (void *)entry->ifa_addr,
					  *v6_mask = (void *)entry->ifa_netmask;
		const struct sockaddr_in *v4 = (void *)v6, *v4_mask = (void *)v6_mask;

		if (!v6 || !v6_mask)
			continue;
		if (v4->sin_family == AF_INET && IN6_IS_ADDR_V4MAPPED(address) &&
		    v4->sin_addr.s_addr == address->s6_addr32[3])
			return MAPPED_PREFIX_BITS +
			       count_ones(&v4_mask->sin_addr, sizeof(v4->sin_addr));
		if (v4->sin_family == AF_INET6 && IN6_ARE_ADDR_EQUAL(&v6->sin6_addr, address))
			return count_ones(&v6_mask->sin6_addr, sizeof(v6->sin6_addr));
	}
	return 0;
}

/* Slot by slot, because the table has holes. Verbs takes an index of 8 bits, so no more count. */
static void add_gids(struct ibv_context *context, int table_size, const struct ifaddrs *addresses,
		     struct rs_port *port)
{
	for (int index = 0; index < table_size && index < RS_MAX_GIDS; index++) {
		struct rs_gid *gid = &port->gids[port->gid_count];
		char netdev[IF_NAMESIZE] = "";
		struct ibv_gid_entry entry;

		if (ibv_query_gid_ex(context, port->number, (uint32_t)index, &entry, 0) != 0)
			continue;
		port->gid_count++;
		gid->index = (unsigned)index;
		gid->v2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
		memcpy(&gid->address, entry.gid.raw, sizeof(gid->address));
		gid->prefix_bits = prefix_bits(addresses, &gid->address);
		if_indextoname(entry.ndev_ifindex, netdev);
		rs_copy_printable(gid->netdev, sizeof(gid->netdev), netdev);
	}
}

static void describe_state(struct rs_port *port, const struct ibv_port_attr *attr)
{
	static const char *const physical[] = {
		"unknown",  "Sleep",  "Polling",    "Disabled",
		"Training", "LinkUp", "Recovering", "Test",
	};

	port->active = attr->state == IBV_PORT_ACTIVE;
	port->mtu_bytes = 128U << attr->active_mtu;
	snprintf(port->state, sizeof(port->state), "%s (%s)", ibv_port_state_str(attr->state),
		 physical[attr->phys_state < RS_COUNT_OF(physical) ? attr->phys_state : 0]);
}

static double link_gbps(const struct ibv_port_attr *attr)
{
	/* Both fields have one bit set, and these are in the order of the bits. */
	static const double lanes[] = { 1, 4, 8, 12, 2 };
	static const double lane_gbps[] = { 2.5, 5, 10, 10, 14, 25, 50, 100 };

	if (!attr->active_speed || !attr->active_width || attr->active_width >> RS_COUNT_OF(lanes))
		return 0;
	return lanes[__builtin_ctz(attr->active_width)] *
	       lane_gbps[__builtin_ctz(attr->active_speed)];
}

static int add_ports(struct ibv_context *context, const struct ifaddrs *addresses,
		     struct rs_queue *ports, struct rs_error *err)
{
	struct ibv_device_attr device = { 0 };

	ibv_query_device(context, &device);
	for (unsigned number = 1; number <= device.phys_port_cnt; number++) {
		struct rs_port port = { .number = number };
		struct ibv_port_attr attr = { 0 };

		if (ibv_query_port(context, (uint8_t)number, &attr) != 0)
			continue;
		rs_copy_printable(port.device, sizeof(port.device),
				  ibv_get_device_name(context->device));
		/* iWARP runs on Ethernet too. */
		port.roce = attr.link_layer == IBV_LINK_LAYER_ETHERNET &&
			    context->device->transport_type == IBV_TRANSPORT_IB;
		port.infiniband = attr.link_layer != IBV_LINK_LAYER_ETHERNET &&
				  context->device->transport_type == IBV_TRANSPORT_IB;
		if (port.infiniband) {
			port.lid = attr.lid;
			port.lmc = attr.lmc;
		}
		describe_state(&port, &attr);
		port.link_gbps = link_gbps(&attr);
		add_gids(context, attr.gid_tbl_len, addresses, &port);
		if (!rs_queue_push(ports, &port))
			return rs_out_of_memory(err);
	}
	return 0;
}

static int by_name(const void *left, const void *right)
{
	const struct rs_port *a = left, *b = right;
	int order = strverscmp(a->device, b->device);

	return order ? order : (int)a->number - (int)b->number;
}

int rs_ports_scan(struct rs_queue *ports, struct rs_error *err)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ifaddrs *addresses = NULL;
	int ret = 0, open_failure = 0;

	if (getifaddrs(&addresses) != 0)
		addresses = NULL;
	for (size_t i = 0; !ret && devices && devices[i]; i++) {
		/* A container lists devices that it may not open, beside those that it may. */
		struct ibv_context *context = ibv_open_device(devices[i]);

		if (!context) {
			open_failure = errno;
			continue;
		}
		ret = add_ports(context, addresses, ports, err);
		ibv_close_device(context);
	}
	freeifaddrs(addresses);
	if (devices)
		ibv_free_device_list(devices);
	if (ret)
		return ret;
	if (!ports->count && open_failure)
		return rs_fail(err, open_failure, "check that you may open /dev/infiniband/uverbs*",
			       "no RDMA device can be opened: %s", strerror(open_failure));
	if (!ports->count)
		return rs_fail(err, ENODEV, NO_DEVICE_REMEDY, "no RDMA device found");
	qsort(rs_queue_at(ports, 0), ports->count, sizeof(struct rs_port), by_name);
	return 0;
}
