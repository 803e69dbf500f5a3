/* Noise with heavy or one-sided tails crosses a threshold that was set for normal noise. */
#pragma once

#include "analysis/fall_finder.h"

/*
 * The depth that a fall must exceed to be distinct from the tail of the noise. That is the level's
 * own threshold unless the excursions show such a tail. Sorts @depths_gbps, those of all falls.
 */
double rs_depth_beyond_tail(const struct rs_level *level, const struct rs_excursions *excursions,
			    double *depths_gbps, size_t count);
