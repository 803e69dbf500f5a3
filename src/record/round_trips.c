#include "round_trips.h"

#include <math.h>
#include <stdlib.h>

static int by_rtt(const void *left, const void *right)
{
	const struct rs_round_trip *a = left, *b = right;

	return (a->rtt_ns > b->rtt_ns) - (a->rtt_ns < b->rtt_ns);
}

double rs_take_median_rtt_us(struct rs_queue *trips, int64_t until_ns)
{
	struct rs_round_trip *taken = rs_queue_at(trips, 0);
	size_t count = 0, lower, upper;

	/* What is popped stays where it is until the next push. */
	for (; trips->count && taken[count].time_ns <= until_ns; count++)
		rs_queue_pop(trips);
	if (!count)
		return NAN;
	qsort(taken, count, sizeof(*taken), by_rtt);
	lower = (count - 1) / 2;
	upper = count / 2;
	return (double)(taken[lower].rtt_ns + taken[upper].rtt_ns) / 2e3;
}
