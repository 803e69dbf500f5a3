#include "missing.h"

#include <errno.h>

#include "base/text.h"
#include "sources/host_info.h"
#include "sources/netdev.h"
#include "sysfs.h"

#define OF_DRIVER "CNPs, ECN marks and loss"
#define OF_PORT "RDMA bytes and errors in counters/"
#define OF_ETHTOOL "pauses, bytes by priority and link errors"

struct rs_reason rs_reason(const struct rs_error *why)
{
	struct rs_reason reason = { "" };

	rs_append(reason.text, sizeof(reason.text), "%s%s%s", why->cause,
		  why->remedy[0] ? "; " : "", why->remedy);
	return reason;
}

static void tell(const struct rs_source_port *port, const char *lost, const char *why,
		 const struct rs_notifier *notifier)
{
	rs_notify(notifier, "%s of %s/%u will not be recorded: %s", lost, port->device, port->port,
		  why);
}

static bool is_stuck(const struct rs_error *why)
{
	return why->code == ETIMEDOUT;
}

static bool is_missing(const struct rs_error *why)
{
	return why->code && !is_stuck(why);
}

/* Returns false if neither a container nor a VF hides anything. */
static bool explain_confinement(const struct rs_source_port *port,
				const struct rs_missing_counters *gaps,
				const struct rs_notifier *notifier)
{
	/* Outside the first network namespace, a device's folder lacks what netlink still has. */
	bool no_folders = !gaps->driver.code && is_missing(&gaps->port) &&
			  !rs_exists(rs_sysfs_port_file(port, "hw_counters").text);
	bool no_netdev = rs_physical_netdevs(port).hidden, vf = rs_is_virtual_function(port);
	char lost[256] = "", why[512] = "";

	if (!no_folders && !no_netdev && !vf)
		return false;
	if (is_missing(&gaps->driver))
		rs_append(lost, sizeof(lost), OF_DRIVER ", and ");
	if (no_folders)
		rs_append(lost, sizeof(lost), OF_PORT);
	if (no_netdev || vf || is_missing(&gaps->ethtool))
		rs_append(lost, sizeof(lost), "%s" OF_ETHTOOL, no_folders ? ", and " : "");
	if (vf)
		rs_append(why, sizeof(why),
			  "it is a virtual function, which cannot see the physical port; run "
			  "`rocescope watch` on the host's physical function meanwhile");
	else
		rs_append(
			why, sizeof(why),
			"this network namespace hides them; use the host's (docker run --network "
			"host; hostNetwork: true), or run `rocescope watch` on the host meanwhile");
	tell(port, lost, why, notifier);
	return true;
}

void rs_explain_missing(const struct rs_source_port *port, const struct rs_missing_counters *gaps,
			const struct rs_notifier *notifier)
{
	bool explained = explain_confinement(port, gaps, notifier);

	if (explained ? is_stuck(&gaps->driver) : gaps->driver.code)
		tell(port, OF_DRIVER, rs_reason(&gaps->driver).text, notifier);
	if (explained ? is_stuck(&gaps->ethtool) : gaps->ethtool.code)
		tell(port, gaps->standard.code ? OF_ETHTOOL : "PFC pauses and bytes by priority",
		     rs_reason(&gaps->ethtool).text, notifier);
	/* Many drivers lack the other sources, and little that explains a dip is lost with them. */
	if (is_stuck(&gaps->port))
		tell(port, OF_PORT, rs_reason(&gaps->port).text, notifier);
	if (is_stuck(&gaps->standard) && !is_stuck(&gaps->ethtool))
		tell(port, "the standard pause and FEC counts", rs_reason(&gaps->standard).text,
		     notifier);
	if (is_stuck(&gaps->netdev))
		tell(port, "the netdev's bytes", rs_reason(&gaps->netdev).text, notifier);
}
