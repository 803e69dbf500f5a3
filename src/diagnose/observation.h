/* What one run of a diagnosis showed. It is read from the run's folder alone. */
#pragma once

#include "report/report.h"

struct rs_observation {
	struct rs_report report;
	double peak_gbps;		      /* Of the fastest row. */
	double counts[RS_FABRIC_CAUSE_COUNT]; /* The highest total among each cause's counters. */
};

/* Saves the run's own report too. Close @seen's report if this succeeds. */
int rs_observe(const char *folder, struct rs_observation *seen, struct rs_error *err);

/* Marks, pauses and losses together: what a full queue brings. */
double rs_congestion_count(const struct rs_observation *seen);

/* What the receiver's port took in beyond what the sender's sent, after @from_s. NAN if not read.
 */
double rs_foreign_gbps(const struct rs_observation *seen, double from_s);
