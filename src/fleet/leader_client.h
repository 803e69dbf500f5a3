/* A rank's connection to rank 0: it compares clocks, uploads rows, and takes commands. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "fleet/fleet.h"
#include "protocol.h"
#include "upload.h"

struct rs_leader_client {
	const struct rs_fleet_config *config;
	struct rs_channel channel;
	json_t *part;  /* Rank 0's "part", once it has come. */
	json_t *order; /* Its latest "flow" or "cancel", until the rank takes it. */
	pthread_t thread;
	bool threaded;

	/* Set before the start. */
	struct rs_upload *uploads;
	size_t upload_count;

	/* By rs_now_ns(): when rank 0 wants the start, or 0; and the rank's own time 0. */
	_Atomic int64_t start_ns, origin_ns;
	atomic_bool stop_ordered; /* The stop flag was set by rank 0's order, or its loss. */
	atomic_bool dismissed;	  /* Rank 0 needs this rank no longer. */
	atomic_bool disconnected; /* The connection is gone; @loss says why. */
	atomic_bool quit;
	struct rs_error loss;

	pthread_mutex_t lock;
	json_t *outbox;

	struct rs_clock_offset offset;
	int64_t first_ahead_ns; /* The offset that the start was set by. */
	int64_t ping_ns;	/* When the ping that is under way left; 0 if none is. */
	int64_t next_ping_ns;
	unsigned pongs;
};

/*
 * Finds rank 0, which may not be up yet, and joins with @details added to the "join". Sets
 * @found_at to the name that led there. Close @channel afterwards, whether this fails or not.
 */
int rs_join(const struct rs_fleet_config *config, json_t *details, struct rs_channel *channel,
	    const char **found_at, struct rs_error *err);

int64_t rs_ping_interval_ns(const struct rs_fleet_config *config);

/* The caller then opens its channel, with rs_join(). */
void rs_leader_client_init(struct rs_leader_client *client, const struct rs_fleet_config *config);
void rs_leader_client_close(struct rs_leader_client *client);

/* Goes on in a thread of its own. Until then, rs_leader_client_pause() does the work. */
int rs_leader_client_detach(struct rs_leader_client *client, struct rs_error *err);
/* Waits some milliseconds. */
void rs_leader_client_pause(struct rs_leader_client *client);

/* Without a thread: the same, but no longer than until @fd can be read. @fd may be -1. */
void rs_leader_client_await(struct rs_leader_client *client, int fd);
/* Without a thread: sends what was posted, and waits for nothing. */
void rs_leader_client_flush(struct rs_leader_client *client);

/* Takes over @message. It leaves after all the rows that have been written. */
void rs_leader_client_post(struct rs_leader_client *client, json_t *message);
