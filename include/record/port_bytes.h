/* Follows a port's byte totals through one host's counter samples. It reads no clock. */
#pragma once

#include <limits.h>

#include "sources/counter_names.h"
#include "sources/sample.h"

enum rs_direction { RS_SENT, RS_RECEIVED, RS_DIRECTIONS };

struct rs_port_totals {
	int64_t time_ns;
	uint64_t bytes[RS_DIRECTIONS]; /* Since the first reading. They never fall. */
	/* False if the bytes since the reading before are unknown: a reset, or no such counter. */
	bool measured[RS_DIRECTIONS];
};

/* One direction of the above. */
struct rs_total {
	int64_t time_ns;
	uint64_t bytes;
	bool measured;
};

/* A direction's total may be a sum: irdma counts IPv4 and IPv6 apart. */
enum { RS_MAX_BYTE_COUNTERS = 8 };

struct rs_byte_policy {
	bool whole_port;	/* Other functions use the port, so its own counters come first. */
	bool netdev_lacks_rdma; /* Offloaded RoCE bypasses its statistics. */
};

/* Starts as all zeros but for the policy, and holds no memory. */
struct rs_port_bytes {
	struct rs_byte_policy policy;
	uint64_t readings; /* Of the counters now followed; 0 if there are none. */
	bool all_traffic;  /* They count TCP and the rest too, not only RDMA. */
	struct rs_port_totals latest;

	char source[RS_NAME_SIZE];
	unsigned grade;
	size_t count;
	struct rs_byte_counter {
		char vendor[RS_NAME_SIZE];
		const struct rs_counter_name *name;
		enum rs_direction direction;
		uint64_t raw;
	} counters[RS_MAX_BYTE_COUNTERS];
};

/*
 * Takes a sample of any source, and returns whether `latest` is new. It moves to better counters
 * when it meets them, and away from any that saturate, so feed it every source's first sample
 * before taking a starting point. A counter that the NIC refreshes more slowly than it is read
 * gives its bytes in jumps: record/counter_cache.h spreads those over their time.
 */
bool rs_port_bytes_add(struct rs_port_bytes *port, const struct rs_sample *sample);

#define RS_NO_GRADE UINT_MAX

/*
 * How well a counter in a log gives the bytes of @direction: those of the lowest grade are added
 * up. A log may lack all but the counters of single priorities, so those come last.
 */
unsigned rs_logged_byte_grade(const char *source, const struct rs_counter_name *name,
			      enum rs_direction direction);
