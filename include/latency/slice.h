/* The plan for one host's ping loop, and its results for each interval (a slice). */
#pragma once

#include <stdbool.h>

#include "analysis/histogram.h"
#include "base/clock.h"

#define RS_MIN_PING_INTERVAL_NS RS_MS
#define RS_MAX_PING_INTERVAL_NS (10 * RS_SECOND)
#define RS_MIN_PING_TIMEOUT_NS RS_MS
#define RS_MAX_PING_TIMEOUT_NS (600 * RS_SECOND)

struct rs_ping_plan {
	int64_t interval_ns;
	int64_t duration_ns, pings; /* It ends at the first of these; 0 for no such limit. */
	int64_t timeout_ns;	    /* On UC and UD, a ping unanswered for this long is lost. */
};

/* A slow ping of this host, or a hold: a gap in its polling that delayed its answer to a ping. */
struct rs_span {
	int64_t end_ns, length_ns;
	int64_t gap_ns; /* For a ping: this host's longest polling gap during it. */
	uint32_t number;
	bool lost;
};

/* More holds are kept than pings: one gap can delay two pings, and each slow ping needs its hold.
 */
enum { RS_SLOW_PINGS = 64, RS_HOLDS = 3 * RS_SLOW_PINGS };

/* The longest spans seen, in no order. */
struct rs_spans {
	size_t count, shortest;
	struct rs_span items[RS_HOLDS];
};

/* Times are by that host's rs_now_ns(), and those of pings are whole round trips. */
struct rs_slice {
	int64_t start_ns, end_ns;
	bool warm_up;
	bool done; /* It will start no more pings. */
	uint64_t lost, late;
	int64_t longest_gap_ns;
	struct rs_spans slow, holds;
	struct rs_histogram trips;
};
