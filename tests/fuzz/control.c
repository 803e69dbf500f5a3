/*
 * Whatever a peer sends, each end refuses it or goes on, and hands out only inert text. The first
 * byte's bits pick the end, whether it has a token, and whether the rest goes as it is, lengths and
 * all, or as a message for each line.
 */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/messages.h"
#include "control/messages_load.h"
#include "control/protocol.h"
#include "src/control/client_private.h"
#include "src/serve/client_session.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* In place of verbs: one port, whose device cannot be opened. */
int rs_ports_scan(struct rs_queue *ports, struct rs_error *err)
{
	static const struct rs_port port = {
		.device = "fuzz0",
		.number = 1,
		.active = true,
		.roce = true,
		.mtu_bytes = 4096,
		.gid_count = 1,
		.gids[0].v2 = true,
	};

	return rs_queue_push(ports, &port) ? 0 : rs_out_of_memory(err);
}

static void check_text(void *context, const char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			abort();
}

static const struct rs_notifier checker = { .say = check_text };

/* Takes over @json. */
static void check_json(json_t *json)
{
	json_t *clean = rs_message_clean(json_incref(json));

	if (json && !json_equal(json, clean))
		abort();
	json_decref(json);
	json_decref(clean);
}

static void send_lines(int fd, const uint8_t *data, size_t size)
{
	while (size) {
		const uint8_t *end = memchr(data, '\n', size);
		uint32_t length = end ? end + 1 - data : size;

		send(fd, &(uint32_t){ htonl(length) }, sizeof(length), MSG_DONTWAIT);
		send(fd, data, length, MSG_DONTWAIT);
		data += length;
		size -= length;
	}
}

/* As the lobby does. */
static bool greets(struct rs_pending_client *pending_client)
{
	json_t *message, *challenge = NULL;
	struct rs_error err;
	int ret;

	do {
		json_decref(challenge);
		if (rs_channel_receive(&pending_client->channel, 0, &message, &err) || !message)
			return false;
		ret = rs_handshake_receive(&pending_client->handshake, message, &challenge, &err);
		json_decref(message);
	} while (challenge);
	if (ret)
		check_text(NULL, err.cause);
	return !ret;
}

static void be_the_server(int fd)
{
	static const sig_atomic_t stop;
	const struct rs_server_config config = {
		.filter = { .port = RS_ANY, .gid_index = RS_ANY },
		.sysfs = "/nonexistent",
		.caps.clients = 1,
		.timeout_ns = 50 * RS_MS,
		.stop = &stop,
	};
	struct rs_pending_client pending_client = { .channel = rs_channel_open(fd, 0) };
	struct rs_account account;
	struct rs_error err;
	struct rs_quota *quota = rs_quota_create(&config.caps, &err);
	struct rs_server_log *log = rs_server_log_create(&checker, &err);

	if (greets(&pending_client) && !rs_account_open(quota, &account, &err))
		rs_serve_session(&pending_client, &config, account, log);
	else
		rs_channel_close(&pending_client.channel);
	rs_server_log_destroy(log);
	rs_quota_destroy(quota);
}

/* Takes over @message. */
static void read_as_a_load_does(json_t *message)
{
	static struct rs_load_totals standing = { .qp_count = 1 };
	struct rs_progress progress;
	struct rs_error err;

	rs_load_totals_from_json(message, &standing, &err);
	rs_report_from_json(json_array_get(json_object_get(message, "reports"), 0), 1, &progress,
			    &err);
	check_json(message);
}

static void run(struct rs_client *client, struct rs_error *err)
{
	static const struct rs_setup setup = { .flow.qps = 1 };
	struct rs_host_event change;
	struct rs_remote_end remote;
	json_t *message;

	if (rs_client_setup(client, &setup, &remote, &checker, err))
		return;
	check_json(remote.facts);
	check_json(rs_qos_to_json(&remote.qos));
	rs_client_finish(client, RS_SECOND, 0, err);
	check_json(rs_client_take_outcome(client));
	rs_client_relay_notices(client, &checker);
	while (rs_client_next_change(client, &change))
		check_text(NULL, change.text);
	while ((message = rs_client_next_message(client)))
		read_as_a_load_does(message);
}

static void be_the_client(int fd)
{
	struct rs_sample_queue sample_queue = RS_SAMPLE_QUEUE_INIT;
	struct rs_error err = { 0 };
	struct rs_client *client;
	struct rs_sample *samples;
	char ports[768];

	client = rs_client_open(fd, "host", &sample_queue, &err);
	if (client) {
		rs_ports_describe(rs_client_remote_ports(client), ports, sizeof(ports));
		check_text(NULL, ports);
		run(client, &err);
	}
	check_text(NULL, err.cause);
	check_text(NULL, err.remedy);
	rs_client_close(client);
	samples = rs_sample_queue_take(&sample_queue);
	for (const struct rs_sample *sample = samples; sample; sample = sample->next)
		for (size_t i = 0; i < sample->count; i++)
			check_text(NULL, sample->readings[i].name);
	rs_sample_destroy(samples);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	enum { CLIENT = 1, RAW = 2, TOKEN = 4 };
	struct rs_error err;
	int fds[2];

	if (!size || socketpair(AF_UNIX, SOCK_STREAM, 0, fds))
		return 0;
	setenv(RS_TOKEN_VARIABLE, "correct horse battery", 1);
	if (rs_token_load(&(struct rs_token_options){ .none = !(data[0] & TOKEN) }, &err))
		abort();
	if (data[0] & RAW)
		send(fds[0], data + 1, size - 1, MSG_DONTWAIT);
	else
		send_lines(fds[0], data + 1, size - 1);
	shutdown(fds[0], SHUT_WR);
	(data[0] & CLIENT ? be_the_client : be_the_server)(fds[1]);
	close(fds[0]);
	return 0;
}
