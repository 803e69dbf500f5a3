/* What holds back RDMA between a NIC and a GPU: the distance, a slow link, ACS and the IOMMU. */
#include <string.h>

#include "analysis/wire_format.h"
#include "base/json.h"
#include "findings.h"
#include "flow/gpu_choice.h"
#include "sources/host_info.h"

static void check_link(const struct rs_subject *subject, const char *gpu, enum rs_severity severity)
{
	const char *at = rs_json_get_word(subject->port, "gpu_link", "ADDRESS");
	double gts = rs_json_get_number(subject->port, "gpu_link_gts"),
	       lanes = rs_json_get_number(subject->port, "gpu_link_lanes"),
	       gbps = rs_pcie_gbps(gts, lanes) * RS_PCIE_EFFICIENCY,
	       link_gbps = rs_port_gbps(subject->port, RS_ALL_QPS);

	if (gbps > 0 && gbps < link_gbps)
		rs_fix(rs_find(subject, severity, "gpu-link",
			       "The PCIe link at %s, between it and the GPU at %s, is x%g at %g "
			       "GT/s. That carries about %.0f of the port's %g Gb/s.",
			       at, gpu, lanes, gts, gbps, link_gbps),
		       "sudo lspci -vv -s %s | grep -E 'LnkCap|LnkSta'", at);
}

static void check_acs(const struct rs_subject *subject, const char *gpu)
{
	struct rs_path bridges = rs_path("%s", rs_json_get_text(subject->port, "gpu_acs"));
	json_t *fix;
	int64_t address;
	char *rest;

	if (!bridges.text[0])
		rs_leave_unchecked(subject, "gpu-acs", "only root may read a bridge's ACS setting");
	if (!bridges.text[0] || strcmp(bridges.text, "off") == 0)
		return;
	fix = rs_find(
		subject, RS_WARNING, "gpu-acs",
		"ACS sends its traffic with the GPU at %s through the CPU, although they "
		"share a PCIe switch. Turning ACS off gives up the isolation between devices, "
		"and lasts until a reboot. Virtual machines need ACS: for them, enable ATS on "
		"the NIC instead.",
		gpu);
	for (char *bridge = strtok_r(bridges.text, " ", &rest); bridge;
	     bridge = strtok_r(NULL, " ", &rest))
		if (rs_parse_pci_address(bridge, &address))
			rs_fix(fix, "sudo setpci -s %s ECAP_ACS+0x6.w=0000",
			       rs_format_pci_address(address).text);
}

static void check_iommu(const struct rs_subject *subject)
{
	const char *type = rs_json_get_word(subject->port, "gpu_iommu", "");

	if (!type[0])
		rs_leave_unchecked(subject, "gpu-iommu",
				   "this kernel does not show the IOMMU's mode");
	else if (strncmp(type, "DMA", 3) == 0)
		rs_fix(rs_find(subject, RS_WARNING, "gpu-iommu",
			       "The IOMMU translates its addresses (%s), which can slow or break "
			       "RDMA "
			       "to a GPU. Add iommu=pt to the kernel's command line, and reboot.",
			       type),
		       "cat /proc/cmdline");
}

void rs_check_gpu(const struct rs_subject *subject, bool in_use)
{
	const char *gpu = rs_json_get_word(subject->port, "gpu_pci_address", ""),
		   *path = rs_json_get_text(subject->port, "gpu_path");
	bool shares_switch = strcmp(path, "switch") == 0;
	/* A NIC far from every GPU is probably not meant for them. */
	enum rs_severity severity = in_use || shares_switch ? RS_WARNING : RS_NOTE;

	if (!gpu[0])
		return;
	if (!path[0]) {
		rs_leave_unchecked(subject, "gpu-path",
				   "sysfs does not show the real path to a GPU, as in a virtual "
				   "machine or on NVIDIA's Grace");
		return;
	}
	if (shares_switch)
		check_acs(subject, gpu);
	else
		rs_fix(rs_find(subject, severity, "gpu-far",
			       "Its traffic with the %sGPU, at %s, passes through %s, which often "
			       "limits the rate. Use a NIC and a GPU below one PCIe switch.",
			       in_use ? "" : "nearest ", gpu,
			       strcmp(path, "cpu") == 0 ? "the CPU"
							: "the link between NUMA nodes"),
		       "lspci -tv");
	check_link(subject, gpu, severity);
	if (severity == RS_WARNING)
		check_iommu(subject);
}
