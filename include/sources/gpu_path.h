/* The GPUs on the PCI bus, and the path from a NIC to one. All from sysfs: no driver is started. */
#pragma once

#include <jansson.h>

#include "sources/source.h"

enum { RS_MAX_GPUS = 64 };

struct rs_gpu_list {
	size_t count;
	char addresses[RS_MAX_GPUS][20]; /* "0000:17:00.0" */
};

void rs_gpu_list_add(struct rs_gpu_list *gpus, const char *address);
/* NVIDIA's and AMD's. @sysfs is NULL for /sys. */
struct rs_gpu_list rs_gpus_on_bus(const char *sysfs);

/*
 * Its index in @gpus, which is not empty. NICs that are equally near several take them in turn,
 * those to which another NIC is nearer last. A NIC that is down takes none.
 */
size_t rs_nearest_gpu(const struct rs_gpu_list *gpus, const struct rs_source_port *port);

/*
 * Adds gpu_pci_address, and those known of: gpu_path ("switch", "cpu" or "sockets"); gpu_iommu, the
 * NIC's kind of IOMMU domain; gpu_acs, the bridges of a switch that redirect to the CPU, or "off";
 * gpu_link, gpu_link_gts and gpu_link_lanes, the slowest link if that is not the NIC's own.
 */
void rs_add_gpu_facts(json_t *facts, const struct rs_source_port *port, const char *address);
