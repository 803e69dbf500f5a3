/* What the metrics know of one recording, and Prometheus's text format for several. */
#pragma once

#include <stdio.h>

#include "base/queue.h"
#include "live_stats.h"
#include "record/run_writer.h"

#define RS_METRIC_PREFIX "rocescope_"

struct rs_port_metrics {
	char labels[256];
	int64_t origin_utc_ns, end_ns;
	bool ended;
	struct rs_live_stats stats;
	struct rs_direction_metrics {
		bool known;
		uint64_t bytes;
		double bytes_per_s; /* Over the last whole second; NAN if unknown. */
		uint64_t new_bytes;
		int64_t new_ns;
	} directions[RS_DIRECTIONS];
	double rtt_us;
	struct rs_queue counters; /* Of struct rs_cell, whose rise is the sum so far. */
};

/* False when memory runs out. */
bool rs_port_metrics_init(struct rs_port_metrics *port);
void rs_port_metrics_release(struct rs_port_metrics *port);
void rs_port_metrics_start(struct rs_port_metrics *port, const json_t *manifest);
void rs_port_metrics_add(struct rs_port_metrics *port, const struct rs_recorded_row *row);

/* Adds @port's samples to @families, an object from each metric's name to an array of its lines. */
void rs_port_metrics_collect(const struct rs_port_metrics *port, json_t *families);
void rs_write_families(FILE *out, const void *families);
