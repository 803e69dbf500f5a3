/* Gives each fall its cause, from how the correlated counters responded at that fall. */
#pragma once

#include "analysis/findings.h"

enum rs_counter_response { RS_NO_RISE, RS_ROSE_NEARBY, RS_ROSE, RS_STOOD_OUT };

/* For one fall: the strongest response among each cause's correlated counters. */
struct rs_counter_responses {
	uint8_t of[RS_FABRIC_CAUSE_COUNT];
	bool errors_explain_loss;
};

/* The bytes that some falls lost. Starts as all zeros. */
struct rs_costs {
	size_t count;
	double log_sum;
};

static inline void rs_costs_add(struct rs_costs *costs, const struct rs_dip *fall)
{
	costs->count++;
	costs->log_sum += log1p(fall->lost_bytes);
}

/* Falls whose costs differ by more than this factor are not taken for the same fault. */
#define RS_SIMILAR_COST_FACTOR 2.5

/* Compares their geometric means. Neither may be empty. */
static inline bool rs_costs_differ(struct rs_costs a, struct rs_costs b)
{
	return fabs(a.log_sum / (double)a.count - b.log_sum / (double)b.count) >
	       log(RS_SIMILAR_COST_FACTOR);
}

void rs_attribute_by_response(struct rs_findings *findings,
			      const struct rs_counter_responses *responses);
