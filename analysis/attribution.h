/* Gives each fall its cause, from how the correlated counters responded at that fall. */
#ifndef RS_ANALYSIS_ATTRIBUTION_H
#define RS_ANALYSIS_ATTRIBUTION_H

#include "analysis/findings.h"

enum rs_counter_response { RS_NO_RISE, RS_ROSE_NEARBY, RS_ROSE, RS_STOOD_OUT };

/* For one fall: the strongest response among each cause's correlated counters. */
struct rs_counter_responses {
	uint8_t of[RS_CAUSE_HOST_STALL];
	bool errors_explain_loss;
};

void rs_attribute_by_response(struct rs_findings *findings,
			      const struct rs_counter_responses *responses);

#endif
