/* Aligns parts of a series and averages them: the average dip or cycle, or one RTT climb. */
#pragma once

#include "analysis/findings.h"

enum { RS_CYCLE_AVERAGE_BINS = 300 };

struct rs_cycle_average_bin {
	double seconds, gbit; /* Summed over the stretches; no seconds means no rate. */
	double lowest_gbps, highest_gbps;
	double rtt_sum_us, highest_rtt_us, rtts;
	double rise; /* Of the chosen counter, summed over the stretches. */
};

struct rs_cycle_average {
	double before_s; /* Bin 0 starts this long before the onset. */
	double bin_s;
	size_t bin_count, stretches;
	struct rs_cycle_average_bin bins[RS_CYCLE_AVERAGE_BINS];

	bool at_dips;
	double first_s, period_s; /* Of the onsets, unless they are those of dips. */
	const struct rs_findings *findings;
	size_t counter, first_open;
};

/*
 * Takes the dips that are periodic, or all if none is; or the cycles of an oscillation, if there
 * are no dips or it ranks first. @counter may be SIZE_MAX.
 */
void rs_cycle_average_init(struct rs_cycle_average *average, const struct rs_findings *findings,
			   size_t counter);
/* Takes the first fitted climb alone, with its start as the onset. */
void rs_cycle_average_init_climb(struct rs_cycle_average *average,
				 const struct rs_findings *findings);
void rs_cycle_average_add(struct rs_cycle_average *average, const struct rs_row *row);

/* The mean, without the highest of several probes, which may be an outlier. NAN without any. */
double rs_cycle_average_rtt_us(const struct rs_cycle_average_bin *bin);
