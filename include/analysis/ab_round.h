/* One round of an experiment, as a few figures. */
#ifndef RS_ANALYSIS_AB_ROUND_H
#define RS_ANALYSIS_AB_ROUND_H

#include "analysis/findings.h"

enum { RS_TRACE_SLICES = 240 };

/* NAN stands for unknown. */
struct rs_round {
	double seconds; /* After the settling time. */
	double mean_gbps;
	double p1_gbps, p5_gbps; /* Percentiles of the rows. */

	/* All of these but the first leave out our own stalls. */
	size_t dips, fabric_dips;
	bool lasting;	   /* A fall that lasts, or a flat shortfall that is the fabric's doing. */
	bool unsteady;	   /* Dips as frequent as the rows. */
	double lost_share; /* What all three cost, of what would have been carried. */

	/* What our stalls took from the mean, and how far our pacer fell short outside dips. */
	double stalled_gbps, missed_gbps;
	bool stalled;	   /* The former is too much for the round to say anything of the fabric. */
	char spoiled[128]; /* Why it does not count, if either is; else empty. */

	double period_s;
	enum rs_cause cause;

	double cnps, pauses, paused_us; /* Totals, at the data's sender. */

	double rtt_us, rtt_p99_us;	 /* Median and 99th percentile of the rows. */
	double climb_us, climb_error_us; /* From the start to the end; a standard error. */

	/* Of the rows that touch each of these equal slices of its time. */
	double lowest_gbps[RS_TRACE_SLICES], highest_gbps[RS_TRACE_SLICES];
};

/* Fills in all but the counters' totals, which are left unknown, and our own losses. */
int rs_round_of(const struct rs_rows *rows, const struct rs_findings *findings,
		struct rs_round *round, struct rs_error *err);

/* Whether a queue was filling: the round trip rose beyond its error, and beyond a host's drift. */
bool rs_round_climbs(const struct rs_round *round);

#endif
