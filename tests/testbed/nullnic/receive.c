/*
 * Receive queues. Messages and receives both carry their times, so the poller can tell afterwards
 * what a NIC would have done at each arrival.
 */
#include "nullnic.h"

#define LONGEST_YIELD_S 0.05

enum { GRH_BYTES = 40 };

static int check_receives(const struct qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	uint32_t header = qp->base.qp_type == IBV_QPT_UD ? GRH_BYTES : 0;

	for (*bad = wr; wr; wr = wr->next) {
		if (!wr->num_sge)
			continue;
		if (!may_use(wr->sg_list, IBV_ACCESS_LOCAL_WRITE))
			return EINVAL;
		note_write(qp, wr->sg_list->addr, wr->sg_list->length);
		/* The header is a write of its own. */
		if (header && (wr->sg_list->addr + header) % CACHE_LINE)
			note_shared_line();
	}
	return 0;
}

int post_recv(struct ibv_qp *base, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct qp *qp = (struct qp *)base;
	struct cq *cq = (struct cq *)base->recv_cq;
	uint32_t first = qp->receive_tail;
	/* An RC message does not leave until its receive is there. */
	double time = base->qp_type == IBV_QPT_RC ? 0 : now();

	if (settings.profile.name && check_receives(qp, wr, bad))
		return EINVAL;
	if (!qp->is_receiver) {
		qp->is_receiver = true;
		qp->next_receiver = cq->receivers;
		cq->receivers = qp;
	}
	for (; wr && qp->receive_tail - qp->receive_head < qp->cap.max_recv_wr; wr = wr->next)
		qp->receives[qp->receive_tail++ & qp->receive_mask] =
			(struct receive){ wr->wr_id, time, total_bytes(wr->sg_list, wr->num_sge) };
	qp->slot->receives += qp->receive_tail - first;
	if (!wr)
		return 0;
	*bad = wr;
	return ENOMEM;
}

/* The oldest message that has arrived by @time, or NULL. */
static struct message *next_arrival(struct slot *slot, double time)
{
	struct message *first = peek_message(slot, 0), *second, overtaken;

	if (!first || first->arrival > time)
		return NULL;
	if (!first->yields)
		return first;
	second = peek_message(slot, 1);
	if (!second)
		return time > first->arrival + LONGEST_YIELD_S ? first : NULL;
	first->yields = false;
	if (!second->bytes)
		return first;
	overtaken = *first;
	overtaken.arrival = second->arrival;
	*first = *second;
	*second = overtaken;
	first->yields = false;
	return first->arrival > time ? NULL : first;
}

/* It was posted ahead, and its QP was halted before its turn on the link. */
static bool never_left(const struct message *message)
{
	const struct slot *source = find_slot(message->source);

	return source && message->arrival - settings.latency > source->closed_at;
}

static void describe(const struct qp *qp, const struct message *message,
		     const struct receive *receive, struct ibv_wc *wc)
{
	bool datagram = qp->base.qp_type == IBV_QPT_UD;
	bool written = message->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool with_imm = message->opcode != IBV_WR_SEND;
	uint32_t bytes = message->bytes + (datagram ? GRH_BYTES : 0);

	*wc = (struct ibv_wc){
		.wr_id = receive->wr_id,
		.status = !written && bytes > receive->bytes ? IBV_WC_LOC_LEN_ERR : IBV_WC_SUCCESS,
		.opcode = written ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.byte_len = bytes,
		.imm_data = with_imm ? message->imm_data : 0,
		.qp_num = qp->base.qp_num,
		.src_qp = message->source,
		.wc_flags = (with_imm ? IBV_WC_WITH_IMM : 0) |
			    (datagram && !settings.lid ? IBV_WC_GRH : 0),
	};
}

static int poll_qp(struct qp *qp, double time, int room, struct ibv_wc *wc)
{
	double closed_at = qp->closed_at;
	const struct message *message;
	int n = 0;

	while (n < room &&
	       (message = next_arrival(qp->slot, time < closed_at ? time : closed_at))) {
		const struct receive *receive = &qp->receives[qp->receive_head & qp->receive_mask];

		if (message->target) {
			*message->target = message->last_byte;
		} else if (qp->receive_head != qp->receive_tail &&
			   receive->posted_at <= message->arrival && !never_left(message)) {
			describe(qp, message, receive, &wc[n++]);
			qp->receive_head++;
		}
		atomic_store_explicit(&qp->slot->taken, qp->slot->taken + 1, memory_order_release);
	}
	while (n < room && time >= closed_at && qp->receive_head != qp->receive_tail)
		wc[n++] = (struct ibv_wc){
			.wr_id = qp->receives[qp->receive_head++ & qp->receive_mask].wr_id,
			.status = IBV_WC_WR_FLUSH_ERR,
			.qp_num = qp->base.qp_num,
		};
	return n;
}

/* Each call goes on where the last stopped, so that no QP starves. */
int poll_receives(struct cq *cq, int room, struct ibv_wc *wc)
{
	struct qp *first = cq->turn ? cq->turn : cq->receivers, *qp = first;
	double time = 0;
	int n = 0;

	if (!room)
		return 0;
	do {
		if (peek_message(qp->slot, 0) || qp->closed_at != NEVER) {
			time = time ? time : now();
			n += poll_qp(qp, time, room - n, wc + n);
		}
		qp = qp->next_receiver ? qp->next_receiver : cq->receivers;
	} while (n < room && qp != first);
	cq->turn = qp;
	return n;
}
