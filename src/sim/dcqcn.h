/*
 * A sender's congestion control: DCQCN, or steering by delay where the scenario has a target for
 * it. It knows only its own clock: all times and rates here are by that.
 */
#pragma once

#include <stdbool.h>

#include "sim/scenario.h"

struct rs_dcqcn {
	const struct rs_scenario *scenario;
	bool limited; /* If not, the next CNP is a first one. keep_state never clears it. */
	double rate_gbps, target_gbps;
	double alpha, last_cut_s;
	double timer_steps, byte_steps; /* Increases since the last cut. */
	/* When the next of each kind is due; infinite if none is. */
	double timer_s, bytes_left;
};

struct rs_dcqcn rs_dcqcn_at_line_rate(const struct rs_scenario *scenario);
/* A flow that begins at @now_s, at @gbps or, for 0, at line rate. */
struct rs_dcqcn rs_dcqcn_start(const struct rs_scenario *scenario, double gbps, double now_s);

void rs_dcqcn_on_cnp(struct rs_dcqcn *dcqcn, double now_s);
void rs_dcqcn_on_timer(struct rs_dcqcn *dcqcn);
void rs_dcqcn_on_bytes(struct rs_dcqcn *dcqcn);
/* In place of all three, at each timer, for steering by delay. */
void rs_dcqcn_on_delay(struct rs_dcqcn *dcqcn, double queue_delay_s);
