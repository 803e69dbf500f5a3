/* Gathers both hosts' facts, pairs their ports as a run would, and tries each path. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "control/client.h"
#include "doctor/mtu_probe.h"
#include "findings.h"
#include "gatherers.h"

#define ANSWER_NS (20 * RS_SECOND)
/* Together they outlast one lost ARP request. */
#define ROUND_NS (100 * RS_MS)
enum { MAX_ROUNDS = 15 };
/* Longer datagrams count as dropped once this many of the shortest, sent after them, have come. */
enum { MIN_SHORT_DATAGRAMS = 5 };
/* A server gives a client without a run one minute. */
#define ALL_PATHS_NS (40 * RS_SECOND)

struct session {
	const struct rs_doctor_config *config;
	json_t *report;
	struct rs_client *client;
	int64_t paths_deadline_ns;
	struct rs_queue ports, remote_ports; /* Those that a run could use. */
	struct rs_error failure;	     /* Of the connection; its code is 0 until then. */
};

/* Takes over @request. A new object, or NULL. */
static json_t *ask(struct session *session, const char *what, json_t *request)
{
	json_object_update_new(request, json_pack("{ss ss}", "type", "inspect", "what", what));
	if (!session->failure.code)
		return rs_client_ask(session->client, request, "inspected", ANSWER_NS,
				     &session->failure);
	json_decref(request);
	return NULL;
}

static json_t *describe_end(const struct rs_port *port, const struct rs_gid *gid)
{
	json_t *end = json_pack("{ss si}", "device", port->device, "port", port->number);

	if (gid)
		json_object_update_new(end,
				       json_pack("{si ss ss si}", "gid_index", gid->index, "gid",
						 rs_format_gid(&gid->address).text, "netdev",
						 gid->netdev, "mtu_bytes", port->mtu_bytes));
	return end;
}

/* The largest RDMA MTU that came through, or 0 if too few arrived to decide. */
static int64_t largest_carried(struct session *session, int fd, const struct rs_path_target *target,
			       int64_t mtu_bytes)
{
	int64_t largest = 0;
	int short_datagrams = 0;

	for (int round = 0; round < MAX_ROUNDS && !session->failure.code; round++) {
		json_t *answer, *received;

		rs_path_send(fd, target, mtu_bytes);
		rs_sleep_ns(ROUND_NS);
		answer = ask(session, "heard", json_object());
		for (size_t i = 0; (received = rs_json_get_item(answer, "heard", i)); i++) {
			int64_t bytes = json_integer_value(received);

			short_datagrams += bytes == RS_MIN_MTU_BYTES;
			if (rs_is_mtu(bytes) && bytes > largest && bytes <= mtu_bytes)
				largest = bytes;
		}
		json_decref(answer);
		if (largest == mtu_bytes || short_datagrams >= MIN_SHORT_DATAGRAMS)
			return largest;
	}
	return 0;
}

/* Some switches set the MTU for each class of traffic. */
static int tos_of_a_run(const struct session *session, const json_t *end)
{
	const struct rs_qos qos = rs_qos_from_json(
		json_object_get(rs_facts_of_end(session->report, RS_HERE, end), "qos"));

	return rs_qos_default_tos(&qos, getenv("NCCL_IB_TC"), &(struct rs_notifier){ 0 }).tos;
}

static json_t *not_tried(const char *why)
{
	return json_pack("{so}", "why", rs_json_text(why));
}

static json_t *try_path(struct session *session, const struct rs_pairing *pair,
			const json_t *local_port, const json_t *listener)
{
	const struct rs_path_target target = { pair->gid[1]->address,
					       (unsigned)rs_fact(listener, "udp_port"),
					       (uint32_t)rs_fact(listener, "token") };
	unsigned local = pair->port[0]->mtu_bytes, remote = pair->port[1]->mtu_bytes;
	int64_t mtu_bytes = local < remote ? local : remote, carried_bytes;
	struct rs_error err;
	int fd;

	if (!listener)
		return not_tried("it needs the server's help");
	if (!target.udp_port || target.udp_port > UINT16_MAX)
		return not_tried(rs_json_get_text(listener, "why"));
	if (rs_json_get_flag(json_object_get(local_port, "route"), "same_host") &&
	    !IN6_ARE_ADDR_EQUAL(&pair->gid[0]->address, &target.address))
		return not_tried("both ports are this host's, so UDP would not cross the wire");
	if (rs_now_ns() > session->paths_deadline_ns)
		return not_tried("other paths took too long: name this port with -d");
	fd = rs_path_open(pair->gid[0], tos_of_a_run(session, local_port), &err);
	if (fd < 0)
		return not_tried(err.cause);
	carried_bytes = largest_carried(session, fd, &target, mtu_bytes);
	close(fd);
	if (!carried_bytes)
		return not_tried(
			"too few UDP datagrams arrived, of any size: a firewall drops them, "
			"or the two addresses do not reach each other");
	return json_pack("{sI sI}", "tried_mtu_bytes", (json_int_t)mtu_bytes, "mtu_bytes",
			 (json_int_t)carried_bytes);
}

static void examine_pair(struct session *session, const struct rs_pairing *pair, json_t *entry)
{
	json_t *local_port = describe_end(pair->port[0], pair->gid[0]);
	json_t *remote_port = describe_end(pair->port[1], pair->gid[1]), *request, *answer;

	json_object_update_new(entry, json_pack("{so so ss}", RS_HERE, local_port, RS_THERE,
						remote_port, "paired_by", pair->reason));
	if (!pair->port[0]->roce || !pair->gid[0] || !pair->gid[1])
		return;
	json_object_set_new(local_port, "route",
			    rs_gather_route(pair->gid[0], &pair->gid[1]->address));
	request = json_pack("{ss si si ss}", "device", pair->port[1]->device, "port",
			    pair->port[1]->number, "gid_index", pair->gid[1]->index, "peer",
			    rs_format_gid(&pair->gid[0]->address).text);
	answer = ask(session, "path", request);
	json_object_set(remote_port, "route", json_object_get(answer, "route"));
	json_object_set_new(entry, "path", try_path(session, pair, local_port, answer));
	json_decref(answer);
}

/* Among several ports, one without a match may not be intended to reach that host at all. */
static bool is_intended(const struct session *session, const struct rs_pairing *pair)
{
	return session->ports.count == 1 ||
	       strcmp(pair->port[0]->device, pair->port[1]->device) == 0 ||
	       (pair->gid[0] && pair->gid[1] && rs_subnets_overlap(pair->gid[0], pair->gid[1]));
}

static json_t *pair_port(struct session *session, const struct rs_port *port,
			 const struct rs_error *no_remote_port)
{
	const struct rs_port *down =
		rs_ports_partner_if_down(port, rs_client_remote_ports(session->client));
	json_t *entry = json_pack("{so}", RS_HERE, describe_end(port, NULL));
	struct rs_error err = *no_remote_port;
	struct rs_pairing pair = { 0 };

	if (down && !session->config->remote.device) {
		json_object_set_new(entry, RS_THERE, describe_end(down, NULL));
		rs_fail(&err, ENETDOWN, NULL, "its remote port, %s/%u, is down: %s", down->device,
			down->number, down->state);
	} else if (!err.code &&
		   !rs_ports_pair(port, &session->remote_ports,
				  rs_client_server_address(session->client), &pair, &err)) {
		if (is_intended(session, &pair)) {
			examine_pair(session, &pair, entry);
			return entry;
		}
		rs_fail(&err, ENOENT, "name the two with -d and --remote-dev",
			"no remote port has its subnet or its name");
	}
	json_object_update_new(entry, json_pack("{so so}", "why", rs_json_text(err.cause), "remedy",
						rs_json_text(err.remedy)));
	return entry;
}

static void pair_ports(struct session *session, json_t *pairs)
{
	const struct rs_doctor_config *config = session->config;
	struct rs_error no_remote_port = { 0 }, ignored;
	const struct rs_port *port;

	/* The ports' own findings say why there is none. */
	if (rs_ports_scan(&session->ports, &ignored) ||
	    rs_ports_select(&session->ports, &config->local, "this host", &ignored))
		return;
	for (size_t i = 0; (port = rs_queue_at(rs_client_remote_ports(session->client), i)); i++)
		rs_queue_push(&session->remote_ports, port);
	rs_ports_select(&session->remote_ports, &config->remote, config->host, &no_remote_port);
	for (size_t i = 0; i < RS_MAX_EXAMINED_PORTS && (port = rs_queue_at(&session->ports, i));
	     i++)
		json_array_append_new(pairs, pair_port(session, port, &no_remote_port));
}

/* Whoever names one port here does not ask about the remote host's others. */
static json_t *remote_ports_wanted(const struct rs_doctor_config *config, const json_t *pairs)
{
	const json_t *remote_port = json_object_get(json_array_get(pairs, 0), RS_THERE);

	if (config->remote.device)
		return json_pack("{ss sI}", "device", config->remote.device, "port",
				 (json_int_t)config->remote.port);
	if (remote_port && json_array_size(pairs) == 1 &&
	    (config->local.device || config->local.port != RS_ANY))
		return json_pack("{ss sI}", "device", rs_json_get_text(remote_port, "device"),
				 "port", (json_int_t)rs_fact(remote_port, "port"));
	return json_object();
}

/* A real server sends no more, and the checks compare each with each. */
static void trim(json_t *list)
{
	while (json_array_size(list) > RS_MAX_EXAMINED_PORTS)
		json_array_remove(list, json_array_size(list) - 1);
}

static void examine_remote_host(struct session *session, json_t *server)
{
	json_t *pairs = json_object_get(session->report, "pairs"), *answer, *host;
	struct rs_error ignored;

	json_object_set_new(server, "inspects", json_true());
	session->paths_deadline_ns = rs_now_ns() + ALL_PATHS_NS;
	pair_ports(session, pairs);
	answer = ask(session, "host", remote_ports_wanted(session->config, pairs));
	host = json_object_get(answer, "host");
	trim(json_object_get(host, "ports"));
	trim(json_object_get(host, "shared_subnets"));
	if (json_is_object(host))
		json_object_set(json_object_get(session->report, "hosts"), RS_THERE, host);
	json_decref(answer);
	/* Or its log would show a client that vanished. */
	if (!session->failure.code)
		json_decref(rs_client_ask(session->client, json_pack("{ss}", "type", "stop"),
					  "stopped", ANSWER_NS, &ignored));
}

static void examine_server(const struct rs_doctor_config *config, json_t *report)
{
	struct session session = { config, report, .ports = RS_QUEUE_OF(struct rs_port),
				   .remote_ports = RS_QUEUE_OF(struct rs_port) };
	json_t *server = json_pack("{so sI}", "host", rs_json_text(config->host), "tcp_port",
				   (json_int_t)config->tcp_port);
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;

	session.client =
		rs_client_connect(config->host, config->tcp_port, &sample_queue, &session.failure);
	if (session.client) {
		session.failure.code = 0;
		examine_remote_host(&session, server);
	}
	if (session.failure.code)
		json_object_update_new(
			server, json_pack("{so so sb}", "why", rs_json_text(session.failure.cause),
					  "remedy", rs_json_text(session.failure.remedy), "refused",
					  session.failure.code == EREMOTEIO ||
						  session.failure.code == EPROTONOSUPPORT ||
						  session.failure.code == EKEYREJECTED));
	json_object_set_new(report, "server", server);
	rs_client_close(session.client);
	rs_sample_destroy(rs_sample_queue_take(&sample_queue));
	rs_queue_free(&session.ports);
	rs_queue_free(&session.remote_ports);
}

static int check_named(const json_t *report, const char *host, const char *options,
		       struct rs_error *err)
{
	const char *others = rs_json_get_text(rs_facts_of_host(report, host), "other_ports");

	if (!others[0])
		return 0;
	return rs_fail(err, ENODEV, "name one of those, or none to examine them all",
		       "no RDMA port matches %s; there is %s", options, others);
}

json_t *rs_examine(const struct rs_doctor_config *config, struct rs_error *err)
{
	json_t *report = json_pack("{s{so} s[]}", "hosts", RS_HERE,
				   rs_gather_host(&config->local, config->sysfs), "pairs");
	int ret = report ? check_named(report, RS_HERE, "-d and -i", err) : rs_out_of_memory(err);

	if (!ret && config->host) {
		examine_server(config, report);
		ret = check_named(report, RS_THERE, "--remote-dev", err);
	}
	if (!ret)
		return report;
	json_decref(report);
	return NULL;
}
