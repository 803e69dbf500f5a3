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

void rs_courier_init(struct rs_courier *courier, const struct rs_fleet_config *config)
{
	*courier = (struct rs_courier){ .config = config,
					.channel.fd = -1,
					.lock = PTHREAD_MUTEX_INITIALIZER,
					.outbox = json_array() };
}

void rs_courier_close(struct rs_courier *courier)
{
	courier->quit = true;
	if (courier->threaded) {
		/* Ends a send that is blocked. */
		shutdown(courier->channel.fd, SHUT_RDWR);
		pthread_join(courier->thread, NULL);
	}
	rs_channel_close(&courier->channel);
	json_decref(courier->outbox);
	json_decref(courier->part);
}

void rs_courier_post(struct rs_courier *courier, json_t *message)
{
	pthread_mutex_lock(&courier->lock);
	json_array_append_new(courier->outbox, message);
	pthread_mutex_unlock(&courier->lock);
}

/* By a signal, which also wakes the main thread from its sleep. */
static void halt(struct rs_courier *courier)
{
	if (*courier->config->session.stop)
		return;
	courier->halted = true;
	kill(getpid(), SIGTERM);
}

/* NULL before the start. An exchange that sets the offset is off by the fastest trip at most. */
static json_t *clock_to_json(const struct rs_courier *courier)
{
	int64_t origin_ns = courier->origin_ns;

	if (!origin_ns)
		return NULL;
	return json_pack("{sI sI sI}", "late_ns", (json_int_t)(origin_ns - courier->start_ns),
			 "drift_ns",
			 (json_int_t)(courier->offset.ahead_ns - courier->first_ahead_ns),
			 "error_ns", (json_int_t)courier->offset.fastest_trip_ns);
}

static int ping(struct rs_courier *courier, struct rs_error *err)
{
	json_t *message = json_pack("{ss so*}", "type", "ping", "clock", clock_to_json(courier));

	courier->ping_ns = rs_now_ns();
	return rs_channel_send(&courier->channel, message, err);
}

static int ship(struct rs_courier *courier, struct rs_error *err)
{
	json_t *message;

	for (size_t i = 0; courier->origin_ns && i < courier->shipment_count; i++)
		while ((message = rs_shipment_next(&courier->shipments[i])))
			if (rs_channel_send(&courier->channel, message, err))
				return -err->code;
	return 0;
}

static json_t *next_posted(struct rs_courier *courier)
{
	json_t *message;

	pthread_mutex_lock(&courier->lock);
	message = json_incref(json_array_get(courier->outbox, 0));
	json_array_remove(courier->outbox, 0);
	pthread_mutex_unlock(&courier->lock);
	return message;
}

static int send_posted(struct rs_courier *courier, struct rs_error *err)
{
	json_t *message;

	while ((message = next_posted(courier))) {
		if (rs_message_is(message, "done"))
			json_object_set_new(message, "clock", clock_to_json(courier));
		if (ship(courier, err))
			json_decref(message);
		else if (!rs_channel_send(&courier->channel, message, err))
			continue;
		return -err->code;
	}
	return 0;
}

static int on_time(struct rs_courier *courier, const json_t *message, struct rs_error *err)
{
	int64_t time_ns;

	if (rs_get_integer(message, "time_ns", 0, RS_MAX_TIME_NS, &time_ns, err))
		return -err->code;
	if (rs_message_is(message, "start")) {
		courier->first_ahead_ns = courier->offset.ahead_ns;
		courier->start_ns = time_ns - courier->offset.ahead_ns;
	} else if (courier->ping_ns) {
		rs_clock_offset_add(&courier->offset, courier->ping_ns, time_ns,
				    courier->channel.heard_ns);
		courier->ping_ns = 0;
		courier->pongs++;
	}
	return 0;
}

static int obey(struct rs_courier *courier, json_t *message, struct rs_error *err)
{
	if (rs_message_is(message, "pong") || rs_message_is(message, "start"))
		return on_time(courier, message, err);
	if (rs_message_is(message, "part") && !courier->part)
		courier->part = json_incref(message);
	if (rs_message_is(message, "stop") || rs_message_is(message, "leave"))
		halt(courier);
	if (rs_message_is(message, "leave"))
		courier->dismissed = true;
	return 0;
}

static int exchange(struct rs_courier *courier, struct rs_error *err)
{
	bool due = rs_now_ns() >= courier->next_round_ns;
	json_t *message;
	int ret;

	if (due)
		courier->next_round_ns = rs_now_ns() + ROUND_NS;
	if (!courier->dismissed &&
	    (send_posted(courier, err) ||
	     (!courier->ping_ns && (due || courier->pongs < FIRST_PINGS) && ping(courier, err))))
		return -err->code;
	ret = rs_channel_receive(&courier->channel, rs_now_ns() + TURN_NS, &message, err);
	if (message)
		ret = obey(courier, message, err);
	else if (!ret && courier->ping_ns &&
		 rs_now_ns() - courier->ping_ns > courier->config->wait_ns)
		ret = rs_fail(err, ETIMEDOUT, NULL, "it was silent for %s",
			      rs_format_seconds(rs_seconds(courier->config->wait_ns)).text);
	json_decref(message);
	/* After the ping's answer, which rows ahead of it would hold up. */
	return ret || !due || courier->dismissed ? ret : ship(courier, err);
}

static void take_turn(struct rs_courier *courier)
{
	if (!exchange(courier, &courier->loss))
		return;
	if (!courier->quit)
		halt(courier);
	courier->cut_off = true;
}

static void *keep_going(void *context)
{
	struct rs_courier *courier = context;

	while (!courier->quit && !courier->cut_off)
		take_turn(courier);
	return NULL;
}

int rs_courier_detach(struct rs_courier *courier, struct rs_error *err)
{
	int ret;

	while (courier->pongs < FIRST_PINGS && !*courier->config->session.stop)
		take_turn(courier);
	ret = rs_thread_start(&courier->thread, "courier", keep_going, courier, err);
	courier->threaded = !ret;
	return ret;
}

void rs_courier_pause(struct rs_courier *courier)
{
	if (courier->threaded || courier->cut_off)
		rs_sleep_ns(PAUSE_NS);
	else
		take_turn(courier);
}
