#include "topology.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/json.h"
#include "base/units.h"

/* In /sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0, what follows the host bridge. */
static const char *cut_root_port(char *path)
{
	char *bridge = strstr(path, "/devices/"), *port, *end;

	bridge = bridge ? strstr(bridge, "/pci") : NULL;
	port = bridge ? strchr(bridge + 1, '/') : NULL;
	end = port ? strchr(port + 1, '/') : NULL;
	if (!end)
		return NULL;
	*end = '\0';
	return port + 1;
}

void rs_add_rail_topology(json_t *rail, const char *sysfs, const char *device)
{
	struct rs_path link =
		rs_path("%s/class/infiniband/%s/device", sysfs ? sysfs : "/sys", device);
	struct rs_path target;
	const char *root_port =
		realpath(link.text, target.text) ? cut_root_port(target.text) : NULL;
	char text[32];
	int64_t node;

	if (root_port)
		json_object_set_new(rail, "pcie_root_port", rs_json_text(root_port));
	if (rs_read_line(rs_path("%s/numa_node", link.text).text, text, sizeof(text)) &&
	    rs_parse_integer(text, &node) && node >= 0)
		json_object_set_new(rail, "numa_node", json_integer(node));
}
