/* A fleet's report is JSON from the start. A "flow" in it is a watched port too. */
#pragma once

#include "analysis/common_dips.h"
#include "base/json.h"
#include "base/units.h"
#include "fleet/report.h"
#include "report/summary.h"

static inline bool rs_fleet_watches(const json_t *report)
{
	return rs_json_text_is(report, "pattern", "watch");
}

static inline double rs_fleet_mean_gbps(const json_t *flow)
{
	return rs_json_get_figure(flow, "mean_gbps");
}

/* Where a rank's own @time_s lies on rank 0's axis, by its "clock". */
double rs_fleet_time_s(const json_t *clock, double time_s);

/* Visits the flow's rows, with their times on rank 0's axis. */
int rs_fleet_scan(const void *parent, const json_t *flow, rs_row_visitor *visit, void *context,
		  struct rs_error *err);

/* These add to @report, whose "flows" are complete. @onsets is a queue of struct rs_onset. */
int rs_fleet_add_shares(json_t *report, const char *parent, struct rs_error *err);
int rs_fleet_add_common_dips(json_t *report, const struct rs_queue *onsets, struct rs_error *err);
int rs_fleet_add_worst(json_t *report, struct rs_error *err);

/* Of the number that @value gives, over the flows that have one. NAN if none has. */
double rs_fleet_median(const json_t *report, double (*value)(const json_t *flow));

/* "ring of 8 ranks on 8 hosts: 8 flows for 10 s" */
struct rs_line rs_fleet_title(const json_t *report);
/* The total and the fairness; for a watch, the worst host and rail. */
struct rs_line rs_fleet_headline(const json_t *report);
