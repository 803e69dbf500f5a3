/* Whether a port's rate limits are ours to set, found without trying. */
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <unistd.h>

#include "journal.h"
#include "readers.h"
#include "sources/host_info.h"
#include "sources/netdev.h"

static int check_privilege(const struct rs_nic *nic, struct rs_error *err)
{
	struct rs_path file = rs_maxrate_file(nic);

	if (!rs_exists(file.text))
		return rs_has_capability(CAP_NET_ADMIN)
			       ? 0
			       : rs_fail(err, EPERM, RS_AS_ROOT,
					 "no privilege to set the rate limits of %s: that takes "
					 "CAP_NET_ADMIN",
					 nic->name);
	if (eaccess(file.text, W_OK) == 0)
		return 0;
	return rs_fail(err, EPERM, errno == EROFS ? "mount /sys for writing" : RS_AS_ROOT,
		       "no privilege to set the rate limits of %s: %s: %s", nic->name, file.text,
		       strerror(errno));
}

static int check_port(const struct rs_source_port *port, const struct rs_nic *nic,
		      struct rs_error *err)
{
	struct rs_qos qos = rs_qos_unknown();
	const struct rs_qos_gap *gap = &qos.unseen[RS_QOS_DCB];
	size_t members = rs_physical_netdevs(port).count;

	rs_qos_read_part(port, RS_QOS_DCB, &qos);
	if (rs_is_function_of_another(rs_sysfs_netdev_file(port, qos.netdev, "device").text))
		return rs_fail(err, EOPNOTSUPP, "run it on the host, on the physical function",
			       "%s is a virtual function, which cannot set its port's rate limits",
			       nic->name);
	if (members > 1)
		return rs_fail(
			err, EOPNOTSUPP,
			"set the limit on each member by hand, and use `rocescope compare`",
			"the port is a bond of %zu netdevs, each with rate limits of its own",
			members);
	if (qos.maxrate_kbps[0] == RS_UNKNOWN && gap->why[0])
		return rs_fail(err, EOPNOTSUPP, gap->remedy, "%s", gap->why);
	if (qos.maxrate_kbps[0] == RS_UNKNOWN)
		return rs_fail(
			err, EOPNOTSUPP,
			"set a limit with the NIC vendor's tool, and use `rocescope compare`",
			"the driver of %s has DCB, but no rate limits", nic->name);
	if (qos.dcbx == RS_DCBX_FIRMWARE)
		return rs_fail(err, EOPNOTSUPP,
			       "if the fabric's owner agrees, hand DCBX to the host with `mlnx_qos "
			       "-i NETDEV -d os` or `dcb dcbx set dev NETDEV host ieee`",
			       "DCBX on %s is controlled by firmware, which may overwrite a limit",
			       nic->name);
	return 0;
}

int rs_limits_check(const struct rs_source_port *port, struct rs_error *err)
{
	struct rs_nic nic = rs_nic_of(port);
	union rs_host_value limits;

	if (check_port(port, &nic, err) ||
	    rs_host_setting_read(&nic, &rs_rate_limits, &limits, err) || check_privilege(&nic, err))
		return -err->code;
	return rs_journal_check(&nic, err);
}
