/* The half of the hot loop that keeps a worker's QPs full, in batches with one completion each. */
#pragma once

#include <arpa/inet.h>

#include "endpoint_private.h"
#include "traffic/pacer.h"

/* With fewer messages posted than this, the link waits for whatever else the loop does. */
enum { RS_SHALLOW_MESSAGES = 16 };

/* Starts as all zeros, which sends nothing. */
struct rs_sender {
	struct rs_qp *qps;
	struct ibv_send_wr batch[RS_MAX_POST_LIST];
	struct ibv_sge sges[RS_MAX_POST_LIST];
	size_t batch_messages;
	size_t list_messages;  /* In @batch: one batch, or several batches of one message. */
	uint32_t slice_offset; /* Of the slice that the batch's addresses are in. */
	bool numbered; /* The receiver counts, by the number in each message's immediate data. */

	uint32_t *queue; /* A ring: the QP of each batch that waits to be posted. */
	size_t queue_head, queued, queue_capacity;
	uint64_t *posted, max;	    /* Messages, of each QP. */
	uint64_t left, outstanding; /* Of them all. */
	struct rs_pacer pacer;
};

/* For QP @first and each @step after it. False when memory runs out. */
bool rs_sender_init(struct rs_sender *sender, struct rs_endpoint *endpoint, size_t first,
		    size_t step, double burst_bytes);
void rs_sender_release(struct rs_sender *sender);

/* Posts the last @count of the list by the ibv_wr_* calls. */
int rs_sender_post_extended(const struct rs_sender *sender, size_t index, size_t count);

/* For an @index of less than twice the capacity; a division would cost as much as a post. */
static inline size_t rs_in_ring(const struct rs_sender *sender, size_t index)
{
	return index < sender->queue_capacity ? index : index - sender->queue_capacity;
}

/* On UD, remote_addr shares its place with the address handle, which is set afterwards. */
static inline void rs_sender_move_batch(struct rs_sender *sender, const struct rs_qp *qp)
{
	uint64_t shift = (uint64_t)qp->slice_offset - sender->slice_offset;

	for (size_t i = 0; shift && i < sender->list_messages; i++) {
		sender->sges[i].addr += shift;
		sender->batch[i].wr.rdma.remote_addr += shift;
	}
	sender->slice_offset = qp->slice_offset;
}

/* Posts the last @count of the list as they stand, with one doorbell. */
static inline int rs_sender_post_list(struct rs_sender *sender, size_t index, size_t count)
{
	const struct rs_qp *qp = &sender->qps[index];
	struct ibv_send_wr *bad;

	return qp->extended ? rs_sender_post_extended(sender, index, count)
			    : ibv_post_send(qp->verbs,
					    &sender->batch[sender->list_messages - count], &bad);
}

static inline int rs_sender_post_batch(struct rs_sender *sender, size_t index, size_t count)
{
	struct ibv_send_wr *first = &sender->batch[sender->list_messages - count];
	const struct rs_qp *qp = &sender->qps[index];

	first[count - 1].wr_id = count << RS_ID_COUNT_SHIFT | index;
	if (qp->extended)
		return rs_sender_post_extended(sender, index, count);
	rs_sender_move_batch(sender, qp);
	for (size_t i = 0; sender->numbered && i < count; i++) {
		first[i].imm_data = htonl((uint32_t)(sender->posted[index] + i));
		if (qp->ah) {
			first[i].wr.ud.ah = qp->ah;
			first[i].wr.ud.remote_qpn = qp->remote_qpn;
		}
	}
	return rs_sender_post_list(sender, index, count);
}

/* Returns an errno value. */
static inline int rs_sender_post(struct rs_sender *sender)
{
	int code = 0;

	while (!code && sender->queued && sender->left) {
		size_t index = sender->queue[sender->queue_head];
		uint64_t count = sender->max - sender->posted[index];

		if (count && !rs_pacer_take(&sender->pacer))
			break;
		sender->queue_head = rs_in_ring(sender, sender->queue_head + 1);
		sender->queued--;
		if (count > sender->batch_messages)
			count = sender->batch_messages;
		if (count)
			code = rs_sender_post_batch(sender, index, count);
		sender->posted[index] += count;
		sender->outstanding += count;
		sender->left -= count;
	}
	return code;
}

/* Returns how many messages @done ends. */
static inline uint64_t rs_sender_complete(struct rs_sender *sender, const struct ibv_wc *done)
{
	uint64_t count = done->wr_id >> RS_ID_COUNT_SHIFT;

	sender->queue[rs_in_ring(sender, sender->queue_head + sender->queued++)] =
		(uint32_t)rs_qp_of(done);
	sender->outstanding -= count;
	return count;
}
