#include "pending_clients.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "control/messages.h"
#include "control/protocol.h"
#include "control/tcp.h"

/* Few enough that a guest is heard many times before a flood can have pushed it out. */
enum { ARRIVALS_PER_TURN = 16, TURN_MS = 50 };

/* After a failure of accept() that trying again at once would only repeat. */
#define REST_NS (250 * RS_MS)

struct place {
	struct rs_pending_client pending_client;
	int64_t deadline_ns;
	size_t kin; /* The other guests from its address. */
	bool greeted;
};

struct rs_pending_clients {
	struct rs_pending_clients_config config;
	int64_t rest_until_ns;
	size_t count;
	struct place places[RS_PENDING_CLIENTS_PLACES];
};

struct rs_pending_clients *rs_pending_clients_create(const struct rs_pending_clients_config *config,
						     struct rs_error *err)
{
	struct rs_pending_clients *pending = calloc(1, sizeof(*pending));

	if (pending)
		pending->config = *config;
	else
		rs_out_of_memory(err);
	return pending;
}

void rs_pending_clients_destroy(struct rs_pending_clients *pending,
				const struct rs_pending_client *spared)
{
	for (size_t i = 0; pending && i < pending->count; i++)
		if (&pending->places[i].pending_client != spared)
			rs_channel_close(&pending->places[i].pending_client.channel);
	free(pending);
}

static bool are_kin(const struct place *one, const struct place *other)
{
	return IN6_ARE_ADDR_EQUAL(&one->pending_client.address, &other->pending_client.address);
}

/* The last guest moves into @place. */
static void vacate(struct rs_pending_clients *pending, struct place *place)
{
	for (size_t i = 0; i < pending->count; i++)
		pending->places[i].kin -= are_kin(&pending->places[i], place);
	rs_channel_close(&place->pending_client.channel);
	*place = pending->places[--pending->count];
}

static void turn_away(struct rs_pending_clients *pending, struct place *place,
		      const struct rs_error *why)
{
	struct rs_error ignored;

	rs_log(pending->config.log, RS_LOG_CONNECTIONS, &place->pending_client.address, "%s",
	       why->cause);
	rs_channel_send(&place->pending_client.channel, rs_error_to_json(why), &ignored);
	vacate(pending, place);
}

/* The oldest guest of the address that has the most goes, so a flood pushes out only itself. */
static void make_room(struct rs_pending_clients *pending)
{
	struct place *worst = pending->places;
	struct rs_error why;

	for (struct place *place = worst; place < pending->places + pending->count; place++)
		if (place->kin > worst->kin ||
		    (place->kin == worst->kin && place->deadline_ns < worst->deadline_ns))
			worst = place;
	rs_fail(&why, EBUSY, "run again", "too many connections are waiting to greet");
	turn_away(pending, worst, &why);
}

static void seat(struct rs_pending_clients *pending, int fd)
{
	struct place new = {
		.pending_client = { .channel = rs_channel_open(fd, 0),
				    .address = rs_tcp_peer_name(fd).address },
		.deadline_ns = rs_now_ns() + pending->config.handshake_ns,
	};

	new.pending_client.channel.max_bytes = RS_MAX_HANDSHAKE_BYTES;
	if (pending->count == RS_PENDING_CLIENTS_PLACES)
		make_room(pending);
	for (struct place *place = pending->places; place < pending->places + pending->count;
	     place++) {
		place->kin += are_kin(place, &new);
		new.kin += are_kin(place, &new);
	}
	pending->places[pending->count++] = new;
}

static void take_arrivals(struct rs_pending_clients *pending)
{
	struct pollfd knock = { .fd = pending->config.listener, .events = POLLIN };

	/* Out of descriptors, accept() fails whether or not anyone is there. */
	for (int i = 0; i < ARRIVALS_PER_TURN && poll(&knock, 1, 0) > 0; i++) {
		int fd = accept4(knock.fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0) {
			seat(pending, fd);
		} else if (errno == EMFILE && pending->count) {
			/* Those that came in this turn have not been heard yet. */
			if ((size_t)i >= pending->count)
				return;
			make_room(pending);
		} else if (errno != EAGAIN && errno != ECONNABORTED) {
			rs_log(pending->config.log, RS_LOG_CONNECTIONS, NULL,
			       "cannot take a connection: %s%s", strerror(errno),
			       errno == EMFILE ? "; raise ulimit -n" : "");
			pending->rest_until_ns = rs_now_ns() + REST_NS;
			return;
		}
	}
}

static int hear(const struct rs_pending_clients_config *config, struct place *place,
		struct rs_error *err)
{
	struct rs_pending_client *pending_client = &place->pending_client;
	json_t *message, *challenge = NULL;
	int ret = rs_channel_receive(&pending_client->channel, 0, &message, err);

	if (!message)
		return ret;
	ret = rs_handshake_hear(&pending_client->handshake, message, &challenge, err);
	json_decref(message);
	if (challenge)
		return rs_channel_send(&pending_client->channel, challenge, err);
	if (config->load_without_token && (ret == -ENOKEY || (!ret && !rs_token_is_set()))) {
		pending_client->handshake.load_only = true;
		ret = 0;
	}
	place->greeted = !ret;
	place->deadline_ns = rs_now_ns() + RS_HANDOVER_NS;
	return ret;
}

static void attend(struct rs_pending_clients *pending, struct place *place, bool spoke,
		   int64_t now_ns)
{
	const struct rs_pending_clients_config *config = &pending->config;
	struct rs_error err;
	int ret = spoke ? hear(config, place, &err) : 0;

	if (!ret && place->greeted) {
		ret = config->admit(config->context, &place->pending_client, &err);
		if (!ret)
			vacate(pending, place);
		else if (ret == -EBUSY && now_ns < place->deadline_ns)
			return;
	} else if (!ret && now_ns > place->deadline_ns) {
		ret = rs_fail(&err, ETIMEDOUT, "run again", "the client did not greet within %g s",
			      rs_seconds(config->handshake_ns));
	}
	if (ret)
		turn_away(pending, place, &err);
}

void rs_pending_clients_turn(struct rs_pending_clients *pending)
{
	struct pollfd wanted[RS_PENDING_CLIENTS_PLACES + 1];
	size_t count = pending->count;
	/* From before the wait, so that our own delays are not held against a guest. */
	int64_t now_ns = rs_now_ns();

	for (size_t i = 0; i < count; i++) {
		const struct place *place = &pending->places[i];

		wanted[i] = (struct pollfd){ place->greeted ? -1 : place->pending_client.channel.fd,
					     POLLIN, 0 };
	}
	wanted[count] =
		(struct pollfd){ now_ns < pending->rest_until_ns ? -1 : pending->config.listener,
				 POLLIN, 0 };
	if (poll(wanted, count + 1, TURN_MS) < 0 && errno != EINTR)
		rs_sleep_ns(TURN_MS * RS_MS);
	for (size_t i = count; i-- > 0;)
		attend(pending, &pending->places[i], wanted[i].revents != 0, now_ns);
	if (wanted[count].revents)
		take_arrivals(pending);
}
