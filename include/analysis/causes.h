/* The causes that a report can name, and the counters that are evidence for each. */
#pragma once

#include <stdbool.h>

/*
 * Each has a row in causes.c. Where several fit one dip, the earlier wins. Those before
 * RS_CAUSE_HOST_STALL are the fabric's. No finding has one of the last three.
 */
enum rs_cause {
	RS_CAUSE_LINK_ERRORS,
	RS_CAUSE_RECEIVER_NOT_READY,
	RS_CAUSE_PACKET_LOSS,
	RS_CAUSE_PFC_BACKPRESSURE,
	RS_CAUSE_CLOCK_MISMATCH,
	RS_CAUSE_ECN_CONGESTION,
	RS_CAUSE_HOST_STALL,
	RS_CAUSE_RATE_LIMIT,
	RS_CAUSE_HOST_LIMIT,
	RS_CAUSE_UNEXPLAINED,
	RS_CAUSE_HEALTHY,
	RS_CAUSE_INCONCLUSIVE,
	RS_CAUSE_RUN_FAILED,
	RS_CAUSE_COUNT
};

#define RS_FABRIC_CAUSE_COUNT RS_CAUSE_HOST_STALL

enum {
	RS_DROPS_PACKETS = 1,  /* So it is a fault at any rate, and explains CNPs without marks. */
	RS_CAUSES_RETRIES = 2, /* So it can make a QP fail. */
	RS_COUNTED_BY_QPS = 4, /* So its counters may leave out other programs' traffic. */
};

extern const struct rs_cause_info {
	const char *name, *meaning; /* "ecn-congestion", and the report's sentence for it. */
	unsigned flags;
} rs_causes[RS_CAUSE_COUNT];

static inline const char *rs_cause_name(enum rs_cause cause)
{
	return rs_causes[cause].name;
}

/* Thresholds from which a counter is a finding whatever the rate does. For errors and loss: 1. */
#define RS_LEVEL_PAUSED_SHARE 0.001
#define RS_LEVEL_PAUSES_PER_S 100.0
#define RS_LEVEL_CNPS_PER_GB 100.0
#define RS_LEVEL_CNPS 100.0
#define RS_LEVEL_MISSING_BUFFERS 100.0

enum rs_counted {
	RS_COUNTS_EVENTS,
	RS_COUNTS_DISCARDS,
	RS_COUNTS_SLOW_RESTARTS,
	RS_COUNTS_MESSAGES, /* Never sent again, so their cost is exact. */
	RS_COUNTS_PAUSES,
	RS_COUNTS_PAUSED_US,
	RS_COUNTS_CNPS,
	RS_COUNTS_MARKS,
};

struct rs_counter_role {
	const char *counter;
	enum rs_cause cause;
	enum rs_counted counts;
	/* The end of a flow whose counter is evidence about that flow. */
	enum { RS_AT_EITHER_END, RS_AT_SENDER, RS_AT_RECEIVER } end;
	float max_cost_s; /* The most link time that one count can cost. */
	bool partial;	  /* It misses most cases of its cause, so its zero rules nothing out. */
};

/* For a column such as "remote_cnp_sent". The cause is RS_CAUSE_UNEXPLAINED if it has none. */
const struct rs_counter_role *rs_role_of(const char *column);

static inline enum rs_cause rs_cause_of_counter(const char *column)
{
	return rs_role_of(column)->cause;
}

static inline bool rs_has_cause(const char *column)
{
	return rs_cause_of_counter(column) != RS_CAUSE_UNEXPLAINED;
}

/* "cnp_sent" for "remote_cnp_sent". NULL if the column belongs to neither host. */
const char *rs_counter_of_column(const char *column);

/*
 * Several columns count the same CNPs, so a single figure takes one of them: the lowest rank
 * above 0, which is the nearest to the sender's rate limiter. 0 for any other column.
 */
unsigned rs_cnp_rank(const char *column);
