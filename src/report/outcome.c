#include "report/outcome.h"

#include "base/json.h"

void rs_add_outcome(json_t *figures, const struct rs_findings *findings)
{
	json_object_update_new(
		figures, json_pack("{so so sI sI ss sb sb}", "baseline_gbps",
				   rs_json_number(findings->baseline_gbps), "expected_gbps",
				   rs_json_number(findings->ceiling.expected_gbps), "dip_count",
				   (json_int_t)findings->dip_count, "shortfall_count",
				   (json_int_t)(findings->fall_count - findings->dip_count),
				   "cause", rs_cause_name(findings->cause), "steady",
				   !rs_has_dips(findings) && findings->baseline_gbps > 0, "healthy",
				   rs_is_healthy_but_for_stalls(findings)));
}

static json_t *add_direction(json_t *figures, const struct rs_findings *findings)
{
	rs_json_set_number(figures, "mean_gbps", findings->mean_gbps);
	rs_add_outcome(figures, findings);
	return figures;
}

void rs_add_mean_and_outcome(json_t *figures, const struct rs_report *report)
{
	const struct rs_conditions *conditions = &report->run.conditions;

	add_direction(figures, &report->findings);
	/* The analysis has no expected rate for another program's traffic, but a threshold needs
	 * one. */
	if (conditions->passive)
		rs_json_set_number(figures, "expected_gbps",
				   rs_ceiling_of(conditions, report->findings.baseline_gbps, NAN)
					   .expected_gbps);
	if (report->reverse)
		json_object_set_new(figures, "reverse",
				    add_direction(json_object(), report->reverse));
}
