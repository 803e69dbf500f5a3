#include "sources/netdev.h"

#include "base/text.h"
#include "sysfs.h"

struct rs_netdevs rs_physical_netdevs(const struct rs_source_port *port)
{
	struct rs_netdevs found = { 0 };

	rs_copy_printable(found.names[0], IF_NAMESIZE, port->netdev);
	if (!found.names[0][0])
		rs_read_line(rs_sysfs_port_file(port, "gid_attrs/ndevs/0").text, found.names[0],
			     IF_NAMESIZE);
	found.count = found.names[0][0] != '\0';
	return found;
}
