#include "sender.h"

#include <stdlib.h>
#include <sys/param.h>

static enum ibv_wr_opcode opcode_of(const struct rs_flow *flow)
{
	if (flow->op == RS_READ)
		return IBV_WR_RDMA_READ;
	if (flow->op == RS_SEND)
		return rs_flow_is_lossy(flow) ? IBV_WR_SEND_WITH_IMM : IBV_WR_SEND;
	return rs_flow_is_lossy(flow) ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_RDMA_WRITE;
}

static void build_batch(struct rs_sender *sender, const struct rs_endpoint *endpoint,
			size_t first_qp)
{
	const struct rs_flow *flow = &endpoint->flow;
	uintptr_t local = flow->op == RS_READ ? rs_incoming(endpoint) : rs_outgoing(endpoint);
	uint32_t size = (uint32_t)flow->size_bytes;

	for (size_t i = 0; i < sender->list_messages; i++) {
		uint64_t offset = rs_slot_offset(endpoint, i);
		bool last = i + 1 == sender->list_messages,
		     signalled = last || sender->batch_messages == 1;

		sender->sges[i] = (struct ibv_sge){ local + offset, size, endpoint->mr->lkey };
		sender->batch[i] = (struct ibv_send_wr){
			/* One that is not signalled completes too if it fails. */
			.wr_id = UINT64_C(1) << RS_ID_COUNT_SHIFT | first_qp,
			.next = last ? NULL : &sender->batch[i + 1],
			.sg_list = &sender->sges[i],
			.num_sge = 1,
			.opcode = opcode_of(flow),
			.send_flags = (signalled ? IBV_SEND_SIGNALED : 0U) |
				      (size <= flow->inline_bytes ? IBV_SEND_INLINE : 0U),
			.wr.rdma = { endpoint->remote.buffer + offset, endpoint->remote.rkey },
		};
		if (flow->transport == RS_UD)
			sender->batch[i].wr.ud.remote_qkey = RS_QKEY;
	}
}

bool rs_sender_init(struct rs_sender *sender, struct rs_endpoint *endpoint, size_t first,
		    size_t step, double burst_bytes)
{
	const struct rs_flow *flow = &endpoint->flow;
	size_t qps = howmany((size_t)flow->qps - first, step);
	double share = (double)qps / (double)flow->qps;

	sender->qps = endpoint->qps;
	sender->batch_messages = (size_t)rs_flow_batch_messages(flow);
	sender->list_messages =
		sender->batch_messages == 1 && qps == 1 && flow->depth < RS_SHALLOW_MESSAGES
			? (size_t)flow->depth
			: sender->batch_messages;
	sender->numbered = rs_flow_is_lossy(flow);
	sender->max = flow->messages ? (uint64_t)flow->messages : UINT64_MAX;
	sender->left = flow->messages ? sender->max * qps : UINT64_MAX;
	sender->pacer = rs_pacer_for(
		MAX(flow->rate_bps > 0, (int64_t)((double)flow->rate_bps * share)),
		(double)sender->batch_messages * (double)flow->size_bytes, burst_bytes * share);
	sender->queued = sender->queue_capacity =
		qps * ((size_t)flow->depth / sender->batch_messages);
	sender->queue = calloc(sender->queue_capacity, sizeof(*sender->queue));
	sender->posted = calloc((size_t)flow->qps, sizeof(*sender->posted));
	if (!sender->queue || !sender->posted)
		return false;
	for (size_t i = 0; i < sender->queue_capacity; i++)
		sender->queue[i] = (uint32_t)(first + i % qps * step);
	build_batch(sender, endpoint, first);
	return true;
}

void rs_sender_release(struct rs_sender *sender)
{
	free(sender->queue);
	free(sender->posted);
}

/* The fast path: RC WRITEs and READs that are not inline differ only in their offsets. */
static int post_rdma(const struct rs_qp *qp, const struct ibv_send_wr *request, size_t count)
{
	const struct ibv_send_wr *last = request + count - 1;
	const struct ibv_sge *sge = request->sg_list, *last_sge = last->sg_list;
	struct ibv_qp_ex *calls = qp->extended;
	void (*begin)(struct ibv_qp_ex *, uint32_t, uint64_t) =
		request->opcode == IBV_WR_RDMA_READ ? calls->wr_rdma_read : calls->wr_rdma_write;
	uint64_t local_shift = qp->slice_offset;
	uint64_t remote_shift = request->wr.rdma.remote_addr - sge->addr + local_shift;
	uint32_t rkey = request->wr.rdma.rkey;

	ibv_wr_start(calls);
	calls->wr_id = request->wr_id;
	calls->wr_flags = request->send_flags;
	for (; sge <= last_sge; sge++) {
		if (sge == last_sge) {
			calls->wr_id = last->wr_id;
			calls->wr_flags = last->send_flags;
		}
		begin(calls, rkey, sge->addr + remote_shift);
		ibv_wr_set_sge(calls, sge->lkey, sge->addr + local_shift, sge->length);
	}
	return ibv_wr_complete(calls);
}

int rs_sender_post_extended(const struct rs_sender *sender, size_t index, size_t count)
{
	const struct ibv_send_wr *request = &sender->batch[sender->list_messages - count];
	const struct rs_qp *qp = &sender->qps[index];
	uint32_t number = (uint32_t)sender->posted[index];
	struct ibv_qp_ex *calls = qp->extended;

	if ((request->opcode == IBV_WR_RDMA_WRITE || request->opcode == IBV_WR_RDMA_READ) &&
	    !(request->send_flags & IBV_SEND_INLINE))
		return post_rdma(qp, request, count);
	ibv_wr_start(calls);
	for (; request; request = request->next, number++) {
		uint64_t remote = request->wr.rdma.remote_addr + qp->slice_offset;
		uint64_t local = request->sg_list->addr + qp->slice_offset;
		uint32_t rkey = request->wr.rdma.rkey;

		calls->wr_id = request->wr_id;
		calls->wr_flags = request->send_flags;
		if (request->opcode == IBV_WR_SEND)
			ibv_wr_send(calls);
		else if (request->opcode == IBV_WR_SEND_WITH_IMM)
			ibv_wr_send_imm(calls, htonl(number));
		else if (request->opcode == IBV_WR_RDMA_WRITE)
			ibv_wr_rdma_write(calls, rkey, remote);
		else
			ibv_wr_rdma_write_imm(calls, rkey, remote, htonl(number));
		if (qp->ah)
			ibv_wr_set_ud_addr(calls, qp->ah, qp->remote_qpn, RS_QKEY);
		if (request->send_flags & IBV_SEND_INLINE)
			ibv_wr_set_inline_data(calls, rs_cpu_pointer(local),
					       request->sg_list->length);
		else
			ibv_wr_set_sge(calls, request->sg_list->lkey, local,
				       request->sg_list->length);
	}
	return ibv_wr_complete(calls);
}
