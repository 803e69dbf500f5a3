#include "rank_ports.h"

#include <string.h>

#include "base/text.h"
#include "fleet/folder.h"

static size_t count_names(const char *list)
{
	size_t count = 1;

	for (; list && *list; list++)
		count += *list == ',';
	return count;
}

/* The filter for one name of -d's list. It borrows @device. */
static struct rs_port_filter filter_for(const struct rs_port_filter *asked, size_t index,
					char device[RS_DEVICE_NAME_SIZE])
{
	struct rs_port_filter filter = *asked;
	const char *name = asked->device;

	filter.device = NULL;
	if (!name || strcmp(name, "all") == 0)
		return filter;
	while (index--)
		name = strchr(name, ',') + 1;
	rs_copy_printable(device, RS_DEVICE_NAME_SIZE, name);
	device[strcspn(device, ",")] = '\0';
	filter.device = device;
	return filter;
}

static int pick_port(const struct rs_queue *ports, size_t turn, bool asked,
		     struct rs_listed_port *rail, struct rs_error *err)
{
	const struct rs_port *port = rs_queue_at(ports, turn % ports->count);
	char names[768];

	if (ports->count > 1 && !asked) {
		rs_ports_describe(ports, names, sizeof(names));
		return rs_refuse(err,
				 "pick one with -d DEVICE; with a rank for each port, give -d all",
				 "this host has %zu active ports: %s", ports->count, names);
	}
	rs_copy_printable(rail->device, sizeof(rail->device), port->device);
	rail->number = port->number;
	return 0;
}

static int scan_usable(const struct rs_port_filter *filter, struct rs_queue *ports,
		       struct rs_error *err)
{
	return rs_ports_scan(ports, err) ? -err->code
					 : rs_ports_select(ports, filter, "this host", err);
}

int rs_choose_rail(const struct rs_fleet_config *config, struct rs_listed_port *rail,
		   struct rs_error *err)
{
	const struct rs_port_filter *asked = &config->session.local;
	size_t names = count_names(asked->device), local_rank = config->launch.local_rank;
	char device[RS_DEVICE_NAME_SIZE];
	const struct rs_port_filter filter = filter_for(asked, local_rank % names, device);
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	int ret = scan_usable(&filter, &ports, err);

	rs_copy_printable(rail->device, sizeof(rail->device), filter.device);
	if (!ret)
		ret = pick_port(&ports, local_rank / names, asked->device != NULL, rail, err);
	rs_queue_free(&ports);
	return ret;
}

void rs_list_rank_rails(const struct rs_fleet_config *config, struct rs_queue *rails)
{
	const struct rs_port_filter *asked = &config->session.local;

	for (size_t i = 0; i < count_names(asked->device); i++) {
		char device[RS_DEVICE_NAME_SIZE];
		const struct rs_port_filter filter = filter_for(asked, i, device);
		struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
		struct rs_listed_port rail = { 0 };
		struct rs_error ignored;
		size_t count = scan_usable(&filter, &ports, &ignored) ? 0 : ports.count;

		for (size_t turn = 0; turn < count; turn++)
			if (!pick_port(&ports, turn, true, &rail, &ignored))
				rs_queue_push(rails, &rail);
		rs_queue_free(&ports);
	}
}

static bool has_port(const struct rs_queue *ports, const struct rs_listed_port *port)
{
	const struct rs_listed_port *other;

	for (size_t i = 0; (other = rs_queue_at(ports, i)); i++)
		if (other->number == port->number && strcmp(other->device, port->device) == 0)
			return true;
	return false;
}

int rs_choose_watched(const struct rs_fleet_config *config, struct rs_queue *ports,
		      struct rs_error *err)
{
	const struct rs_port_filter *asked = &config->session.local;
	int ret = 0;

	for (size_t i = 0; !ret && i < count_names(asked->device); i++) {
		char device[RS_DEVICE_NAME_SIZE];
		const struct rs_port_filter filter = filter_for(asked, i, device);
		struct rs_queue found = RS_QUEUE_OF(struct rs_listed_port);
		const struct rs_listed_port *port;

		ret = rs_list_active_ports(config->session.sysfs, &filter, &found, err);
		for (size_t j = 0; !ret && (port = rs_queue_at(&found, j)); j++)
			if (!has_port(ports, port) && !rs_queue_push(ports, port))
				ret = rs_out_of_memory(err);
		rs_queue_free(&found);
	}
	if (ret || ports->count <= RS_MAX_RANK_FOLDERS)
		return ret;
	return rs_refuse(err, "pick devices with -d",
			 "this host has %zu active ports, and one rank watches %d", ports->count,
			 RS_MAX_RANK_FOLDERS);
}
