/* Paths, values and RDMA ports in /sys, or in a --sysfs tree. */
#pragma once

#include "sources/source.h"

static inline const char *rs_sysfs_root(const char *sysfs)
{
	return sysfs ? sysfs : "/sys";
}

struct rs_path rs_sysfs_device_file(const struct rs_source_port *port, const char *name);
struct rs_path rs_sysfs_port_file(const struct rs_source_port *port, const char *name);
struct rs_path rs_sysfs_netdev_file(const struct rs_source_port *port, const char *netdev,
				    const char *name);

/* False unless the file holds one whole number that is not negative. */
bool rs_sysfs_read_count(const char *path, uint64_t *value);
/* The same, but the number may be negative or hexadecimal. */
bool rs_sysfs_read_integer(const char *path, int64_t *value);
/* Whether the file's first line is @text. */
bool rs_sysfs_holds(const char *path, const char *text);

/* The last part of the path that @link leads to, or "". */
struct rs_path rs_sysfs_link_name(struct rs_path link);

/* Visits each RDMA port, in the order of their names. */
void rs_sysfs_visit_ports(const char *sysfs,
			  void (*visit)(void *context, const struct rs_source_port *port),
			  void *context);
