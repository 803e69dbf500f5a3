#include "traffic/pacer.h"

#include <math.h>

#include "base/units.h"

/* Below the 150 KB at which common switch profiles begin to mark. */
#define QUEUE_BYTES 140e3
#define MAX_BURST_S 500e-6
/* A completion's bytes are spread over one second at most, so stay well inside that. */
enum { MIN_MESSAGES_PER_S = 10 };

int64_t rs_paced_size_limit_bytes(int64_t rate_bps)
{
	return MIN(rate_bps / 8 / MIN_MESSAGES_PER_S, RS_MAX_PACED_BYTES);
}

/*
 * A burst arrives at line rate, and a path that can carry our rate drains it at that rate or
 * more. So only the difference queues, and the nearer the two are, the longer a burst may be.
 */
double rs_pacer_burst_bytes(const struct rs_flow *flow, double link_gbps)
{
	double payload_share = rs_flow_payload_share(flow);
	double wire_gbps = (double)flow->rate_bps / 1e9 / payload_share, wire_bytes = QUEUE_BYTES;

	if (wire_gbps < link_gbps)
		wire_bytes = fmin(QUEUE_BYTES / (1 - wire_gbps / link_gbps),
				  rs_bytes_from_gbit(wire_gbps * MAX_BURST_S));
	return fmax(wire_bytes, QUEUE_BYTES) * payload_share;
}

struct rs_pacer rs_pacer_for(int64_t rate_bps, double batch_bytes, double burst_bytes)
{
	double ns_per_byte = rate_bps ? 8e9 / (double)rate_bps : 0;

	return (struct rs_pacer){
		.batch_ns = batch_bytes * ns_per_byte,
		/* The last batch of a burst goes on no credit at all. */
		.burst_credit_ns = fmax(0, burst_bytes - batch_bytes) * ns_per_byte,
	};
}
