/* What the machine around the NIC costs a run. */
#include <string.h>

#include "analysis/wire_format.h"
#include "base/json.h"
#include "base/text.h"
#include "findings.h"
#include "flow/flow.h"
#include "sources/host_info.h"

enum { KIB = 1024 };

/* Returns whether sysfs shows one. */
static bool check_bridge(const struct rs_subject *subject, double link_gbps)
{
	const char *bridge = rs_json_get_word(subject->port, "pcie_bridge", "ADDRESS");
	double gts = rs_json_get_number(subject->port, "pcie_bridge_gts"),
	       lanes = rs_json_get_number(subject->port, "pcie_bridge_lanes");
	double gbps = rs_pcie_gbps(gts, lanes) * RS_PCIE_EFFICIENCY;

	if (gbps > 0 && gbps < link_gbps)
		rs_fix(rs_find(subject, RS_WARNING, "pcie-bridge",
			       "The PCIe link at %s, between it and memory, is x%g at %g GT/s. "
			       "That carries about %.0f of the port's %g Gb/s. It does not hold "
			       "back a GPU on the NIC's side of it.",
			       bridge, lanes, gts, gbps, link_gbps),
		       "sudo lspci -vv -s %s | grep -E 'LnkCap|LnkSta'", bridge);
	return gbps > 0;
}

void rs_check_pcie(const struct rs_subject *subject)
{
	const json_t *port = subject->port;
	double gts = rs_json_get_number(port, "pcie_gts"),
	       max_gts = rs_json_get_number(port, "pcie_max_gts"),
	       link_gbps = rs_port_gbps(port, RS_ALL_QPS);
	int64_t lanes = rs_fact(port, "pcie_lanes"), max_lanes = rs_fact(port, "pcie_max_lanes");
	double gbps = rs_pcie_gbps(gts, (double)lanes) * RS_PCIE_EFFICIENCY;
	bool caps = gbps < link_gbps, has_bridge = check_bridge(subject, link_gbps);
	json_t *fix;

	if (gts <= 0 || lanes <= 0) {
		if (!has_bridge)
			rs_leave_unchecked(
				subject, "pcie",
				json_object_get(port, "virtual_function")
					? "a virtual function does not show its PCIe link"
					: "sysfs shows no PCIe link for the device");
		return;
	}
	if (lanes < max_lanes || gts < max_gts)
		fix = rs_find(subject, caps ? RS_WARNING : RS_NOTE,
			      lanes < max_lanes ? "pcie-narrow" : "pcie-slow",
			      "Its PCIe link is x%d at %g GT/s, of the x%d at %g that the NIC can "
			      "do. That carries about %.0f Gb/s%s. Reseat the card, move it to a "
			      "better slot, or check that slot in the BIOS.",
			      (int)lanes, gts, (int)max_lanes, max_gts, gbps,
			      caps ? ", less than the port" : "");
	else if (caps)
		fix = rs_find(subject, RS_NOTE, "pcie-below-link",
			      "Its PCIe link, x%d at %g GT/s, carries about %.0f of the port's %g "
			      "Gb/s. A card with two PCIe links needs both loaded.",
			      (int)lanes, gts, gbps, link_gbps);
	else
		return;
	rs_fix(fix, "sudo lspci -vv -s %s | grep -E 'LnkCap|LnkSta'",
	       rs_json_get_word(port, "pci_address", "ADDRESS"));
}

void rs_check_numa(const struct rs_subject *subject)
{
	const json_t *port = subject->port, *several = json_object_get(port, "several_nodes");
	int node = (int)rs_fact(port, "numa_node");

	if (json_is_false(several))
		return;
	if (!several || !json_object_get(port, "numa_node"))
		rs_leave_unchecked(subject, "numa",
				   "sysfs does not show the nodes, or the device's");
	else if (node < 0)
		rs_fix(rs_find(subject, RS_NOTE, "numa-unknown",
			       "The firmware does not say which NUMA node the NIC is on, so no "
			       "thread can be placed near it. Update the BIOS, or tell the "
			       "kernel."),
		       "echo NODE | sudo tee /sys/class/infiniband/%s/device/numa_node",
		       rs_json_get_word(port, "device", "DEVICE"));
	else if (rs_fact(port, "usable_near_cpus") < 0)
		rs_leave_unchecked(subject, "numa", "which CPUs a run may use is not known");
	else if (rs_fact(port, "usable_near_cpus") == 0)
		rs_fix(rs_find(subject, RS_WARNING, "numa-far",
			       "The NIC is on NUMA node %d, and this process may use no CPU there.",
			       node),
		       "numactl --cpunodebind=%d --membind=%d rocescope %s", node, node,
		       strcmp(subject->host, RS_HERE) == 0 ? "run HOST" : "serve");
}

void rs_check_governors(const struct rs_subject *subject)
{
	json_t *governors =
		json_object_get(rs_facts_of_host(subject->report, subject->host), "governors");
	char slow[256] = "";
	const char *name;
	json_t *count;

	if (!json_object_size(governors))
		rs_leave_unchecked(subject, "governor",
				   "sysfs shows none, as in a virtual machine");
	json_object_foreach(governors, name, count)
		if (strcmp(name, "performance") != 0)
			rs_append(slow, sizeof(slow), "%s%s on %d", slow[0] ? ", " : "", name,
				  (int)json_integer_value(count));
	if (slow[0])
		rs_fix(rs_find(subject, RS_WARNING, "cpu-governor",
			       "The governor is %s of the CPUs. A changing CPU frequency adds to "
			       "latency, and slows small messages.",
			       slow),
		       "echo performance | sudo tee "
		       "/sys/devices/system/cpu/cpu*/cpufreq/scaling_governor");
}

void rs_check_memlock(const struct rs_subject *subject, const json_t *memlock, int64_t needed_bytes)
{
	int64_t bytes = rs_fact(memlock, "bytes");
	char need[96] = "too little for large messages or many QPs";
	json_t *fix;

	if (bytes < 0 || rs_json_get_flag(memlock, "exempt") ||
	    bytes >= (needed_bytes ? needed_bytes : RS_MAX_SIZE_BYTES))
		return;
	if (needed_bytes)
		snprintf(need, sizeof(need), "and this run needs about %lld KiB",
			 (long long)needed_bytes / KIB);
	else if (bytes <= RS_DEFAULT_SIZE_BYTES)
		snprintf(need, sizeof(need), "which a default run's buffer alone uses up");
	fix = rs_find(
		subject, bytes <= RS_DEFAULT_SIZE_BYTES ? RS_ERROR : RS_WARNING, "memlock-low",
		"Locked memory (ulimit -l) is limited to %lld KiB, %s. Raise it in the shell "
		"that starts rocescope; a service needs LimitMEMLOCK=infinity, and a container "
		"--ulimit memlock=-1.",
		(long long)bytes / KIB, need);
	if (rs_fact(memlock, "hard_bytes") < 0)
		rs_fix(fix, "ulimit -l unlimited");
	else
		rs_fix(fix, "sudo prlimit --pid $$ --memlock=unlimited");
}
