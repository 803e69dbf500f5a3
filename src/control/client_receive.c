/* Handles the server's messages, and queues them for the main thread. */
#include <errno.h>

#include "base/json.h"
#include "base/text.h"
#include "client_private.h"
#include "control/messages.h"
#include "record/format.h"

/* Past these, what a server sends is dropped, so that it cannot fill our memory. */
enum { MAX_NOTICES = 32, MAX_CHANGES_WAITING = 1024 };
enum { MAX_MESSAGES_WAITING = 4096, MAX_BYTES_WAITING = 32 << 20 };
/* Of a message whose contents go into run.json. A real one has a few kilobytes. */
enum { MAX_KEPT_BYTES = 128 << 10 };

static int on_pong(struct rs_client *client, const json_t *message, struct rs_error *err)
{
	int64_t now_ns = client->channel.heard_ns, sent_ns, remote_ns;

	if (rs_get_integer(message, "ping_ns", 0, now_ns, &sent_ns, err) ||
	    rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &remote_ns, err))
		return -err->code;
	rs_clock_offset_add(&client->offset, sent_ns, remote_ns, now_ns);
	client->remote_ahead_ns = client->offset.ahead_ns;
	return 0;
}

static void keep_for_job(struct rs_client *client, const json_t *message)
{
	pthread_mutex_lock(&client->lock);
	if (!json_array_size(client->incoming))
		client->incoming_bytes = 0;
	if (json_array_size(client->incoming) < MAX_MESSAGES_WAITING &&
	    client->incoming_bytes < MAX_BYTES_WAITING) {
		json_array_append_new(client->incoming, json_deep_copy(message));
		client->incoming_bytes += client->channel.heard_bytes;
	}
	pthread_mutex_unlock(&client->lock);
}

json_t *rs_client_take_message(struct rs_client *client, json_t *list)
{
	json_t *message;

	pthread_mutex_lock(&client->lock);
	message = json_incref(json_array_get(list, 0));
	json_array_remove(list, 0);
	pthread_mutex_unlock(&client->lock);
	return message;
}

json_t *rs_client_next_message(struct rs_client *client)
{
	return rs_client_take_message(client, client->incoming);
}

/* On our clock. It cannot have happened after it arrived. */
static int64_t our_time_ns(const struct rs_client *client, int64_t remote_ns)
{
	return MIN(remote_ns - client->offset.ahead_ns, client->channel.heard_ns);
}

static void queue_event(struct rs_client *client, struct rs_queue *queue, int64_t time_ns,
			const char *text)
{
	struct rs_host_event event = { .time_ns = time_ns };

	rs_copy_printable(event.text, sizeof(event.text), text);
	pthread_mutex_lock(&client->lock);
	if (queue->count < MAX_CHANGES_WAITING)
		rs_queue_push(queue, &event);
	pthread_mutex_unlock(&client->lock);
}

static void keep_notices(struct rs_client *client, const json_t *message)
{
	const json_t *notices = json_object_get(message, "notices");

	for (size_t i = 0; i < json_array_size(notices) && client->notices_received++ < MAX_NOTICES;
	     i++)
		queue_event(client, &client->notices, 0,
			    json_string_value(json_array_get(notices, i)));
}

static int on_event(struct rs_client *client, struct rs_queue *queue, const json_t *message,
		    struct rs_error *err)
{
	int64_t remote_ns;
	int ret = rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &remote_ns, err);

	if (!ret)
		queue_event(client, queue, our_time_ns(client, remote_ns),
			    rs_json_get_text(message, "detail"));
	return ret;
}

static int on_readings(struct rs_client *client, const json_t *message, struct rs_error *err)
{
	struct rs_sample *sample = rs_sample_from_json(message, client->known_values, err);

	if (!sample)
		return -err->code;
	sample->time_ns = our_time_ns(client, sample->time_ns);
	rs_sample_queue_put(client->sample_queue, sample);
	return 0;
}

/* A type that nothing here or in the job knows is ignored. */
static int handle(struct rs_client *client, const json_t *message, struct rs_error *err)
{
	if (rs_message_is(message, "error")) {
		keep_notices(client, message);
		/* A server of another version refuses our hello. */
		if (!client->remote_ports.count &&
		    rs_version_check(message, "the server", "the client", err))
			return -err->code;
		return rs_error_from_json(message, err);
	}
	if (rs_message_is(message, "pong"))
		return on_pong(client, message, err);
	if (rs_message_is(message, "readings"))
		return on_readings(client, message, err);
	if (rs_message_is(message, RS_QOS_EVENT))
		return on_event(client, &client->changes, message, err);
	if (rs_message_is(message, RS_NIC_EVENT))
		return on_event(client, &client->nic_events, message, err);
	if ((rs_message_is(message, "ready") || rs_message_is(message, "stopped")) &&
	    client->channel.heard_bytes > MAX_KEPT_BYTES)
		return rs_fail(err, EMSGSIZE, RS_SAME_RELEASE, "its \"%s\" is over %d bytes",
			       rs_json_get_text(message, "type"), MAX_KEPT_BYTES);
	keep_notices(client, message);
	if (rs_message_is(message, "heartbeat"))
		client->remote_port_down = json_is_false(json_object_get(message, "port_up"));
	else if (client->is_set_up && !rs_message_is(message, "stopped"))
		keep_for_job(client, message);
	return 0;
}

int rs_client_receive(struct rs_client *client, int64_t deadline_ns, json_t **message,
		      struct rs_error *err)
{
	int ret = rs_channel_receive(&client->channel, deadline_ns, message, err);

	if (!*message)
		return ret;
	*message = rs_message_clean(*message);
	return handle(client, *message, err);
}

static bool take_event(struct rs_client *client, struct rs_queue *queue,
		       struct rs_host_event *event)
{
	bool any;

	pthread_mutex_lock(&client->lock);
	any = queue->count > 0;
	if (any) {
		*event = *(struct rs_host_event *)rs_queue_at(queue, 0);
		rs_queue_pop(queue);
	}
	pthread_mutex_unlock(&client->lock);
	return any;
}

void rs_client_relay_notices(struct rs_client *client, const struct rs_notifier *notifier)
{
	struct rs_host_event notice;

	while (take_event(client, &client->notices, &notice))
		rs_notify(notifier, "at %s: %s", client->host, notice.text);
}

bool rs_client_next_change(struct rs_client *client, struct rs_host_event *change)
{
	return take_event(client, &client->changes, change);
}

bool rs_client_next_nic_event(struct rs_client *client, struct rs_host_event *event)
{
	return take_event(client, &client->nic_events, event);
}
