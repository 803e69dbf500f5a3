/* Event: one or two falls of a cause, too few to recur. */
#include "analysis.h"

int rs_detect_events(struct rs_analysis *analysis, struct rs_error *err)
{
	for (enum rs_cause cause = 0; cause <= RS_CAUSE_UNEXPLAINED; cause++) {
		struct rs_finding finding;

		if (rs_gather_dips(analysis->findings, cause, ~0U, &finding, err))
			return -err->code;
		finding.kind = RS_FOUND_EVENT;
		if (finding.falls && finding.falls < RS_MIN_RECURRING_DIPS)
			rs_add_finding(analysis, finding);
	}
	return 0;
}
