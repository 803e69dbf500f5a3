/* The rate limits as a host setting, through OFED's file or dcbnl. */
#include <errno.h>
#include <inttypes.h>
#include <linux/dcbnl.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <string.h>

#include "base/text.h"
#include "readers.h"
#include "setting_kinds.h"
#include "sources/netlink_request.h"

struct rs_path rs_maxrate_file(const struct rs_nic *nic)
{
	return rs_path("%s/class/net/%s/qos/maxrate", nic->sysfs.text, nic->netdev);
}

static bool read_limits(const struct rs_nic *nic, const struct rs_host_setting *setting,
			union rs_host_value *value)
{
	struct rs_qos qos = rs_qos_unknown();

	(void)setting;
	memcpy(qos.netdev, nic->netdev, sizeof(qos.netdev));
	rs_dcbnl_read(&qos);
	rs_ofed_read_dcb(&(struct rs_source_port){ .sysfs = nic->sysfs.text }, &qos);
	for (int i = 0; i < RS_CLASSES; i++)
		if (qos.maxrate_kbps[i] == RS_UNKNOWN)
			return false;
	memcpy(value->limits.kbps, qos.maxrate_kbps, sizeof(value->limits.kbps));
	return true;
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

static int write_limits(const struct rs_nic *nic, const struct rs_host_setting *setting,
			const union rs_host_value *value)
{
	struct rs_path file = rs_maxrate_file(nic);
	char line[RS_CLASSES * 24] = "";

	(void)setting;
	if (!nic->stand_in && !rs_exists(file.text))
		return write_dcbnl(nic->netdev, &value->limits);
	for (int i = 0; i < RS_CLASSES; i++)
		rs_append(line, sizeof(line), "%" PRId64 "%c", value->limits.kbps[i],
			  i < RS_CLASSES - 1 ? ' ' : '\n');
	return rs_write_setting_file(file.text, line);
}

static struct rs_qos_text format_limit(const struct rs_host_setting *setting, int64_t kbps)
{
	(void)setting;
	return rs_format_limit((double)kbps);
}

static const char *remedy_for(int64_t wanted_kbps, int64_t applied_kbps, bool refused)
{
	/* mlx5 keeps 8 bits, in units of 100 Mb/s or 1 Gb/s. */
	const int64_t max_in_8_bits_kbps = 255000000;

	if (wanted_kbps > max_in_8_bits_kbps)
		return "on mlx5, over 255 Gb/s takes a driver and firmware with 16-bit limits";
	if (!refused && applied_kbps)
		return "mlx5 takes steps of 100 Mb/s up to 25.5 Gb/s, and whole Gb/s above";
	return NULL;
}

/* In iproute2 "Gbps" would be gigabytes. */
static void add_dcb_limit(struct rs_qos_text *list, size_t class, int64_t kbps)
{
	static const char prefixes[] = "KMG";
	size_t prefix = 0;

	for (; kbps % 1000 == 0 && prefixes[prefix + 1]; prefix++)
		kbps /= 1000;
	rs_append(list->text, sizeof(list->text), " %zu:%" PRId64 "%cbit", class, kbps,
		  prefixes[prefix]);
}

/* mlnx_qos sets all eight classes, in whole Gb/s, and dcb those that it is given. */
static struct rs_setting_commands commands_for(const struct rs_host_setting *setting,
					       const union rs_host_value *from,
					       const union rs_host_value *to)
{
	struct rs_qos_text all = { "" }, changed = { "" }, for_old_dcb = { "" };
	struct rs_setting_commands commands = { 0 };
	bool whole = true;

	for (size_t i = 0; i < RS_CLASSES; i++) {
		int64_t kbps = to->limits.kbps[i];

		whole = whole && kbps % (int64_t)RS_KBPS_PER_GBPS == 0;
		rs_append(all.text, sizeof(all.text), "%s%.0f", i ? "," : "",
			  (double)kbps / RS_KBPS_PER_GBPS);
		if (kbps == from->limits.kbps[i])
			continue;
		add_dcb_limit(&changed, i, kbps);
		/* Before iproute2's commit e7d4c060a938, dcb sends bytes a second as kbit/s. */
		add_dcb_limit(&for_old_dcb, i, kbps / 125);
	}
	if (!changed.text[0])
		return commands;
	if (whole)
		rs_append(commands.scripts[0], sizeof(commands.scripts[0]), "mlnx_qos -i %s -r %s",
			  setting->device, all.text);
	rs_append(commands.scripts[1], sizeof(commands.scripts[1]),
		  "dcb maxrate set dev %s tc-maxrate%s", setting->device, changed.text);
	rs_append(commands.note, sizeof(commands.note),
		  "dcb before iproute2 6.18 asks for a limit 125 times too high (see `ip -V`), so "
		  "give it%s instead, and check the result with `rocescope qos`",
		  for_old_dcb.text);
	return commands;
}

static const struct rs_setting_kind kind = {
	"rate-limit",
	"rate limit",
	"original_kbps",
	"held_kbps",
	"class",
	RS_CLASSES,
	RS_MAX_KBPS,
	.read = read_limits,
	.write = write_limits,
	.format = format_limit,
	.remedy = remedy_for,
	.commands = commands_for,
};

const struct rs_host_setting rs_rate_limits = { .kind = &kind };
