/* The driver's counters over RDMA netlink: one request, one refresh, and no cache in between. */
#include <errno.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>
#include <stdlib.h>

#include "name_tables.h"
#include "sources/netdev.h"
#include "sources/netlink_request.h"

struct link {
	struct nl_sock *socket;
	uint32_t device_index, port;

	/* For the callbacks of the request under way. */
	const char *wanted_device;
	struct rs_sample *sample;
};

static struct nlattr *find_in_message(struct nl_msg *message, int type)
{
	return nlmsg_find_attr(nlmsg_hdr(message), 0, type);
}

static int on_device(struct nl_msg *message, void *context)
{
	struct nlattr *name = find_in_message(message, RDMA_NLDEV_ATTR_DEV_NAME);
	struct nlattr *index = find_in_message(message, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct link *link = context;

	if (name && index && link->wanted_device && nla_strcmp(name, link->wanted_device) == 0) {
		link->device_index = nla_get_u32(index);
		link->wanted_device = NULL;
	}
	return NL_OK;
}

static int on_counters(struct nl_msg *message, void *context)
{
	struct nlattr *table = find_in_message(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS), *entry;
	struct link *link = context;
	int rest;

	if (!table)
		return NL_OK;
	nla_for_each_nested(entry, table, rest) {
		struct nlattr *name = nla_find(nla_data(entry), nla_len(entry),
					       RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME);
		struct nlattr *value = nla_find(nla_data(entry), nla_len(entry),
						RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE);

		if (name && value)
			rs_sample_add(link->sample, nla_get_string(name), nla_get_u64(value), true);
	}
	return NL_OK;
}

/* Takes over @request. */
static int exchange(struct link *link, struct nl_msg *request, nl_recvmsg_msg_cb_t on_reply,
		    struct rs_error *err)
{
	int ret = rs_netlink_exchange(link->socket, request, on_reply, link);

	return ret < 0 ? rs_fail(err, EIO, NULL, "RDMA netlink: %s", nl_geterror(ret)) : 0;
}

static int netlink_read(void *state, struct rs_sample *sample, struct rs_error *err)
{
	struct nl_msg *request =
		nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET), 0);
	struct link *link = state;

	if (request && (nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, link->device_index) ||
			nla_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, link->port))) {
		nlmsg_free(request);
		request = NULL;
	}
	link->sample = sample;
	return exchange(link, request, on_counters, err);
}

static void netlink_close(void *state)
{
	struct link *link = state;

	nl_socket_free(link->socket);
	free(link);
}

static int find_device(struct link *link, const char *device, struct rs_error *err)
{
	int ret = link->socket ? nl_connect(link->socket, NETLINK_RDMA) : -NLE_NOMEM;

	if (ret < 0)
		return rs_fail(err, EIO, NULL, "RDMA netlink: %s", nl_geterror(ret));
	/* Every request gets exactly one answer then: its reply, or an error. */
	nl_socket_disable_auto_ack(link->socket);
	link->wanted_device = device;
	ret = exchange(
		link,
		nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), NLM_F_DUMP),
		on_device, err);
	if (!ret && link->wanted_device)
		ret = rs_fail(err, ENODEV, NULL, "RDMA netlink does not list %s", device);
	return ret;
}

static int netlink_open(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
			struct rs_error *err)
{
	struct link *link;
	int ret;

	if (port->sysfs)
		return rs_fail(err, ENOENT, NULL, "--sysfs takes the place of netlink");
	if (rs_is_switchdev(port))
		return rs_fail(err, ENOENT, NULL,
			       "RDMA netlink has only the representors' counters");
	link = calloc(1, sizeof(*link));
	if (!link)
		return rs_out_of_memory(err);
	link->socket = nl_socket_alloc();
	link->port = port->port;
	ret = find_device(link, port->device, err);
	if (ret) {
		netlink_close(link);
		return ret;
	}
	*min_pace_ns = 0;
	*state = link;
	return 0;
}

const struct rs_source_ops rs_netlink_driver_source = {
	.source = RS_SOURCE_DRIVER,
	.method = "netlink",
	.names = &rs_rdma_names,
	.missing = { "CNPs, ECN marks and loss", .important = true },
	.open = netlink_open,
	.read = netlink_read,
	.close = netlink_close,
};
