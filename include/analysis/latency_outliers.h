/* Which pings are outliers, and what each is attributed to. Times here are whole round trips. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rs_outlier_cause {
	RS_OUTLIER_CAUSE_START_UP,
	RS_OUTLIER_CAUSE_LOCAL,
	RS_OUTLIER_CAUSE_REMOTE,
	RS_OUTLIER_CAUSE_FABRIC,
	RS_OUTLIER_CAUSE_UNKNOWN,
	RS_OUTLIER_CAUSES,
};

/* As the files spell it: "start-up", "local-scheduling". */
const char *rs_outlier_cause_name(enum rs_outlier_cause cause);

/* A round trip this long is an outlier. It never falls as @typical_ns rises. */
int64_t rs_outlier_threshold_ns(int64_t typical_ns);

struct rs_outlier_evidence {
	int64_t trip_ns, typical_ns; /* A lost ping's trip is the time that it was waited for. */
	/* Each loop's longest gap between two polls while the ping was at that host. */
	int64_t local_gap_ns, remote_gap_ns;
	bool warm_up, fabric_counted;
};

enum rs_outlier_cause rs_outlier_cause_of(const struct rs_outlier_evidence *evidence);
