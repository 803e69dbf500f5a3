/* A job's traffic comes in bursts. This gives their rate and their share of the time, each way. */
#pragma once

#include <stdbool.h>

#include "analysis/rows.h"

/* NAN where it is unknown. */
struct rs_bursts {
	double bytes, mean_gbps;
	double busy_gbps;  /* NAN too if it was never busy. */
	double duty_cycle; /* From 0 to 1, of the time that was measured. */
	/* Next to no row was busy throughout: the rate may be higher, and the duty cycle lower. */
	bool too_short;
};

/* Fills @directions with the figures of gbps, then of reverse_gbps. */
int rs_measure_bursts(const struct rs_rows *rows, struct rs_bursts directions[2],
		      struct rs_error *err);
