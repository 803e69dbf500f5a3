/* One thread of a load: its share of the QPs, and the hot loop that drives them. */
#pragma once

#include <pthread.h>

#include "endpoint_private.h"
#include "receiver.h"
#include "rtt_probe.h"
#include "sender.h"
#include "traffic/progress_ring.h"

/* What a QP has done. Its worker writes it, and the load's owner reads it at any time. */
struct rs_qp_counters {
	_Alignas(64) _Atomic uint64_t bytes; /* Those that count: see rs_end_measuring(). */
	_Atomic int64_t moved_ns;	     /* When the last of them did. */
	_Atomic uint64_t sent, next_number;
};

/* What all workers of a load share. */
struct rs_worker_shared {
	struct rs_endpoint *endpoint;
	struct rs_qp_counters *qp_counters;
	int64_t origin_ns;
	_Atomic int64_t end_ns;
	atomic_bool stopping;
	bool yields;
};

struct rs_worker {
	struct rs_progress_ring progress_ring;
	const struct rs_worker_shared *shared;
	struct ibv_cq *cq;
	struct rs_sender sender;
	struct rs_receiver receiver;
	struct rs_probe probe;
	bool counts_arrivals, paused;
	uint64_t bytes, counts[RS_MESSAGE_COUNTERS];
	int64_t seen_ns, next_housekeeping_ns;

	int post_failure;
	struct ibv_wc failed; /* The first completion that failed. */

	/* For other threads, and so on a cache line of their own. */
	_Alignas(64) _Atomic uint64_t published[RS_MESSAGE_COUNTERS];
	_Atomic int64_t published_ns;
	atomic_bool finished; /* It will send no more, and all that counts has completed. */
	atomic_bool broken;

	/* The owner's alone. Apart from the above, since gcc reads both flags as one wide word. */
	pthread_t thread;
	bool running, last_taken;
};

/* Release @worker afterwards, whether this fails or not. */
int rs_worker_init(struct rs_worker *worker, const struct rs_worker_shared *shared, size_t index,
		   int64_t interval_ns, double burst_bytes, struct rs_error *err);
void rs_worker_release(struct rs_worker *worker);

/* The thread. */
void *rs_worker_run(void *worker);

void rs_worker_publish(struct rs_worker *worker);
