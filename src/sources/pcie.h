/* One PCIe link, as the sysfs folder of the device or bridge at either end shows it. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Each is 0 if unknown. */
struct rs_pcie_link {
	double gts;
	uint64_t lanes;
};

/* @which is "current" or "max". */
struct rs_pcie_link rs_pcie_read_link(const char *folder, const char *which);
/* Adds PREFIX_gts and PREFIX_lanes. */
void rs_pcie_set_link(json_t *facts, const char *prefix, struct rs_pcie_link link);
/* A hypervisor's bridges make their links up, often as one lane at 2.5 GT/s. */
bool rs_pcie_is_emulated(const char *folder);
/* Whether @link, of @folder, is real and known, and slower than @slowest or that is unknown. */
bool rs_pcie_is_slower(const char *folder, struct rs_pcie_link link, struct rs_pcie_link slowest);
