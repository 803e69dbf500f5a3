#include "leader_client.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

#define POLL_NS (50 * RS_MS)
#define PAUSE_NS (20 * RS_MS)
#define PING_INTERVAL_NS (250 * RS_MS)
#define PING_SPACING_NS (200 * RS_US)
/* These go back to back, so that a quick one is among them before the start. */
enum { FIRST_PINGS = 16 };

/* All-pairs compares no clocks, so its pings only show life, and must not keep rank 0 busy. */
int64_t rs_ping_interval_ns(const struct rs_fleet_config *config)
{
	int64_t spaced_ns =
		MIN(PING_SPACING_NS * (int64_t)config->launch.size, config->silence_ns / 4);

	return MAX(PING_INTERVAL_NS, config->pattern == RS_ALL_PAIRS ? spaced_ns : 0);
}

void rs_leader_client_init(struct rs_leader_client *client, const struct rs_fleet_config *config)
{
	*client = (struct rs_leader_client){ .config = config,
					     .channel.fd = -1,
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .outbox = json_array(),
					     .pongs = config->pattern == RS_ALL_PAIRS ? FIRST_PINGS
										      : 0 };
}

void rs_leader_client_close(struct rs_leader_client *client)
{
	client->quit = true;
	if (client->threaded) {
		/* Ends a send that is blocked. */
		shutdown(client->channel.fd, SHUT_RDWR);
		pthread_join(client->thread, NULL);
	}
	rs_channel_close(&client->channel);
	json_decref(client->outbox);
	json_decref(client->part);
	json_decref(client->order);
}

void rs_leader_client_post(struct rs_leader_client *client, json_t *message)
{
	pthread_mutex_lock(&client->lock);
	json_array_append_new(client->outbox, message);
	pthread_mutex_unlock(&client->lock);
}

/* By a signal, which also wakes the main thread from its sleep. */
static void stop_rank(struct rs_leader_client *client)
{
	if (*client->config->session.stop)
		return;
	client->stop_ordered = true;
	kill(getpid(), SIGTERM);
}

/* NULL before the start. An exchange that sets the offset is off by the fastest trip at most. */
static json_t *clock_to_json(const struct rs_leader_client *client)
{
	int64_t origin_ns = client->origin_ns;

	if (!origin_ns)
		return NULL;
	return json_pack("{sI sI sI}", "late_ns", (json_int_t)(origin_ns - client->start_ns),
			 "drift_ns", (json_int_t)(client->offset.ahead_ns - client->first_ahead_ns),
			 "error_ns", (json_int_t)client->offset.fastest_trip_ns);
}

static int ping(struct rs_leader_client *client, struct rs_error *err)
{
	json_t *message = json_pack("{ss so*}", "type", "ping", "clock", clock_to_json(client));

	client->ping_ns = rs_now_ns();
	return rs_channel_send(&client->channel, message, err);
}

static int send_uploads(struct rs_leader_client *client, struct rs_error *err)
{
	json_t *message;

	for (size_t i = 0; client->origin_ns && i < client->upload_count; i++)
		while ((message = rs_upload_next(&client->uploads[i])))
			if (rs_channel_send(&client->channel, message, err))
				return -err->code;
	return 0;
}

static json_t *next_posted(struct rs_leader_client *client)
{
	json_t *message;

	pthread_mutex_lock(&client->lock);
	message = json_incref(json_array_get(client->outbox, 0));
	json_array_remove(client->outbox, 0);
	pthread_mutex_unlock(&client->lock);
	return message;
}

static int send_posted(struct rs_leader_client *client, struct rs_error *err)
{
	json_t *message;

	while ((message = next_posted(client))) {
		if (rs_message_is(message, "done"))
			json_object_set_new(message, "clock", clock_to_json(client));
		if (send_uploads(client, err))
			json_decref(message);
		else if (!rs_channel_send(&client->channel, message, err))
			continue;
		return -err->code;
	}
	return 0;
}

static int on_time(struct rs_leader_client *client, const json_t *message, struct rs_error *err)
{
	int64_t time_ns;

	if (rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &time_ns, err))
		return -err->code;
	if (rs_message_is(message, "start")) {
		client->first_ahead_ns = client->offset.ahead_ns;
		client->start_ns = time_ns - client->offset.ahead_ns;
	} else if (client->ping_ns) {
		rs_clock_offset_add(&client->offset, client->ping_ns, time_ns,
				    client->channel.heard_ns);
		client->ping_ns = 0;
		client->pongs++;
	}
	return 0;
}

static int handle_message(struct rs_leader_client *client, json_t *message, struct rs_error *err)
{
	if (rs_message_is(message, "pong") || rs_message_is(message, "start"))
		return on_time(client, message, err);
	if (rs_message_is(message, "part") && !client->part)
		client->part = json_incref(message);
	if (rs_message_is(message, "flow") || rs_message_is(message, "cancel")) {
		json_decref(client->order);
		client->order = json_incref(message);
	}
	if (rs_message_is(message, "stop") || rs_message_is(message, "leave"))
		stop_rank(client);
	if (rs_message_is(message, "leave"))
		client->dismissed = true;
	return 0;
}

static int exchange(struct rs_leader_client *client, int64_t wait_ns, struct rs_error *err)
{
	bool ping_now = rs_now_ns() >= client->next_ping_ns;
	json_t *message;
	int ret;

	if (ping_now)
		client->next_ping_ns = rs_now_ns() + rs_ping_interval_ns(client->config);
	if (!client->dismissed &&
	    (send_posted(client, err) ||
	     (!client->ping_ns && (ping_now || client->pongs < FIRST_PINGS) && ping(client, err))))
		return -err->code;
	ret = rs_channel_receive(&client->channel, rs_now_ns() + wait_ns, &message, err);
	if (message)
		ret = handle_message(client, message, err);
	else if (!ret && client->ping_ns && rs_now_ns() - client->ping_ns > client->config->wait_ns)
		ret = rs_fail(err, ETIMEDOUT, NULL, "it was silent for %s",
			      rs_format_seconds(rs_seconds(client->config->wait_ns)).text);
	json_decref(message);
	/* After the ping's answer, which rows ahead of it would hold up. */
	return ret || !ping_now || client->dismissed ? ret : send_uploads(client, err);
}

static void poll_once(struct rs_leader_client *client, int64_t wait_ns)
{
	if (!exchange(client, wait_ns, &client->loss))
		return;
	if (!client->quit)
		stop_rank(client);
	client->disconnected = true;
}

static void *client_thread(void *context)
{
	struct rs_leader_client *client = context;

	while (!client->quit && !client->disconnected)
		poll_once(client, POLL_NS);
	return NULL;
}

int rs_leader_client_detach(struct rs_leader_client *client, struct rs_error *err)
{
	int ret;

	while (client->pongs < FIRST_PINGS && !*client->config->session.stop)
		poll_once(client, POLL_NS);
	ret = rs_thread_start(&client->thread, "leader-client", client_thread, client, err);
	client->threaded = !ret;
	return ret;
}

void rs_leader_client_pause(struct rs_leader_client *client)
{
	if (client->threaded || client->disconnected)
		rs_sleep_ns(PAUSE_NS);
	else
		poll_once(client, POLL_NS);
}

void rs_leader_client_flush(struct rs_leader_client *client)
{
	if (!client->disconnected)
		poll_once(client, 0);
}

void rs_leader_client_await(struct rs_leader_client *client, int fd)
{
	struct pollfd both[] = { { client->channel.fd, .events = POLLIN },
				 { fd, .events = POLLIN } };

	if (!json_array_size(client->outbox))
		poll(both, RS_COUNT_OF(both), (int)(POLL_NS / RS_MS));
	rs_leader_client_flush(client);
}
