/*
 * Adds up both hosts' slices, and attributes each outlier to a cause once the other host's slices
 * and the counter samples cover its time. It reads no clock; times count from the run's start.
 */
#pragma once

#include "analysis/latency_outliers.h"
#include "counter_events.h"
#include "flow/flow.h"
#include "latency/slice.h"

enum { RS_OUTLIERS_KEPT = 250 }; /* For each direction. */

struct rs_outlier {
	enum rs_host from;
	struct rs_span ping;
	struct rs_outlier_evidence evidence;
	bool counted;	      /* If not, it is of the warm-up, and may yet prove an outlier. */
	bool remote_reported; /* If not, the answering host's gap is unknown. */
	struct rs_rise rise;  /* If a fabric counter rose. */
	enum rs_outlier_cause cause;
};

/* The pings that one host started, and that host's holds (see struct rs_span). */
struct rs_ping_stats {
	struct rs_histogram trips, warm_up;
	uint64_t lost, warm_up_lost, late;
	uint64_t outliers, by_cause[RS_OUTLIER_CAUSES]; /* The first also has those not examined. */
	int64_t longest_gap_ns;
	int64_t reported_ns, end_ns; /* Where its latest slice starts and ends. */
	bool done;
	struct rs_queue holds, pending;
	size_t kept_count;
	struct rs_outlier kept[RS_OUTLIERS_KEPT]; /* The worst first. */
};

struct rs_latency_stats {
	enum rs_op op;
	struct rs_ping_stats from[2]; /* By enum rs_host. */
	struct rs_counter_events rises;
};

/* NULL when memory runs out. @priorities are the flow's on each host, or negative. */
struct rs_latency_stats *rs_latency_stats_create(enum rs_op op, const int priorities[2]);
void rs_latency_stats_destroy(struct rs_latency_stats *stats);

/* False when memory runs out. */
bool rs_latency_stats_add(struct rs_latency_stats *stats, enum rs_host host,
			  const struct rs_slice *slice);
/* Attributes the outliers whose evidence has arrived; with @last, all. */
void rs_latency_stats_attribute(struct rs_latency_stats *stats, bool last);

/* The shortest round trip that is now an outlier; 0 before the first answer. */
int64_t rs_ping_stats_threshold_ns(const struct rs_ping_stats *direction);
