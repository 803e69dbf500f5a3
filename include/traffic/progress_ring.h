/*
 * Carries progress from the hot loop to the recorder without a lock, and keeps only what matters:
 * the polls on either side of a row's edge, and the first completion after it.
 */
#pragma once

#include <stdatomic.h>
#include <sys/param.h>

#include "base/clock.h"
#include "record/progress.h"

/* Edges lie at multiples of this too, so a run can pick its interval, or its end, afterwards. */
#define RS_PROGRESS_RING_GRAIN_NS (10 * RS_MS)

/* A round that takes longer is counted in parts, since a completion's bytes spread back 1 s at
 * most. */
#define RS_MAX_ROUND_NS (500 * RS_MS)

#define RS_MIN_PROBE_SPACING_NS (50 * RS_US)

/* Enough probes in a row for their median to ignore a few outliers. */
static inline int64_t rs_probe_spacing_ns(int64_t interval_ns)
{
	return MAX(MIN(interval_ns, RS_SECOND) / 16, RS_MIN_PROBE_SPACING_NS);
}

struct rs_progress_ring {
	/* On its own cache line, so that the recorder's writes do not evict the hot loop's. */
	_Alignas(64) _Atomic size_t read;
	char padding[64 - sizeof(size_t)];

	_Atomic size_t written;
	struct rs_progress *reports;
	size_t capacity; /* A power of two. */

	struct rs_progress now;
	int64_t interval_ns, edge_ns;
	bool awaits_completion;
	/*
	 * A NIC that serves its QPs in turn completes their messages in bursts, which alias with
	 * the rows. So progress counts in rounds of one batch for each QP.
	 */
	uint64_t round_bytes;
};

/* Holds @backlog_ns of unread reports. False when memory runs out. */
bool rs_progress_ring_init(struct rs_progress_ring *ring, int64_t interval_ns, int64_t backlog_ns);
void rs_progress_ring_release(struct rs_progress_ring *ring);

void rs_progress_ring_report(struct rs_progress_ring *ring, int64_t now_ns, uint64_t bytes);

/* Reports the latest poll again, with the probe that came back at it. */
void rs_progress_ring_round_trip(struct rs_progress_ring *ring, int64_t rtt_ns);

static inline void rs_progress_ring_note(struct rs_progress *progress, int64_t now_ns,
					 uint64_t bytes)
{
	if (now_ns - progress->polled_ns > progress->gap_ns)
		progress->gap_ns = now_ns - progress->polled_ns;
	if (bytes != progress->bytes)
		progress->completed_ns = now_ns;
	progress->polled_ns = now_ns;
	progress->bytes = bytes;
}

/* The hot loop calls this after every poll, with the bytes completed so far. It never waits. */
static inline void rs_progress_ring_poll(struct rs_progress_ring *ring, int64_t now_ns,
					 uint64_t bytes)
{
	if (bytes - ring->now.bytes < ring->round_bytes &&
	    now_ns - ring->now.completed_ns < RS_MAX_ROUND_NS)
		bytes = ring->now.bytes;
	if (now_ns > ring->edge_ns || (ring->awaits_completion && bytes != ring->now.bytes))
		rs_progress_ring_report(ring, now_ns, bytes);
	else
		rs_progress_ring_note(&ring->now, now_ns, bytes);
}

/* For the recorder's thread. False if nothing is waiting. */
bool rs_progress_ring_take(struct rs_progress_ring *ring, struct rs_progress *progress);
