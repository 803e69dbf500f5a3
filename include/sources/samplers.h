/* Reads a port's counters in the background: a thread for each source, each at its own pace. */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "sources/sample_queue.h"
#include "sources/source.h"

#define RS_MIN_PACE_NS RS_MS
#define RS_MAX_PACE_NS RS_SECOND

/* Counters are read once a row, within those limits. */
static inline int64_t rs_pace_for_interval(int64_t interval_ns)
{
	if (interval_ns < RS_MIN_PACE_NS)
		return RS_MIN_PACE_NS;
	return interval_ns > RS_MAX_PACE_NS ? RS_MAX_PACE_NS : interval_ns;
}

struct rs_samplers;

/*
 * Returns once each source's first sample is in @queue, timed by rs_now_ns(). A source that is
 * missing, fails or hangs gives a notice and loses its own counters, but never fails the run.
 * Borrows @queue.
 */
struct rs_samplers *rs_samplers_start(const struct rs_source_port *port, int64_t pace_ns,
				      struct rs_sample_queue *queue,
				      const struct rs_notifier *notifier, struct rs_error *err);

/*
 * The same, but sources that take RTNL are read at most once in @rtnl_pace_ns. Their last sample is
 * left out if it would come sooner.
 */
struct rs_samplers *rs_samplers_start_paced(const struct rs_source_port *port, int64_t pace_ns,
					    int64_t rtnl_pace_ns, struct rs_sample_queue *queue,
					    const struct rs_notifier *notifier,
					    struct rs_error *err);

/* "hw_counters by netlink, counters by sysfs", or "none". This and all below accept NULL. */
const char *rs_samplers_describe(const struct rs_samplers *samplers);
/* For the main loop: reports, once, a source that is stuck or keeps failing. */
void rs_samplers_poll(struct rs_samplers *samplers, const struct rs_notifier *notifier);
/*
 * A new object, with for each source so far: method, reads, failed_reads, pace_s, cost_us,
 * max_cost_us, busy_share and stuck.
 */
json_t *rs_samplers_to_json(const struct rs_samplers *samplers);
void rs_samplers_set_pace(struct rs_samplers *samplers, int64_t pace_ns);
/* Takes a last sample of each source, then frees. */
void rs_samplers_stop(struct rs_samplers *samplers);
