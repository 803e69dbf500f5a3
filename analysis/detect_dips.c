/* Dips: falls that recur. Each cause is a finding, and so is each period within a cause. */
#include <stdlib.h>

#include "analysis.h"
#include "analysis/stats.h"
#include "period.h"

int rs_gather_dips(const struct rs_findings *findings, enum rs_cause cause, unsigned patterns,
		   struct rs_finding *finding, struct rs_error *err)
{
	double *depths = rs_paged_calloc(2 * findings->fall_count + 1, sizeof(*depths)), *lengths_s;

	*finding = (struct rs_finding){ .kind = RS_FOUND_DIPS, .cause = cause };
	if (!depths)
		return rs_out_of_memory(err);
	lengths_s = depths + findings->fall_count;
	for (size_t i = 0; i < findings->fall_count; i++) {
		const struct rs_dip *dip = rs_fall_at(findings, i);

		if (dip->lasting || !(patterns >> dip->pattern & 1) ||
		    (dip->cause != cause && cause != RS_CAUSE_COUNT))
			continue;
		if (!finding->falls)
			finding->start_s = dip->onset_s;
		finding->end_s = dip->end_s;
		finding->lost_bytes += dip->lost_bytes;
		depths[finding->falls] = dip->depth;
		lengths_s[finding->falls++] = dip->end_s - dip->onset_s;
	}
	finding->depth = rs_median(depths, finding->falls);
	finding->dip_length_s = rs_median(lengths_s, finding->falls);
	rs_paged_free(depths);
	return 0;
}

static size_t count_dips(const struct rs_findings *findings, enum rs_cause cause, unsigned pattern)
{
	size_t count = 0;

	for (size_t i = 0; i < findings->fall_count; i++)
		count += !rs_fall_at(findings, i)->lasting &&
			 rs_fall_at(findings, i)->cause == cause &&
			 rs_fall_at(findings, i)->pattern == pattern;
	return count;
}

/* A cause has a pattern if they share at least half of the dips of either. */
static unsigned patterns_of(const struct rs_findings *findings, enum rs_cause cause, size_t dips,
			    const struct rs_period periods[RS_MAX_PERIODS])
{
	unsigned patterns = 0;

	for (unsigned pattern = 1; pattern <= RS_MAX_PERIODS; pattern++) {
		size_t own = count_dips(findings, cause, pattern);

		if (own >= RS_MIN_RECURRING_DIPS &&
		    (2 * own >= periods[pattern - 1].dips || 2 * own >= dips))
			patterns |= 1U << pattern;
	}
	return patterns;
}

static int add_cause(struct rs_analysis *analysis, enum rs_cause cause,
		     const struct rs_period periods[RS_MAX_PERIODS], struct rs_error *err)
{
	const struct rs_findings *findings = analysis->findings;
	struct rs_finding finding;
	unsigned own, aperiodic;

	if (rs_gather_dips(findings, cause, ~0U, &finding, err))
		return -err->code;
	if (finding.falls < RS_MIN_RECURRING_DIPS)
		return 0;
	own = patterns_of(findings, cause, finding.falls, periods);
	if (!own)
		rs_add_finding(analysis, finding);
	/* Dips without a period are counted with the first pattern. */
	aperiodic = ~own;
	for (unsigned pattern = 1; pattern <= RS_MAX_PERIODS; pattern++) {
		if (!(own >> pattern & 1))
			continue;
		if (rs_gather_dips(findings, cause, 1U << pattern | aperiodic, &finding, err))
			return -err->code;
		aperiodic = 0;
		finding.period = periods[pattern - 1];
		finding.period.dips = count_dips(findings, cause, pattern);
		finding.may_be_alias =
			finding.period.period_s <= RS_MAX_ALIAS_ROWS * findings->row_s &&
			finding.dip_length_s > finding.period.period_s / 2;
		rs_add_finding(analysis, finding);
	}
	return 0;
}

int rs_detect_dips(struct rs_analysis *analysis, struct rs_error *err)
{
	struct rs_period periods[RS_MAX_PERIODS];
	int ret = rs_find_periods(analysis->findings, periods, err);

	for (enum rs_cause cause = 0; !ret && cause <= RS_CAUSE_UNEXPLAINED; cause++)
		ret = add_cause(analysis, cause, periods, err);
	return ret;
}
