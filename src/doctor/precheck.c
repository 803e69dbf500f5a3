#include "doctor/precheck.h"

#include <errno.h>

#include "base/json.h"
#include "findings.h"
#include "gatherers.h"
#include "memory/gpu.h"
#include "sources/gpu_path.h"
#include "sources/host_info.h"

/* The NIC's queues are locked too: for each message, a request and a completion. */
enum { QUEUE_BYTES_PER_MESSAGE = 128 };
/* Enough for four NICs in one subnet. A server can pass on only so many lines. */
enum { MAX_COMMANDS = 12 };

static void warn(const json_t *finding, const struct rs_notifier *notifier)
{
	const json_t *fix = json_object_get(finding, "fix");

	rs_notify(notifier, "%s: %s: %s", rs_json_get_text(finding, "port"),
		  rs_json_get_text(finding, "id"), rs_json_get_text(finding, "text"));
	if (json_array_size(fix) > MAX_COMMANDS) {
		rs_notify(notifier, "  fix: `rocescope doctor` lists the commands");
		return;
	}
	for (size_t i = 0; i < json_array_size(fix); i++)
		rs_notify(notifier, "  fix: %s", json_string_value(json_array_get(fix, i)));
}

/* IPv4 then tries the interface's own link, and that may work. */
static bool has_no_route(const json_t *route, const struct in6_addr *remote)
{
	return json_is_false(json_object_get(route, "has_own_route")) &&
	       !IN6_IS_ADDR_V4MAPPED(remote) &&
	       json_is_false(json_object_get(route, "same_host")) &&
	       !json_object_get(route, "leaves_by");
}

static int check_network(const struct rs_subject *subject, const struct rs_gid *gid,
			 const struct in6_addr *remote, struct rs_error *err)
{
	json_t *subnets = json_array(), *route = rs_gather_route(gid, remote);
	int ret = 0;

	rs_gather_subnet(subnets, gid);
	rs_check_subnets(subject, subnets);
	if (has_no_route(route, remote))
		ret = rs_fail(err, ENETUNREACH,
			      rs_path("sudo ip -6 route add %s via GATEWAY dev %s",
				      rs_format_gid(remote).text,
				      rs_json_get_word(route, "netdev", "NETDEV"))
				      .text,
			      "no route leads from %s to %s", rs_format_gid(&gid->address).text,
			      rs_format_gid(remote).text);
	else
		rs_check_route(subject, route);
	json_decref(subnets);
	json_decref(route);
	return ret;
}

int rs_precheck(const struct rs_port *port, const struct rs_gid *gid, const struct in6_addr *remote,
		const struct rs_flow *flow, const char *sysfs, const struct rs_notifier *notifier,
		struct rs_error *err)
{
	const struct rs_source_port source = { sysfs, port->device, port->number, gid->netdev };
	json_t *facts = rs_host_facts(&source);
	const struct rs_subject subject = { json_object(), RS_HERE, facts };
	const json_t *finding;
	int64_t gpu_address;
	int ret;

	json_object_update_new(facts,
			       json_pack("{ss si}", "device", port->device, "port", port->number));
	ret = port->roce ? check_network(&subject, gid, remote, err) : 0;
	rs_gather_memlock(facts);
	/* A dma-buf does not count as locked memory. */
	rs_check_memlock(&subject, json_object_get(facts, "memlock"),
			 (flow->gpu ? 0 : (int64_t)rs_flow_buffer_bytes(flow)) +
				 flow->qps * flow->depth * QUEUE_BYTES_PER_MESSAGE);
	if (flow->gpu && rs_gpu_locate(flow->gpu, &gpu_address, &(struct rs_error){ 0 }) >= 0) {
		rs_add_gpu_facts(facts, &source, rs_format_pci_address(gpu_address).text);
		/* The path to host memory does not limit this run. */
		json_object_del(facts, "pcie_bridge_gts");
	}
	rs_check_pcie(&subject);
	rs_check_gpu(&subject, true);
	for (size_t i = 0; (finding = rs_json_get_item(subject.report, "findings", i)); i++)
		if (!rs_json_text_is(finding, "severity", rs_severity_name(RS_NOTE)))
			warn(finding, notifier);
	json_decref(subject.report);
	json_decref(facts);
	return ret;
}
