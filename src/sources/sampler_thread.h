/* The thread of one source. All that can block, the opening included, happens on it. */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "sources/sample_queue.h"
#include "sources/source.h"

/* An opening or a read that takes this long is stuck. */
#define RS_STUCK_NS (2 * RS_SECOND)

struct rs_sampler;

/*
 * Starts to take the first sample, with the first of @backends that works; a NULL ends them. No two
 * reads come closer than @floor_pace_ns. On failure: NULL, with @err set.
 */
struct rs_sampler *rs_sampler_create(const struct rs_source_ops *const *backends,
				     const struct rs_source_port *port, int64_t floor_pace_ns,
				     struct rs_error *err);
/* Hands over the first sample. NULL, with @err set, if there is none by @deadline_ns. */
struct rs_sample *rs_sampler_first(struct rs_sampler *sampler, int64_t deadline_ns,
				   struct rs_error *err);
/* The backend that gave it. */
const struct rs_source_ops *rs_sampler_ops(const struct rs_sampler *sampler);
/* Starts periodic reads into @queue. Calling it again changes the pace. */
void rs_sampler_run(struct rs_sampler *sampler, int64_t pace_ns, struct rs_sample_queue *queue);

/* Negative while it is stuck or keeps failing. Never waits for a read. */
int rs_sampler_check(struct rs_sampler *sampler, struct rs_error *err);
json_t *rs_sampler_to_json(struct rs_sampler *sampler);

/* Asks for the last sample, if it was running. */
void rs_sampler_stop(struct rs_sampler *sampler);
/* After the stop. A thread that has not ended by @deadline_ns is detached from the queue. */
void rs_sampler_destroy(struct rs_sampler *sampler, int64_t deadline_ns);
