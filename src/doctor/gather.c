/* Lists a host's ports from sysfs and from verbs: a port that only one of them has is a finding. */
#include <string.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "gatherers.h"
#include "sources/netdev.h"

/* A stuck driver takes 2 s for each port, and the other end is waiting. */
#define QOS_TIMEOUT_NS (4 * RS_SECOND)

struct survey {
	const struct rs_port_filter *filter;
	struct rs_source_port at;
	struct rs_queue offered; /* By verbs. */
	json_t *host, *names;
	int64_t qos_deadline_ns;
};

void rs_gather_number(json_t *facts, const char *key, const char *path)
{
	char text[32];
	int64_t value;

	if (rs_read_line(path, text, sizeof(text)) && rs_parse_integer(text, &value))
		json_object_set_new(facts, key, json_integer(value));
}

static const struct rs_port *find_offered(const struct survey *survey)
{
	const struct rs_port *port;

	for (size_t i = 0; (port = rs_queue_at(&survey->offered, i)); i++)
		if (strcmp(port->device, survey->at.device) == 0 && port->number == survey->at.port)
			break;
	return port;
}

static void add_subnets(const struct survey *survey, const struct rs_port *port)
{
	int64_t wanted = survey->filter->gid_index;

	for (const struct rs_gid *gid = port->gids; gid < port->gids + port->gid_count; gid++)
		if (wanted == RS_ANY || wanted == gid->index)
			rs_gather_subnet(json_object_get(survey->host, "shared_subnets"), gid);
}

static json_t *describe_port(const struct survey *survey)
{
	const struct rs_port *offered = find_offered(survey), *port = offered;
	struct rs_port from_sysfs = { 0 };
	json_t *facts;

	if (!port && rs_read_gids(&survey->at, &from_sysfs))
		port = &from_sysfs;
	facts = rs_gather_port(survey->at, port, survey->filter->gid_index);
	if (offered)
		add_subnets(survey, offered);
	else if (!survey->at.sysfs)
		rs_gather_access(facts, survey->at.device);
	if (rs_json_text_is(facts, "link_layer", "Ethernet") &&
	    rs_now_ns() < survey->qos_deadline_ns)
		rs_gather_qos(facts, survey->at);
	return facts;
}

static void consider(struct survey *survey)
{
	const struct rs_port_filter *filter = survey->filter;
	json_t *ports = json_object_get(survey->host, "ports");
	struct rs_path name = rs_path("%s/%u", survey->at.device, survey->at.port);

	rs_copy_printable(name.text, sizeof(name.text), name.text);
	if (json_object_get(survey->names, name.text) ||
	    (filter->port != survey->at.port && rs_is_representor(&survey->at)))
		return;
	json_object_set_new(survey->names, name.text, json_true());
	if ((filter->device && strcmp(filter->device, survey->at.device) != 0) ||
	    (filter->port != RS_ANY && filter->port != survey->at.port))
		return;
	if (json_array_size(ports) < RS_MAX_EXAMINED_PORTS)
		json_array_append_new(ports, describe_port(survey));
	else
		json_object_set_new(survey->host, "more_ports", json_true());
}

static void visit_port(void *context, const char *name)
{
	struct survey *survey = context;
	int64_t number;

	if (!rs_parse_integer(name, &number) || number < 0 || number > UINT8_MAX)
		return;
	survey->at.port = (unsigned)number;
	consider(survey);
}

static void visit_device(void *context, const char *name)
{
	struct survey *survey = context;

	survey->at.device = name;
	rs_visit_folder(
		rs_path("%s/class/infiniband/%s/ports", rs_sysfs_root(survey->at.sysfs), name).text,
		visit_port, survey);
}

static void add_machine(struct survey *survey)
{
	struct rs_error ignored;
	struct utsname machine;

	/* If it fails, each port in sysfs gets its own reason. */
	rs_ports_scan(&survey->offered, &ignored);
	rs_gather_memlock(survey->host);
	json_object_set_new(survey->host, "shared_subnets", json_array());
	if (uname(&machine) == 0)
		json_object_set_new(survey->host, "hostname", rs_json_text(machine.nodename));
}

json_t *rs_gather_host(const struct rs_port_filter *filter, const char *sysfs)
{
	struct survey survey = {
		.filter = filter,
		.at.sysfs = sysfs,
		.offered = RS_QUEUE_OF(struct rs_port),
		.host = json_pack("{s[]}", "ports"),
		.names = json_object(),
		.qos_deadline_ns = rs_now_ns() + QOS_TIMEOUT_NS,
	};
	const struct rs_port *port;
	char all[768] = "";

	if (sysfs)
		json_object_set_new(survey.host, "sysfs", rs_json_text(sysfs));
	else
		add_machine(&survey);
	rs_gather_governors(survey.host, sysfs);
	rs_visit_folder(rs_path("%s/class/infiniband", rs_sysfs_root(sysfs)).text, visit_device,
			&survey);
	for (size_t i = 0; (port = rs_queue_at(&survey.offered, i)); i++) {
		survey.at.device = port->device;
		survey.at.port = port->number;
		consider(&survey);
	}
	for (void *at = json_object_iter(survey.names); at;
	     at = json_object_iter_next(survey.names, at))
		rs_append(all, sizeof(all), "%s%s", all[0] ? ", " : "", json_object_iter_key(at));
	if (all[0] && !rs_json_get_length(survey.host, "ports"))
		json_object_set_new(survey.host, "other_ports", json_string(all));
	json_decref(survey.names);
	rs_queue_free(&survey.offered);
	return survey.host;
}
