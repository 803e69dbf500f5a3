#include "schedule.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/json.h"

/*
 * A read is a firmware command on real NICs, so reading may take only a tenth of the time; and a
 * fiftieth if it holds RTNL.
 */
enum { PACE_PER_COST = 10, PACE_PER_RTNL_COST = 50 };
/* The first read also pays for cold caches, so its cost is capped. */
#define MAX_FIRST_COST_NS RS_MS

/* Down at once, up slowly: one slow read usually means that we were preempted. */
static int64_t usual_cost_ns(const struct rs_pace *pace, int64_t cost_ns)
{
	int64_t usual_ns = pace->usual_cost_ns;

	if (!pace->reads)
		return MIN(cost_ns, MAX_FIRST_COST_NS);
	cost_ns = MIN(cost_ns, 2 * usual_ns + 100 * RS_US);
	return cost_ns < usual_ns ? cost_ns : (usual_ns + cost_ns) / 2;
}

void rs_pace_count(struct rs_pace *pace, int64_t start_ns, int64_t cost_ns, bool failed)
{
	pace->usual_cost_ns = usual_cost_ns(pace, cost_ns);
	if (!pace->reads++)
		pace->first_read_ns = start_ns;
	pace->last_read_ns = start_ns;
	pace->total_cost_ns += cost_ns;
	pace->max_cost_ns = MAX(pace->max_cost_ns, cost_ns);
	pace->failures += failed;
}

/*
 * The usual cost follows the quickest reads, so under RTNL the mean counts too, without the
 * slowest. That may be mostly waits for the lock, and alone never makes the pace longer than a
 * second.
 */
static int64_t min_ns_for_cost(const struct rs_pace *pace)
{
	int64_t by_usual_ns =
		pace->usual_cost_ns * (pace->holds_rtnl ? PACE_PER_RTNL_COST : PACE_PER_COST);
	int64_t by_mean_ns = 0;

	if (pace->holds_rtnl && pace->reads > 1)
		by_mean_ns = (pace->total_cost_ns - pace->max_cost_ns) / (pace->reads - 1) *
			     PACE_PER_RTNL_COST;
	return MAX(MIN(by_mean_ns, RS_SECOND), by_usual_ns);
}

int64_t rs_pace_next_ns(const struct rs_pace *pace, int64_t row_ns, int64_t next_ns, int64_t now_ns)
{
	int64_t min_ns = MAX(min_ns_for_cost(pace), pace->min_ns), step_ns = row_ns;

	/* A whole number of rows, so that readings do not alias with them. */
	if (min_ns > row_ns)
		step_ns *= (min_ns + row_ns - 1) / row_ns;
	return next_ns + step_ns * (1 + (now_ns > next_ns ? (now_ns - next_ns) / step_ns : 0));
}

json_t *rs_pace_to_json(const struct rs_pace *pace)
{
	double cost_s = rs_seconds(pace->total_cost_ns) / (double)pace->reads, pace_s = NAN;

	if (pace->reads > 1)
		pace_s = rs_seconds(pace->last_read_ns - pace->first_read_ns) /
			 (double)(pace->reads - 1);
	return json_pack("{sI sI so sf sf so}", "reads", (json_int_t)pace->reads, "failed_reads",
			 (json_int_t)pace->failures, "pace_s", rs_json_number(pace_s), "cost_us",
			 cost_s * 1e6, "max_cost_us", rs_seconds(pace->max_cost_ns) * 1e6,
			 "busy_share", rs_json_number(cost_s / pace_s));
}
