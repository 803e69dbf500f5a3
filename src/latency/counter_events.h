/* From both hosts' raw readings to the times at which an error, pause or CNP counter rose. */
#pragma once

#include <jansson.h>

#include "base/queue.h"
#include "sources/sample.h"

enum { RS_FAULT_COUNTERS = 24 };

/* A counter rose at some time between the two. */
struct rs_rise {
	int64_t since_ns, until_ns;
	enum rs_host host;
	const char *counter; /* The vendor's name; static. */
	uint64_t amount;
};

struct rs_counter_events {
	struct rs_counter_events_host {
		int priority; /* The flow's; negative if unknown. */
		json_t *indexes;
		unsigned best_ranks[RS_FAULT_COUNTERS]; /* Plus one; 0 if it has no such counter. */
	} hosts[2];
	struct rs_queue counters;
	struct rs_queue recent; /* Of struct rs_rise; the oldest are dropped. */
	/* Optional. */
	void (*on_rise)(void *context, const struct rs_rise *rise);
	void *context;
};

void rs_counter_events_init(struct rs_counter_events *events, const int priorities[2]);
void rs_counter_events_release(struct rs_counter_events *events);

/* A sample at or before time 0 only gives starting values. False when memory runs out. */
bool rs_counter_events_add(struct rs_counter_events *events, enum rs_host host,
			   const struct rs_sample *sample);

/* The most precisely timed of the rises that may lie between those times; NULL if there is none. */
const struct rs_rise *rs_counter_events_find(const struct rs_counter_events *events,
					     int64_t from_ns, int64_t to_ns);

/*
 * A new object with, for each host, "watched" (how many such counters it has) and "rose": for each
 * that did, its "rise" and the "share" of the time in which rs_counter_events_find() would match
 * it.
 */
json_t *rs_counter_events_to_json(const struct rs_counter_events *events);
