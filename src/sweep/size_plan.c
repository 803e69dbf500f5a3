/* Chooses the time and the depth for one size, from the rate of the size before it. */
#include <math.h>

#include "base/units.h"
#include "sweep/sizes.h"

/* The first round is start-up and the last is cut, so that two or three are measured. */
#define MIN_ROUNDS 4.5
/* Thousands of round trips, so that the smaller depth costs no rate. */
#define MIN_POSTED_S 0.02
/* Outlasts most stalls of a host, and is soon drained at the end. */
#define MAX_POSTED_S 0.25
#define LONGEST_S 1e9

enum { MIN_DEPTH = 2 };

struct rs_size_step rs_plan_size(const struct rs_flow *flow, int64_t duration_ns, double gbps)
{
	struct rs_size_step step = { duration_ns, flow->depth, flow->post_list };
	double round_s = (double)(flow->size_bytes * flow->qps) / rs_bytes_from_gbit(gbps);
	double posted_s = fmax(MIN_POSTED_S, fmin(rs_seconds(duration_ns) / 2, MAX_POSTED_S));

	if (!(gbps > 0))
		return step;
	if (MIN_ROUNDS * round_s > rs_seconds(duration_ns))
		step.duration_ns = llround(ceil(fmin(MIN_ROUNDS * round_s, LONGEST_S) * 100)) *
				   (RS_SECOND / 100);
	if (flow->depth <= MIN_DEPTH || (double)flow->depth * round_s <= posted_s)
		return step;
	step.depth = llround(fmax(MIN_DEPTH, floor(posted_s / round_s)));
	if (step.post_list > step.depth / 2)
		step.post_list = step.depth / 2;
	return step;
}
