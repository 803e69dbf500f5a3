#include "pending_clients.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "control/messages.h"
#include "control/protocol.h"
#include "control/tcp.h"

/* Few enough that a client is read many times before a flood can evict it. */
enum { ACCEPTS_PER_POLL = 16, POLL_MS = 50 };

/* After a failure of accept() that trying again at once would only repeat. */
#define ACCEPT_RETRY_NS (250 * RS_MS)

struct slot {
	struct rs_pending_client client;
	int64_t deadline_ns;
	size_t same_address; /* How many other clients have its address. */
	bool authenticated;
};

struct rs_pending_clients {
	struct rs_pending_clients_config config;
	int64_t retry_at_ns;
	size_t count;
	struct slot slots[RS_MAX_PENDING_CLIENTS];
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
				const struct rs_pending_client *kept)
{
	for (size_t i = 0; pending && i < pending->count; i++)
		if (&pending->slots[i].client != kept)
			rs_channel_close(&pending->slots[i].client.channel);
	free(pending);
}

static bool have_same_address(const struct slot *one, const struct slot *other)
{
	return IN6_ARE_ADDR_EQUAL(&one->client.address, &other->client.address);
}

/* The last client moves into @slot. */
static void free_slot(struct rs_pending_clients *pending, struct slot *slot)
{
	for (size_t i = 0; i < pending->count; i++)
		pending->slots[i].same_address -= have_same_address(&pending->slots[i], slot);
	rs_channel_close(&slot->client.channel);
	*slot = pending->slots[--pending->count];
}

static void refuse(struct rs_pending_clients *pending, struct slot *slot,
		   const struct rs_error *why)
{
	struct rs_error ignored;

	rs_log(pending->config.log, RS_LOG_CONNECTIONS, &slot->client.address, "%s", why->cause);
	rs_channel_send(&slot->client.channel, rs_error_to_json(why), &ignored);
	free_slot(pending, slot);
}

/* Evicts the oldest client of the address that has the most, so a flood evicts only itself. */
static void evict_one(struct rs_pending_clients *pending)
{
	struct slot *victim = pending->slots;
	struct rs_error why;

	for (struct slot *slot = victim; slot < pending->slots + pending->count; slot++)
		if (slot->same_address > victim->same_address ||
		    (slot->same_address == victim->same_address &&
		     slot->deadline_ns < victim->deadline_ns))
			victim = slot;
	rs_fail(&why, EBUSY, "run again", "too many connections are waiting for their handshake");
	refuse(pending, victim, &why);
}

static void add_client(struct rs_pending_clients *pending, int fd)
{
	struct slot new = {
		.client = { .channel = rs_channel_open(fd, 0),
			    .address = rs_tcp_peer_name(fd).address },
		.deadline_ns = rs_now_ns() + pending->config.handshake_ns,
	};

	new.client.channel.max_bytes = RS_MAX_HANDSHAKE_BYTES;
	if (pending->count == RS_MAX_PENDING_CLIENTS)
		evict_one(pending);
	for (struct slot *slot = pending->slots; slot < pending->slots + pending->count; slot++) {
		slot->same_address += have_same_address(slot, &new);
		new.same_address += have_same_address(slot, &new);
	}
	pending->slots[pending->count++] = new;
}

static void accept_clients(struct rs_pending_clients *pending)
{
	struct pollfd listener = { .fd = pending->config.listener, .events = POLLIN };

	/* Out of descriptors, accept() fails whether or not anyone is there. */
	for (int i = 0; i < ACCEPTS_PER_POLL && poll(&listener, 1, 0) > 0; i++) {
		int fd = accept4(listener.fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0) {
			add_client(pending, fd);
		} else if (errno == EMFILE && pending->count) {
			/* Those accepted in this call have not been read yet. */
			if ((size_t)i >= pending->count)
				return;
			evict_one(pending);
		} else if (errno != EAGAIN && errno != ECONNABORTED) {
			rs_log(pending->config.log, RS_LOG_CONNECTIONS, NULL,
			       "cannot accept a connection: %s%s", strerror(errno),
			       errno == EMFILE ? "; raise ulimit -n" : "");
			pending->retry_at_ns = rs_now_ns() + ACCEPT_RETRY_NS;
			return;
		}
	}
}

static int read_handshake(const struct rs_pending_clients_config *config, struct slot *slot,
			  struct rs_error *err)
{
	struct rs_pending_client *client = &slot->client;
	json_t *message, *challenge = NULL;
	int ret = rs_channel_receive(&client->channel, 0, &message, err);

	if (!message)
		return ret;
	ret = rs_handshake_receive(&client->handshake, message, &challenge, err);
	json_decref(message);
	if (challenge)
		return rs_channel_send(&client->channel, challenge, err);
	if (config->load_without_token && (ret == -ENOKEY || (!ret && !rs_token_is_set()))) {
		client->handshake.load_only = true;
		ret = 0;
	}
	slot->authenticated = !ret;
	slot->deadline_ns = rs_now_ns() + RS_HANDOVER_NS;
	return ret;
}

static void process_slot(struct rs_pending_clients *pending, struct slot *slot, bool readable,
			 int64_t now_ns)
{
	const struct rs_pending_clients_config *config = &pending->config;
	struct rs_error err;
	int ret = readable ? read_handshake(config, slot, &err) : 0;

	if (!ret && slot->authenticated) {
		ret = config->admit(config->context, &slot->client, &err);
		if (!ret)
			free_slot(pending, slot);
		else if (ret == -EBUSY && now_ns < slot->deadline_ns)
			return;
	} else if (!ret && now_ns > slot->deadline_ns) {
		ret = rs_fail(&err, ETIMEDOUT, "run again",
			      "the client did not finish the handshake within %g s",
			      rs_seconds(config->handshake_ns));
	}
	if (ret)
		refuse(pending, slot, &err);
}

void rs_pending_clients_poll(struct rs_pending_clients *pending)
{
	struct pollfd wanted[RS_MAX_PENDING_CLIENTS + 1];
	size_t count = pending->count;
	/* From before the wait, so that our own delays are not counted against a client. */
	int64_t now_ns = rs_now_ns();

	for (size_t i = 0; i < count; i++) {
		const struct slot *slot = &pending->slots[i];

		wanted[i] = (struct pollfd){ slot->authenticated ? -1 : slot->client.channel.fd,
					     POLLIN, 0 };
	}
	wanted[count] =
		(struct pollfd){ now_ns < pending->retry_at_ns ? -1 : pending->config.listener,
				 POLLIN, 0 };
	if (poll(wanted, count + 1, POLL_MS) < 0 && errno != EINTR)
		rs_sleep_ns(POLL_MS * RS_MS);
	for (size_t i = count; i-- > 0;)
		process_slot(pending, &pending->slots[i], wanted[i].revents != 0, now_ns);
	if (wanted[count].revents)
		accept_clients(pending);
}
