/* What the two ends of a load tell each other while it runs. docs/protocol.md has the keys. */
#pragma once

#include <jansson.h>

#include "traffic/load.h"

#define RS_LOAD_JOB "load"

/* All that one end has done by some time. */
struct rs_load_totals {
	int64_t time_ns;
	uint64_t counts[RS_MESSAGE_COUNTERS];
	size_t qp_count;
	struct rs_qp_progress qps[RS_MAX_QPS];
};

void rs_load_totals_of(const struct rs_load *load, size_t qp_count, int64_t time_ns,
		       struct rs_load_totals *totals);

/* A "sent". With @cut, the run's time is up, and the other end is to stop sending too. */
json_t *rs_sent_to_json(const struct rs_load *load, size_t qp_count, bool cut);
/* Tells @load what to expect. */
int rs_sent_from_json(const json_t *message, struct rs_load *load, size_t qp_count,
		      struct rs_error *err);

/* A "progress", with as many of the load's reports as fit. Sets @all if none is left. */
json_t *rs_progress_to_json(struct rs_load *load, const struct rs_load_totals *totals, bool *all);
/* Fills in @totals, whose qp_count is set. */
int rs_load_totals_from_json(const json_t *message, struct rs_load_totals *totals,
			     struct rs_error *err);
/* For one of its "reports". */
int rs_report_from_json(const json_t *report, size_t threads, struct rs_progress *progress,
			struct rs_error *err);
