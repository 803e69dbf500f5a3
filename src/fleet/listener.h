/* Rank 0's connections: it lets in this job's ranks, and hands on what they say. */
#ifndef RS_FLEET_LISTENER_H
#define RS_FLEET_LISTENER_H

#include "fleet/fleet.h"
#include "protocol.h"

struct rs_guest {
	struct rs_channel channel;
	struct rs_rank *rank; /* NULL until it has joined. */
	struct rs_token_hex challenge;
	int64_t came_ns;
};

struct rs_door_ops {
	void *context;
	/* The guest has proved itself. Sets its rank, or fails and has it turned away. */
	int (*join)(void *context, struct rs_guest *guest, const json_t *message,
		    struct rs_error *err);
	/* Failing ends that connection. */
	int (*hear)(void *context, struct rs_rank *rank, const json_t *message,
		    struct rs_error *err);
	void (*part)(void *context, struct rs_rank *rank, const struct rs_error *why);
};

struct rs_door {
	const struct rs_fleet_config *config;
	struct rs_door_ops ops;
	int listener, epoll;
	struct rs_guest *guests;
	size_t room, next, turned_away;
};

/* Set the first two fields. Close @door afterwards, whether this fails or not. */
int rs_door_open(struct rs_door *door, struct rs_error *err);
void rs_door_close(struct rs_door *door);

/* Takes what comes until @deadline_ns, and in any case a message from each that has one. */
void rs_door_attend(struct rs_door *door, int64_t deadline_ns);

/* Takes over @message, and never waits: a connection without room for it is ended. */
void rs_door_tell(struct rs_door *door, struct rs_guest *guest, json_t *message);

#endif
