/* The thread that loads a connected endpoint, at a set rate or at its fastest, and probes it. */
#ifndef RS_TRAFFIC_LOAD_H
#define RS_TRAFFIC_LOAD_H

#include "record/progress.h"
#include "traffic/endpoint.h"

struct rs_load;

/*
 * Sets up all that the thread needs, so that it can start at a known time. Borrows @endpoint.
 * @burst_bytes is the pacer's, if the flow has a rate.
 */
struct rs_load *rs_load_create(struct rs_endpoint *endpoint, int64_t interval_ns,
			       double burst_bytes, struct rs_error *err);
/* @origin_ns, by rs_now_ns(), is the run's time 0. All other times here count from it. */
int rs_load_start(struct rs_load *load, int64_t origin_ns, int64_t end_ns, struct rs_error *err);

/* It goes on to the first completion after the end, a part of which belongs to the last row. */
void rs_load_set_end(struct rs_load *load, int64_t end_ns);
bool rs_load_has_ended(const struct rs_load *load);

/* Stops it at once if it still runs. Fails if the traffic did. */
int rs_load_stop(struct rs_load *load, struct rs_error *err);

/* False if nothing is waiting. After the stop it gives all that is left. */
bool rs_load_take(struct rs_load *load, struct rs_progress *progress);

/* Known after the stop. */
bool rs_load_probe_failed(const struct rs_load *load);

/* Progress comes in steps of this size: a batch of messages for each QP. */
uint64_t rs_load_round_bytes(const struct rs_load *load);

/* Accepts NULL. Stop it first. */
void rs_load_destroy(struct rs_load *load);

#endif
