/*
 * The climb of the round trip in a load with planned pauses. Each pause drains the queue, so the
 * round trip drops by all that it had climbed. A host's own drift does not.
 */
#pragma once

#include "analysis/rows.h"

enum { RS_MAX_REFILLS = 64, RS_MAX_ROWS_PER_REFILL = 512 };

struct rs_refill {
	size_t cycles;	       /* That had enough probes. Without them the figures are NAN. */
	double ppm, ppm_error; /* 1 us a second is 1 ppm. The error is a standard error. */
	bool drains;	       /* The round trip drops at the pauses, beyond chance. */
	bool even;	       /* It climbs as fast late in a cycle as early. */
};

/* The load ran for @load_s, paused for @pause_s, and so on. */
int rs_fit_refills(const struct rs_rows *rows, double load_s, double pause_s,
		   struct rs_refill *refill, struct rs_error *err);
