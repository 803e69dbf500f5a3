#include "sources/facts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/json.h"
#include "base/text.h"
#include "pcie.h"
#include "sources/netdev.h"
#include "sysfs.h"

static void set_text(json_t *facts, const char *key, const char *text)
{
	char clean[128];

	rs_copy_printable(clean, sizeof(clean), text);
	if (clean[0])
		json_object_set_new(facts, key, json_string(clean));
}

/* Sets the last part of the path that the link @name leads to. */
static void set_link_target(json_t *facts, const char *key, const struct rs_source_port *port,
			    const char *name)
{
	struct rs_path target;

	if (realpath(rs_sysfs_device_file(port, name).text, target.text))
		set_text(facts, key, strrchr(target.text, '/') + 1);
}

/* "400 Gb/sec (4X NDR)", "16.0 GT/s PCIe"; but also "Unknown". */
static void set_speed(json_t *facts, const char *key, const char *path)
{
	char text[64];

	if (rs_read_line(path, text, sizeof(text)) && strtod(text, NULL) > 0)
		json_object_set_new(facts, key, json_real(strtod(text, NULL)));
}

/*
 * For bnxt_re and irdma the RDMA port's rate is rounded from the netdev's, and older kernels call
 * all above 40G 100G. mlx5's is the firmware's own, and Soft-RoCE has no driver link.
 */
static void set_link_speed(json_t *facts, const struct rs_source_port *port)
{
	const char *driver = rs_json_get_text(facts, "driver");
	struct rs_netdevs netdevs = rs_physical_netdevs(port);
	uint64_t mbps;

	if (driver[0] && strncmp(driver, "mlx", 3) != 0 && netdevs.count == 1 &&
	    rs_sysfs_read_count(rs_sysfs_netdev_file(port, netdevs.names[0], "speed").text,
				&mbps) &&
	    mbps && mbps < INT32_MAX)
		json_object_set_new(facts, "link_gbps", json_real((double)mbps / 1e3));
	else
		set_speed(facts, "link_gbps", rs_sysfs_port_file(port, "rate").text);
}

bool rs_is_virtual_function(const struct rs_source_port *port)
{
	/* Inside a guest only the PCI id tells: ConnectX-4 to -6, all later ones, and Intel's. */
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
	return rs_exists(rs_sysfs_device_file(port, "device/physfn").text);
}

json_t *rs_host_facts(const struct rs_source_port *port)
{
	json_t *facts = json_object();
	int vlan = rs_vlan_id(port);
	struct utsname host;
	char text[128];
	uint64_t vfs;

	if (uname(&host) == 0) {
		set_text(facts, "hostname", host.nodename);
		set_text(facts, "kernel", host.release);
	}
	set_link_target(facts, "driver", port, "device/driver");
	set_link_target(facts, "pci_address", port, "device");
	if (rs_read_line(rs_sysfs_device_file(port, "fw_ver").text, text, sizeof(text)))
		set_text(facts, "firmware", text);
	if (rs_read_line(rs_sysfs_device_file(port, "hca_type").text, text, sizeof(text)))
		set_text(facts, "model", text);
	set_link_speed(facts, port);
	rs_add_pcie_facts(facts, port);
	if (vlan >= 0)
		json_object_set_new(facts, "vlan", json_integer(vlan));
	if (rs_is_virtual_function(port))
		json_object_set_new(facts, "virtual_function", json_integer(1));
	if (rs_sysfs_read_count(rs_sysfs_device_file(port, "device/sriov_numvfs").text, &vfs) &&
	    vfs && vfs <= UINT16_MAX)
		json_object_set_new(facts, "vf_count", json_integer((json_int_t)vfs));
	return facts;
}
