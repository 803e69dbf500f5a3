/*
 * A ring of slices: the ping loop fills one, and another thread takes those that are finished.
 * If that thread stalls, a slice only grows longer. Nothing is lost, and nobody waits.
 */
#pragma once

#include <stdatomic.h>

#include "latency/slice.h"

struct rs_slice_ring {
	struct rs_slice *slices, *open;
	size_t capacity;
	_Atomic size_t finished, taken;
	int64_t fastest_ns; /* Of all trips so far; 0 before the first. */
};

/* False when memory runs out. */
bool rs_slice_ring_init(struct rs_slice_ring *slice_ring, int64_t interval_ns);
void rs_slice_ring_release(struct rs_slice_ring *slice_ring);

void rs_slice_ring_add_ping(struct rs_slice_ring *slice_ring, const struct rs_span *ping);
void rs_slice_ring_add_hold(struct rs_slice_ring *slice_ring, const struct rs_span *hold);
/* Ends the open slice, unless the ring is full. The next is of the same phase. */
bool rs_slice_ring_cut(struct rs_slice_ring *slice_ring, int64_t end_ns, bool done);

/* For the other thread. False if no slice is finished. */
bool rs_slice_ring_take(struct rs_slice_ring *slice_ring, struct rs_slice *slice);
