#include "leader_client.h"

#include <errno.h>
#include <unistd.h>

#include "base/thread.h"
#include "base/units.h"

#define TURN_NS (50 * RS_MS)
#define PAUSE_NS (20 * RS_MS)
#define ROUND_NS (250 * RS_MS)
/* These go back to back, so that a quick one is among them before the start. */
enum { FIRST_PINGS = 16 };

void rs_leader_client_init(struct rs_leader_client *leader_client,
			   const struct rs_fleet_config *config)
{
	*leader_client = (struct rs_leader_client){ .config = config,
						    .channel.fd = -1,
						    .lock = PTHREAD_MUTEX_INITIALIZER,
						    .outbox = json_array() };
}

void rs_leader_client_close(struct rs_leader_client *leader_client)
{
	leader_client->quit = true;
	if (leader_client->threaded) {
		/* Ends a send that is blocked. */
		shutdown(leader_client->channel.fd, SHUT_RDWR);
		pthread_join(leader_client->thread, NULL);
	}
	rs_channel_close(&leader_client->channel);
	json_decref(leader_client->outbox);
	json_decref(leader_client->part);
}

void rs_leader_client_post(struct rs_leader_client *leader_client, json_t *message)
{
	pthread_mutex_lock(&leader_client->lock);
	json_array_append_new(leader_client->outbox, message);
	pthread_mutex_unlock(&leader_client->lock);
}

/* By a signal, which also wakes the main thread from its sleep. */
static void halt(struct rs_leader_client *leader_client)
{
	if (*leader_client->config->session.stop)
		return;
	leader_client->halted = true;
	kill(getpid(), SIGTERM);
}

/* NULL before the start. An exchange that sets the offset is off by the fastest trip at most. */
static json_t *clock_to_json(const struct rs_leader_client *leader_client)
{
	int64_t origin_ns = leader_client->origin_ns;

	if (!origin_ns)
		return NULL;
	return json_pack(
		"{sI sI sI}", "late_ns", (json_int_t)(origin_ns - leader_client->start_ns),
		"drift_ns",
		(json_int_t)(leader_client->offset.ahead_ns - leader_client->first_ahead_ns),
		"error_ns", (json_int_t)leader_client->offset.fastest_trip_ns);
}

static int ping(struct rs_leader_client *leader_client, struct rs_error *err)
{
	json_t *message =
		json_pack("{ss so*}", "type", "ping", "clock", clock_to_json(leader_client));

	leader_client->ping_ns = rs_now_ns();
	return rs_channel_send(&leader_client->channel, message, err);
}

static int ship(struct rs_leader_client *leader_client, struct rs_error *err)
{
	json_t *message;

	for (size_t i = 0; leader_client->origin_ns && i < leader_client->upload_count; i++)
		while ((message = rs_upload_next(&leader_client->shipments[i])))
			if (rs_channel_send(&leader_client->channel, message, err))
				return -err->code;
	return 0;
}

static json_t *next_posted(struct rs_leader_client *leader_client)
{
	json_t *message;

	pthread_mutex_lock(&leader_client->lock);
	message = json_incref(json_array_get(leader_client->outbox, 0));
	json_array_remove(leader_client->outbox, 0);
	pthread_mutex_unlock(&leader_client->lock);
	return message;
}

static int send_posted(struct rs_leader_client *leader_client, struct rs_error *err)
{
	json_t *message;

	while ((message = next_posted(leader_client))) {
		if (rs_message_is(message, "done"))
			json_object_set_new(message, "clock", clock_to_json(leader_client));
		if (ship(leader_client, err))
			json_decref(message);
		else if (!rs_channel_send(&leader_client->channel, message, err))
			continue;
		return -err->code;
	}
	return 0;
}

static int on_time(struct rs_leader_client *leader_client, const json_t *message,
		   struct rs_error *err)
{
	int64_t time_ns;

	if (rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &time_ns, err))
		return -err->code;
	if (rs_message_is(message, "start")) {
		leader_client->first_ahead_ns = leader_client->offset.ahead_ns;
		leader_client->start_ns = time_ns - leader_client->offset.ahead_ns;
	} else if (leader_client->ping_ns) {
		rs_clock_offset_add(&leader_client->offset, leader_client->ping_ns, time_ns,
				    leader_client->channel.heard_ns);
		leader_client->ping_ns = 0;
		leader_client->pongs++;
	}
	return 0;
}

static int obey(struct rs_leader_client *leader_client, json_t *message, struct rs_error *err)
{
	if (rs_message_is(message, "pong") || rs_message_is(message, "start"))
		return on_time(leader_client, message, err);
	if (rs_message_is(message, "part") && !leader_client->part)
		leader_client->part = json_incref(message);
	if (rs_message_is(message, "stop") || rs_message_is(message, "leave"))
		halt(leader_client);
	if (rs_message_is(message, "leave"))
		leader_client->dismissed = true;
	return 0;
}

static int exchange(struct rs_leader_client *leader_client, struct rs_error *err)
{
	bool due = rs_now_ns() >= leader_client->next_round_ns;
	json_t *message;
	int ret;

	if (due)
		leader_client->next_round_ns = rs_now_ns() + ROUND_NS;
	if (!leader_client->dismissed &&
	    (send_posted(leader_client, err) ||
	     (!leader_client->ping_ns && (due || leader_client->pongs < FIRST_PINGS) &&
	      ping(leader_client, err))))
		return -err->code;
	ret = rs_channel_receive(&leader_client->channel, rs_now_ns() + TURN_NS, &message, err);
	if (message)
		ret = obey(leader_client, message, err);
	else if (!ret && leader_client->ping_ns &&
		 rs_now_ns() - leader_client->ping_ns > leader_client->config->wait_ns)
		ret = rs_fail(err, ETIMEDOUT, NULL, "it was silent for %s",
			      rs_format_seconds(rs_seconds(leader_client->config->wait_ns)).text);
	json_decref(message);
	/* After the ping's answer, which rows ahead of it would hold up. */
	return ret || !due || leader_client->dismissed ? ret : ship(leader_client, err);
}

static void take_turn(struct rs_leader_client *leader_client)
{
	if (!exchange(leader_client, &leader_client->loss))
		return;
	if (!leader_client->quit)
		halt(leader_client);
	leader_client->cut_off = true;
}

static void *keep_going(void *context)
{
	struct rs_leader_client *leader_client = context;

	while (!leader_client->quit && !leader_client->cut_off)
		take_turn(leader_client);
	return NULL;
}

int rs_leader_client_detach(struct rs_leader_client *leader_client, struct rs_error *err)
{
	int ret;

	while (leader_client->pongs < FIRST_PINGS && !*leader_client->config->session.stop)
		take_turn(leader_client);
	ret = rs_thread_start(&leader_client->thread, "courier", keep_going, leader_client, err);
	leader_client->threaded = !ret;
	return ret;
}

void rs_leader_client_pause(struct rs_leader_client *leader_client)
{
	if (leader_client->threaded || leader_client->cut_off)
		rs_sleep_ns(PAUSE_NS);
	else
		take_turn(leader_client);
}
