/* What the analysis makes of a series: measurements, findings and verdict. See docs/method.md. */
#pragma once

#include <math.h>
#include <stdint.h>

#include "analysis/baseline.h"
#include "analysis/causes.h"
#include "analysis/ceiling.h"
#include "analysis/rows.h"
#include "analysis/switch.h"
#include "base/paged.h"

enum { RS_MAX_DIPS = 1000000, RS_MIN_DIPS_FOR_PERIOD = 4, RS_MIN_ROWS = 10, RS_MAX_FINDINGS = 64 };

/* Of the link's ceiling. Headers that we do not know of may take the rest. */
#define RS_FULL_WIRE_SHARE 0.97
/* Rows are too uneven to trust where a dip must be this deep to be seen. */
#define RS_NOISY_SHARE 0.1
/* With more of the time not measured, no verdict is strong. */
#define RS_MUCH_UNMEASURED_SHARE 0.1

struct rs_dip {
	double onset_s, end_s;
	double lowest_gbps;
	double depth;	   /* At the lowest row, as a share of that level. */
	double lost_bytes; /* Relative to the level before it. */
	double stall_us;   /* The longest gap between polls; NAN if not recorded. */
	enum rs_cause cause;
	bool lasting;	       /* A change of level, not a dip. */
	bool cut_at_end;       /* The series ended before the level was regained. */
	bool receiver_stalled; /* That gap was our receiver's. */
	uint8_t pattern;       /* The periodic pattern that it belongs to, from 1; 0 for none. */
};

/* Where a figure drifts: its extremes, in the order of time. Otherwise both are NAN. */
struct rs_extremes {
	double from, to;
};

struct rs_period {
	double period_s; /* The mean; NAN if there is none. */
	double spread_s; /* Standard deviation of single periods. */
	struct rs_extremes drift_s;
	size_t dips; /* How many belong to the pattern. */
	uint8_t pattern;
};

#define RS_NO_PERIOD ((struct rs_period){ NAN, NAN, { NAN, NAN }, 0, 0 })

/* What one counter showed. */
struct rs_evidence {
	enum rs_cause cause; /* What it is evidence for here; RS_CAUSE_UNEXPLAINED for none. */
	/* Why @cause differs from the cause in its rs_counter_role, if it does. */
	enum { RS_USED, RS_OTHER_DIRECTION, RS_NO_PAUSED_TIME, RS_NO_MARKS } use;
	uint64_t readings;
	double total;
	double total_at_dips;	/* The part of it that came in or beside a dip. */
	double variation;	/* The coefficient of variation of its readings. */
	double pace_s;		/* Mean time between readings: its time resolution. */
	double first_s, last_s; /* Of the readings in which it rose. */
	double min_gap_s;	/* Between two of those; INFINITY with fewer. */
	bool over_threshold, throughout;

	size_t dips_with_rise;
	double p_value; /* Against "unrelated to the falls", corrected for the counters tested. */
	bool correlated;
	bool in_phase;		/* Its phase is locked to an oscillation of the rate. */
	bool adds_up;		/* Its lost messages or paused time add up to the falls. */
	bool explains_loss;	/* Link errors, about as many as the correlated losses. */
	double shortfall_per_s; /* Its rate through a shortfall that it accounts for; else 0. */
	/* Outside falls: its correlation with the rate if significantly negative, and its cost. */
	double correlation, cost_gbps;
};

/* Whether any test found the counter related to the rate. */
static inline bool rs_affects_rate(const struct rs_evidence *evidence)
{
	return evidence->correlated || evidence->in_phase || evidence->adds_up ||
	       evidence->explains_loss || evidence->shortfall_per_s > 0 ||
	       evidence->correlation < 0;
}

/* A rise of the round trip at a constant rate, which shows a queue filling. */
struct rs_climb {
	bool conclusive; /* It is linear, or the probes are good enough to show that it is not. */
	bool even, of_clock;		  /* Linear; and slow enough to be a clock mismatch. */
	size_t cycles;			  /* How many climbs were fitted; 0 if none was. */
	double ppm, ppm_error, height_us; /* Errors are standard errors. */
	struct rs_extremes drift_ppm;
	double unseen_height_us;       /* If it is flat: the largest climb that noise could hide. */
	double base_us;		       /* The round trip at its start. */
	double start_s, end_s;	       /* Of the first that was fitted. */
	double last_end_s;	       /* Of the last. */
	enum rs_cause switch_response; /* To the full queue: marks, pauses, drops or unknown. */
	double threshold_bytes, threshold_error_bytes;
	double line_gbps, fix_limit_gbps; /* On the wire. */
};

enum rs_finding_kind {
	RS_FOUND_DIPS,
	RS_FOUND_EVENT,
	RS_FOUND_LEVEL_CHANGE,
	RS_FOUND_OSCILLATION,
	RS_FOUND_STEADY_TROUBLE,
	RS_FOUND_QUEUE,
};

struct rs_finding {
	enum rs_finding_kind kind;
	enum rs_cause cause;
	double start_s, end_s;
	double lost_bytes;
	size_t falls; /* 0 unless it is made of dips or a fall that lasts. */
	/* As a share: the dips' median depth, an oscillation's size, or a level's drop. */
	double depth;
	double dip_length_s; /* The median. */
	double level_gbps;   /* Of a level change: the rate that it stands at. */
	struct rs_period period;
	bool may_be_alias; /* The period may be an alias of one about as short as a row. */
	bool throughout;   /* A steady-trouble finding that covers the whole series. */
	/* The causes, a bit for each, whose counters it explains besides its own. */
	unsigned effects;
};

enum rs_check_result { RS_NOT_APPLICABLE, RS_RULED_OUT, RS_HARMLESS, RS_NOT_CHECKED };

struct rs_judgement {
	enum rs_check_result status;
	const char *why;
};

struct rs_findings {
	uint64_t rows; /* Those with a rate. */
	double start_s, end_s;
	double row_s;	 /* Mean length of a row. */
	double detail_s; /* Of the dip search: one row, or more if rows were noisy. */
	double mean_gbps, baseline_gbps, noise_gbps, threshold_gbps;
	double min_gbps, p1_gbps, p5_gbps;
	double total_bytes;
	double start_up_s;	 /* The rate was low for so long at first, which is no finding. */
	double unmeasured_share; /* Of the time. */

	struct rs_dip *falls; /* Paged, and by onset. A lasting one may contain dips. */
	size_t fall_count, dip_count;
	double median_depth, median_length_s, dip_lost_bytes;

	struct rs_evidence *evidence;	      /* One for each counter of the rows. */
	struct rs_switch_evidence *at_switch; /* One for each switch counter; NULL for none. */
	bool stalls_recorded;
	double stalled_rows; /* Those with a gap that outlasts the posted work; NAN if unknown. */

	double rtt_us;	     /* The median outside falls; NAN without a probe. */
	double empty_rtt_us; /* The lowest sustained RTT if far below @rtt_us; else NAN. */
	bool has_standing_queue;
	struct rs_climb climb;
	struct rs_ceiling ceiling;
	double shortfall_share; /* Of a baseline under its ceiling; NAN if that is unknown. */

	struct rs_finding list[RS_MAX_FINDINGS]; /* Ranked. */
	size_t count;

	enum rs_cause cause;
	/* The same, unless our own stalls cost more than a fault in the fabric: then that fault's.
	 */
	enum rs_cause fabric_cause;
	const char *confidence;	      /* "strong", "likely", "weak", or "none" without a cause. */
	const char *why_inconclusive; /* NULL for any other cause. */
	struct rs_period period;      /* Of the first finding that has one. */
	bool suspects_clock; /* Regular dips with CNPs at line rate, and no probe to tell why. */
	struct rs_cause_share {
		size_t count; /* Of falls. A finding without any counts as one. */
		double lost_bytes;
	} by_cause[RS_CAUSE_COUNT];
	struct rs_judgement others[RS_CAUSE_UNEXPLAINED]; /* Of the causes that were not found. */
};

static inline struct rs_dip *rs_fall_at(const struct rs_findings *findings, size_t index)
{
	return &RS_PAGED(findings->falls[index]);
}

/* Whether @dip is used for the averages: it has the main period, or there is no period. */
static inline bool rs_is_typical(const struct rs_findings *findings, const struct rs_dip *dip)
{
	return !dip->lasting &&
	       (!findings->period.pattern || dip->pattern == findings->period.pattern);
}

/* Release @findings afterwards, whether this fails or not. */
int rs_analyze(const struct rs_rows *rows, const struct rs_conditions *conditions,
	       struct rs_findings *findings, struct rs_error *err);
void rs_findings_release(struct rs_findings *findings);

/* "level-change" */
const char *rs_finding_kind_name(enum rs_finding_kind kind);

/* The first in rank; NULL if there is none. */
const struct rs_finding *rs_finding_of(const struct rs_findings *findings,
				       enum rs_finding_kind kind);

/* Any dip, a fall that lasts, or dips too frequent to count. */
bool rs_has_dips(const struct rs_findings *findings);
/* No finding but our own stalls, and enough was measured to say so. */
bool rs_is_healthy_but_for_stalls(const struct rs_findings *findings);
