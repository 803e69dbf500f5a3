#include "analysis/findings.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/stats.h"
#include "steps.h"

static void name_cause(struct rs_findings *findings, bool passive)
{
	struct rs_cause_share *shares = findings->by_cause;

	for (size_t i = 0; i < findings->fall_count; i++) {
		shares[findings->falls[i].cause].falls++;
		shares[findings->falls[i].cause].lost_bytes += findings->falls[i].lost_bytes;
	}
	if (findings->flat.cause != RS_CAUSE_HEALTHY) {
		shares[findings->flat.cause].falls++;
		shares[findings->flat.cause].lost_bytes += findings->flat.lost_bytes;
	}
	/* A load is not healthy if it carried nothing, or swung so far that an outage would not
	 * show. */
	findings->cause = findings->baseline_gbps > findings->threshold_gbps || passive
				  ? RS_CAUSE_HEALTHY
				  : RS_CAUSE_UNEXPLAINED;
	for (enum rs_cause cause = 0; cause < RS_CAUSE_HEALTHY; cause++)
		if (shares[cause].falls &&
		    (findings->cause == RS_CAUSE_HEALTHY ||
		     shares[cause].lost_bytes > shares[findings->cause].lost_bytes))
			findings->cause = cause;
}

static int describe_dips(struct rs_findings *findings, struct rs_error *err)
{
	double *depths = calloc(2 * findings->fall_count + 1, sizeof(*depths)), *lengths_s;
	size_t count = 0;

	if (!depths)
		return rs_out_of_memory(err);
	lengths_s = depths + findings->fall_count;
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = &findings->falls[i];

		if (dip->lasting)
			continue;
		findings->dip_lost_bytes += dip->lost_bytes;
		if (rs_is_typical(findings, dip)) {
			depths[count] = dip->depth;
			lengths_s[count++] = dip->end_s - dip->onset_s;
		}
	}
	findings->median_depth = rs_median(depths, count);
	findings->median_length_s = rs_median(lengths_s, count);
	free(depths);
	return 0;
}

int rs_analyze(const struct rs_rows *rows, const struct rs_conditions *conditions,
	       struct rs_findings *findings, struct rs_error *err)
{
	double idle_gbps = 0;

	*findings = (struct rs_findings){ .flat.cause = RS_CAUSE_HEALTHY };
	if (rs_find_dips(rows, findings, err))
		return -err->code;
	if (conditions->passive)
		idle_gbps = rs_set_rests_aside(findings);
	if (rs_find_stalls(rows, conditions->posted_bytes, findings, err) ||
	    rs_weigh_counters(rows, idle_gbps, findings, err) ||
	    rs_explain_shortfalls(rows, conditions, findings, err) ||
	    (!conditions->passive &&
	     rs_explain_raggedness(rows, conditions->posted_bytes, findings, err)) ||
	    rs_explain_losses(rows, conditions, findings, err))
		return -err->code;
	rs_explain_link_drops(conditions, findings);
	rs_set_short_rests_aside(findings);
	if (rs_find_climb(rows, conditions, findings, err))
		return -err->code;
	name_cause(findings, conditions->passive);
	return rs_find_period(findings, err) ? -err->code : describe_dips(findings, err);
}

void rs_findings_release(struct rs_findings *findings)
{
	free(findings->falls);
	free(findings->evidence);
	*findings = (struct rs_findings){ 0 };
}

bool rs_has_dips(const struct rs_findings *findings)
{
	return findings->fall_count || findings->flat.ragged;
}

bool rs_is_healthy_but_for_stalls(const struct rs_findings *findings)
{
	for (enum rs_cause cause = 0; cause < RS_CAUSE_HEALTHY; cause++)
		if (cause != RS_CAUSE_HOST_STALL && findings->by_cause[cause].falls)
			return false;
	return findings->cause == RS_CAUSE_HEALTHY || findings->cause == RS_CAUSE_HOST_STALL;
}
