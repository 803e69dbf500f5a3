#include "maxrate.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/dcbnl.h>
#include <linux/magic.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "readers.h"
#include "sources/netdev.h"
#include "sources/netlink_request.h"

struct rs_path rs_maxrate_file(const struct rs_nic *nic)
{
	return rs_path("%s/class/net/%s/qos/maxrate", nic->sysfs.text, nic->netdev);
}

/* A tree may name a real netdev, and without OFED's file it is the kernel that is asked. */
static bool is_stand_in(const struct rs_nic *nic)
{
	struct rs_limits limits;
	struct rs_error ignored;
	struct statfs system;

	if (statfs(nic->sysfs.text, &system) == 0 && system.f_type == SYSFS_MAGIC)
		return false;
	return rs_exists(rs_maxrate_file(nic).text) || rs_maxrate_read(nic, &limits, &ignored);
}

struct rs_nic rs_nic_of(const struct rs_source_port *port)
{
	struct rs_netdevs netdevs = rs_physical_netdevs(port);
	struct rs_nic nic = { .sysfs = rs_path("%s", rs_sysfs_root(port->sysfs)) };

	if (!netdevs.hidden)
		rs_copy_printable(nic.netdev, sizeof(nic.netdev),
				  netdevs.count ? netdevs.names[0] : port->netdev);
	rs_copy_printable(nic.name, sizeof(nic.name),
			  nic.netdev[0] ? nic.netdev
					: rs_path("%s/%u", port->device, port->port).text);
	nic.stand_in = port->sysfs && is_stand_in(&nic);
	return nic;
}

int rs_maxrate_read(const struct rs_nic *nic, struct rs_limits *limits, struct rs_error *err)
{
	struct rs_qos qos = rs_qos_unknown();

	memcpy(qos.netdev, nic->netdev, sizeof(qos.netdev));
	rs_dcbnl_read(&qos);
	rs_ofed_read_dcb(&(struct rs_source_port){ .sysfs = nic->sysfs.text }, &qos);
	for (int i = 0; i < RS_CLASSES; i++)
		if (qos.maxrate_kbps[i] == RS_UNKNOWN)
			return rs_fail(err, EIO, "see what `rocescope qos` says of the port",
				       "cannot read the rate limits of %s", nic->name);
	memcpy(limits->kbps, qos.maxrate_kbps, sizeof(limits->kbps));
	return 0;
}

static int write_file(const char *path, const struct rs_limits *limits)
{
	int fd = open(path, O_WRONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC), ret = 0;
	char line[RS_CLASSES * 24] = "";

	if (fd < 0)
		return -errno;
	for (int i = 0; i < RS_CLASSES; i++)
		rs_append(line, sizeof(line), "%" PRId64 "%c", limits->kbps[i],
			  i < RS_CLASSES - 1 ? ' ' : '\n');
	/* Not O_TRUNC: a plain file that stands in must never be seen empty. sysfs ignores both. */
	if (pwrite(fd, line, strlen(line), 0) < 0 || ftruncate(fd, (off_t)strlen(line)) != 0)
		ret = -errno;
	close(fd);
	return ret;
}

/* The driver's failure is no netlink error: it is one byte in a good reply. */
static int on_reply(struct nl_msg *message, void *result)
{
	struct nlattr *status =
		nlmsg_find_attr(nlmsg_hdr(message), sizeof(struct dcbmsg), DCB_ATTR_IEEE);

	if (status)
		*(int *)result = -(uint8_t)-nla_get_u8(status);
	return NL_OK;
}

/* libnl's own codes would merge several causes. */
static int on_error(struct sockaddr_nl *sender, struct nlmsgerr *error, void *result)
{
	(void)sender;
	*(int *)result = error->error;
	return NL_STOP;
}

static bool build_request(struct nl_msg *request, const char *netdev,
			  const struct rs_limits *limits)
{
	struct dcbmsg header = { .dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_SET };
	struct ieee_maxrate maxrate;
	struct nlattr *nest;

	for (int i = 0; i < RS_CLASSES; i++)
		maxrate.tc_maxrate[i] = (uint64_t)limits->kbps[i];
	if (nlmsg_append(request, &header, sizeof(header), NLMSG_ALIGNTO) ||
	    nla_put_string(request, DCB_ATTR_IFNAME, netdev))
		return false;
	nest = nla_nest_start(request, DCB_ATTR_IEEE);
	return nest && nla_put(request, DCB_ATTR_IEEE_MAXRATE, sizeof(maxrate), &maxrate) == 0 &&
	       nla_nest_end(request, nest) == 0;
}

static int write_dcbnl(const char *netdev, const struct rs_limits *limits)
{
	struct nl_msg *request = nlmsg_alloc_simple(RTM_SETDCB, 0);
	int result = -EIO;

	if (request && build_request(request, netdev, limits))
		rs_rtnetlink_exchange(request, on_reply, on_error, &result);
	else
		nlmsg_free(request);
	return result;
}

int rs_maxrate_write(const struct rs_nic *nic, const struct rs_limits *limits)
{
	struct rs_path file = rs_maxrate_file(nic);

	if (nic->stand_in || rs_exists(file.text))
		return write_file(file.text, limits);
	return write_dcbnl(nic->netdev, limits);
}
