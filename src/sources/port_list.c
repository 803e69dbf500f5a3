#include "sources/port_list.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "sources/netdev.h"
#include "sources/sysfs.h"

bool rs_port_is_active(const struct rs_source_port *port)
{
	struct rs_netdev_name uplink = rs_switchdev_uplink(port);
	char state[32];

	if (uplink.text[0] &&
	    rs_read_line(rs_sysfs_netdev_file(port, uplink.text, "operstate").text, state,
			 sizeof(state)))
		return strcmp(state, "up") == 0;
	/* "4: ACTIVE". A --sysfs tree may hold nothing but counters. */
	if (rs_read_line(rs_sysfs_port_file(port, "state").text, state, sizeof(state)))
		return strstr(state, "ACTIVE") != NULL;
	return rs_is_folder(rs_sysfs_port_file(port, "").text);
}

struct search {
	const struct rs_port_filter *filter;
	struct rs_queue *ports;
	size_t matching;
	char all[768];
	bool out_of_memory;
};

static void consider(void *context, const struct rs_source_port *at)
{
	struct search *search = context;
	const struct rs_port_filter *filter = search->filter;
	struct rs_listed_port port = { .number = at->port };
	bool active;

	rs_copy_printable(port.device, sizeof(port.device), at->device);
	if (filter->port != at->port && rs_is_representor(at))
		return;
	active = rs_port_is_active(at);
	rs_append(search->all, sizeof(search->all), "%s%s/%u%s", search->all[0] ? ", " : "",
		  port.device, at->port, active ? "" : " (down)");
	if ((filter->device && strcmp(filter->device, at->device) != 0) ||
	    (filter->port != RS_ANY && filter->port != at->port))
		return;
	search->matching++;
	if (active && !rs_queue_push(search->ports, &port))
		search->out_of_memory = true;
}

int rs_list_active_ports(const char *sysfs, const struct rs_port_filter *filter,
			 struct rs_queue *ports, struct rs_error *err)
{
	struct search search = { .filter = filter, .ports = ports };

	rs_sysfs_visit_ports(sysfs, consider, &search);
	if (search.out_of_memory)
		return rs_out_of_memory(err);
	if (!search.all[0])
		return rs_fail(err, ENODEV,
			       "load the NIC's RDMA driver (`rdma link` lists what is there); a "
			       "container needs the host's /sys, mounted and given with --sysfs",
			       "there is no RDMA port in %s/class/infiniband",
			       rs_sysfs_root(sysfs));
	if (!search.matching)
		return rs_fail(err, ENODEV,
			       "name one of those (-i is the device's port, not an interval)",
			       "no RDMA port matches -d and -i; this host has %s", search.all);
	if (!ports->count)
		return rs_fail(err, ENETDOWN,
			       "bring its interface up, then check the cable and the switch port",
			       "there is no active port to watch; this host has %s", search.all);
	return 0;
}
