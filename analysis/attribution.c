#include "attribution.h"

/* A cause that shows at this share of another's falls is a side effect of it. */
#define SIDE_EFFECT_SHARE 0.75
enum { MIN_FALLS_TO_COMPARE = 4 };

static bool is_side_effect(const struct rs_findings *findings,
			   const struct rs_counter_responses *responses, enum rs_cause later,
			   enum rs_cause earlier)
{
	double its = 0, both = 0;

	for (size_t f = 0; f < findings->fall_count; f++) {
		its += rs_fall_at(findings, f)->cause == earlier;
		both += rs_fall_at(findings, f)->cause == earlier &&
			responses[f].of[later] >= RS_ROSE;
	}
	return its > 0 && both >= SIDE_EFFECT_SHARE * its;
}

static bool costs_differ(const struct rs_findings *findings, enum rs_cause one, enum rs_cause other)
{
	struct rs_costs costs[RS_CAUSE_COUNT] = { 0 };

	for (size_t f = 0; f < findings->fall_count; f++)
		rs_costs_add(&costs[rs_fall_at(findings, f)->cause], rs_fall_at(findings, f));
	return costs[one].count >= MIN_FALLS_TO_COMPARE &&
	       costs[other].count >= MIN_FALLS_TO_COMPARE &&
	       rs_costs_differ(costs[one], costs[other]);
}

/*
 * Link errors bring sequence errors, and pauses bring CNPs. Where a late reading hides the cause,
 * the side effect must not be reported as a separate fault.
 */
static void merge_side_effects(struct rs_findings *findings,
			       const struct rs_counter_responses *responses, enum rs_cause earlier)
{
	for (enum rs_cause later = earlier + 1; later < RS_FABRIC_CAUSE_COUNT; later++) {
		if (!is_side_effect(findings, responses, later, earlier) ||
		    costs_differ(findings, later, earlier))
			continue;
		for (size_t f = 0; f < findings->fall_count; f++)
			if (rs_fall_at(findings, f)->cause == later &&
			    responses[f].of[earlier] >= RS_ROSE_NEARBY)
				rs_fall_at(findings, f)->cause = earlier;
	}
}

void rs_attribute_by_response(struct rs_findings *findings,
			      const struct rs_counter_responses *responses)
{
	for (size_t f = 0; f < findings->fall_count; f++) {
		struct rs_dip *fall = rs_fall_at(findings, f);

		/* A stall has been measured, and delays the reading of the counters too. */
		if (fall->cause == RS_CAUSE_HOST_STALL)
			continue;
		for (enum rs_cause cause = 0; cause < RS_FABRIC_CAUSE_COUNT && cause < fall->cause;
		     cause++)
			if (responses[f].of[cause] >= RS_ROSE)
				fall->cause = cause;
		if (fall->cause == RS_CAUSE_PACKET_LOSS && responses[f].errors_explain_loss)
			fall->cause = RS_CAUSE_LINK_ERRORS;
	}
	for (enum rs_cause cause = 0; cause < RS_FABRIC_CAUSE_COUNT; cause++)
		merge_side_effects(findings, responses, cause);
}
