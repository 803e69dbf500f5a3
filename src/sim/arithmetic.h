/* The arithmetic that the model's parts share. */
#pragma once

#include <math.h>

#include "base/random.h"

/* fmin() is a call into libm, and a simulated week has 400 million events. */
static inline double rs_min(double a, double b)
{
	return a < b ? a : b;
}

/* For keys whose 0 means "none". */
static inline double rs_or_infinite(double limit)
{
	return limit > 0 ? limit : INFINITY;
}

/* A clock's seconds in a true second. */
static inline double rs_clock_of(double ppm)
{
	return 1 + ppm / 1e6;
}

/* With a mean of 1. */
static inline double rs_exponential(struct rs_random *random)
{
	return -log(rs_random_unit(random));
}
