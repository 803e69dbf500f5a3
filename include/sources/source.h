/* Something that counters can be read from. A backend is one file and one table. */
#ifndef RS_SOURCES_SOURCE_H
#define RS_SOURCES_SOURCE_H

#include "base/error.h"
#include "sources/sample.h"

struct rs_source_port {
	const char *sysfs; /* Stands in for /sys; NULL for the kernel's own, netlink included. */
	const char *device;
	unsigned port;
	const char *netdev; /* Of the GID in use, which may be a VLAN or a bond; NULL for the port's
			       own. */
};

struct rs_source_ops {
	const char *source; /* RS_SOURCE_... */
	const char *method; /* "netlink", "sysfs" */
	bool holds_rtnl;    /* A read holds up every change to the host's network. */
	/*
	 * Negative if the port has no such counters. Sets how often a read can give news. Borrows
	 * @port until the close.
	 */
	int (*open)(const struct rs_source_port *port, void **state, int64_t *min_pace_ns,
		    struct rs_error *err);
	/* Adds raw totals to @sample. */
	int (*read)(void *state, struct rs_sample *sample, struct rs_error *err);
	void (*close)(void *state);
};

extern const struct rs_source_ops rs_netlink_driver_source;
extern const struct rs_source_ops rs_sysfs_driver_source;
extern const struct rs_source_ops rs_sysfs_port_source;
extern const struct rs_source_ops rs_ethtool_source;
extern const struct rs_source_ops rs_standard_source;
extern const struct rs_source_ops rs_netdev_source;

#endif
