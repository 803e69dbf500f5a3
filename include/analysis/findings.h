/* Series -> dips -> evidence -> period -> verdict. docs/method.md explains each step. */
#ifndef RS_ANALYSIS_FINDINGS_H
#define RS_ANALYSIS_FINDINGS_H

#include <stdint.h>

#include "analysis/causes.h"
#include "analysis/ceiling.h"
#include "analysis/level.h"
#include "analysis/rows.h"

enum { RS_MAX_DIPS = 1000000, RS_MIN_DIPS_FOR_PERIOD = 4 };

struct rs_dip {
	double onset_s, end_s;
	double lowest_gbps;
	double depth;	   /* At the lowest row, as a share of that level. */
	double lost_bytes; /* Against the level that it fell from. */
	double stall_us;   /* The longest gap between polls; NAN if not recorded. */
	enum rs_cause cause;
	bool lasting;	 /* A shortfall, not a dip. */
	bool cut_at_end; /* The series ended before the level was regained. */
	bool on_beat;	 /* One of those that make up the period. */
};

struct rs_period {
	double period_s; /* NAN if there is none. */
	double spread_s; /* Standard deviation of single periods. */
	size_t dips;	 /* How many keep the beat. */
};

struct rs_evidence {
	uint64_t readings;
	double total;
	double total_at_dips; /* The part of it that came in or beside a dip. */
	double pace_s;	      /* Mean time between readings: nothing finer can be told. */
	size_t dips_with_rise;
	double chance; /* Of so close a match by luck, allowing for all the counters tried. */
	bool tied;
	size_t falls_accounted; /* Of lost messages: the falls that they add up to. */
	bool behind_loss;	/* Not tied, but physical errors as many as the losses that are. */
	double shortfall_per_s; /* Its rate through a shortfall that it accounts for; else 0. */
	double correlation; /* With the rate from row to row, if it accounts for a ragged one; else
			       0. */
};

static inline bool rs_is_evidence(const struct rs_evidence *evidence)
{
	return evidence->tied || evidence->falls_accounted || evidence->behind_loss ||
	       evidence->shortfall_per_s > 0 || evidence->correlation < 0;
}

/* The round trip between regular dips with CNPs. */
struct rs_climb {
	bool telling;	     /* It is even, or the probes are good enough to show that it is not. */
	size_t cycles;	     /* 0 if it was not measured. */
	bool even, of_clock; /* The latter if it is also slow enough for two clocks to make it. */
	double ppm, ppm_error, height_us; /* Errors are standard errors. */
	double threshold_bytes, threshold_error_bytes;
	double line_gbps, cure_limit_gbps; /* On the wire. */
};

/* A baseline that is short of what is due. */
struct rs_flat {
	enum rs_cause cause;  /* RS_CAUSE_HEALTHY if it is not. */
	double missing_share; /* NAN if a limit binds on a link of unknown rate. */
	double lost_bytes;
	bool ragged; /* It is made of dips that come as often as the rows. */
};

struct rs_findings {
	uint64_t rows; /* Those with a rate. */
	double start_s, end_s;
	double row_s;	 /* Mean length of a row. */
	double detail_s; /* Dips were sought at this resolution: one row, unless rows were noisy. */
	double mean_gbps, baseline_gbps, noise_gbps, threshold_gbps;
	double total_bytes;

	struct rs_dip *falls; /* Dips and shortfalls, by onset. A shortfall may hold dips. */
	size_t fall_count, dip_count;
	double median_depth, median_length_s, dip_lost_bytes;
	struct rs_period period;

	struct rs_evidence *evidence; /* One for each counter of the rows. */
	bool stalls_recorded;
	double stalled_rows; /* Those with a gap that outlasts the posted work; NAN if unknown. */
	size_t rests;	     /* Falls that were a watched job's own, and are not among the falls. */

	double rtt_us; /* The median outside falls; NAN without a probe. */
	bool cnps_are_regular;
	struct rs_climb climb;
	struct rs_ceiling ceiling;
	struct rs_flat flat;

	enum rs_cause cause; /* The one that cost the most bytes. */
	struct rs_cause_share {
		size_t falls; /* A flat shortfall counts as one. */
		double lost_bytes;
	} by_cause[RS_CAUSE_COUNT];
};

/* The dips that stand for the rest: those that keep the beat, or all if there is none. */
static inline bool rs_is_typical(const struct rs_findings *findings, const struct rs_dip *dip)
{
	return !dip->lasting && (dip->on_beat || !findings->period.dips);
}

/* Release @findings afterwards, whether this fails or not. */
int rs_analyze(const struct rs_rows *rows, const struct rs_conditions *conditions,
	       struct rs_findings *findings, struct rs_error *err);
void rs_findings_release(struct rs_findings *findings);

/* Any dip, a fall that lasts, or dips too frequent to count. */
bool rs_has_dips(const struct rs_findings *findings);
/* No finding but our own stalls, and enough was measured to say so. */
bool rs_is_healthy_but_for_stalls(const struct rs_findings *findings);

#endif
