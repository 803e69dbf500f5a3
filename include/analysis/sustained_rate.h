/* The rate that a short run kept up after its start-up, however few messages it finished. */
#pragma once

#include "analysis/rows.h"

struct rs_sustained_config {
	double round_bytes; /* A message for each QP. */
	double settle_s;
	bool reverse;
};

struct rs_sustained {
	double gbps;	    /* NAN if nothing was measured, or only a part of one round. */
	double spread_gbps; /* A standard deviation over time; NAN with fewer than two pieces. */
	double seconds;
	bool settled; /* False if the run was too short to leave its start-up out. */
};

int rs_sustained_rate(const struct rs_rows *rows, const struct rs_sustained_config *config,
		      struct rs_sustained *sustained, struct rs_error *err);
