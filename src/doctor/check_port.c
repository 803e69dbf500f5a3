/* Whether a port can be opened, is up, and has a GID and an MTU to work with. */
#include <string.h>

#include "analysis/wire_format.h"
#include "base/json.h"
#include "findings.h"
#include "flow/flow.h"

/* The kernel keeps 96 bytes of an interface's MTU for headers; 4200 for 4096 is the custom. */
enum { NETDEV_HEADROOM_BYTES = 104 };

static const char *device_of(const json_t *port)
{
	return rs_json_get_word(port, "device", "DEVICE");
}

static const char *netdev_of(const json_t *port)
{
	return rs_json_get_word(port, "netdev", "NETDEV");
}

static bool host_has_active_port(const struct rs_subject *subject, bool must_open)
{
	const json_t *host = rs_facts_of_host(subject->report, subject->host), *port;

	for (size_t i = 0; (port = rs_json_get_item(host, "ports", i)); i++)
		if (rs_json_text_is(port, "state", "Active") &&
		    !(must_open && json_object_get(port, "closed")))
			return true;
	return false;
}

static void check_access(const struct rs_subject *subject)
{
	const json_t *closed = json_object_get(subject->port, "closed");
	const char *file = rs_json_get_word(closed, "file", "uverbsN");
	/* A container that was given some of its host's devices sees the others in sysfs too. */
	enum rs_severity severity = host_has_active_port(subject, true) ? RS_NOTE : RS_ERROR;

	if (rs_json_text_is(closed, "why", "no-uverbs"))
		rs_fix(rs_find(subject, RS_ERROR, "no-uverbs",
			       "The kernel has the device, but offers it to no program."),
		       "sudo modprobe ib_uverbs");
	else if (rs_json_text_is(closed, "why", "no-device-file"))
		rs_fix(rs_find(subject, severity, "no-device-file",
			       "/dev/infiniband/%s is missing. A container must be started with "
			       "--device /dev/infiniband instead.",
			       file),
		       "sudo mkdir -p /dev/infiniband && sudo mknod -m 666 /dev/infiniband/%s c %d "
		       "%d",
		       file, (int)rs_fact(closed, "major"), (int)rs_fact(closed, "minor"));
	else if (rs_json_text_is(closed, "why", "no-permission"))
		rs_fix(rs_find(subject, severity, "no-permission",
			       "This user may not open /dev/infiniband/%s. A container must be "
			       "started with --device /dev/infiniband instead.",
			       file),
		       "sudo chmod a+rw /dev/infiniband/%s", file);
	else if (rs_json_text_is(closed, "why", "no-provider"))
		rs_fix(rs_find(subject, RS_ERROR, "no-provider",
			       "The kernel has the device, but libibverbs has no provider for it, "
			       "or one that does not match the kernel's driver."),
		       "sudo apt-get install ibverbs-providers  # RHEL: sudo dnf install "
		       "libibverbs");
	else if (closed)
		rs_fix(rs_find(subject, RS_ERROR, "cannot-open",
			       "libibverbs lists the device, but cannot open it."),
		       "ibv_devinfo -d %s; sudo dmesg | tail", device_of(subject->port));
}

static const char *meaning_of_down(const json_t *port)
{
	const json_t *switched_on = json_object_get(port, "netdev_up");

	if (json_is_false(switched_on))
		return "its interface is switched off";
	if (rs_json_text_is(port, "state", "Armed"))
		return "the subnet manager has begun to set it up, and has not finished";
	if (rs_json_text_is(port, "physical_state", "Training") ||
	    rs_json_text_is(port, "physical_state", "Recovering"))
		return "it sees the other end, but the link does not come up; suspect the cable, "
		       "or "
		       "the speed and FEC of the two ends";
	/* Ethernet drivers say Disabled whenever there is no carrier. */
	if (switched_on || rs_json_text_is(port, "physical_state", "Polling"))
		return "it is switched on, and finds nothing at the other end; check the cable and "
		       "the switch's port";
	if (!rs_json_text_is(port, "physical_state", "Disabled"))
		return "it has no link";
	return rs_json_text_is(port, "link_layer", "InfiniBand")
		       ? "it is switched off, by hand or by its firmware; some NICs show this "
			 "without a cable"
		       : "its interface is switched off, or has no carrier";
}

static void fix_down(json_t *fix, const json_t *port)
{
	const json_t *switched_on = json_object_get(port, "netdev_up");
	int number = (int)rs_fact(port, "port");

	if (rs_json_text_is(port, "link_layer", "InfiniBand")) {
		if (rs_json_text_is(port, "physical_state", "Disabled"))
			rs_fix(fix, "sudo ibportstate -C %s -P %d -D 0 %d enable", device_of(port),
			       number, number);
		rs_fix(fix, "ibstat %s %d", device_of(port), number);
		return;
	}
	if (!json_is_true(switched_on))
		rs_fix(fix, "sudo ip link set dev %s up", netdev_of(port));
	if (!json_is_false(switched_on))
		rs_fix(fix, "sudo ethtool %s", netdev_of(port));
}

static void explain_state(const struct rs_subject *subject)
{
	const json_t *port = subject->port;
	const char *state = rs_json_get_text(port, "state"),
		   *physical = rs_json_get_word(port, "physical_state", "physical state unknown");
	/* A spare port beside working ones is common. */
	enum rs_severity severity = host_has_active_port(subject, false) && !rs_partner(subject)
					    ? RS_WARNING
					    : RS_ERROR;
	json_t *fix;

	if (!rs_json_text_is(port, "state", "Init") ||
	    !rs_json_text_is(port, "link_layer", "InfiniBand")) {
		fix_down(rs_find(subject, severity, "port-down", "The port is %s (%s): %s.", state,
				 physical, meaning_of_down(port)),
			 port);
		return;
	}
	fix = rs_find(subject, severity, "no-subnet-manager",
		      "The port is Init (%s): it has a link, but no subnet manager has given it a "
		      "LID.",
		      physical);
	rs_fix(fix, "sudo sminfo -C %s -P %d", device_of(port), (int)rs_fact(port, "port"));
	rs_fix(fix, "sudo systemctl start opensm  # on one host, and only if the fabric has none");
}

/* The kernel gives a bond's GIDs only to its active member, so another port has them. */
static bool is_bond_backup(const struct rs_subject *subject)
{
	const json_t *host = rs_facts_of_host(subject->report, subject->host), *port;
	const char *bond = rs_json_get_text(subject->port, "bond");

	for (size_t i = 0; (port = rs_json_get_item(host, "ports", i)); i++)
		if (bond[0] && (rs_json_text_is(port, "netdev", bond) ||
				rs_json_text_is(port, "lower_netdev", bond)))
			return true;
	return false;
}

static void check_gid(const struct rs_subject *subject)
{
	const json_t *port = subject->port;
	int64_t index = rs_fact(port, "gid_index"), best = rs_fact(port, "best_gid_index");
	bool v1 = rs_fact(port, "roce_version") == 1;
	bool link_local = strncmp(rs_json_get_text(port, "gid"), "fe80:", strlen("fe80:")) == 0;

	if (best < 0 && json_object_get(port, "switchdev"))
		rs_fix(rs_find(subject, RS_NOTE, "switchdev",
			       "It is in switchdev mode, where this device has no GIDs and cannot "
			       "run RoCE itself. Use one of its VFs or subfunctions. Its "
			       "representors are not listed."),
		       "devlink port show");
	else if (rs_fact(port, "gid_count") < 0)
		rs_leave_unchecked(subject, "gid", "its GID table cannot be seen");
	else if (is_bond_backup(subject))
		rs_leave_unchecked(subject, "gid",
				   "it is a backup in a bond, whose active member has the GIDs");
	else if (index != best && (index < 0 || v1 || link_local))
		rs_fix(rs_find(subject, index < 0 ? RS_ERROR : RS_WARNING, "wrong-gid",
			       "-x names %s. Without -x, a run picks the GID itself.",
			       index < 0 ? "an empty entry in the GID table"
			       : v1	 ? "a RoCE v1 GID, which has no ECN and crosses no router"
					 : "a link-local GID, which crosses no router"),
		       "rocescope run HOST -d %s -x %d", device_of(port), (int)best);
	else if (index < 0 || link_local)
		rs_fix(rs_find(subject, index < 0 ? RS_ERROR : RS_WARNING, "no-address",
			       "Its interface has no IP address, so it has %s.",
			       index < 0 ? "no GID"
					 : "only link-local GIDs, which cross no router"),
		       "sudo ip address add ADDRESS/PREFIX dev %s",
		       rs_json_get_word(port, "bond", netdev_of(port)));
	else if (v1)
		rs_fix(rs_find(subject, RS_WARNING, "roce-v1",
			       "It has only RoCE v1 GIDs, which have no ECN and cross no router. "
			       "The driver or the firmware lacks v2, or has it off."),
		       "ibv_devinfo -v -d %s | grep GID", device_of(port));
}

void rs_fix_mtu(json_t *commands, const json_t *port, int64_t mtu_bytes)
{
	int netdev_bytes = (int)mtu_bytes + NETDEV_HEADROOM_BYTES;

	if (rs_fact(port, "netdev_mtu_bytes") >= netdev_bytes) {
		rs_fix(commands,
		       "ibv_devinfo -d %s | grep mtu  # %s is large enough already, so the NIC is "
		       "the "
		       "limit",
		       device_of(port), netdev_of(port));
		return;
	}
	if (json_object_get(port, "lower_netdev") &&
	    rs_fact(port, "lower_mtu_bytes") < netdev_bytes)
		rs_fix(commands, "sudo ip link set dev %s mtu %d",
		       rs_json_get_word(port, "lower_netdev", "NETDEV"), netdev_bytes);
	rs_fix(commands, "sudo ip link set dev %s mtu %d",
	       rs_json_get_word(port, "bond", netdev_of(port)), netdev_bytes);
}

static double payload_percent(double mtu_bytes)
{
	return 100 * mtu_bytes / (mtu_bytes + RS_PACKET_OVERHEAD_BYTES);
}

static void check_mtu(const struct rs_subject *subject)
{
	int64_t bytes = rs_fact(subject->port, "mtu_bytes");

	if (!rs_is_mtu(bytes))
		rs_leave_unchecked(subject, "mtu", "only verbs gives the RDMA MTU");
	else if (bytes < RS_MAX_MTU_BYTES && rs_fact(rs_partner(subject), "mtu_bytes") <= bytes)
		rs_fix_mtu(rs_find(subject, RS_NOTE, "mtu-small",
				   "Its RDMA MTU of %d leaves %.1f%% of the line for payload, and "
				   "%d would leave %.1f%%. Raise the switches' MTU first.",
				   (int)bytes, payload_percent((double)bytes), RS_MAX_MTU_BYTES,
				   payload_percent(RS_MAX_MTU_BYTES)),
			   subject->port, RS_MAX_MTU_BYTES);
}

static void check_bond(const struct rs_subject *subject)
{
	const json_t *speeds = json_object_get(subject->port, "bond_gbps");
	const char *down = rs_json_get_word(subject->port, "bond_member_down", "");
	double fastest_gbps = json_number_value(json_array_get(speeds, 0));
	double slowest_gbps =
		json_number_value(json_array_get(speeds, json_array_size(speeds) - 1));

	if (down[0])
		rs_fix(rs_find(subject, RS_WARNING, "bond-degraded",
			       "%s, a member of its bond, has no link.", down),
		       "sudo ethtool %s", down);
	else if (slowest_gbps < fastest_gbps)
		rs_fix(rs_find(subject, RS_WARNING, "bond-degraded",
			       "The members of its bond have from %g to %g Gb/s, so a QP's rate "
			       "depends on the one that it gets.",
			       slowest_gbps, fastest_gbps),
		       "grep -E 'Interface|Speed' /proc/net/bonding/*");
}

static void explain_iwarp(const struct rs_subject *subject)
{
	const char *address = rs_json_get_word(subject->port, "pci_address", "ADDRESS");
	json_t *fix = rs_find(subject, RS_WARNING, "iwarp",
			      "It uses iWARP, which a run cannot use. An Intel E810 can be "
			      "switched to RoCE, which ends its iWARP connections.");

	/* The driver refuses the second while the first is on. */
	rs_fix(fix, "sudo devlink dev param set pci/%s name enable_iwarp value false cmode runtime",
	       address);
	rs_fix(fix, "sudo devlink dev param set pci/%s name enable_roce value true cmode runtime",
	       address);
}

static void check_link(const struct rs_subject *subject)
{
	const json_t *port = subject->port;
	bool is_tree = json_object_get(rs_facts_of_host(subject->report, subject->host), "sysfs");

	if (rs_json_text_is(port, "link_layer", "Ethernet")) {
		check_gid(subject);
		check_mtu(subject);
		check_bond(subject);
		if (!is_tree &&
		    (json_object_get(port, "closed") || !json_object_get(port, "netdev_up")))
			rs_leave_unchecked(
				subject, "subnets",
				"its device or its interface is out of this process's reach");
	} else if (rs_json_text_is(port, "link_layer", "iWARP")) {
		explain_iwarp(subject);
	} else if (rs_fact(port, "link_lanes") == 1) {
		rs_fix(rs_find(subject, RS_WARNING, "link-narrow",
			       "Its link came up on one lane (1X), at %g Gb/s. Unless that is "
			       "intended, "
			       "suspect the cable, and compare the widths that both ends allow.",
			       rs_json_get_number(port, "link_gbps")),
		       "sudo ibportstate -C %s -P %d -D 0 %d query", device_of(port),
		       (int)rs_fact(port, "port"), (int)rs_fact(port, "port"));
	}
}

void rs_check_port(const struct rs_subject *subject)
{
	check_access(subject);
	if (!rs_json_get_text(subject->port, "state")[0]) {
		rs_leave_unchecked(subject, "state", "sysfs does not show it");
	} else if (!rs_json_text_is(subject->port, "state", "Active")) {
		explain_state(subject);
		return;
	}
	check_link(subject);
	rs_check_pcie(subject);
	rs_check_gpu(subject, false);
	rs_check_numa(subject);
}
