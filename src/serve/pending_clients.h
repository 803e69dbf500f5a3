/*
 * Connections before the end of their handshake. They wait in the listening process, where each
 * costs a descriptor and one short message, and nothing that they do can make it wait.
 */
#pragma once

#include "control/channel.h"
#include "control/handshake.h"
#include "log.h"

enum { RS_MAX_PENDING_CLIENTS = 1024 };

struct rs_pending_client {
	struct rs_channel channel;
	struct in6_addr address;
	struct rs_handshake handshake;
};

struct rs_pending_clients_config {
	int listener; /* Borrowed. */
	int64_t handshake_ns;
	struct rs_server_log *log;
	/*
	 * For a client after its handshake; its channel is closed afterwards. After -EBUSY it
	 * is called again for a while; the client is told of any other failure at once.
	 */
	int (*admit)(void *context, const struct rs_pending_client *client, struct rs_error *err);
	void *context;
	bool load_without_token; /* As the server's. */
};

struct rs_pending_clients;

/* On failure: NULL, with @err set. */
struct rs_pending_clients *rs_pending_clients_create(const struct rs_pending_clients_config *config,
						     struct rs_error *err);
/* Waits up to 50 ms for something to happen, and deals with it. */
void rs_pending_clients_poll(struct rs_pending_clients *pending);
/* Closes every client's channel but @kept's, which may be NULL. Accepts NULL. */
void rs_pending_clients_destroy(struct rs_pending_clients *pending,
				const struct rs_pending_client *kept);
