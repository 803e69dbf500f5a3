/* JSON objects over a socket, each after its length as four big-endian bytes. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

struct rs_channel {
	int fd;
	int64_t timeout_ns;
	size_t max_bytes;   /* Of a message that comes in. */
	int64_t heard_ns;   /* When the last message came, */
	size_t heard_bytes; /* and its length. */
	/* The message under way, which a deadline may interrupt. */
	uint8_t prefix[4];
	char *body;
	size_t received;
};

/* Takes ownership of @fd. A message that has not left within @timeout_ns is a failure. */
struct rs_channel rs_channel_open(int fd, int64_t timeout_ns);
void rs_channel_close(struct rs_channel *channel);

/* Takes ownership of @message, which may be NULL after a failed allocation. */
int rs_channel_send(struct rs_channel *channel, json_t *message, struct rs_error *err);

/* Sets @message to a new object, or to NULL if @deadline_ns or a signal came first. */
int rs_channel_receive(struct rs_channel *channel, int64_t deadline_ns, json_t **message,
		       struct rs_error *err);
