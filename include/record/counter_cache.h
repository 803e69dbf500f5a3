/*
 * Some NICs refresh their counters about once a second, however often they are read. Taken as read,
 * steady traffic would look like bursts. This recognizes such a counter by its isolated, evenly
 * spaced jumps, and spreads each jump over the time in which it was counted. It reads no clock.
 */
#pragma once

#include "base/clock.h"
#include "record/port_bytes.h"

/* Jumps further apart than this are real bursts. */
#define RS_MAX_REFRESH_NS (2200 * RS_MS)

enum { RS_JUMPS_TO_CLASSIFY = 3 };

/* For one direction. Set the first two, and the rest to zero. */
struct rs_counter_cache {
	/* Totals at rising times. Until the counter is classified, they lag by a few refreshes. */
	void (*emit)(void *context, const struct rs_total *total);
	void *context;

	bool live;	   /* It is never cached. Set this if that is known in another way. */
	int64_t period_ns; /* Of its refreshes; 0 unless it is known to be slow. */
	size_t held;	   /* Jumps that wait for the counter to be classified. */

	struct rs_counter_jump {
		struct rs_total before, after; /* The readings on either side. */
	} jumps[RS_JUMPS_TO_CLASSIFY];
	bool started, has_emitted, just_changed;
	struct rs_total previous, emitted;
	int64_t spacing_ns; /* Between the last two readings. */
	int64_t seen_ns;    /* The middle of the last jump. */
	int64_t periods, periods_ns;
};

/* Times must rise. */
void rs_counter_cache_add(struct rs_counter_cache *cache, const struct rs_total *reading);
/* Emits all that is held, after the last reading. */
void rs_counter_cache_finish(struct rs_counter_cache *cache);
