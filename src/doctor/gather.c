/* Lists a host's ports from sysfs and from verbs: a port that only one of them has is a finding. */
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "gatherers.h"
#include "sources/gpu_path.h"
#include "sources/netdev.h"

/* A stuck driver takes 2 s for each port, and the other end is waiting. */
#define QOS_TIMEOUT_NS (4 * RS_SECOND)

struct scan {
	const struct rs_port_filter *filter;
	struct rs_queue offered; /* By verbs. */
	struct rs_gpu_list gpus;
	json_t *host, *names;
	int64_t qos_deadline_ns;
};

void rs_gather_number(json_t *facts, const char *key, const char *path)
{
	int64_t value;

	if (rs_sysfs_read_integer(path, &value))
		json_object_set_new(facts, key, json_integer(value));
}

static const struct rs_port *find_offered(const struct scan *scan, const struct rs_source_port *at)
{
	const struct rs_port *port;

	for (size_t i = 0; (port = rs_queue_at(&scan->offered, i)); i++)
		if (strcmp(port->device, at->device) == 0 && port->number == at->port)
			break;
	return port;
}

static void add_subnets(const struct scan *scan, const struct rs_port *port)
{
	int64_t wanted = scan->filter->gid_index;

	for (const struct rs_gid *gid = port->gids; gid < port->gids + port->gid_count; gid++)
		if (wanted == RS_ANY || wanted == gid->index)
			rs_gather_subnet(json_object_get(scan->host, "shared_subnets"), gid);
}

static json_t *describe_port(const struct scan *scan, const struct rs_source_port *at)
{
	const struct rs_port *offered = find_offered(scan, at), *port = offered;
	struct rs_port from_sysfs = { 0 };
	json_t *facts;

	if (!port && rs_read_gids(at, &from_sysfs))
		port = &from_sysfs;
	facts = rs_gather_port(*at, port, scan->filter->gid_index);
	if (scan->gpus.count)
		rs_add_gpu_facts(facts, at, scan->gpus.addresses[rs_nearest_gpu(&scan->gpus, at)]);
	if (offered)
		add_subnets(scan, offered);
	else if (!at->sysfs)
		rs_gather_access(facts, at->device);
	if (rs_json_text_is(facts, "link_layer", "Ethernet") && rs_now_ns() < scan->qos_deadline_ns)
		rs_gather_qos(facts, *at);
	return facts;
}

static void consider(void *context, const struct rs_source_port *at)
{
	struct scan *scan = context;
	const struct rs_port_filter *filter = scan->filter;
	json_t *ports = json_object_get(scan->host, "ports");
	struct rs_path name = rs_path("%s/%u", at->device, at->port);

	rs_copy_printable(name.text, sizeof(name.text), name.text);
	if (json_object_get(scan->names, name.text) ||
	    (filter->port != at->port && rs_is_representor(at)))
		return;
	json_object_set_new(scan->names, name.text, json_true());
	if ((filter->device && strcmp(filter->device, at->device) != 0) ||
	    (filter->port != RS_ANY && filter->port != at->port))
		return;
	if (json_array_size(ports) < RS_MAX_EXAMINED_PORTS)
		json_array_append_new(ports, describe_port(scan, at));
	else
		json_object_set_new(scan->host, "more_ports", json_true());
}

static void add_machine(struct scan *scan)
{
	struct rs_error ignored;
	struct utsname machine;

	/* If it fails, each port in sysfs gets its own reason. */
	rs_ports_scan(&scan->offered, &ignored);
	rs_gather_memlock(scan->host);
	json_object_set_new(scan->host, "shared_subnets", json_array());
	if (uname(&machine) == 0)
		json_object_set_new(scan->host, "hostname", rs_json_text(machine.nodename));
}

json_t *rs_gather_host(const struct rs_port_filter *filter, const char *sysfs)
{
	struct scan scan = {
		.filter = filter,
		.offered = RS_QUEUE_OF(struct rs_port),
		.gpus = rs_gpus_on_bus(sysfs),
		.host = json_pack("{s[]}", "ports"),
		.names = json_object(),
		.qos_deadline_ns = rs_now_ns() + QOS_TIMEOUT_NS,
	};
	const struct rs_port *port;
	char all[768] = "";

	if (sysfs)
		json_object_set_new(scan.host, "sysfs", rs_json_text(sysfs));
	else
		add_machine(&scan);
	rs_gather_governors(scan.host, sysfs);
	rs_sysfs_visit_ports(sysfs, consider, &scan);
	for (size_t i = 0; (port = rs_queue_at(&scan.offered, i)); i++)
		consider(&scan,
			 &(struct rs_source_port){ sysfs, port->device, port->number, NULL });
	for (void *at = json_object_iter(scan.names); at;
	     at = json_object_iter_next(scan.names, at))
		rs_append(all, sizeof(all), "%s%s", all[0] ? ", " : "", json_object_iter_key(at));
	if (all[0] && !rs_json_get_length(scan.host, "ports"))
		json_object_set_new(scan.host, "other_ports", json_string(all));
	json_decref(scan.names);
	rs_queue_free(&scan.offered);
	return scan.host;
}
