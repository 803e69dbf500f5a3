/* How coarsely a capture's payload arrives, and so what rows it can fill evenly. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* After a longer gap the sender was idle, and no flow of bursts. */
#define RS_IDLE_GAP_NS RS_SECOND

enum { RS_GAP_CLASSES = 64 };
/* A stamp in whole microseconds moves a row's end by up to one, or a packet. A dip is 1%. */
enum { RS_STAMP_ERRORS_PER_ROW = 200 };

/* The gaps between packets with payload, by their number of bits. */
struct rs_interarrival {
	uint64_t packets;
	int64_t last_ns;
	int64_t idle_ns;  /* The sum of the gaps that were idle time; they are in no class. */
	bool fine_stamps; /* Not all are whole microseconds. */
	uint64_t counts[RS_GAP_CLASSES];
	int64_t sums_ns[RS_GAP_CLASSES];
};

void rs_interarrival_add(struct rs_interarrival *gaps, int64_t time_ns);

/* The usual time from one burst to the next; for an even flow, from one packet to the next. */
int64_t rs_granularity_ns(const struct rs_interarrival *gaps);

/* The default length of a row, for @packets over @span_ns. 0 if they are too few for a series. */
int64_t rs_interval_for_capture(int64_t span_ns, uint64_t packets,
				const struct rs_interarrival *gaps);

/* The least of 1, 2, 5, 10, 20 ... microseconds that is at least @ns. */
int64_t rs_round_interval(int64_t ns);
