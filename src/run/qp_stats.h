/* What each QP carried, and what became of the messages: qps.csv, and the totals in run.json. */
#pragma once

#include <stdio.h>

#include "base/files.h"
#include "load_control.h"

struct rs_qp_stats {
	struct rs_flow flow;
	struct rs_lids lids[RS_MAX_QPS]; /* All 0 on RoCE. */

	/* Over the connections that have ended. */
	double qp_bytes[RS_MAX_QPS], qp_seconds[RS_MAX_QPS];
	uint64_t counts[2][RS_MESSAGE_COUNTERS]; /* By the enum rs_end that sent them. */
	bool inexact;
	double counted_gbps[2]; /* Likewise, of the last connection, up to its last completion. */

	struct rs_path path;
	FILE *table; /* NULL with a single QP. */
	struct rs_load_totals written;
};

/* For a @qp_stats of all zeros. */
int rs_qp_stats_open(struct rs_qp_stats *stats, const struct rs_endpoint *endpoint,
		     const char *folder, struct rs_error *err);

/* Writes a row if it is time. The connection began at @from_ns, and rows end at @end_ns. */
int rs_qp_stats_update(struct rs_qp_stats *stats, const struct rs_load_control *control,
		       int64_t from_ns, int64_t end_ns, int64_t interval_ns, struct rs_error *err);

/* Once for each connection, after its last poll. */
void rs_qp_stats_add(struct rs_qp_stats *stats, const struct rs_load_control *control);

/* Notes the totals in @writer. */
void rs_qp_stats_close(struct rs_qp_stats *stats, struct rs_run_writer *writer);
