/* A sender's rate limiter. It knows only its own clock: all times and rates here are by that. */
#ifndef RS_SIM_DCQCN_H
#define RS_SIM_DCQCN_H

#include <stdbool.h>

#include "sim/scenario.h"

struct rs_dcqcn {
	const struct rs_scenario *scenario;
	bool limited; /* False at line rate, where the next CNP is a first one. */
	double rate_gbps, target_gbps;
	double alpha, last_cut_s;
	double steps;	/* Increases since the last cut. */
	double timer_s; /* When the next is due; infinite at line rate. */
};

struct rs_dcqcn rs_dcqcn_at_line_rate(const struct rs_scenario *scenario);
void rs_dcqcn_on_cnp(struct rs_dcqcn *dcqcn, double now_s);
void rs_dcqcn_on_timer(struct rs_dcqcn *dcqcn);

#endif
