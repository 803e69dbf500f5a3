/* Rank 0's connections: it lets in this job's ranks, and hands on what they say. */
#ifndef RS_FLEET_LISTENER_H
#define RS_FLEET_LISTENER_H

#include "fleet/fleet.h"
#include "protocol.h"

struct rs_connection {
	struct rs_channel channel;
	struct rs_rank *rank; /* NULL until it has joined. */
	struct rs_token_hex challenge;
	int64_t came_ns;
};

struct rs_rank_listener_ops {
	void *context;
	/* The guest has proved itself. Sets its rank, or fails and has it turned away. */
	int (*join)(void *context, struct rs_connection *connection, const json_t *message,
		    struct rs_error *err);
	/* Failing ends that connection. */
	int (*hear)(void *context, struct rs_rank *rank, const json_t *message,
		    struct rs_error *err);
	void (*part)(void *context, struct rs_rank *rank, const struct rs_error *why);
};

struct rs_rank_listener {
	const struct rs_fleet_config *config;
	struct rs_rank_listener_ops ops;
	int listener, epoll;
	struct rs_connection *guests;
	size_t room, next, turned_away;
};

/* Set the first two fields. Close @rank_listener afterwards, whether this fails or not. */
int rs_rank_listener_open(struct rs_rank_listener *rank_listener, struct rs_error *err);
void rs_rank_listener_close(struct rs_rank_listener *rank_listener);

/* Takes what comes until @deadline_ns, and in any case a message from each that has one. */
void rs_rank_listener_attend(struct rs_rank_listener *rank_listener, int64_t deadline_ns);

/* Takes over @message, and never waits: a connection without room for it is ended. */
void rs_rank_listener_tell(struct rs_rank_listener *rank_listener, struct rs_connection *connection,
			   json_t *message);

#endif
