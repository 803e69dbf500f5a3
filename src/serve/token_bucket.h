/* A rate with a burst: each event costs some time, and the total may run only so far ahead. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Starts as all zeros. Processes may share one. */
struct rs_token_bucket {
	_Atomic int64_t paid_until_ns;
};

/* How long until the next event is allowed; 0 if it is now. */
static inline int64_t rs_token_bucket_wait_ns(const struct rs_token_bucket *bucket,
					      int64_t burst_ns, int64_t now_ns)
{
	int64_t wait_ns = bucket->paid_until_ns - burst_ns - now_ns;

	return wait_ns > 0 ? wait_ns : 0;
}

static inline void rs_token_bucket_spend(struct rs_token_bucket *bucket, int64_t cost_ns,
					 int64_t now_ns)
{
	int64_t until_ns = bucket->paid_until_ns;

	if (until_ns < now_ns)
		atomic_compare_exchange_strong(&bucket->paid_until_ns, &until_ns, now_ns);
	bucket->paid_until_ns += cost_ns;
}
