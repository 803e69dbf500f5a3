/* The half of the hot loop that keeps receives posted, and knows when there were none. */
#pragma once

#include "endpoint_private.h"
#include "traffic/sequence.h"

enum { RS_RECEIVE_BATCH = 32 };

struct rs_qp_state {
	struct rs_sequence *sequence; /* NULL on RC. */
	/*
	 * Receives left before the next batch of the last refill. Each refill follows a poll that
	 * emptied the CQ, so if we get to a batch before the next refill, it may have come too
	 * late.
	 */
	uint32_t before_batch;
};

/* Starts as all zeros, which receives nothing. */
struct rs_receiver {
	struct rs_qp *qps;
	struct rs_qp_state *qp_states; /* By the QP's index; only the worker's own are filled in. */
	size_t qp_count;
	uint32_t depth, refill_at; /* A QP is refilled when it has only this many left. */
	uint32_t *to_refill;
	size_t to_refill_count;
	struct ibv_recv_wr batch[RS_RECEIVE_BATCH];
	struct ibv_sge sges[RS_RECEIVE_BATCH];
	uint32_t slice_offset; /* Of the slice that those are in. */
};

/* For QP @first and each @step after it, which then need a refill. False when memory runs out. */
bool rs_receiver_init(struct rs_receiver *receiver, struct rs_endpoint *endpoint, size_t first,
		      size_t step);
void rs_receiver_release(struct rs_receiver *receiver);

/* Returns an errno value. */
int rs_receiver_refill(struct rs_receiver *receiver);

/* For each receive that completes, once its message has been counted. */
static inline void rs_receiver_use(struct rs_receiver *receiver, size_t index)
{
	struct rs_qp_state *qp_state = &receiver->qp_states[index];
	uint32_t left = --receiver->qps[index].receives;

	if (qp_state->sequence && (!--qp_state->before_batch || !left)) {
		qp_state->sequence->starved = true;
		qp_state->before_batch = RS_RECEIVE_BATCH;
	}
	if (left == receiver->refill_at)
		receiver->to_refill[receiver->to_refill_count++] = (uint32_t)index;
}
