#include "analysis/latency_tail.h"

#include <math.h>
#include <stdbool.h>

/* With fewer samples above it, a percentile is little more than the maximum. */
#define MIN_SAMPLES_ABOVE 5

/* A figure stands out at so many times the median, if it is also this far above it. */
struct threshold {
	double times, excess_us;
};

static const struct threshold p99_limit = { 2, 2 }, p99_9_limit = { 3, 5 }, max_limit = { 10, 10 };
/* Among many thousands of samples, one meets an interrupt on any host. */
static const struct threshold lone_max_limit = { 10, 200 };

static bool stands_out(double value_us, double median_us, struct threshold threshold)
{
	return value_us >= threshold.times * median_us &&
	       value_us >= median_us + threshold.excess_us;
}

enum rs_latency_tail rs_latency_tail_of(const struct rs_latency_summary *summary)
{
	bool has_p99 = summary->samples / 100 >= MIN_SAMPLES_ABOVE;
	bool has_p99_9 = summary->samples / 1000 >= MIN_SAMPLES_ABOVE && !isnan(summary->p99_9_us);

	if (has_p99 && stands_out(summary->p99_us, summary->median_us, p99_limit))
		return RS_TAIL_AT_P99;
	if (has_p99_9 && stands_out(summary->p99_9_us, summary->median_us, p99_9_limit))
		return RS_TAIL_AT_P99_9;
	if (stands_out(summary->max_us, summary->median_us, has_p99_9 ? lone_max_limit : max_limit))
		return RS_TAIL_AT_MAX;
	return RS_TAIL_NONE;
}
