/* The highest level that a series sustains, and the noise about it. */
#pragma once

#include <stdint.h>

struct rs_level {
	double gbps;		 /* 0 when nothing flowed. */
	double noise_gbps;	 /* As a standard deviation. */
	double noise_bound_gbps; /* Normal noise of that size stays within this, in all rows. */
	double threshold_gbps;	 /* A deeper fall is a dip. The larger of the above and 1%. */
};

/* A bounded sample of the rates that it was given. Free it with free(). */
struct rs_level_sample;

struct rs_level_sample *rs_level_sample_create(void);
/* Takes consecutive rows; NAN marks a break. */
void rs_level_sample_add(struct rs_level_sample *sample, double gbps);
struct rs_level rs_level_estimate(struct rs_level_sample *sample);
/* Replaces @level if the rate stood flat and clearly higher for ten rows, or three at an end. */
void rs_level_raise_to_brief(const struct rs_level_sample *sample, struct rs_level *level);
