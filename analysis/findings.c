#include "analysis/findings.h"

#include <stdlib.h>

#include "analysis.h"
#include "base/text.h"

static rs_analysis_step *const preparations[] = {
	rs_tally_and_find_falls,  rs_drop_idle_periods,	       rs_measure_oscillation,
	rs_summarize_rows,	  rs_total_counters,	       rs_attribute_to_stalls,
	rs_attribute_to_counters, rs_attribute_to_paused_time, rs_attribute_to_phase,
	rs_attribute_to_bursts,	  rs_attribute_lasting_falls,  rs_attribute_to_losses,
	rs_attribute_to_switch,	  rs_attribute_to_link_errors, rs_drop_short_idle_periods,
	rs_correlate_counters,
};

/*
 * No detector needs another's finding. The order only decides which gets a cost that two could
 * explain: the queue may rename the cause of dips, and steady trouble takes what is left.
 */
static const struct {
	enum rs_finding_kind kind;
	const char *name;
	rs_analysis_step *detect;
} detectors[] = {
	{ RS_FOUND_QUEUE, "queue", rs_detect_queue },
	{ RS_FOUND_DIPS, "dips", rs_detect_dips },
	{ RS_FOUND_EVENT, "event", rs_detect_events },
	{ RS_FOUND_OSCILLATION, "oscillation", rs_detect_oscillation },
	{ RS_FOUND_LEVEL_CHANGE, "level-change", rs_detect_level_changes },
	{ RS_FOUND_STEADY_TROUBLE, "steady-trouble", rs_detect_steady_trouble },
};

int rs_analyze(const struct rs_rows *rows, const struct rs_conditions *conditions,
	       struct rs_findings *findings, struct rs_error *err)
{
	struct rs_analysis analysis = { rows, conditions, .findings = findings };
	int ret = 0;

	*findings = (struct rs_findings){ 0 };
	for (size_t i = 0; !ret && i < RS_COUNT_OF(preparations); i++)
		ret = preparations[i](&analysis, err);
	for (size_t i = 0; !ret && i < RS_COUNT_OF(detectors); i++)
		ret = detectors[i].detect(&analysis, err);
	if (!ret)
		ret = rs_give_verdict(&analysis, err);
	for (size_t i = 0; i < rows->counter_count; i++)
		free(analysis.rises[i]);
	free(analysis.stalled_s);
	return ret;
}

void rs_findings_release(struct rs_findings *findings)
{
	rs_paged_free(findings->falls);
	free(findings->evidence);
	free(findings->at_switch);
	*findings = (struct rs_findings){ 0 };
}

void rs_add_finding(struct rs_analysis *analysis, struct rs_finding finding)
{
	struct rs_findings *findings = analysis->findings;

	if (!(finding.period.period_s > 0))
		finding.period = RS_NO_PERIOD;
	/* There is room for every cause in every pattern, and for all the other kinds. */
	if (findings->count < RS_MAX_FINDINGS)
		findings->list[findings->count++] = finding;
}

const char *rs_finding_kind_name(enum rs_finding_kind kind)
{
	size_t i = 0;

	while (detectors[i].kind != kind)
		i++;
	return detectors[i].name;
}

const struct rs_finding *rs_finding_of(const struct rs_findings *findings,
				       enum rs_finding_kind kind)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].kind == kind)
			return &findings->list[i];
	return NULL;
}

bool rs_has_dips(const struct rs_findings *findings)
{
	return findings->fall_count || rs_finding_of(findings, RS_FOUND_OSCILLATION);
}

bool rs_is_healthy_but_for_stalls(const struct rs_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].cause != RS_CAUSE_HOST_STALL)
			return false;
	return findings->rows >= RS_MIN_ROWS &&
	       (findings->cause == RS_CAUSE_HEALTHY || findings->cause == RS_CAUSE_HOST_STALL);
}
