/* The server's half of `doctor`. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "client_session_private.h"
#include "control/messages.h"
#include "doctor/doctor.h"
#include "doctor/gather.h"
#include "doctor/mtu_probe.h"

/* Each client has a process of its own, whose end closes this. */
static struct {
	int fd;
	struct rs_path_target target;
} listener = { .fd = -1 };

/* A client may narrow what the server offers, and never widen it. */
static struct rs_port_filter narrowed(struct rs_port_filter filter, const json_t *request)
{
	if (!filter.device)
		filter.device = json_string_value(json_object_get(request, "device"));
	if (filter.port == RS_ANY)
		filter.port = rs_fact(request, "port");
	if (filter.gid_index == RS_ANY)
		filter.gid_index = rs_fact(request, "gid_index");
	return filter;
}

static bool may_listen_on(const char *bind, const struct in6_addr *address)
{
	struct in6_addr allowed;

	return !bind || strcmp(bind, "0.0.0.0") == 0 || strcmp(bind, "::") == 0 ||
	       (rs_parse_gid(bind, &allowed) && IN6_ARE_ADDR_EQUAL(&allowed, address));
}

static int listen_on(const struct rs_gid *gid, const char *bind, struct rs_error *err)
{
	if (listener.fd >= 0)
		close(listener.fd);
	if (may_listen_on(bind, &gid->address))
		listener.fd = rs_path_listen(gid, &listener.target, err);
	else
		listener.fd =
			rs_fail(err, EPERM, NULL, "--bind keeps the server from listening on %s",
				rs_format_gid(&gid->address).text);
	return listener.fd;
}

/* The peer's address is only looked up in the routing table. */
static json_t *open_path(const json_t *request, const struct rs_server_config *config,
			 struct rs_error *err)
{
	const struct rs_port_filter filter = narrowed(config->filter, request);
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	json_t *answer = json_object();
	const struct rs_port *port = NULL;
	struct rs_error why = { 0 };
	struct in6_addr peer;
	bool ready = false;

	if (!rs_parse_gid(rs_json_get_text(request, "peer"), &peer)) {
		json_decref(answer);
		rs_malformed("peer", err);
		return NULL;
	}
	if (!rs_ports_scan(&ports, &why) &&
	    !rs_ports_select(&ports, &filter, "the remote host", &why))
		port = rs_queue_at(&ports, 0);
	if (port) {
		json_object_set_new(answer, "route", rs_gather_route(port->gids, &peer));
		ready = listen_on(port->gids, config->bind, &why) >= 0;
	}
	rs_queue_free(&ports);
	json_object_update_new(answer,
			       ready ? json_pack("{si sI}", "udp_port", listener.target.udp_port,
						 "token", (json_int_t)listener.target.token)
				     : json_pack("{so}", "why", rs_json_text(why.cause)));
	return answer;
}

json_t *rs_answer_inspect(const json_t *request, const struct rs_server_config *config,
			  struct rs_error *err)
{
	const struct rs_port_filter filter = narrowed(config->filter, request);
	const char *what = rs_json_get_text(request, "what");
	json_t *answer = NULL;

	rs_out_of_memory(err);
	if (strcmp(what, "host") == 0)
		answer = json_pack("{so}", "host", rs_gather_host(&filter, config->sysfs));
	else if (strcmp(what, "path") == 0)
		answer = open_path(request, config, err);
	else if (strcmp(what, "heard") == 0)
		answer = json_pack("{so}", "heard",
				   rs_path_heard(listener.fd, listener.target.token));
	else
		rs_malformed("what", err);
	json_object_set_new(answer, "type", json_string("inspected"));
	return answer;
}
