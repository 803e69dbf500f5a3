/* How evenly flows or QPs share a rate. */
#pragma once

#include <stddef.h>

/* Jain's index: 1 if all get the same, 1/@count if one gets it all, NAN if none gets any. */
static inline double rs_fairness(const double *rates, size_t count)
{
	double sum = 0, squares = 0;

	for (size_t i = 0; i < count; i++) {
		sum += rates[i];
		squares += rates[i] * rates[i];
	}
	return squares > 0 ? sum * sum / ((double)count * squares) : __builtin_nan("");
}
