#include "sources/netdev.h"

#include <ctype.h>
#include <dirent.h>
#include <linux/if_vlan.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "sources/sysfs.h"

#define LOWER "lower_"
/* Of one stack. It also ends the walk through a --sysfs tree whose links form a loop. */
enum { MAX_STACKED = 256 };

struct stack {
	size_t count;
	struct layer {
		char name[IF_NAMESIZE];
		bool lowest;
	} layers[MAX_STACKED]; /* The GID's netdev first. */
};

static void add_layer(struct stack *stack, const char *name)
{
	for (size_t i = 0; i < stack->count; i++)
		if (strcmp(stack->layers[i].name, name) == 0)
			return;
	if (name[0] && stack->count < MAX_STACKED)
		rs_copy_printable(stack->layers[stack->count++].name, IF_NAMESIZE, name);
}

static int is_lower(const struct dirent *entry)
{
	return strncmp(entry->d_name, LOWER, strlen(LOWER)) == 0;
}

static bool is_roce(const struct rs_source_port *port)
{
	return rs_sysfs_holds(rs_sysfs_port_file(port, "link_layer").text, "Ethernet");
}

bool rs_is_switchdev(const struct rs_source_port *port)
{
	/* In no other mode does mlx5 keep this counter for the device instead of for each port. */
	return rs_exists(rs_sysfs_device_file(port, "hw_counters/rx_write_requests").text) &&
	       is_roce(port);
}

struct uplink_search {
	const struct rs_source_port *port;
	struct rs_netdev_name found;
};

/* The uplink is "p0". Representors lie beside it, as "pf0vf1", "pf0sf2" or "c1pf0". */
static void visit_netdev(void *context, const char *netdev)
{
	struct uplink_search *search = context;
	char name[32];

	rs_read_line(rs_sysfs_netdev_file(search->port, netdev, "phys_port_name").text, name,
		     sizeof(name));
	if (name[0] == 'p' && isdigit((unsigned char)name[1]))
		rs_copy_printable(search->found.text, IF_NAMESIZE, netdev);
}

struct rs_netdev_name rs_switchdev_uplink(const struct rs_source_port *port)
{
	struct uplink_search search = { .port = port };
	struct rs_path master;

	if (!rs_is_switchdev(port))
		return search.found;
	rs_visit_folder(rs_sysfs_device_file(port, "device/net").text, visit_netdev, &search);
	if (rs_exists(rs_sysfs_netdev_file(port, search.found.text, "bonding_slave").text) &&
	    realpath(rs_sysfs_netdev_file(port, search.found.text, "master").text, master.text))
		rs_copy_printable(search.found.text, IF_NAMESIZE, basename(master.text));
	return search.found;
}

static struct stack find_stack(const struct rs_source_port *port)
{
	struct stack stack = { 0 };
	char top[IF_NAMESIZE];

	rs_copy_printable(top, sizeof(top), port->netdev);
	if (!top[0])
		rs_read_line(rs_sysfs_port_file(port, "gid_attrs/ndevs/0").text, top, sizeof(top));
	add_layer(&stack, top[0] ? top : rs_switchdev_uplink(port).text);
	for (size_t i = 0; i < stack.count; i++) {
		struct dirent **entries = NULL;
		int count = scandir(rs_sysfs_netdev_file(port, stack.layers[i].name, "").text,
				    &entries, is_lower, alphasort);

		stack.layers[i].lowest = count <= 0;
		for (int e = 0; e < count; e++) {
			add_layer(&stack, entries[e]->d_name + strlen(LOWER));
			free(entries[e]);
		}
		free(entries);
	}
	return stack;
}

/*
 * A container has only the upper end of a macvlan, and its own "eth0" may share a name or an index
 * with the NIC's netdev outside. Neither counts a NIC's RoCE traffic, though Soft-RoCE may use one.
 */
static bool can_carry(const struct rs_source_port *port, const char *netdev)
{
	struct rs_path real;

	if (!realpath(rs_sysfs_netdev_file(port, netdev, "").text, real.text))
		return port->sysfs || if_nametoindex(netdev);
	if (!strstr(real.text, "/devices/virtual/"))
		return true;
	return (port->sysfs || rs_exists(rs_sysfs_device_file(port, "").text)) &&
	       !rs_exists(rs_sysfs_device_file(port, "device").text);
}

bool rs_is_backup(const struct rs_source_port *port, const char *netdev)
{
	return rs_sysfs_holds(rs_sysfs_netdev_file(port, netdev, "bonding_slave/state").text,
			      "backup");
}

static int active_first(const void *a, const void *b, void *port)
{
	int order = rs_is_backup(port, a) - rs_is_backup(port, b);

	return order ? order : strcmp(a, b);
}

/* A bond that the NIC does not offload leaves each member an RDMA device of its own. */
static bool is_of_another_device(const struct rs_source_port *port, const char *netdev)
{
	struct rs_path devices = rs_sysfs_netdev_file(port, netdev, "device/infiniband");

	return port->device[0] && rs_exists(rs_sysfs_device_file(port, "device").text) &&
	       rs_exists(rs_sysfs_netdev_file(port, netdev, "bonding_slave").text) &&
	       rs_exists(devices.text) &&
	       !rs_exists(rs_path("%s/%s", devices.text, port->device).text);
}

struct rs_netdevs rs_physical_netdevs(const struct rs_source_port *port)
{
	const struct stack stack = find_stack(port);
	struct rs_source_port sorted_for = *port;
	struct rs_netdevs found = { 0 };

	for (size_t i = 0; i < stack.count && found.count < RS_MAX_NETDEVS; i++)
		if (stack.layers[i].lowest && can_carry(port, stack.layers[i].name) &&
		    !is_of_another_device(port, stack.layers[i].name))
			memcpy(found.names[found.count++], stack.layers[i].name, IF_NAMESIZE);
	qsort_r(found.names, found.count, IF_NAMESIZE, active_first, &sorted_for);
	/* Every RoCE port has a netdev, though a --sysfs tree need not name it. */
	found.hidden = !found.count && is_roce(port) && (stack.count || !port->sysfs);
	return found;
}

static int read_vlan_id(const char *netdev)
{
	struct vlan_ioctl_args request = { .cmd = GET_VLAN_VID_CMD };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), ret;

	if (fd < 0)
		return -1;
	rs_copy_printable(request.device1, sizeof(request.device1), netdev);
	ret = ioctl(fd, SIOCGIFVLAN, &request);
	close(fd);
	return ret < 0 ? -1 : request.u.VID;
}

int rs_vlan_id(const struct rs_source_port *port)
{
	const struct stack stack = find_stack(port);

	for (size_t i = 0; !port->sysfs && i < stack.count; i++) {
		const char *netdev = stack.layers[i].name;

		/* On any other netdev, the ioctl could load the kernel's 8021q module. */
		if (rs_sysfs_holds(rs_sysfs_netdev_file(port, netdev, "uevent").text,
				   "DEVTYPE=vlan"))
			return read_vlan_id(netdev);
	}
	return -1;
}
