#include "sources/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

struct rs_path rs_sysfs_device_file(const struct rs_source_port *port, const char *name)
{
	return rs_path("%s/class/infiniband/%s/%s", rs_sysfs_root(port->sysfs), port->device, name);
}

struct rs_path rs_sysfs_port_file(const struct rs_source_port *port, const char *name)
{
	return rs_sysfs_device_file(port, rs_path("ports/%u/%s", port->port, name).text);
}

struct rs_path rs_sysfs_netdev_file(const struct rs_source_port *port, const char *netdev,
				    const char *name)
{
	return rs_path("%s/class/net/%s/%s", rs_sysfs_root(port->sysfs), netdev, name);
}

/* Not every counter is a number: old kernels answer "N/A (no PMA)". */
bool rs_sysfs_read_count(const char *path, uint64_t *value)
{
	char text[32], *end;

	if (!rs_read_line(path, text, sizeof(text)) || !isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	return !errno && !end[strspn(end, " \t")];
}

bool rs_sysfs_read_integer(const char *path, int64_t *value)
{
	char text[32];

	return rs_read_line(path, text, sizeof(text)) && rs_parse_integer(text, value);
}

bool rs_sysfs_holds(const char *path, const char *text)
{
	char line[64];

	return rs_read_line(path, line, sizeof(line)) && strcmp(line, text) == 0;
}

struct rs_path rs_sysfs_link_name(struct rs_path link)
{
	char target[PATH_MAX];

	return rs_path("%s", realpath(link.text, target) ? strrchr(target, '/') + 1 : "");
}

struct walk {
	struct rs_source_port port;
	void (*visit)(void *context, const struct rs_source_port *port);
	void *context;
};

static void visit_port(void *context, const char *name)
{
	struct walk *walk = context;
	int64_t number;

	if (!rs_parse_integer(name, &number) || number < 0 || number > UINT16_MAX)
		return;
	walk->port.port = (unsigned)number;
	walk->visit(walk->context, &walk->port);
}

static void visit_device(void *context, const char *name)
{
	struct walk *walk = context;

	walk->port.device = name;
	rs_visit_folder(rs_sysfs_device_file(&walk->port, "ports").text, visit_port, walk);
}

void rs_sysfs_visit_ports(const char *sysfs,
			  void (*visit)(void *context, const struct rs_source_port *port),
			  void *context)
{
	rs_visit_folder(rs_path("%s/class/infiniband", rs_sysfs_root(sysfs)).text, visit_device,
			&(struct walk){ { .sysfs = sysfs }, visit, context });
}
