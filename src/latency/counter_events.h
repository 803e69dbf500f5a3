/* From both hosts' raw readings to the times at which the fabric showed trouble. */
#ifndef RS_LATENCY_COUNTER_EVENTS_H
#define RS_LATENCY_COUNTER_EVENTS_H

#include <jansson.h>

#include "base/queue.h"
#include "sources/sample.h"

enum { RS_TROUBLES = 24 };

/* It happened at some time between the two. */
struct rs_rise {
	int64_t since_ns, until_ns;
	enum rs_host host;
	const char *counter; /* The vendor's name; static. */
	uint64_t amount;
};

struct rs_counter_events {
	struct rs_counter_events_host {
		int priority; /* The flow's; negative if unknown. */
		json_t *places;
		unsigned best_ranks[RS_TROUBLES]; /* Plus one; 0 if it has no such counter. */
	} hosts[2];
	struct rs_queue counters;
	struct rs_queue recent; /* Of struct rs_rise; the oldest make way. */
	/* Optional. */
	void (*on_rise)(void *context, const struct rs_rise *rise);
	void *context;
};

void rs_counter_events_init(struct rs_counter_events *rises, const int priorities[2]);
void rs_counter_events_release(struct rs_counter_events *rises);

/* A sweep at or before time 0 only gives starting values. False when memory runs out. */
bool rs_counter_events_add(struct rs_counter_events *rises, enum rs_host host,
			   const struct rs_sample *sample);

/* The most sharply timed of the rises that may lie between those times; NULL if there is none. */
const struct rs_rise *rs_counter_events_find(const struct rs_counter_events *rises, int64_t from_ns,
					     int64_t to_ns);

/*
 * A new object with, for each host, "watched" (how many such counters it has) and "rose": for each
 * that did, its "rise" and the "share" of the time in which it would be found.
 */
json_t *rs_counter_events_to_json(const struct rs_counter_events *rises);

#endif
