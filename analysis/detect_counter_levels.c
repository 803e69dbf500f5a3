/* Steady trouble: a counter is over its threshold, or costs a little rate, without making falls. */
#include "analysis.h"
#include "base/units.h"

static bool was_found(const struct rs_findings *findings, enum rs_cause cause, bool all_through)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].cause == cause && findings->list[i].kind != RS_FOUND_QUEUE &&
		    !(all_through && findings->list[i].falls))
			return true;
	return false;
}

/* Whether the counter shows more than the other findings report. */
static bool adds_to_findings(const struct rs_analysis *analysis, const struct rs_evidence *evidence)
{
	const struct rs_findings *findings = analysis->findings;
	bool of_falls = evidence->total_at_dips >= evidence->total / 2 || evidence->adds_up ||
			evidence->in_phase || evidence->shortfall_per_s > 0;

	if (!evidence->over_threshold && !(evidence->correlation < 0))
		return false;
	if (was_found(findings, evidence->cause, !of_falls && evidence->throughout))
		return false;
	/* A side effect of a fall's cause is left out, except loss from a clock mismatch. */
	return !(of_falls && rs_affects_rate(evidence)) ||
	       (evidence->cause == RS_CAUSE_PACKET_LOSS && findings->climb.of_clock &&
		findings->climb.switch_response == RS_CAUSE_PACKET_LOSS);
}

/* The bytes missing from the expected rate that no finding explains; NAN without a ceiling. */
static double unattributed_bytes(const struct rs_findings *findings)
{
	double bytes =
		rs_bytes_from_gbit(findings->ceiling.expected_gbps * rs_measured_s(findings)) -
		findings->total_bytes;

	for (size_t i = 0; i < findings->count; i++)
		bytes -= findings->list[i].lost_bytes;
	return bytes < 0 ? 0 : bytes;
}

static void add_counters_of(struct rs_analysis *analysis, enum rs_cause cause)
{
	const struct rs_findings *findings = analysis->findings;
	double bytes_per_gbps = rs_bytes_from_gbit(rs_measured_s(findings));
	struct rs_finding finding = { .kind = RS_FOUND_STEADY_TROUBLE,
				      .cause = cause,
				      .start_s = INFINITY,
				      .end_s = -INFINITY };

	for (size_t i = 0; i < analysis->rows->counter_count; i++) {
		const struct rs_evidence *evidence = &findings->evidence[i];
		double cost_gbps = evidence->cost_gbps;

		if (evidence->cause != cause || !adds_to_findings(analysis, evidence))
			continue;
		/* Paused time that never varies shows only against the ceiling. */
		if (analysis->roles[i]->counts == RS_COUNTS_PAUSED_US &&
		    findings->ceiling.expected_gbps > 0)
			cost_gbps = fmax(
				cost_gbps,
				findings->baseline_gbps *
					(evidence->total -
					 (evidence->correlated ? evidence->total_at_dips : 0)) /
					1e6 / rs_span_s(findings));
		finding.start_s = fmin(finding.start_s, evidence->first_s);
		finding.end_s = fmax(finding.end_s, evidence->last_s);
		finding.throughout |= evidence->throughout;
		finding.lost_bytes = fmax(finding.lost_bytes, fmin(cost_gbps * bytes_per_gbps,
								   unattributed_bytes(findings)));
	}
	if (analysis->lost_messages.lost_bytes > 0 && analysis->lost_messages.cause == cause) {
		finding.lost_bytes = analysis->lost_messages.lost_bytes;
		finding.start_s = isinf(finding.start_s) ? findings->start_s : finding.start_s;
		finding.end_s = isinf(finding.end_s) ? findings->end_s : finding.end_s;
	}
	if (isfinite(finding.start_s))
		rs_add_finding(analysis, finding);
}

int rs_detect_steady_trouble(struct rs_analysis *analysis, struct rs_error *err)
{
	const double *drops_s = analysis->conditions->link_drops_s;
	size_t drops = analysis->conditions->link_drop_count;
	struct rs_finding stalls = analysis->stalls;

	(void)err;
	for (enum rs_cause cause = 0; cause <= RS_CAUSE_UNEXPLAINED; cause++)
		add_counters_of(analysis, cause);
	if (drops && !was_found(analysis->findings, RS_CAUSE_LINK_ERRORS, false))
		rs_add_finding(analysis, (struct rs_finding){ .kind = RS_FOUND_STEADY_TROUBLE,
							      .cause = RS_CAUSE_LINK_ERRORS,
							      .start_s = drops_s[0],
							      .end_s = drops_s[drops - 1] });
	stalls.kind = RS_FOUND_STEADY_TROUBLE;
	stalls.cause = RS_CAUSE_HOST_STALL;
	if (stalls.lost_bytes > 0 && !was_found(analysis->findings, RS_CAUSE_HOST_STALL, true))
		rs_add_finding(analysis, stalls);
	return 0;
}
