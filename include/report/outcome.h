/* A run's findings in a few keys, for the reports on many runs and for pass/fail thresholds. */
#pragma once

#include "report/report.h"

/* Adds baseline_gbps, expected_gbps, dip_count, shortfall_count, cause, steady and healthy. */
void rs_add_outcome(json_t *figures, const struct rs_findings *findings);

/* The same with mean_gbps, and with the other direction under "reverse" if there is one. */
void rs_add_mean_and_outcome(json_t *figures, const struct rs_report *report);
