#include "sources/host_info.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "sources/netdev.h"
#include "sources/sysfs.h"

static void set_short_text(json_t *facts, const char *key, const char *text)
{
	char clean[128];

	rs_copy_printable(clean, sizeof(clean), text);
	if (clean[0])
		json_object_set_new(facts, key, json_string(clean));
}

/* 0 if it is unknown, as without a carrier. */
static double netdev_gbps(const struct rs_source_port *port, const char *netdev)
{
	uint64_t mbps;

	if (!rs_sysfs_read_count(rs_sysfs_netdev_file(port, netdev, "speed").text, &mbps))
		return 0;
	return mbps < INT32_MAX ? (double)mbps / 1e3 : 0;
}

/* The speeds of the netdevs that the port sends through now, fastest first. */
static json_t *active_speeds(json_t *facts, const struct rs_source_port *port)
{
	struct rs_netdevs netdevs = rs_physical_netdevs(port);
	json_t *speeds = json_array();

	for (size_t i = 0; i < netdevs.count; i++) {
		const char *netdev = netdevs.names[i];
		double gbps = netdev_gbps(port, netdev);
		size_t at = 0;

		if (rs_sysfs_holds(
			    rs_sysfs_netdev_file(port, netdev, "bonding_slave/mii_status").text,
			    "down"))
			json_object_set_new(facts, "bond_member_down", rs_json_text(netdev));
		if (gbps <= 0 || (netdevs.count > 1 && rs_is_backup(port, netdev)))
			continue;
		while (json_number_value(json_array_get(speeds, at)) > gbps)
			at++;
		json_array_insert_new(speeds, at, json_real(gbps));
	}
	return speeds;
}

/*
 * The RDMA port's rate is the last resort. mlx5 gives 40G for a link mode that the kernel does not
 * know, and for other drivers older kernels call all above 40G 100G. Soft-RoCE has no `device`.
 */
static void set_link_speed(json_t *facts, const struct rs_source_port *port)
{
	json_t *speeds = rs_exists(rs_sysfs_device_file(port, "device").text)
				 ? active_speeds(facts, port)
				 : NULL;
	char rate[64];

	if (json_array_size(speeds) > 1)
		json_object_set(facts, "bond_gbps", speeds);
	if (json_array_size(speeds))
		json_object_set(facts, "link_gbps", json_array_get(speeds, 0));
	/* "400 Gb/sec (4X NDR)" */
	else if (rs_read_line(rs_sysfs_port_file(port, "rate").text, rate, sizeof(rate)) &&
		 strtod(rate, NULL) > 0)
		json_object_set_new(facts, "link_gbps", json_real(strtod(rate, NULL)));
	json_decref(speeds);
}

double rs_port_gbps(const json_t *facts, size_t qps)
{
	const json_t *members = json_object_get(facts, "bond_gbps");
	double gbps = 0;

	for (size_t i = 0; i < json_array_size(members) && i < qps; i++)
		gbps += json_number_value(json_array_get(members, i));
	return gbps > 0 ? gbps : rs_json_get_number(facts, "link_gbps");
}

bool rs_has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

bool rs_is_function_of_another(const char *folder)
{
	return rs_exists(rs_path("%s/physfn", folder).text) ||
	       rs_exists(rs_path("%s/sfnum", folder).text);
}

bool rs_is_virtual_function(const struct rs_source_port *port)
{
	/* In a VM only the PCI id shows it: ConnectX-4 to -6, all later ones, and Intel's. */
	static const char *const ids[] = {
		"0x15b3:0x1014", "0x15b3:0x1016", "0x15b3:0x1018", "0x15b3:0x101a",
		"0x15b3:0x101c", "0x15b3:0x101e", "0x8086:0x1889",
	};
	char vendor[16], device[16];

	rs_read_line(rs_sysfs_device_file(port, "device/vendor").text, vendor, sizeof(vendor));
	rs_read_line(rs_sysfs_device_file(port, "device/device").text, device, sizeof(device));
	for (size_t i = 0; i < RS_COUNT_OF(ids); i++)
		if (strcmp(rs_path("%s:%s", vendor, device).text, ids[i]) == 0)
			return true;
	return rs_is_function_of_another(rs_sysfs_device_file(port, "device").text);
}

json_t *rs_host_facts(const struct rs_source_port *port)
{
	json_t *facts = json_object();
	int vlan = rs_vlan_id(port);
	struct utsname host;
	char text[128];
	uint64_t vfs;

	if (uname(&host) == 0) {
		set_short_text(facts, "hostname", host.nodename);
		set_short_text(facts, "kernel", host.release);
	}
	set_short_text(facts, "driver",
		       rs_sysfs_link_name(rs_sysfs_device_file(port, "device/driver")).text);
	set_short_text(facts, "pci_address",
		       rs_sysfs_link_name(rs_sysfs_device_file(port, "device")).text);
	if (rs_read_line(rs_sysfs_device_file(port, "fw_ver").text, text, sizeof(text)))
		set_short_text(facts, "firmware", text);
	if (rs_read_line(rs_sysfs_device_file(port, "hca_type").text, text, sizeof(text)))
		set_short_text(facts, "model", text);
	if (rs_read_line(rs_sysfs_device_file(port, "board_id").text, text, sizeof(text)))
		set_short_text(facts, "psid", text);
	set_link_speed(facts, port);
	rs_add_pcie_facts(facts, port);
	if (vlan >= 0)
		json_object_set_new(facts, "vlan", json_integer(vlan));
	if (rs_is_virtual_function(port))
		json_object_set_new(facts, "virtual_function", json_integer(1));
	if (rs_is_switchdev(port))
		json_object_set_new(facts, "switchdev", json_integer(1));
	if (rs_sysfs_read_count(rs_sysfs_device_file(port, "device/sriov_numvfs").text, &vfs) &&
	    vfs && vfs <= UINT16_MAX)
		json_object_set_new(facts, "vf_count", json_integer((json_int_t)vfs));
	return facts;
}
