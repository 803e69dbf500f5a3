/* Level change: the rate moves to another level and stays there, or sits below its ceiling. */
#include "analysis.h"
#include "base/units.h"

#define MIN_SHORTFALL 0.01
/* With no ceiling to go by, this much paused time is a shortfall by itself. */
#define MIN_PAUSED_SHARE 0.1

static void add_lasting_fall(struct rs_analysis *analysis, const struct rs_dip *fall)
{
	double baseline_gbps = analysis->findings->baseline_gbps;
	double missing_gbps = fmin(baseline_gbps, fall->lost_bytes / rs_bytes_from_gbit(1) /
							  (fall->end_s - fall->onset_s));

	rs_add_finding(analysis, (struct rs_finding){ .kind = RS_FOUND_LEVEL_CHANGE,
						      .cause = fall->cause,
						      .start_s = fall->onset_s,
						      .end_s = fall->end_s,
						      .lost_bytes = fall->lost_bytes,
						      .falls = 1,
						      .depth = missing_gbps / baseline_gbps,
						      .level_gbps = baseline_gbps - missing_gbps });
}

/* RS_CAUSE_HEALTHY if a shortfall of that size is no finding. */
static enum rs_cause cause_of(struct rs_analysis *analysis, double missing_share)
{
	const struct rs_findings *findings = analysis->findings;
	enum rs_cap cap = findings->ceiling.binding;
	bool capped = cap == RS_CAP_LIMIT || cap == RS_CAP_PCIE || cap == RS_CAP_WINDOW;
	enum rs_cause cause;

	if (missing_share < MIN_SHORTFALL || (isnan(missing_share) && !capped))
		return RS_CAUSE_HEALTHY;
	/* A count only bounds what it cost, so a ceiling that fits is the better evidence. */
	cause = rs_cause_of_shortfall(analysis, missing_share, capped);
	if (cause != RS_CAUSE_UNEXPLAINED)
		return cause;
	if (capped)
		return cap == RS_CAP_LIMIT ? RS_CAUSE_RATE_LIMIT : RS_CAUSE_HOST_LIMIT;
	/* A few rows may be the flow starting up, or hold a part of a message. */
	if (findings->rows < RS_MIN_ROWS)
		return RS_CAUSE_HEALTHY;
	/* A small shortfall has many harmless reasons, but long rows can hide dips. */
	return cap == RS_CAP_COUNT || (findings->row_s > RS_LONG_ROW_S &&
				       analysis->conditions->mtu_bytes > 0 &&
				       missing_share > 2 * MIN_SHORTFALL)
		       ? RS_CAUSE_UNEXPLAINED
		       : RS_CAUSE_HEALTHY;
}

static void add_shortfall(struct rs_analysis *analysis)
{
	struct rs_findings *findings = analysis->findings;
	double seconds = rs_measured_s(findings), expected_gbps = findings->ceiling.expected_gbps;
	double paused_share = rs_paused_share(analysis) -
			      analysis->oscillation.lost_bytes /
				      (findings->total_bytes + analysis->oscillation.lost_bytes);
	double missing_gbps;
	struct rs_finding finding = { .kind = RS_FOUND_LEVEL_CHANGE,
				      .start_s = findings->start_s,
				      .end_s = findings->end_s,
				      .level_gbps = findings->baseline_gbps };

	if (isnan(expected_gbps) && paused_share >= MIN_PAUSED_SHARE)
		expected_gbps = findings->baseline_gbps / (1 - paused_share);
	/* Lost messages and an uneven rate have findings of their own. */
	missing_gbps = expected_gbps - findings->baseline_gbps - analysis->uneven_gbps -
		       analysis->lost_messages.lost_bytes / rs_bytes_from_gbit(seconds);
	finding.cause = cause_of(analysis, missing_gbps / expected_gbps);
	if (finding.cause == RS_CAUSE_HEALTHY && !analysis->conditions->passive &&
	    analysis->best_part_gbps > findings->baseline_gbps) {
		expected_gbps = analysis->best_part_gbps;
		missing_gbps = expected_gbps - findings->baseline_gbps;
		finding.cause =
			rs_cause_of_shortfall(analysis, missing_gbps / expected_gbps, false);
	}
	if (finding.cause == RS_CAUSE_HEALTHY)
		return;
	finding.depth = findings->shortfall_share = 1 - findings->baseline_gbps / expected_gbps;
	finding.lost_bytes = fmax(0, rs_bytes_from_gbit(missing_gbps * seconds));
	rs_add_finding(analysis, finding);
}

int rs_detect_level_changes(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_findings *findings = analysis->findings;

	(void)err;
	for (size_t i = 0; i < analysis->lasting_count; i++)
		add_lasting_fall(analysis, analysis->lasting[i]);
	if (findings->baseline_gbps > 0)
		add_shortfall(analysis);
	else if (!analysis->conditions->passive)
		rs_add_finding(analysis, (struct rs_finding){ .kind = RS_FOUND_LEVEL_CHANGE,
							      .cause = RS_CAUSE_UNEXPLAINED,
							      .start_s = findings->start_s,
							      .end_s = findings->end_s,
							      .depth = 1 });
	return 0;
}
