/*
 * While a queue fills, the round trip climbs by the excess of arrival over drain: 1 us a second is
 * 1 ppm. rtt_slope.c fits single climbs, and rtt_cycles.c many cycles together.
 */
#pragma once

#include "analysis.h"
#include "base/queue.h"

/* The edges of dips and blocks are known no better than this. */
#define RS_MIN_PPM_ERROR 0.01

#define RS_NO_CLIMB ((struct rs_climb){ .drift_ppm = { NAN, NAN } })

/* The round trip at one fall. Either is NAN without probes. */
struct rs_rtt_at_fall {
	float before_us, within_us;
};

struct rs_climbs {
	struct rs_climb climb; /* Without the figures that need the line rate. */
	/* Where it does not climb: the longest stretch at the full rate, and its largest change. */
	double flat_s, flat_change_us;
	bool flat_rises;		 /* Its end is clearly higher than its start. */
	double lowest_us;		 /* The lowest median of consecutive probes. */
	struct rs_rtt_at_fall *at_falls; /* Paged. Free it. */
};

/* Looks at each stretch between falls by itself. */
int rs_find_climbs(const struct rs_analysis *analysis, struct rs_climbs *climbs,
		   struct rs_error *err);

/* Aligns the intervals before the dips of @cause, and fits one ramp to them all. */
int rs_fit_cycles_of_dips(const struct rs_analysis *analysis, enum rs_cause cause,
			  struct rs_climb *climb, struct rs_error *err);
/* The same between the rises of a counter, whose cuts may be too small to show as dips. */
int rs_fit_cycles_of_counter(const struct rs_analysis *analysis, size_t counter,
			     struct rs_climb *climb, struct rs_error *err);
