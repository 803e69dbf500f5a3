/*
 * A rate that stays low has one onset or none, so it gives no samples as dips do. A counter is
 * evidence for it if it rises all through it, and by enough to account for what is missing.
 */
#include "analysis.h"
#include "base/units.h"

#define MIN_ACCOUNTED_SHARE 0.5
/* A row shows only the longest of our gaps, and a correlation only the part that varies. */
#define MIN_SEEN_SHARE 0.25
/* A counter's rate in a lasting fall, over its rate at the baseline. */
#define MIN_RATE_RATIO 4.0
/* Settings are polled, so a change is noticed up to this long after it was made. */
#define CHANGE_LAG_S 2.0
/* The most that one CNP can cost, in seconds and in rows, and that all can cost together. */
#define SLOW_RECOVERY_S 0.05
#define SLOW_RECOVERY_ROWS 0.15
#define MAX_RECOVERY_SHARE 0.1
/* Rate cuts make the rate vary with the CNP count: at least by this share, and at most so far. */
#define MIN_RATE_VARIATION 0.1
#define MAX_RATE_VARIATION 0.05
#define MIN_SHORTFALL_IN_SHORT_ROWS 0.02
/* In normal noise, the 5th percentile lies so many standard deviations below the mean. */
#define P5_SIGMAS 1.645

/* For each second outside the lasting falls. @excluded is a part of it that does not count. */
static double usual_per_s(const struct rs_analysis *analysis, const struct rs_time_bins *bins,
			  double excluded)
{
	double sum = rs_time_bins_sum(bins, -INFINITY, INFINITY) - excluded;
	double seconds = rs_span_s(analysis->findings);

	for (size_t i = 0; i < analysis->lasting_count; i++) {
		const struct rs_dip *fall = analysis->lasting[i];

		sum -= rs_time_bins_sum(bins, fall->onset_s, fall->end_s);
		seconds -= fall->end_s - fall->onset_s;
	}
	return fmax(sum, 0) / fmax(seconds, analysis->findings->row_s);
}

static bool follows_limit_change(const struct rs_analysis *analysis, const struct rs_dip *fall)
{
	const struct rs_conditions *conditions = analysis->conditions;
	double detail_s = analysis->findings->detail_s;
	/* The change may have ended the fall, or begun it. */
	const double edges_s[] = { fall->onset_s, fall->end_s };

	for (size_t i = 0; i < 2 * conditions->limit_change_count; i++) {
		double lag_s = conditions->limit_changes_s[i / 2] - edges_s[i % 2];

		if (lag_s > -2 * detail_s && lag_s < CHANGE_LAG_S + detail_s)
			return true;
	}
	return false;
}

/* Its rate in @fall if it accounts for that; else 0. */
static double per_s_in(const struct rs_analysis *analysis, size_t counter,
		       const struct rs_dip *fall)
{
	const struct rs_findings *findings = analysis->findings;
	const struct rs_evidence *evidence = &findings->evidence[counter];
	const struct rs_time_bins *rises = analysis->rises[counter];
	double length_s = fall->end_s - fall->onset_s;
	/* The readings at its edges belong to the fall, though they reach beyond it. */
	double lag_s = 2 * fmax(evidence->pace_s, rises->slice_s);
	double own = rs_time_bins_sum(rises, fall->onset_s, fall->end_s);
	double edges = rs_time_bins_sum(rises, fall->onset_s - lag_s, fall->end_s + lag_s) - own;
	double usual = usual_per_s(analysis, rises, edges);

	if (analysis->roles[counter]->counts == RS_COUNTS_PAUSED_US)
		return (own - usual * length_s) / 1e6 *
					       rs_bytes_from_gbit(findings->baseline_gbps) >=
				       MIN_SEEN_SHARE * fall->lost_bytes
			       ? own / length_s
			       : 0;
	return rs_time_bins_is_spread(rises, fall->onset_s, fall->end_s) &&
			       own >= MIN_RATE_RATIO * usual * length_s
		       ? own / length_s
		       : 0;
}

int rs_attribute_lasting_falls(struct rs_analysis *analysis, struct rs_error *err)
{
	(void)err;
	for (size_t f = 0; f < analysis->lasting_count; f++) {
		struct rs_dip *fall = analysis->lasting[f];

		for (size_t i = 0; i < analysis->rows->counter_count; i++) {
			struct rs_evidence *evidence = &analysis->findings->evidence[i];
			double per_s;

			if (!analysis->rises[i] || evidence->cause == RS_CAUSE_UNEXPLAINED ||
			    fall->cause == RS_CAUSE_HOST_STALL)
				continue;
			per_s = per_s_in(analysis, i, fall);
			evidence->shortfall_per_s = fmax(evidence->shortfall_per_s, per_s);
			if (per_s > 0 && evidence->cause < fall->cause)
				fall->cause = evidence->cause;
		}
		if (fall->cause == RS_CAUSE_UNEXPLAINED && follows_limit_change(analysis, fall))
			fall->cause = RS_CAUSE_RATE_LIMIT;
	}
	return 0;
}

/* Its rate, without the counts attributed to dips. */
static double steady_per_s(const struct rs_analysis *analysis, size_t counter)
{
	const struct rs_evidence *evidence = &analysis->findings->evidence[counter];

	if (!evidence->throughout || evidence->cause == RS_CAUSE_UNEXPLAINED)
		return 0;
	return usual_per_s(analysis, analysis->rises[counter],
			   evidence->correlated || evidence->adds_up ? evidence->total_at_dips : 0);
}

double rs_paused_share(const struct rs_analysis *analysis)
{
	double share = 0;

	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		if (analysis->roles[i]->counts == RS_COUNTS_PAUSED_US)
			share = fmax(share, steady_per_s(analysis, i) / 1e6);
	return fmin(share, 0.99);
}

/* Whether dips or an oscillation with this counter are so frequent that the rate never recovers. */
static bool allows_no_recovery(const struct rs_analysis *analysis,
			       const struct rs_evidence *evidence)
{
	const struct rs_findings *findings = analysis->findings;
	double dips_s = 0;

	for (size_t i = 0; evidence->correlated && i < findings->fall_count; i++)
		if (!rs_fall_at(findings, i)->lasting)
			dips_s += rs_fall_at(findings, i)->end_s - rs_fall_at(findings, i)->onset_s;
	return dips_s > rs_span_s(findings) / 4 || evidence->in_phase ||
	       (analysis->oscillation.depth > 0 && evidence->correlation < 0);
}

/* What a few CNPs can cost whose recoveries run into each other, or lie within one row. */
static double share_of_recoveries(const struct rs_findings *findings,
				  const struct rs_evidence *evidence, double per_s,
				  double missing_share)
{
	double variation =
		fmax(findings->noise_gbps, (findings->mean_gbps - findings->p5_gbps) / P5_SIGMAS) /
		findings->baseline_gbps;
	bool long_rows = findings->row_s > RS_LONG_ROW_S;

	if (variation > MAX_RATE_VARIATION ||
	    variation <
		    MIN_RATE_VARIATION * missing_share * fmax(evidence->variation, !long_rows) ||
	    (!long_rows && missing_share < MIN_SHORTFALL_IN_SHORT_ROWS))
		return 0;
	return fmin(per_s * fmin(SLOW_RECOVERY_S, SLOW_RECOVERY_ROWS * findings->row_s),
		    MAX_RECOVERY_SHARE);
}

static bool accounts_for(const struct rs_analysis *analysis, size_t counter, double missing_share,
			 bool measured_only)
{
	const struct rs_findings *findings = analysis->findings;
	const struct rs_evidence *evidence = &findings->evidence[counter];
	const struct rs_counter_role *role = analysis->roles[counter];
	double per_s = steady_per_s(analysis, counter), max_share = per_s * role->max_cost_s;

	if (role->counts == RS_COUNTS_PAUSED_US && max_share >= MIN_ACCOUNTED_SHARE * missing_share)
		return true;
	if (evidence->cost_gbps >= MIN_SEEN_SHARE * missing_share * findings->baseline_gbps)
		return true;
	if (measured_only || evidence->cause == RS_CAUSE_UNEXPLAINED)
		return false;
	if (!evidence->over_threshold)
		max_share = 0;
	if (role->cause == RS_CAUSE_ECN_CONGESTION && role->max_cost_s > 0)
		max_share = fmax(max_share,
				 share_of_recoveries(findings, evidence, per_s, missing_share));
	return max_share >= MIN_ACCOUNTED_SHARE * missing_share ||
	       allows_no_recovery(analysis, evidence);
}

enum rs_cause rs_cause_of_shortfall(struct rs_analysis *analysis, double missing_share,
				    bool measured_only)
{
	struct rs_findings *findings = analysis->findings;
	enum rs_cause best = RS_CAUSE_UNEXPLAINED;

	if (analysis->conditions->posted_bytes > 0 &&
	    usual_per_s(analysis, analysis->stalled_s, 0) >= MIN_SEEN_SHARE * missing_share)
		return RS_CAUSE_HOST_STALL;
	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		struct rs_evidence *evidence = &findings->evidence[i];

		if (!accounts_for(analysis, i, missing_share, measured_only))
			continue;
		evidence->shortfall_per_s = evidence->total / rs_span_s(findings);
		if (evidence->cause < best)
			best = evidence->cause;
	}
	return best == RS_CAUSE_PACKET_LOSS && rs_explains_loss(analysis, RS_CAUSE_LINK_ERRORS)
		       ? RS_CAUSE_LINK_ERRORS
		       : best;
}
