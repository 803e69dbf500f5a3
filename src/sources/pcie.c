/* The PCIe links between a NIC and the host's memory. */
#include <stdlib.h>
#include <string.h>

#include "analysis/wire_format.h"
#include "base/json.h"
#include "base/text.h"
#include "pcie.h"
#include "sources/host_info.h"
#include "sources/sysfs.h"

enum { MAX_LANES = 32 };

struct rs_pcie_link rs_pcie_read_link(const char *folder, const char *which)
{
	struct rs_pcie_link link = { 0 };
	char speed[32];

	/* "16.0 GT/s PCIe", or "Unknown". An unknown width reads as 0, 63 or 255. */
	rs_read_line(rs_path("%s/%s_link_speed", folder, which).text, speed, sizeof(speed));
	link.gts = strtod(speed, NULL);
	if (!rs_sysfs_read_count(rs_path("%s/%s_link_width", folder, which).text, &link.lanes) ||
	    link.lanes > MAX_LANES)
		link.lanes = 0;
	return link;
}

static double gbps_of(struct rs_pcie_link link)
{
	return rs_pcie_gbps(link.gts, (double)link.lanes);
}

void rs_pcie_set_link(json_t *facts, const char *prefix, struct rs_pcie_link link)
{
	if (link.gts > 0)
		json_object_set_new(facts, rs_path("%s_gts", prefix).text, json_real(link.gts));
	if (link.lanes)
		json_object_set_new(facts, rs_path("%s_lanes", prefix).text,
				    json_integer((json_int_t)link.lanes));
}

bool rs_pcie_is_emulated(const char *folder)
{
	/* QEMU's root ports, the TI switch that it imitates, VMware's and Amazon's. */
	static const char *const vendors[] = { "0x1b36", "0x104c", "0x15ad", "0x1d0f" };
	struct rs_path vendor = rs_path("%s/vendor", folder);

	/* QEMU's older root port, ioh3420, has the ids of one of Intel's. */
	if (rs_sysfs_holds(vendor.text, "0x8086") &&
	    rs_sysfs_holds(rs_path("%s/device", folder).text, "0x3420"))
		return true;
	for (size_t i = 0; i < RS_COUNT_OF(vendors); i++)
		if (rs_sysfs_holds(vendor.text, vendors[i]))
			return true;
	return false;
}

bool rs_pcie_is_slower(const char *folder, struct rs_pcie_link link, struct rs_pcie_link slowest)
{
	return gbps_of(link) > 0 && !rs_pcie_is_emulated(folder) &&
	       !(gbps_of(slowest) > 0 && gbps_of(link) >= gbps_of(slowest));
}

void rs_add_pcie_facts(json_t *facts, const struct rs_source_port *port)
{
	struct rs_path folder;
	struct rs_pcie_link slowest;
	char *slash;

	if (!realpath(rs_sysfs_device_file(port, "device").text, folder.text))
		return;
	slowest = rs_pcie_read_link(folder.text, "current");
	rs_pcie_set_link(facts, "pcie", slowest);
	rs_pcie_set_link(facts, "pcie_max", rs_pcie_read_link(folder.text, "max"));
	/* A device's folder lies inside those of its bridges. Both ends of a link show it. */
	while ((slash = strrchr(folder.text, '/')) && slash > folder.text) {
		struct rs_pcie_link link;

		*slash = '\0';
		link = rs_pcie_read_link(folder.text, "current");
		if (!rs_pcie_is_slower(folder.text, link, slowest))
			continue;
		slowest = link;
		rs_pcie_set_link(facts, "pcie_bridge", link);
		json_object_set_new(facts, "pcie_bridge", rs_json_text(basename(folder.text)));
	}
}
