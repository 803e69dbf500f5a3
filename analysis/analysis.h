/* The steps of rs_analyze(), and the state that they share. findings.c has their order. */
#pragma once

#include "analysis/findings.h"
#include "time_bins.h"

/* Each lasting fall takes a quarter of the series or is cut off by an end, so there are few. */
enum { RS_MAX_LASTING = 8 };
/* A row that is longer can hold a whole cut and recovery by DCQCN, or a whole climb. */
#define RS_LONG_ROW_S 0.15
/* The longest that a NIC is known to keep a copy of its counters. */
#define RS_MAX_CACHE_S 2.2
/* A period about as short as a row can alias to a period of up to this many rows. */
#define RS_MAX_ALIAS_ROWS 30.0

/* A periodic variation of the rate with no flat level between. All 0 if there is none. */
struct rs_oscillation {
	double cycle_s;
	double period_s; /* The same, or NAN if the rows are too long to trust it. */
	double start_s, end_s;
	double depth, lost_bytes; /* Both 0 if it could be cut into dips. */
};

/* One counter's readings, as far as its evidence does not hold them. */
struct rs_tally {
	double read_s; /* The end of the last reading. */
	double squares, zeros, zeros_before;
	double all_zeros, steady_zeros; /* Between rises, from the third on. */
	uint64_t rises;
};

struct rs_analysis {
	const struct rs_rows *rows;
	const struct rs_conditions *conditions;
	struct rs_findings *findings;

	struct rs_dip *lasting[RS_MAX_LASTING];
	size_t lasting_count;
	bool job_idles;	       /* Or may. Its rate then has periods and variations of its own. */
	double idle_gbps;      /* Below this a watched job is idle; 0 for our own load. */
	size_t idle_periods;   /* Falls dropped as a watched job's idle time. */
	double reverse_bytes;  /* What went the other way. */
	bool rtt_rises;	       /* Though it was not shown to climb linearly. */
	double best_part_gbps; /* The highest mean in a rate with a slow trend; else NAN. */
	struct rs_oscillation oscillation;
	double uneven_gbps; /* The loss already attributed to an oscillation without a period. */

	struct rs_tally tallies[RS_MAX_COUNTERS];
	const struct rs_counter_role *roles[RS_MAX_COUNTERS];
	bool cached[RS_MAX_COUNTERS]; /* Refreshed slowly, so its zeros are ignored. */
	struct rs_time_bins *rises[RS_MAX_COUNTERS]; /* NULL unless it rose and has a cause. */

	/* Outside dips: the time in which our own gaps left the link idle. */
	struct rs_time_bins *stalled_s;
	struct rs_finding stalls; /* The same outside all falls, with the bytes that they cost. */
	/* On UC and UD: the lost messages that made no fall. */
	struct rs_finding lost_messages;
};

/* Each step returns 0, or a negative value with @err set. */
typedef int rs_analysis_step(struct rs_analysis *analysis, struct rs_error *err);

/* Measurements. Totals, baseline and falls come first, and every fall starts as unexplained. */
rs_analysis_step rs_tally_and_find_falls, rs_drop_idle_periods, rs_measure_oscillation,
	rs_summarize_rows, rs_total_counters, rs_correlate_counters;
/* These give the falls their causes. */
rs_analysis_step rs_attribute_to_stalls, rs_attribute_to_counters, rs_attribute_to_paused_time,
	rs_attribute_to_phase, rs_attribute_to_bursts, rs_attribute_lasting_falls,
	rs_attribute_to_losses, rs_attribute_to_switch, rs_attribute_to_link_errors,
	rs_drop_short_idle_periods;
/* The detectors. Each adds findings of one kind. */
rs_analysis_step rs_detect_queue, rs_detect_dips, rs_detect_events, rs_detect_oscillation,
	rs_detect_level_changes, rs_detect_steady_trouble;
/* Ranks the findings, names the cause, and decides what is ruled out. */
rs_analysis_step rs_give_verdict;

/* @rows are the same as those of @analysis. */
int rs_find_falls(struct rs_analysis *analysis, const struct rs_rows *rows, struct rs_error *err);

void rs_add_finding(struct rs_analysis *analysis, struct rs_finding finding);

/* Drops the falls for which @keep, unless it is NULL, is false; and counts the others. */
void rs_keep_falls(struct rs_analysis *analysis,
		   bool (*keep)(const struct rs_dip *fall, const void *context),
		   const void *context);

/*
 * The dips of @cause, or of all with RS_CAUSE_COUNT, that belong to one of @patterns, a bit for
 * each: as one finding, without a period.
 */
int rs_gather_dips(const struct rs_findings *findings, enum rs_cause cause, unsigned patterns,
		   struct rs_finding *finding, struct rs_error *err);

/* Dips of one cause recur from this many on. Fewer are an event. */
enum { RS_MIN_RECURRING_DIPS = 3 };

/*
 * The cause of a rate that is @missing_share too low outside the falls, from the counters and our
 * own polling gaps. With @measured_only, an upper bound on a counter's cost is not enough.
 */
enum rs_cause rs_cause_of_shortfall(struct rs_analysis *analysis, double missing_share,
				    bool measured_only);

/* The share of the time outside lasting falls for which the flow was paused all through. */
double rs_paused_share(const struct rs_analysis *analysis);

/* The index of a host's counter named @counter plus @suffix; SIZE_MAX if there is none. */
size_t rs_find_counter(const struct rs_rows *rows, bool local, const char *counter,
		       const char *suffix);
/* The largest total among the counters of @cause; 0 if none rose. */
double rs_max_counted(const struct rs_analysis *analysis, enum rs_cause cause);
/* Whether marks, CNPs or pauses came all through the series. */
bool rs_is_congested_throughout(const struct rs_analysis *analysis);
/* Whether @cause has enough counts to explain the packet loss, as link errors and RNR NAKs can. */
bool rs_explains_loss(const struct rs_analysis *analysis, enum rs_cause cause);
/* Whether counter @errors, of link errors, rose around @fall by enough for the loss in it. */
bool rs_errors_match_fall(const struct rs_analysis *analysis, size_t errors,
			  const struct rs_dip *fall);

/* The first dip that touches that time. @next starts at 0, and @from_s must never go back. */
static inline struct rs_dip *rs_dip_touching(const struct rs_findings *findings, size_t *next,
					     double from_s, double to_s)
{
	for (; *next < findings->fall_count; ++*next) {
		struct rs_dip *fall = rs_fall_at(findings, *next);

		if (!fall->lasting && fall->end_s > from_s)
			return fall->onset_s < to_s ? fall : NULL;
	}
	return NULL;
}

static inline bool rs_touches_lasting(const struct rs_analysis *analysis, double from_s,
				      double to_s)
{
	for (size_t i = 0; i < analysis->lasting_count; i++)
		if (analysis->lasting[i]->onset_s < to_s && from_s < analysis->lasting[i]->end_s)
			return true;
	return false;
}

/* A counter that never rises twice in a row may be a cached copy that is refreshed slowly. */
static inline bool rs_may_be_cached(const struct rs_evidence *evidence)
{
	return evidence->min_gap_s > 1.5 * evidence->pace_s;
}

static inline int rs_scan(const struct rs_analysis *analysis, bool with_rises,
			  rs_row_visitor *visit, void *context, struct rs_error *err)
{
	return analysis->rows->scan(analysis->rows->state, with_rises, visit, context, err);
}

/* False if the link's rate is unknown. */
static inline bool rs_is_below_line_rate(const struct rs_findings *findings)
{
	return findings->baseline_gbps < RS_FULL_WIRE_SHARE * findings->ceiling.gbps[RS_CAP_LINK];
}

static inline double rs_span_s(const struct rs_findings *findings)
{
	return findings->end_s - findings->start_s;
}

static inline double rs_measured_s(const struct rs_findings *findings)
{
	return (double)findings->rows * findings->row_s;
}
