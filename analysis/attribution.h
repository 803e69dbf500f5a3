/* From what the tied counters did at each fall to that fall's own cause. */
#ifndef RS_ANALYSIS_ATTRIBUTION_H
#define RS_ANALYSIS_ATTRIBUTION_H

#include "analysis/findings.h"

enum rs_counter_response { RS_STILL, RS_MOVED_NEARBY, RS_ROSE, RS_STOOD_OUT };

/* For one fall: the clearest sign among the tied counters of each cause that has counters. */
struct rs_counter_responses {
	uint8_t of[RS_CAUSE_HOST_STALL];
	bool errors_behind_loss;
};

void rs_attribute_by_response(struct rs_findings *findings,
			      const struct rs_counter_responses *signs);

#endif
