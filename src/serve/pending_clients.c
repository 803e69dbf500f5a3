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
	struct rs_guest guest;
	int64_t deadline_ns;
	size_t kin; /* The other guests from its address. */
	bool greeted;
};

struct rs_lobby {
	struct rs_lobby_config config;
	int64_t rest_until_ns;
	size_t count;
	struct place places[RS_LOBBY_PLACES];
};

struct rs_lobby *rs_lobby_create(const struct rs_lobby_config *config, struct rs_error *err)
{
	struct rs_lobby *lobby = calloc(1, sizeof(*lobby));

	if (lobby)
		lobby->config = *config;
	else
		rs_out_of_memory(err);
	return lobby;
}

void rs_lobby_destroy(struct rs_lobby *lobby, const struct rs_guest *spared)
{
	for (size_t i = 0; lobby && i < lobby->count; i++)
		if (&lobby->places[i].guest != spared)
			rs_channel_close(&lobby->places[i].guest.channel);
	free(lobby);
}

static bool are_kin(const struct place *one, const struct place *other)
{
	return IN6_ARE_ADDR_EQUAL(&one->guest.address, &other->guest.address);
}

/* The last guest moves into @place. */
static void vacate(struct rs_lobby *lobby, struct place *place)
{
	for (size_t i = 0; i < lobby->count; i++)
		lobby->places[i].kin -= are_kin(&lobby->places[i], place);
	rs_channel_close(&place->guest.channel);
	*place = lobby->places[--lobby->count];
}

static void turn_away(struct rs_lobby *lobby, struct place *place, const struct rs_error *why)
{
	struct rs_error ignored;

	rs_log(lobby->config.logbook, RS_LOG_CONNECTIONS, &place->guest.address, "%s", why->cause);
	rs_channel_send(&place->guest.channel, rs_error_to_json(why), &ignored);
	vacate(lobby, place);
}

/* The oldest guest of the address that has the most goes, so a flood pushes out only itself. */
static void make_room(struct rs_lobby *lobby)
{
	struct place *worst = lobby->places;
	struct rs_error why;

	for (struct place *place = worst; place < lobby->places + lobby->count; place++)
		if (place->kin > worst->kin ||
		    (place->kin == worst->kin && place->deadline_ns < worst->deadline_ns))
			worst = place;
	rs_fail(&why, EBUSY, "run again", "too many connections are waiting to greet");
	turn_away(lobby, worst, &why);
}

static void seat(struct rs_lobby *lobby, int fd)
{
	struct place new = {
		.guest = { .channel = rs_channel_open(fd, 0),
			   .address = rs_tcp_peer_name(fd).address },
		.deadline_ns = rs_now_ns() + lobby->config.greeting_ns,
	};

	new.guest.channel.most_bytes = RS_MAX_GREETING_BYTES;
	if (lobby->count == RS_LOBBY_PLACES)
		make_room(lobby);
	for (struct place *place = lobby->places; place < lobby->places + lobby->count; place++) {
		place->kin += are_kin(place, &new);
		new.kin += are_kin(place, &new);
	}
	lobby->places[lobby->count++] = new;
}

static void take_arrivals(struct rs_lobby *lobby)
{
	struct pollfd knock = { .fd = lobby->config.listener, .events = POLLIN };

	/* Out of descriptors, accept() fails whether or not anyone is there. */
	for (int i = 0; i < ARRIVALS_PER_TURN && poll(&knock, 1, 0) > 0; i++) {
		int fd = accept4(knock.fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0) {
			seat(lobby, fd);
		} else if (errno == EMFILE && lobby->count) {
			/* Those that came in this turn have not been heard yet. */
			if ((size_t)i >= lobby->count)
				return;
			make_room(lobby);
		} else if (errno != EAGAIN && errno != ECONNABORTED) {
			rs_log(lobby->config.logbook, RS_LOG_CONNECTIONS, NULL,
			       "cannot take a connection: %s%s", strerror(errno),
			       errno == EMFILE ? "; raise ulimit -n" : "");
			lobby->rest_until_ns = rs_now_ns() + REST_NS;
			return;
		}
	}
}

static int hear(const struct rs_lobby_config *config, struct place *place, struct rs_error *err)
{
	struct rs_guest *guest = &place->guest;
	json_t *message, *challenge = NULL;
	int ret = rs_channel_receive(&guest->channel, 0, &message, err);

	if (!message)
		return ret;
	ret = rs_greeting_hear(&guest->greeting, message, &challenge, err);
	json_decref(message);
	if (challenge)
		return rs_channel_send(&guest->channel, challenge, err);
	if (config->load_without_token && (ret == -ENOKEY || (!ret && !rs_token_is_set()))) {
		guest->greeting.load_only = true;
		ret = 0;
	}
	place->greeted = !ret;
	place->deadline_ns = rs_now_ns() + RS_HANDOVER_NS;
	return ret;
}

static void attend(struct rs_lobby *lobby, struct place *place, bool spoke, int64_t now_ns)
{
	const struct rs_lobby_config *config = &lobby->config;
	struct rs_error err;
	int ret = spoke ? hear(config, place, &err) : 0;

	if (!ret && place->greeted) {
		ret = config->admit(config->context, &place->guest, &err);
		if (!ret)
			vacate(lobby, place);
		else if (ret == -EBUSY && now_ns < place->deadline_ns)
			return;
	} else if (!ret && now_ns > place->deadline_ns) {
		ret = rs_fail(&err, ETIMEDOUT, "run again", "the client did not greet within %g s",
			      rs_seconds(config->greeting_ns));
	}
	if (ret)
		turn_away(lobby, place, &err);
}

void rs_lobby_turn(struct rs_lobby *lobby)
{
	struct pollfd wanted[RS_LOBBY_PLACES + 1];
	size_t count = lobby->count;
	/* From before the wait, so that our own delays are not held against a guest. */
	int64_t now_ns = rs_now_ns();

	for (size_t i = 0; i < count; i++) {
		const struct place *place = &lobby->places[i];

		wanted[i] =
			(struct pollfd){ place->greeted ? -1 : place->guest.channel.fd, POLLIN, 0 };
	}
	wanted[count] =
		(struct pollfd){ now_ns < lobby->rest_until_ns ? -1 : lobby->config.listener,
				 POLLIN, 0 };
	if (poll(wanted, count + 1, TURN_MS) < 0 && errno != EINTR)
		rs_sleep_ns(TURN_MS * RS_MS);
	for (size_t i = count; i-- > 0;)
		attend(lobby, &lobby->places[i], wanted[i].revents != 0, now_ns);
	if (wanted[count].revents)
		take_arrivals(lobby);
}
