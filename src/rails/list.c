/* From -d and --remote-dev to a list of rails. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "rails/rails.h"

#define SEPARATORS ", \t\r\n"

struct names {
	size_t count;
	struct rs_rail_port ports[RS_MAX_RAILS];
};

static int too_many(struct rs_error *err)
{
	return rs_refuse(err, "list some of them, as in -d mlx5_0,mlx5_1",
			 "a run takes %d rails at most", RS_MAX_RAILS);
}

/* "mlx5_0", "mlx5_0/1" or "mlx5_0:1", in the first @length bytes of @text. */
static int parse_name(const char *option, const char *text, size_t length,
		      struct rs_rail_port *name, struct rs_error *err)
{
	char *mark;

	rs_copy_printable(name->device,
			  length < sizeof(name->device) ? length + 1 : sizeof(name->device), text);
	name->port = RS_ANY;
	mark = strpbrk(name->device, "/:");
	if (length >= sizeof(name->device) || mark == name->device ||
	    (mark && (!rs_parse_integer(mark + 1, &name->port) || name->port < 1 ||
		      name->port > UINT8_MAX)))
		return rs_refuse(err, "write it as in mlx5_0,mlx5_1/2",
				 "%s lists DEVICE or DEVICE/PORT, not \"%s\"", option,
				 name->device);
	if (mark)
		*mark = '\0';
	return 0;
}

static int parse_names(const char *option, const char *text, struct names *names,
		       struct rs_error *err)
{
	names->count = 0;
	while (*(text += strspn(text, SEPARATORS))) {
		size_t length = strcspn(text, SEPARATORS);

		if (names->count == RS_MAX_RAILS)
			return too_many(err);
		if (parse_name(option, text, length, &names->ports[names->count++], err))
			return -err->code;
		text += length;
	}
	return names->count ? 0
			    : rs_refuse(err, "write it as in mlx5_0,mlx5_1/2", "%s names no device",
					option);
}

static int compare_names(const void *first, const void *second)
{
	const struct rs_rail_port *a = first, *b = second;
	int order = strverscmp(a->device, b->device);

	return order ? order : (a->port > b->port) - (a->port < b->port);
}

/* Adds the ports that @name stands for. Those that are down too: finding them is the point. */
static int expand(const struct rs_rail_port *name, const struct rs_queue *ports,
		  struct names *names, struct rs_error *err)
{
	bool all = strcasecmp(name->device, "all") == 0;
	size_t first = names->count;
	const struct rs_port *port;

	for (size_t i = 0; (port = rs_queue_at(ports, i)); i++) {
		struct rs_rail_port found = { .port = port->number };

		if ((all ? !port->roce && !port->infiniband
			 : strcmp(port->device, name->device) != 0) ||
		    (name->port != RS_ANY && name->port != found.port))
			continue;
		if (names->count == RS_MAX_RAILS)
			return too_many(err);
		rs_copy_printable(found.device, sizeof(found.device), port->device);
		names->ports[names->count++] = found;
	}
	qsort(names->ports + first, names->count - first, sizeof(*name), compare_names);
	if (names->count > first)
		return 0;
	if (all)
		return rs_fail(err, ENODEV, "`rdma link` lists the ports; -i is a port's number",
			       "this host has no RoCE or InfiniBand port%s",
			       name->port == RS_ANY ? "" : " of that number");
	if (names->count == RS_MAX_RAILS)
		return too_many(err);
	names->ports[names->count++] = *name;
	return 0;
}

static int add_rail(struct rs_rail_list *list, const struct rs_rail_ends *rail,
		    struct rs_error *err)
{
	for (size_t i = 0; i < list->count; i++) {
		if (compare_names(&list->rails[i].local, &rail->local) != 0)
			continue;
		if (compare_names(&list->rails[i].remote, &rail->remote) == 0)
			return 0;
		return rs_refuse(err, "name each port of this host once",
				 "-d repeats %s, and --remote-dev gives it two remote ports",
				 rail->local.device);
	}
	list->rails[list->count++] = *rail;
	return 0;
}

int rs_list_rails(const struct rs_rail_words *words, const struct rs_queue *ports,
		  struct rs_rail_list *list, struct rs_error *err)
{
	struct names typed, local = { 0 }, remote = { 1, { { .port = RS_ANY } } };

	if (parse_names("-d", words->devices, &typed, err) ||
	    (words->remote_devices &&
	     parse_names("--remote-dev", words->remote_devices, &remote, err)))
		return -err->code;
	for (size_t i = 0; i < typed.count; i++) {
		if (typed.ports[i].port == RS_ANY)
			typed.ports[i].port = words->port;
		if (expand(&typed.ports[i], ports, &local, err))
			return -err->code;
	}
	if (remote.count != 1 && remote.count != local.count)
		return rs_refuse(err, "give one for each, in the same order, or one for all",
				 "-d selects %zu port%s, and --remote-dev lists %zu", local.count,
				 local.count == 1 ? "" : "s", remote.count);
	list->count = 0;
	for (size_t i = 0; i < local.count; i++)
		if (add_rail(list,
			     &(struct rs_rail_ends){ local.ports[i],
						     remote.ports[i % remote.count] },
			     err))
			return -err->code;
	return 0;
}
