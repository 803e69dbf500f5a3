#ifndef RS_SOURCES_SYSFS_H
#define RS_SOURCES_SYSFS_H

#include "base/files.h"
#include "sources/source.h"

static inline struct rs_path rs_sysfs_device_file(const struct rs_source_port *port,
						  const char *name)
{
	return rs_path("%s/class/infiniband/%s/%s", port->sysfs ? port->sysfs : "/sys",
		       port->device, name);
}

static inline struct rs_path rs_sysfs_netdev_file(const struct rs_source_port *port,
						  const char *netdev, const char *name)
{
	return rs_path("%s/class/net/%s/%s", port->sysfs ? port->sysfs : "/sys", netdev, name);
}

static inline struct rs_path rs_sysfs_port_file(const struct rs_source_port *port, const char *name)
{
	return rs_sysfs_device_file(port, rs_path("ports/%u/%s", port->port, name).text);
}

/* False unless the file holds one whole number that is not negative. */
bool rs_sysfs_read_count(const char *path, uint64_t *value);

#endif
