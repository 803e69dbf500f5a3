#include "analysis/findings.h"

#include <math.h>
#include <stdlib.h>

#include "stats.h"
#include "steps.h"

static void name_cause(struct rs_findings *findings)
{
	struct rs_cause_share *shares = findings->by_cause;

	for (size_t i = 0; i < findings->fall_count; i++) {
		shares[findings->falls[i].cause].falls++;
		shares[findings->falls[i].cause].lost_bytes += findings->falls[i].lost_bytes;
	}
	/* A link that carried nothing has no dips, and is not healthy. */
	findings->cause = findings->baseline_gbps > 0 ? RS_CAUSE_HEALTHY : RS_CAUSE_UNEXPLAINED;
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

int rs_analyze(const struct rs_rows *rows, double posted_bytes, struct rs_findings *findings,
	       struct rs_error *err)
{
	int ret;

	*findings = (struct rs_findings){ 0 };
	ret = rs_find_dips(rows, findings, err);
	if (!ret)
		ret = rs_find_stalls(rows, posted_bytes, findings, err);
	if (!ret)
		ret = rs_weigh_counters(rows, findings, err);
	if (ret)
		return ret;
	name_cause(findings);
	ret = rs_find_period(findings, err);
	return ret ? ret : describe_dips(findings, err);
}

void rs_findings_release(struct rs_findings *findings)
{
	free(findings->falls);
	free(findings->evidence);
	*findings = (struct rs_findings){ 0 };
}
