/* The steps of rs_analyze(), in the order that it takes them. Each adds to the findings. */
#ifndef RS_ANALYSIS_STEPS_H
#define RS_ANALYSIS_STEPS_H

#include "analysis/findings.h"

/* Totals, baseline and falls. Every fall starts as unexplained. */
int rs_find_dips(const struct rs_rows *rows, struct rs_findings *findings, struct rs_error *err);

/* Lays falls to gaps in our own polling. */
int rs_find_stalls(const struct rs_rows *rows, double posted_bytes, struct rs_findings *findings,
		   struct rs_error *err);

/* Tests each counter against the falls, and lays falls to the counters that pass. */
int rs_weigh_counters(const struct rs_rows *rows, struct rs_findings *findings,
		      struct rs_error *err);

/* Stalls stay out of the period of the other dips, and get one only if they are the main cause. */
int rs_find_period(struct rs_findings *findings, struct rs_error *err);

#endif
