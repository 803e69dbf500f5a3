/* Opens and closes the control connection, and makes single requests. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "client_private.h"
#include "control/handshake.h"
#include "control/messages.h"
#include "control/protocol.h"
#include "memory/gpu.h"

/* Taken before any load, while the path is still empty. */
enum { FIRST_PINGS = 8 };

int rs_client_explain_failure(const struct rs_client *client, struct rs_error *err)
{
	if (err->code == ENOKEY)
		rs_token_set_remedy(client->host, err);
	if (err->code == EREMOTEIO || err->code == ENOKEY)
		return rs_fail(err, EREMOTEIO, err->remedy, "the server at %s says: %s",
			       client->host, err->cause);
	if (err->code == EKEYREJECTED || err->code == EPROTONOSUPPORT)
		return rs_fail(err, err->code, err->remedy, "will not use the server at %s: %s",
			       client->host, err->cause);
	return rs_fail(err, err->code,
		       err->remedy[0]
			       ? err->remedy
			       : "check that `rocescope serve` still runs there, and that the "
				 "host and the network are up; then run again",
		       "lost the server at %s: %s", client->host, err->cause);
}

int rs_client_timed_out(int64_t ns, struct rs_error *err)
{
	return rs_fail(err, ETIMEDOUT, NULL, "no answer for %.0f s", rs_seconds(ns));
}

json_t *rs_client_exchange(struct rs_client *client, json_t *request, const char *answer_type,
			   int64_t limit_ns, struct rs_error *err)
{
	int64_t deadline_ns = rs_now_ns() + limit_ns, extra_ns = 0;
	int ret = rs_channel_send(&client->channel, request, err);

	while (!ret) {
		json_t *message;

		ret = rs_client_receive(client, deadline_ns + extra_ns, &message, err);
		if (!ret && message && (!answer_type || rs_message_is(message, answer_type)))
			return message;
		if (rs_message_is(message, RS_STARTING_GPU))
			extra_ns = RS_GPU_START_NS;
		json_decref(message);
		if (!ret && rs_now_ns() > deadline_ns + extra_ns)
			ret = rs_client_timed_out(limit_ns + extra_ns, err);
	}
	return NULL;
}

static int do_handshake(struct rs_client *client, struct rs_error *err)
{
	struct rs_handshake handshake = { 0 };
	json_t *answer = rs_handshake_hello(&handshake, err);
	bool ok;

	if (answer)
		answer = rs_client_exchange(client, answer, NULL, RS_SERVER_SILENCE_NS, err);
	if (rs_message_is(answer, "challenge")) {
		json_t *proof = rs_handshake_proof(&handshake, answer, err);

		json_decref(answer);
		answer = proof ? rs_client_exchange(client, proof, NULL, RS_SERVER_SILENCE_NS, err)
			       : NULL;
	}
	ok = answer && !rs_handshake_check_server(&handshake, answer, err) &&
	     !rs_ports_from_json(json_object_get(answer, "ports"), &client->remote_ports, err);
	json_decref(answer);
	for (int i = 0; ok && i < FIRST_PINGS; i++) {
		answer = rs_client_exchange(client, rs_ping_to_json(), "pong", RS_SERVER_SILENCE_NS,
					    err);
		ok = answer != NULL;
		json_decref(answer);
	}
	return ok ? 0 : rs_client_explain_failure(client, err);
}

struct rs_client *rs_client_open(int fd, const char *host, struct rs_sample_queue *sample_queue,
				 struct rs_error *err)
{
	struct rs_client *client = calloc(1, sizeof(*client));

	if (!client) {
		close(fd);
		rs_out_of_memory(err);
		return NULL;
	}
	rs_copy_printable(client->host, sizeof(client->host), host);
	client->channel = rs_channel_open(fd, RS_SERVER_SILENCE_NS);
	client->server_address = rs_tcp_peer_name(fd);
	client->remote_ports = RS_QUEUE_OF(struct rs_port);
	client->known_values = json_object();
	client->outgoing = json_array();
	client->incoming = json_array();
	client->sample_queue = sample_queue;
	client->notices = client->changes = client->nic_events = RS_QUEUE_OF(struct rs_host_event);
	pthread_mutex_init(&client->lock, NULL);
	if (do_handshake(client, err)) {
		rs_client_close(client);
		return NULL;
	}
	return client;
}

struct rs_client *rs_client_connect(const char *host, int64_t tcp_port,
				    struct rs_sample_queue *sample_queue, struct rs_error *err)
{
	int fd = rs_tcp_connect(host, tcp_port, err);

	return fd < 0 ? NULL : rs_client_open(fd, host, sample_queue, err);
}

int64_t rs_client_remote_ahead_ns(const struct rs_client *client)
{
	return client->remote_ahead_ns;
}

json_t *rs_client_ask(struct rs_client *client, json_t *request, const char *answer_type,
		      int64_t limit_ns, struct rs_error *err)
{
	json_t *answer = rs_client_exchange(client, request, answer_type, limit_ns, err);

	if (!answer)
		rs_client_explain_failure(client, err);
	return answer;
}

struct rs_queue *rs_client_remote_ports(struct rs_client *client)
{
	return &client->remote_ports;
}

const struct in6_addr *rs_client_server_address(const struct rs_client *client)
{
	return &client->server_address.address;
}

void rs_client_close(struct rs_client *client)
{
	struct rs_error ignored;

	if (!client)
		return;
	rs_client_finish(client, RS_HEARTBEAT_NS, 0, &ignored);
	rs_channel_close(&client->channel);
	rs_queue_free(&client->remote_ports);
	json_decref(client->known_values);
	json_decref(client->outgoing);
	json_decref(client->incoming);
	json_decref(client->outcome);
	rs_queue_free(&client->notices);
	rs_queue_free(&client->changes);
	rs_queue_free(&client->nic_events);
	pthread_mutex_destroy(&client->lock);
	free(client);
}
