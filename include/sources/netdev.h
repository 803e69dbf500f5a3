/* A GID may belong to a VLAN or a bond, but counters and DCB live on the netdevs below it. */
#pragma once

#include <net/if.h>

#include "sources/source.h"

enum { RS_MAX_NETDEVS = 16 };

struct rs_netdevs {
	size_t count; /* 0 if the port has none, or it is in another network namespace. */
	char names[RS_MAX_NETDEVS][IF_NAMESIZE]; /* Several for a bond. */
	bool hidden;				 /* It has one, in another network namespace. */
};

/* In the order of their names. A netdev that a --sysfs tree lacks is taken to be physical. */
struct rs_netdevs rs_physical_netdevs(const struct rs_source_port *port);

/* Whether @netdev is a bond's backup. Such members come last among the physical netdevs. */
bool rs_is_backup(const struct rs_source_port *port, const char *netdev);

/*
 * mlx5 then gives the device a port for each representor, and no GIDs. Sysfs does not say which
 * port is the uplink's, so the first represents the device, with the uplink's state and counters.
 */
bool rs_is_switchdev(const struct rs_source_port *port);

static inline bool rs_is_representor(const struct rs_source_port *port)
{
	return port->port > 1 && rs_is_switchdev(port);
}

struct rs_netdev_name {
	char text[IF_NAMESIZE];
};

/* The uplink's netdev, or the bond that it is in. Empty outside switchdev mode. */
struct rs_netdev_name rs_switchdev_uplink(const struct rs_source_port *port);

/* Of the GID's netdev, or of the VLAN below it. Negative if none, and under --sysfs. */
int rs_vlan_id(const struct rs_source_port *port);
