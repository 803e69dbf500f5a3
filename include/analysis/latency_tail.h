/* Whether a summary of latencies has an unusually long tail. */
#pragma once

/* NAN for what is not known. */
struct rs_latency_summary {
	double samples;
	double median_us, p99_us, p99_9_us, max_us;
};

/* The lowest percentile that is over its threshold. */
enum rs_latency_tail { RS_TAIL_NONE, RS_TAIL_AT_MAX, RS_TAIL_AT_P99_9, RS_TAIL_AT_P99 };

enum rs_latency_tail rs_latency_tail_of(const struct rs_latency_summary *summary);
