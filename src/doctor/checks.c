/* Puts a report's facts through every check. */
#include "base/json.h"
#include "findings.h"

#define NOT_IN_TREE "a sysfs tree does not show it"

static void check_for_devices(const struct rs_subject *subject, const json_t *host)
{
	json_t *fix;

	if (json_object_get(host, "more_ports"))
		rs_leave_unchecked(subject, "ports",
				   "there are too many for one report: name the others with -d");
	if (rs_json_get_length(host, "ports"))
		return;
	fix = rs_find(subject, RS_ERROR, "no-device",
		      "%s/class/infiniband has no RDMA port. Either the NIC's RDMA driver is not "
		      "loaded, or this is a container that does not see it.",
		      json_object_get(host, "sysfs") ? rs_json_get_text(host, "sysfs") : "/sys");
	rs_fix(fix, "lspci -k | grep -iA3 -E 'ethernet|infiniband'");
	rs_fix(fix, "sudo modprobe mlx5_ib  # Broadcom: bnxt_re; Intel: irdma");
}

static void check_host(json_t *report, const char *name)
{
	const json_t *host = rs_facts_of_host(report, name),
		     *ports = json_object_get(host, "ports");
	struct rs_subject subject = { report, name, NULL };

	if (!host)
		return;
	check_for_devices(&subject, host);
	if (json_object_get(host, "sysfs")) {
		rs_leave_unchecked(&subject, "provider", NOT_IN_TREE);
		rs_leave_unchecked(&subject, "subnets", NOT_IN_TREE);
		rs_leave_unchecked(&subject, "memlock", NOT_IN_TREE);
	}
	rs_check_subnets(&subject, json_object_get(host, "shared_subnets"));
	rs_check_memlock(&subject, json_object_get(host, "memlock"), 0);
	rs_check_governors(&subject);
	for (size_t i = 0; (subject.port = json_array_get(ports, i)); i++)
		rs_check_port(&subject);
}

static void check_server(json_t *report)
{
	const json_t *server = json_object_get(report, "server");
	const struct rs_subject local = { report, RS_HERE, NULL },
				remote = { report, RS_THERE, NULL };
	const char *why = rs_json_get_text(server, "why"),
		   *remedy = rs_json_get_text(server, "remedy");

	if (rs_json_get_flag(server, "refused"))
		rs_fix(rs_find(&remote, RS_ERROR, "server-refuses", "It is not examined: %s; %s.",
			       why, remedy),
		       "rocescope doctor");
	else if (why[0])
		rs_fix(rs_find(&remote, RS_ERROR, "server-unreachable",
			       "It is not examined: %s; %s.", why, remedy),
		       "rocescope serve -p %d", (int)rs_fact(server, "tcp_port"));
	if (!server)
		rs_leave_unchecked(
			&local, "far-end",
			"routes, the path's MTU and the remote host need `rocescope doctor "
			"HOST`, with `rocescope serve` there");
	else if (!rs_facts_of_host(report, RS_THERE))
		rs_leave_unchecked(&remote, "far-end", "the server sent no facts");
	else if (!rs_json_get_length(report, "pairs"))
		rs_leave_unchecked(&local, "pair", "no port here can be used");
}

void rs_judge(json_t *report)
{
	const json_t *pair;

	json_object_update_new(report, json_pack("{s[] s[]}", "findings", "unchecked"));
	check_host(report, RS_HERE);
	check_host(report, RS_THERE);
	check_server(report);
	for (size_t i = 0; (pair = rs_json_get_item(report, "pairs", i)); i++)
		rs_check_pair(report, pair);
	rs_check_qos(report);
}
