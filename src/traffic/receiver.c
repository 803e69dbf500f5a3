#include "receiver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void build_batch(struct rs_receiver *receiver, const struct rs_endpoint *endpoint)
{
	for (size_t i = 0; i < RS_RECEIVE_BATCH; i++) {
		receiver->sges[i] = rs_receive_sge(endpoint, i);
		receiver->batch[i] = (struct ibv_recv_wr){
			.next = i + 1 < RS_RECEIVE_BATCH ? &receiver->batch[i + 1] : NULL,
			.sg_list = &receiver->sges[i],
			.num_sge = 1,
		};
	}
}

bool rs_receiver_init(struct rs_receiver *receiver, struct rs_endpoint *endpoint, size_t first,
		      size_t step)
{
	receiver->qps = endpoint->qps;
	receiver->depth = (uint32_t)endpoint->receive_depth;
	receiver->refill_at = receiver->depth - MAX(1, MIN(RS_RECEIVE_BATCH, receiver->depth / 8));
	receiver->qp_states = calloc((size_t)endpoint->flow.qps, sizeof(*receiver->qp_states));
	receiver->to_refill = calloc((size_t)endpoint->flow.qps, sizeof(*receiver->to_refill));
	if (!receiver->qp_states || !receiver->to_refill)
		return false;
	receiver->qp_count = (size_t)endpoint->flow.qps;
	for (size_t index = first; index < receiver->qp_count; index += step) {
		struct rs_sequence **sequence = &receiver->qp_states[index].sequence;

		receiver->to_refill[receiver->to_refill_count++] = (uint32_t)index;
		if (!rs_flow_is_lossy(&endpoint->flow))
			continue;
		*sequence = malloc(sizeof(**sequence));
		if (!*sequence)
			return false;
		/* Written now, so that the hot loop takes no page fault. */
		explicit_bzero(*sequence, sizeof(**sequence));
	}
	build_batch(receiver, endpoint);
	return true;
}

void rs_receiver_release(struct rs_receiver *receiver)
{
	for (size_t index = 0; index < receiver->qp_count; index++)
		free(receiver->qp_states[index].sequence);
	free(receiver->qp_states);
	free(receiver->to_refill);
}

int rs_receiver_refill(struct rs_receiver *receiver)
{
	int code = 0;

	while (receiver->to_refill_count) {
		size_t index = receiver->to_refill[--receiver->to_refill_count];
		struct rs_qp_state *qp_state = &receiver->qp_states[index];
		struct rs_qp *qp = &receiver->qps[index];

		/* The first receives are all there before any message is. */
		if (!qp_state->before_batch)
			qp_state->before_batch = receiver->depth;
		else
			qp_state->before_batch = qp->receives ? qp->receives : RS_RECEIVE_BATCH;
		for (size_t i = 0; i < RS_RECEIVE_BATCH; i++) {
			receiver->batch[i].wr_id = RS_RECEIVE_ID | index;
			receiver->sges[i].addr +=
				(uint64_t)qp->slice_offset - receiver->slice_offset;
		}
		receiver->slice_offset = qp->slice_offset;
		while (!code && qp->receives < receiver->depth) {
			uint32_t count = MIN(RS_RECEIVE_BATCH, receiver->depth - qp->receives);
			struct ibv_recv_wr *bad;

			code = ibv_post_recv(qp->verbs, &receiver->batch[RS_RECEIVE_BATCH - count],
					     &bad);
			qp->receives += count;
		}
	}
	return code;
}
