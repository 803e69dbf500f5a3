/* Where a NIC sits in its host, which shows what it shares with the others. */
#pragma once

#include <jansson.h>

/* Adds to @rail those known of numa_node and pcie_root_port. @sysfs may be NULL. */
void rs_add_rail_topology(json_t *rail, const char *sysfs, const char *device);
