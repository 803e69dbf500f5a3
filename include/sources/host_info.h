/* What a support ticket needs to know about a host and its port. */
#pragma once

#include <jansson.h>

#include "sources/source.h"

/*
 * A new object with those known of: hostname, kernel, driver, firmware, psid, model, pci_address,
 * link_gbps, pcie_gts, pcie_lanes, pcie_max_gts, pcie_max_lanes, vlan, virtual_function (1),
 * switchdev (1) and vf_count. pcie_bridge, pcie_bridge_gts and pcie_bridge_lanes are the slowest
 * PCIe link on the way to memory, if that is not the device's own. Of a bond, link_gbps is the
 * fastest active member's, and bond_gbps lists them all if there are several. bond_member_down
 * names one that has no link.
 */
json_t *rs_host_facts(const struct rs_source_port *port);
/* Adds those of the keys above that begin with "pcie_". */
void rs_add_pcie_facts(json_t *facts, const struct rs_source_port *port);

#define RS_ALL_QPS SIZE_MAX
/* The rate that @qps can reach, where each uses one member of a bond. 0 if it is unknown. */
double rs_port_gbps(const json_t *facts, size_t qps);

/* Whether other functions use the port, which the RDMA counters of this one leave out. */
static inline bool rs_has_other_functions(const json_t *facts)
{
	return json_object_get(facts, "vf_count") || json_object_get(facts, "switchdev");
}

/* Whether this process has @capability, such as CAP_NET_ADMIN. */
bool rs_has_capability(unsigned capability);

/* Whether a device's @folder in sysfs is that of a VF or a subfunction, as its host sees it. */
bool rs_is_function_of_another(const char *folder);
/* Also true of a subfunction. In a virtual machine, it recognises only known PCI ids. */
bool rs_is_virtual_function(const struct rs_source_port *port);
