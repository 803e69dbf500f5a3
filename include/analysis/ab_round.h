/* One round of an experiment, as a few figures. */
#pragma once

#include "analysis/findings.h"

enum { RS_TRACE_SLICES = 240 };

/* NAN stands for unknown. */
struct rs_round {
	double seconds; /* After the settling time. */
	double mean_gbps;
	double p1_gbps, p5_gbps; /* Percentiles of the rows. */

	/* Only @dips includes our own stalls; the next four fields leave them out. */
	size_t dips, fabric_dips;
	bool lasting;	   /* A lasting fall, or a constant shortfall caused by the fabric. */
	bool unsteady;	   /* Dips as frequent as the rows. */
	double lost_share; /* The bytes lost to those three, over the bytes without them. */

	/* The mean rate lost to our stalls, and to our pacer outside dips. */
	double stalled_gbps, missed_gbps;
	bool stalled;	   /* @stalled_gbps is too large for the round to show the fabric. */
	char spoiled[128]; /* Why the round is not counted; empty if it is. */

	double period_s;
	enum rs_cause cause;

	double cnps, pauses, paused_us; /* Totals, at the data's sender. */

	double rtt_us, rtt_p99_us;	 /* Median and 99th percentile of the rows. */
	double climb_us, climb_error_us; /* The RTT's rise, and its standard error. */

	/* The extremes of the rows in each of these equal slices of the round. */
	double lowest_gbps[RS_TRACE_SLICES], highest_gbps[RS_TRACE_SLICES];
};

/* Fills in all but the counters' totals, which are left unknown, and our own losses. */
int rs_round_of(const struct rs_rows *rows, const struct rs_findings *findings,
		struct rs_round *round, struct rs_error *err);

/* Whether a queue was filling: the round trip rose beyond its error, and beyond a host's drift. */
bool rs_round_climbs(const struct rs_round *round);
