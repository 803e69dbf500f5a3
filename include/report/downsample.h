/* A series reduced to the resolution of a picture, in one pass and bounded memory. */
#pragma once

#include "analysis/cycle_average.h"
#include "report/report.h"

enum { RS_DOWNSAMPLED_SLICES = 1200, RS_CNP_BINS = 256, RS_MAX_PLOTTED = 32 };

/* About one pixel of the time axis. Its extremes are kept, so even a one-row dip is drawn. */
struct rs_plot_slice {
	double lowest_gbps, lowest_s, highest_gbps, highest_s; /* NAN if it has no rate. */
	double seconds, gbit;
	double reverse_gbps[2]; /* The lowest and the highest; NAN without -b. */
	double lowest_rtt_us, highest_rtt_us, rtt_sum_us, rtts; /* The first two NAN without any. */
	bool has_rows;
	double rises[RS_MAX_PLOTTED];
};

/* Windows of one length that had about as many CNPs each. */
struct rs_cnp_bin {
	double windows, cnps, gbps; /* Sums. */
	double lowest_gbps, highest_gbps;
};

/*
 * A CNP slows the flow for more than its own row, and a slow counter's reading covers many rows. So
 * CNPs and the rate are compared in windows that are as long as a dip, and that begin and end at
 * readings.
 */
struct rs_cnp_windows {
	size_t counter; /* SIZE_MAX if there is none. */
	double length_s, pace_s;
	struct rs_cnp_bin bins[RS_CNP_BINS]; /* By rising count; the first is for no CNP. */

	double value_s; /* The end of the last row that had a value of the counter. */
	struct rs_cnp_window {
		double seconds, gbit, cnps;
	} open, unread; /* The latter has the rows since the last reading. */
};

struct rs_downsampled {
	/* A line through the rows would fill a band, so the slices are fewer and drawn as levels.
	 */
	bool dense;
	double start_s, slice_s;
	size_t slice_count;
	struct rs_plot_slice slices[RS_DOWNSAMPLED_SLICES];

	/* The flow's counters that rose and have a cause; the evidence for the main cause first. */
	size_t plotted[RS_MAX_PLOTTED];
	size_t plotted_count;

	struct rs_cnp_windows cnps;
	struct rs_cycle_average average;
	struct rs_cycle_average
		climb; /* Empty unless it is too short to be seen on the whole time axis. */
};

/* Free the result with free(). On failure: NULL, with @err set. */
struct rs_downsampled *rs_downsampled_create(const struct rs_report *report, struct rs_error *err);
