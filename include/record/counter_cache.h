/*
 * Some NICs refresh their counters about once a second, however often they are read. Taken as read,
 * steady traffic would look like bursts. This tells such a counter by its lone, evenly spaced
 * lumps, and gives each lump the time in which it was counted. It reads no clock.
 */
#ifndef RS_RECORD_COUNTER_CACHE_H
#define RS_RECORD_COUNTER_CACHE_H

#include "base/clock.h"
#include "record/port_bytes.h"

/* Lumps further apart than this are the traffic's own. */
#define RS_MAX_REFRESH_NS (2200 * RS_MS)

enum { RS_LUMPS_TO_JUDGE = 3 };

/* For one way. Set the first two, and the rest to zero. */
struct rs_counter_cache {
	/* Totals at rising times. While the counter is in doubt they lag by a few refreshes. */
	void (*emit)(void *context, const struct rs_total *total);
	void *context;

	bool live;	   /* It follows the readings. Set this if that is known in another way. */
	int64_t period_ns; /* Of its refreshes; 0 unless it is known to be slow. */
	size_t held;	   /* Lumps that wait for a verdict. */

	struct rs_lump {
		struct rs_total before, after; /* The readings on either side. */
	} lumps[RS_LUMPS_TO_JUDGE];
	bool started, has_emitted, just_changed;
	struct rs_total previous, emitted;
	int64_t spacing_ns; /* Between the last two readings. */
	int64_t seen_ns;    /* The middle of the last lump. */
	int64_t periods, periods_ns;
};

/* Times must rise. */
void rs_counter_cache_add(struct rs_counter_cache *refresh, const struct rs_total *reading);
/* Gives out all that is held, after the last reading. */
void rs_counter_cache_finish(struct rs_counter_cache *refresh);

#endif
