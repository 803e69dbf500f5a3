/* From the setup to the stop, while a thread services the connection. */
#include "base/text.h"
#include "base/thread.h"
#include "client_private.h"
#include "control/messages.h"
#include "control/protocol.h"

/* Generous times for the server to give up on stuck sources, to connect a QP, and to pin a byte. */
#define SETUP_NS (10 * RS_SECOND)
#define SETUP_PER_QP_NS (20 * RS_MS)
#define SETUP_PER_BYTE_NS 10
/* How soon the thread notices what the main thread asks of it. */
#define POLL_NS (20 * RS_MS)

void rs_client_send(struct rs_client *client, json_t *message)
{
	pthread_mutex_lock(&client->lock);
	if (client->failed)
		json_decref(message);
	else
		json_array_append_new(client->outgoing, message);
	pthread_mutex_unlock(&client->lock);
}

static int poll_connection(struct rs_client *client, int64_t *next_ping_ns, struct rs_error *err)
{
	int64_t pace_ns = atomic_exchange(&client->new_pace_ns, 0), now_ns = rs_now_ns();
	json_t *message = NULL;
	int ret = 0;

	if (pace_ns)
		ret = rs_channel_send(
			&client->channel,
			json_pack("{ss sI}", "type", "pace", "pace_ns", (json_int_t)pace_ns), err);
	for (json_t *queued; !ret && (queued = rs_client_take_message(client, client->outgoing));)
		ret = rs_channel_send(&client->channel, queued, err);
	if (!ret && now_ns >= *next_ping_ns) {
		*next_ping_ns = now_ns + RS_HEARTBEAT_NS;
		ret = rs_channel_send(&client->channel, rs_ping_to_json(), err);
	}
	if (!ret)
		ret = rs_client_receive(client, now_ns + POLL_NS, &message, err);
	/* By the time before the wait: if we were suspended meanwhile, the silence was ours. */
	if (!ret && now_ns - client->channel.heard_ns > RS_SERVER_SILENCE_NS)
		ret = rs_client_timed_out(RS_SERVER_SILENCE_NS, err);
	json_decref(message);
	return ret;
}

static void *connection_thread(void *context)
{
	struct rs_client *client = context;
	int64_t next_ping_ns = 0;
	int ret = 0;

	while (!ret && !client->stop_timeout_ns)
		ret = poll_connection(client, &next_ping_ns, &client->failure);
	if (!ret)
		client->outcome =
			rs_client_exchange(client,
					   json_pack("{ss sI}", "type", "stop", "moved_bytes",
						     (json_int_t)client->moved_bytes),
					   "stopped", client->stop_timeout_ns, &client->failure);
	if (!client->outcome) {
		rs_client_explain_failure(client, &client->failure);
		client->failed = true;
	}
	return NULL;
}

/* Keeps numbers and short text: these go into run.json and onto the dashboard. */
static json_t *clean_facts(json_t *facts)
{
	json_t *clean = json_object(), *value;
	char name[RS_NAME_SIZE], text[128];
	const char *key;

	json_object_foreach(facts, key, value) {
		rs_copy_printable(name, sizeof(name), key);
		rs_copy_printable(text, sizeof(text), json_string_value(value));
		if (json_is_number(value))
			json_object_set(clean, name, value);
		else if (json_is_string(value))
			json_object_set_new(clean, name, json_string(text));
	}
	return clean;
}

int rs_client_setup(struct rs_client *client, const struct rs_setup *setup,
		    struct rs_remote_end *remote, const struct rs_notifier *notifier,
		    struct rs_error *err)
{
	int64_t limit_ns = SETUP_NS + setup->flow.qps * SETUP_PER_QP_NS +
			   setup->flow.size_bytes * SETUP_PER_BYTE_NS;
	json_t *ready = rs_client_exchange(client, rs_setup_to_json(setup), "ready", limit_ns, err);
	int ret;

	rs_client_relay_notices(client, notifier);
	if (!ready || rs_address_from_json(json_object_get(ready, "address"), setup->flow.qps,
					   &remote->address, err)) {
		json_decref(ready);
		return rs_client_explain_failure(client, err);
	}
	client->is_set_up = true;
	ret = rs_thread_start(&client->thread, "control", connection_thread, client, err);
	client->running = !ret;
	remote->qos = rs_qos_from_ready(ready);
	remote->facts = ret ? NULL : clean_facts(json_object_get(ready, "host"));
	json_decref(ready);
	return ret;
}

void rs_client_set_pace(struct rs_client *client, int64_t pace_ns)
{
	client->new_pace_ns = pace_ns;
}

bool rs_client_remote_port_is_up(const struct rs_client *client)
{
	return !client->remote_port_down;
}

int rs_client_check(const struct rs_client *client, struct rs_error *err)
{
	if (!client->failed)
		return 0;
	*err = client->failure;
	return -err->code;
}

int rs_client_finish(struct rs_client *client, int64_t timeout_ns, uint64_t moved_bytes,
		     struct rs_error *err)
{
	client->moved_bytes = moved_bytes;
	client->stop_timeout_ns = timeout_ns;
	if (client->running)
		pthread_join(client->thread, NULL);
	client->running = false;
	return rs_client_check(client, err);
}

json_t *rs_client_take_outcome(struct rs_client *client)
{
	if (!json_is_object(json_object_get(client->outcome, "sources")))
		json_object_del(client->outcome, "sources");
	return json_incref(client->outcome);
}
