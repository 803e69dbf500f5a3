/*
 * Connections that have not yet greeted. They wait in the listening process, where each costs a
 * descriptor and one short message, and nothing that they do can make it wait.
 */
#ifndef RS_SERVE_PENDING_CLIENTS_H
#define RS_SERVE_PENDING_CLIENTS_H

#include "control/channel.h"
#include "control/handshake.h"
#include "log.h"

enum { RS_LOBBY_PLACES = 1024 };

struct rs_guest {
	struct rs_channel channel;
	struct in6_addr address;
	struct rs_greeting greeting;
};

struct rs_lobby_config {
	int listener; /* Borrowed. */
	int64_t greeting_ns;
	struct rs_logbook *logbook;
	/*
	 * For a guest that has greeted, whose channel the lobby closes afterwards. After -EBUSY it
	 * is called again for a while; the guest is told of any other failure at once.
	 */
	int (*admit)(void *context, const struct rs_guest *guest, struct rs_error *err);
	void *context;
	bool load_without_token; /* As the server's. */
};

struct rs_lobby;

/* On failure: NULL, with @err set. */
struct rs_lobby *rs_lobby_create(const struct rs_lobby_config *config, struct rs_error *err);
/* Waits up to 50 ms for something to happen, and deals with it. */
void rs_lobby_turn(struct rs_lobby *lobby);
/* Closes every guest's channel but @spared's, which may be NULL. Accepts NULL. */
void rs_lobby_destroy(struct rs_lobby *lobby, const struct rs_guest *spared);

#endif
