/* The evidence, notes and next step of a report, as sentences. Each call returns new JSON, of
 * printable ASCII. */
#pragma once

#include "report/summary.h"

/* Lists of sentences. */
json_t *rs_verdict_evidence(const struct rs_report *report);
json_t *rs_verdict_notes(const struct rs_report *report);

/* The evidence for @finding; with NULL, the counters that rose but support no finding. */
json_t *rs_evidence_for(const struct rs_report *report, const struct rs_finding *finding);
json_t *rs_findings_to_json(const struct rs_report *report);

/* The causes that were not found and have that status: an object of cause and reason. */
json_t *rs_causes_with(const struct rs_findings *findings, enum rs_check_result status);

/* "command" and "why"; NULL if there is nothing to do. */
json_t *rs_verdict_next_step(const struct rs_report *report);

/* One line: @cause, what was seen, when, and the cost. */
struct rs_line rs_describe_finding_as(const struct rs_report *report,
				      const struct rs_finding *finding, enum rs_cause cause);

static inline struct rs_line rs_describe_finding(const struct rs_report *report,
						 const struct rs_finding *finding)
{
	return rs_describe_finding_as(report, finding, finding->cause);
}

/* Parts of that line, which the summary uses too. */
void rs_say_cost(struct rs_line *line, const struct rs_findings *findings, double lost_bytes);
void rs_say_period(struct rs_line *line, const struct rs_period *period);
void rs_say_oscillation(struct rs_line *line, const struct rs_finding *finding);

/* The total of a counter such as "cnp_sent" at the data's sender or receiver; NAN if not read. */
double rs_total_at(const struct rs_report *report, bool sender, const char *counter);

/* The baseline is under its ceiling, and nothing says why. */
static inline bool rs_has_unexplained_shortfall(const struct rs_findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		if (findings->list[i].kind == RS_FOUND_LEVEL_CHANGE && !findings->list[i].falls &&
		    findings->list[i].cause == RS_CAUSE_UNEXPLAINED && findings->baseline_gbps > 0)
			return true;
	return false;
}

/* The --interval to suggest for more detail: a tenth of the present one, within what `run` takes.
 */
static inline double rs_finer_interval_s(const struct rs_findings *findings)
{
	return fmin(fmax(findings->row_s / 10, 100e-6), 0.01);
}

static inline const char *rs_end_name(const struct rs_report *report, bool sender)
{
	return rs_host_name(sender != report->run.conditions.reads ? RS_LOCAL : RS_REMOTE);
}
