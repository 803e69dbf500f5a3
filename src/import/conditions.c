#include <math.h>
#include <string.h>

#include "base/json.h"
#include "import/run.h"

enum { IPV6_EXTRA_BYTES = 20, VLAN_BYTES = 4 };

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* 0 stands for unknown. */
static double lesser(double a, double b)
{
	return a > 0 && b > 0 ? fmin(a, b) : fmax(0, fmax(a, b));
}

/* Soft-RoCE makes its port's rate up, and its CPU is what caps it. */
static double link_gbps(const json_t *host)
{
	bool soft = strncmp(rs_json_get_text(host, "device"), "rxe", strlen("rxe")) == 0;

	return soft ? 0 : number(host, "link_gbps");
}

static double pcie_gbps(const json_t *host)
{
	double gts = number(host, "pcie_gts"), code = 128.0 / 130;

	if (gts <= 5)
		code = 8.0 / 10;
	else if (gts >= 64)
		code = 242.0 / 256;
	return gts * code * number(host, "pcie_lanes");
}

static double extra_header_bytes(const json_t *host)
{
	/* RoCE v1 has a header as long as IPv6's, but no UDP: near enough. */
	return (strchr(rs_json_get_text(host, "gid"), ':') ? IPV6_EXTRA_BYTES : 0) +
	       (json_object_get(host, "vlan") ? VLAN_BYTES : 0);
}

struct rs_conditions rs_conditions_of(const struct rs_run *run)
{
	const json_t *local = rs_run_host(run, "local"), *remote = rs_run_host(run, "remote");
	const json_t *settings = json_object_get(run->about, "settings");
	struct rs_conditions conditions = {
		.passive = rs_run_is(run, "watch"),
		.reads = strcmp(rs_json_get_text(settings, "op"), "read") == 0,
		.size_bytes = number(settings, "size_bytes"),
		.mtu_bytes = number(settings, "mtu_bytes"),
		.extra_header_bytes = extra_header_bytes(local),
		.link_gbps = lesser(link_gbps(local), link_gbps(remote)),
		.pcie_gbps = lesser(pcie_gbps(local), pcie_gbps(remote)),
		.pace_gbps = number(settings, "rate_gbps"),
	};
	enum rs_host sender = conditions.reads ? RS_REMOTE : RS_LOCAL;
	const struct rs_logged_event *event;

	conditions.limit_gbps = number(
		json_object_get(rs_run_host(run, rs_host_name(sender)), "path"), "limit_gbps");
	conditions.window_bytes =
		conditions.size_bytes * number(settings, "depth") * number(settings, "qps");
	/* A pacer posts just in time, and makes up for a gap by no more than one burst. */
	conditions.posted_bytes = lesser(conditions.window_bytes, number(settings, "burst_bytes"));
	for (size_t i = 0; (event = rs_queue_at(&run->events, i)) &&
			   conditions.limit_change_count < RS_MAX_LIMIT_CHANGES;
	     i++)
		if (event->host == sender && rs_is_qos_change(event) &&
		    strstr(event->detail, "rate limit"))
			conditions.limit_changes_s[conditions.limit_change_count++] = event->time_s;
	return conditions;
}
