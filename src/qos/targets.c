#include "qos/targets.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "readers.h"
#include "sources/netdev.h"

struct search {
	const struct rs_qos_choice *choice;
	struct rs_queue *found;
	char all[512]; /* Every port, for a message. */
	bool out_of_memory;
};

static void add(struct search *search, struct rs_qos_target target, const char *netdev)
{
	rs_copy_printable(target.netdev, sizeof(target.netdev), netdev);
	search->out_of_memory |= !rs_queue_push(search->found, &target);
}

static bool shares_a_netdev(struct rs_source_port port, const char *netdev)
{
	struct rs_netdevs own = rs_physical_netdevs(&port), named;

	port.netdev = netdev;
	named = rs_physical_netdevs(&port);
	for (size_t i = 0; i < own.count; i++)
		if (strcmp(own.names[i], named.names[0]) == 0)
			return true;
	return false;
}

static void visit_port(void *context, const struct rs_source_port *port)
{
	struct search *search = context;
	const struct rs_qos_choice *choice = search->choice;
	struct rs_qos_target target = { .port = port->port };

	if (choice->port != target.port && rs_is_representor(port))
		return;
	rs_copy_printable(target.device, sizeof(target.device), port->device);
	rs_append(search->all, sizeof(search->all), "%s%s/%u", search->all[0] ? ", " : "",
		  target.device, target.port);
	if ((choice->device && strcmp(choice->device, target.device) != 0) ||
	    (choice->port != RS_ANY && choice->port != target.port) ||
	    (choice->netdev && !choice->device && !shares_a_netdev(*port, choice->netdev)))
		return;
	target.infiniband =
		rs_sysfs_holds(rs_sysfs_port_file(port, "link_layer").text, "InfiniBand");
	add(search, target, choice->netdev);
}

static bool netdev_has(const struct search *search, const char *netdev, const char *name)
{
	return rs_is_folder(
		rs_path("%s/class/net/%s/%s", rs_sysfs_root(search->choice->sysfs), netdev, name)
			.text);
}

static void visit_netdev(void *context, const char *name)
{
	struct search *search = context;

	if (netdev_has(search, name, "ecn") || netdev_has(search, name, "qos"))
		add(search, (struct rs_qos_target){ 0 }, name);
}

static bool is_netdev(const struct search *search, const char *name)
{
	return name[0] && strlen(name) < IF_NAMESIZE && !strchr(name, '/') &&
	       (netdev_has(search, name, "") || if_nametoindex(name));
}

static int explain(const struct search *search, struct rs_error *err)
{
	const struct rs_qos_choice *choice = search->choice;
	char asked[128] = "", device[RS_DEVICE_NAME_SIZE];

	if (!choice->device && choice->port == RS_ANY)
		return rs_fail(err, ENODEV,
			       "load the NIC's RDMA driver, name a netdev with --netdev, or read "
			       "saved mlnx_qos output with --from",
			       "there is no RDMA port in %s/class/infiniband",
			       rs_sysfs_root(search->choice->sysfs));
	rs_copy_printable(device, sizeof(device), choice->device);
	if (is_netdev(search, device))
		return rs_refuse(err, "name it with --netdev", "%s is a netdev, not an RDMA device",
				 device);
	if (choice->port != RS_ANY)
		rs_append(asked, sizeof(asked), "port %d%s", (int)choice->port,
			  choice->device ? " of " : "");
	return rs_refuse(err, "choose among those with -d and -i, or name a netdev with --netdev",
			 "there is no %s%s; the RDMA ports are: %s", asked, device,
			 search->all[0] ? search->all : "none");
}

int rs_qos_find_targets(const struct rs_qos_choice *choice, struct rs_queue *targets,
			struct rs_error *err)
{
	struct search search = { choice,

				 .found = targets };
	const char *root = rs_sysfs_root(choice->sysfs);
	char shown[64];

	rs_copy_printable(shown, sizeof(shown), choice->netdev);
	if (choice->netdev && !is_netdev(&search, choice->netdev))
		return rs_refuse(err, "`ip link` lists them",
				 "there is no netdev \"%s\" in this network namespace", shown);
	rs_sysfs_visit_ports(choice->sysfs, visit_port, &search);
	if (!targets->count && !choice->device && choice->port == RS_ANY) {
		/* A container may be given a NIC's netdev without its RDMA device. */
		if (choice->netdev)
			add(&search, (struct rs_qos_target){ 0 }, choice->netdev);
		else
			rs_visit_folder(rs_path("%s/class/net", root).text, visit_netdev, &search);
	}
	if (search.out_of_memory)
		return rs_out_of_memory(err);
	return targets->count ? 0 : explain(&search, err);
}
