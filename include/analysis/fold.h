/* The average dip: every cycle laid over the others at its onset. */
#ifndef RS_ANALYSIS_FOLD_H
#define RS_ANALYSIS_FOLD_H

#include "analysis/findings.h"

enum { RS_FOLD_BINS = 300 };

struct rs_fold_bin {
	double seconds, gbit; /* Summed over the dips; no seconds means no data. */
	double lowest_gbps, highest_gbps;
	double rise; /* Of the chosen counter, summed over the dips. */
};

struct rs_fold {
	double before_s; /* Bin 0 starts this long before the onset. */
	double bin_s;
	size_t bin_count, dips;
	struct rs_fold_bin bins[RS_FOLD_BINS];

	const struct rs_findings *findings;
	size_t counter, first_open;
};

/* Folds the dips that keep the beat, or all if there is none. @counter may be SIZE_MAX. */
void rs_fold_init(struct rs_fold *fold, const struct rs_findings *findings, size_t counter);
void rs_fold_add(struct rs_fold *fold, const struct rs_row *row);

#endif
