/* Rank 0's connections: it accepts this job's ranks, and passes on their messages. */
#pragma once

#include "fleet/fleet.h"
#include "protocol.h"

struct rs_connection {
	struct rs_channel channel;
	struct rs_rank *rank; /* NULL until it has joined. */
	struct rs_token_hex challenge;
	int64_t accepted_ns;
};

struct rs_rank_listener_ops {
	void *context;
	/* The peer is authenticated. Sets its rank, or fails to refuse the connection. */
	int (*join)(void *context, struct rs_connection *connection, const json_t *message,
		    struct rs_error *err);
	/* Failing ends that connection. */
	int (*message)(void *context, struct rs_rank *rank, const json_t *message,
		       struct rs_error *err);
	void (*disconnect)(void *context, struct rs_rank *rank, const struct rs_error *why);
};

struct rs_rank_listener {
	const struct rs_fleet_config *config;
	struct rs_rank_listener_ops ops;
	int fd, epoll;
	struct rs_connection *connections;
	size_t capacity, next, refused;
};

/* Set the first two fields, and the next two to -1. Close @listener afterwards in any case. */
int rs_rank_listener_open(struct rs_rank_listener *listener, struct rs_error *err);
void rs_rank_listener_close(struct rs_rank_listener *listener);

/* Takes what comes until @deadline_ns, and in any case a message from each that has one. */
void rs_rank_listener_poll(struct rs_rank_listener *listener, int64_t deadline_ns);

/* Takes over @message, and never waits: a connection whose buffer is full is closed. */
void rs_rank_listener_send(struct rs_rank_listener *listener, struct rs_connection *connection,
			   json_t *message);
