#include "analysis/latency_outliers.h"

#include <sys/param.h>

enum { TIMES_TYPICAL = 4, MIN_EXCESS_NS = 4000 };

/* Cold caches and page faults show as gaps too, but none of them is this long. */
#define MAX_START_UP_GAP_NS 50000000

const char *rs_outlier_cause_name(enum rs_outlier_cause cause)
{
	static const char *const names[RS_OUTLIER_CAUSES] = {
		"start-up", "local-scheduling", "remote-scheduling", "fabric", "unknown",
	};

	return names[cause];
}

int64_t rs_outlier_threshold_ns(int64_t typical_ns)
{
	return MAX(TIMES_TYPICAL * typical_ns, typical_ns + MIN_EXCESS_NS);
}

/*
 * A gap is measured for this ping, while a counter is the whole port's and is read now and then. So
 * a gap that explains most of the delay comes before any counter.
 */
enum rs_outlier_cause rs_outlier_cause_of(const struct rs_outlier_evidence *evidence)
{
	int64_t gap_ns = MAX(evidence->local_gap_ns, evidence->remote_gap_ns);
	bool stalled = 2 * gap_ns >= evidence->trip_ns - evidence->typical_ns;

	if (evidence->warm_up && !(stalled && gap_ns > MAX_START_UP_GAP_NS))
		return RS_OUTLIER_CAUSE_START_UP;
	if (stalled)
		return gap_ns == evidence->local_gap_ns ? RS_OUTLIER_CAUSE_LOCAL
							: RS_OUTLIER_CAUSE_REMOTE;
	return evidence->fabric_counted ? RS_OUTLIER_CAUSE_FABRIC : RS_OUTLIER_CAUSE_UNKNOWN;
}
