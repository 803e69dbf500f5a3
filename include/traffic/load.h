/* The threads of one end of a flow: they send, paced or at full rate, and receive. */
#pragma once

#include "record/progress.h"
#include "sources/sample_queue.h"
#include "traffic/endpoint.h"
#include "traffic/sequence.h"

struct rs_load;

/*
 * Sets up all that the threads need, so that they can start at a known time. Borrows @endpoint, and
 * @sample_queue, which gets the counts of messages on UC and UD. @burst_bytes is the pacer's, if
 * any.
 */
struct rs_load *rs_load_create(struct rs_endpoint *endpoint, int64_t interval_ns,
			       double burst_bytes, struct rs_sample_queue *sample_queue,
			       struct rs_error *err);
/* @origin_ns, by rs_now_ns(), is time 0, and may lie ahead. All other times here count from it. */
int rs_load_start(struct rs_load *load, int64_t origin_ns, int64_t end_ns, struct rs_error *err);
void rs_load_set_end(struct rs_load *load, int64_t end_ns);

/* It has reached its end or its count. It goes on receiving until it is stopped. */
bool rs_load_has_sent_all(const struct rs_load *load);
bool rs_load_is_broken(const struct rs_load *load);

struct rs_qp_progress {
	uint64_t sent;	  /* Messages. */
	uint64_t bytes;	  /* Those that count at this end. */
	int64_t moved_ns; /* When the last of them did. */
};

struct rs_qp_progress rs_load_qp(const struct rs_load *load, size_t qp);

/* The other end has sent this many messages on each QP, and no more. */
void rs_load_expect(struct rs_load *load, const uint64_t *sent);
/* All of them have come, or been waited for. Always true where this end does not count them. */
bool rs_load_has_received_all(struct rs_load *load);

/* Stops it at once if it still runs. Fails if the traffic did. */
int rs_load_stop(struct rs_load *load, struct rs_error *err);

/* False if nothing is waiting. After the stop it gives all that is left. */
bool rs_load_take(struct rs_load *load, struct rs_progress *progress);

/* These two are known after the stop. */
uint64_t rs_load_count(const struct rs_load *load, enum rs_message_counter count);
bool rs_load_probe_failed(const struct rs_load *load);

/* Accepts NULL. Stop it first. */
void rs_load_destroy(struct rs_load *load);
