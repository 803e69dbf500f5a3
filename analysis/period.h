/* Finds periods: in one list of onsets (period.c), and among all dips (period_selection.c). */
#pragma once

#include "analysis/findings.h"

enum { RS_MAX_PERIODS = 3, RS_DRIFT_PARTS = 12 };

struct rs_onsets {
	const double *times_s;
	size_t count;
	double row_s;
	double max_p_value; /* The accepted risk of finding a period in random times. */
};

/* Sets @on_cycle, all false at first, for each onset that fits the period. */
int rs_period_of(const struct rs_onsets *onsets, struct rs_period *period, bool *on_cycle,
		 struct rs_error *err);

/* The median of the gaps about gap @index, each of which ends at the onset of that index. */
double rs_usual_gap_s(const double *times_s, size_t count, size_t index);

/* From a figure and its standard error in each part of the time. NAN leaves a part out. */
struct rs_extremes rs_drift_of(const double *values, const double *errors, size_t parts);

/* Sets each dip's pattern, which is 1 for the first of @periods. */
int rs_find_periods(struct rs_findings *findings, struct rs_period periods[RS_MAX_PERIODS],
		    struct rs_error *err);
