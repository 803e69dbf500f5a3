/* Oscillation: the rate varies periodically, or dips so often that its rows look like noise. */
#include "analysis.h"
#include "base/units.h"

/* Where a dip must be this deep to be seen, the noise can hide shallower ones. */
#define UNEVEN_SHARE 0.02
/* Rows that scatter by this much are a finding even if nothing says why. */
#define MAX_NOISE_SHARE 0.08
#define MIN_COST_SHARE 0.005

static void add_oscillation(struct rs_analysis *analysis)
{
	const struct rs_oscillation *oscillation = &analysis->oscillation;
	const struct rs_findings *findings = analysis->findings;
	struct rs_finding finding = {
		.kind = RS_FOUND_OSCILLATION,
		.cause = rs_cause_of_shortfall(
			analysis,
			oscillation->lost_bytes / (findings->total_bytes + oscillation->lost_bytes),
			false),
		.start_s = oscillation->start_s,
		.end_s = oscillation->end_s,
		.lost_bytes = oscillation->lost_bytes,
		.depth = oscillation->depth,
		.period = RS_NO_PERIOD,
		.may_be_alias = oscillation->period_s <= RS_MAX_ALIAS_ROWS * findings->row_s,
	};

	finding.period.period_s = oscillation->period_s;
	rs_add_finding(analysis, finding);
}

static void keep_highest(void *context, const struct rs_row *row)
{
	double *highest_gbps = context;

	*highest_gbps = fmax(*highest_gbps, row->gbps);
}

/* Without a period, its cost is what the counters or our own gaps are seen to take. */
static void add_uneven_rate(struct rs_analysis *analysis, double highest_gbps)
{
	struct rs_findings *findings = analysis->findings;
	double cost_gbps = findings->baseline_gbps *
			   rs_time_bins_sum(analysis->stalled_s, -INFINITY, INFINITY) /
			   rs_span_s(findings) * (analysis->conditions->posted_bytes > 0) *
			   !analysis->lasting_count;
	bool too_noisy = findings->noise_gbps > MAX_NOISE_SHARE * findings->baseline_gbps ||
			 findings->threshold_gbps >= findings->baseline_gbps;

	for (size_t i = 0; i < analysis->rows->counter_count; i++)
		cost_gbps = fmax(cost_gbps, findings->evidence[i].cost_gbps);
	if (cost_gbps < MIN_COST_SHARE * findings->baseline_gbps) {
		if (!too_noisy || findings->rows < RS_MIN_ROWS)
			return;
		cost_gbps = findings->noise_gbps;
	}
	/* The best rows show what the link can do. */
	cost_gbps = fmin(cost_gbps, 2 * findings->noise_gbps);
	cost_gbps = fmin(cost_gbps, findings->ceiling.expected_gbps - findings->baseline_gbps);
	cost_gbps = fmin(cost_gbps, highest_gbps - findings->baseline_gbps);
	if (cost_gbps <= 0)
		return;
	analysis->uneven_gbps = cost_gbps;
	rs_add_finding(
		analysis,
		(struct rs_finding){
			.kind = RS_FOUND_OSCILLATION,
			.cause = rs_cause_of_shortfall(
				analysis, cost_gbps / (findings->baseline_gbps + cost_gbps), false),
			.start_s = findings->start_s,
			.end_s = findings->end_s,
			.lost_bytes = rs_bytes_from_gbit(cost_gbps * rs_measured_s(findings)),
			.depth = fmin(1, 4 * findings->noise_gbps / findings->baseline_gbps),
		});
	/* Noise as large as the rate leaves the baseline at the mean, which the cost is counted
	 * from. */
	if (findings->threshold_gbps >= findings->baseline_gbps)
		findings->baseline_gbps += cost_gbps;
}

int rs_detect_oscillation(struct rs_analysis *analysis, struct rs_error *err)
{
	const struct rs_findings *findings = analysis->findings;
	double highest_gbps = 0;

	if (analysis->oscillation.depth > 0) {
		add_oscillation(analysis);
	} else if (!analysis->job_idles &&
		   findings->threshold_gbps > UNEVEN_SHARE * findings->baseline_gbps) {
		if (analysis->rows->scan(analysis->rows->state, false, keep_highest, &highest_gbps,
					 err))
			return -err->code;
		add_uneven_rate(analysis, highest_gbps);
	}
	return 0;
}
