/* Send queues, the link that paces them, and their completions. */
#include "nullnic.h"

#define EMPTY_MESSAGE_S 5e-6
#define ACK_TIMEOUT_UNIT_S 4.096e-6
#define SLEEP_NS 2000000
#define OWN_QKEY 0x80000000U

/* Beside the statuses of verbs: the request cannot leave yet. */
enum { WAIT = -1 };

static _Atomic double fail_at;

static inline double finish_time(const struct qp *qp, double posted, uint32_t bytes)
{
	struct device *link = qp->device;
	double free_at = link->free_at, start, rate, end;

	if (!bytes)
		return posted + EMPTY_MESSAGE_S +
		       (link->loaded_until[path_of(qp)] > posted ? settings.queue : 0);
	posted -= settings.origin;
	do {
		start = free_at > posted ? free_at : posted;
		rate = qp->gbps * 1e9;
		if (settings.dip_period) {
			double time = start + settings.origin, period = settings.dip_period;

			if (time - period * (double)(long)(time / period) < settings.dip_length)
				rate *= settings.dip_share;
		}
		end = start + bytes * 8.0 / rate;
	} while (!atomic_compare_exchange_weak(&link->free_at, &free_at, end));
	if (settings.queue)
		link->loaded_until[path_of(qp)] = end + settings.origin;
	return end + settings.origin;
}

static inline bool is_full(const struct cq *cq)
{
	return cq->tail - cq->head > cq->mask;
}

/* Completions are entered ahead of their time, so a full CQ overruns only once all are due. */
static void check_overrun(struct cq *cq)
{
	if (cq->overrun || cq->ring[(cq->tail - 1) & cq->mask].due > now())
		return;
	cq->overrun = true;
	raise_event(cq->base.context, (struct ibv_async_event){ .element.cq = &cq->base,
								.event_type = IBV_EVENT_CQ_ERR });
}

static inline void complete(struct qp *qp, uint64_t wr_id, double due, int status, int opcode)
{
	struct cq *cq = (struct cq *)qp->base.send_cq;

	cq->ring[cq->tail++ & cq->mask] =
		(struct completion){ wr_id, due, qp, qp->issued, status, opcode };
}

static bool takes_a_receive(int opcode)
{
	return opcode != IBV_WR_RDMA_WRITE && opcode != IBV_WR_RDMA_READ;
}

static int completion_opcode(int opcode)
{
	if (opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM)
		return IBV_WC_SEND;
	return opcode == IBV_WR_RDMA_READ ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE;
}

/* The peer is silent, and RC gives up when all its tries have timed out. A timeout of 0 is none. */
static int retry(struct qp *qp)
{
	double patience = ACK_TIMEOUT_UNIT_S * (double)(1ULL << qp->timeout) * (qp->retry_cnt + 1);

	if (!qp->unanswered_since)
		qp->unanswered_since = now();
	return qp->timeout && now() - qp->unanswered_since > patience ? IBV_WC_RETRY_EXC_ERR : WAIT;
}

static bool lids_match(const struct slot *own, const struct slot *peer)
{
	return peer && own->dlid == peer->source_lid && peer->dlid == own->source_lid;
}

/* What becomes of an RC request on a fabric. */
static int ask_peer(struct qp *qp, int opcode)
{
	const struct slot *peer = find_slot(qp->dest_qp_num);
	int status;

	if (settings.lid && !lids_match(qp->slot, peer))
		return retry(qp);
	if (opcode == IBV_WR_RDMA_READ && !(peer && peer->access & IBV_ACCESS_REMOTE_READ))
		return IBV_WC_REM_ACCESS_ERR;
	if (!takes_a_receive(opcode) || (peer && peer->ready && peer->receives > peer->delivered))
		return IBV_WC_SUCCESS;
	status = retry(qp);
	if (status == WAIT || !peer || !peer->ready || !owner_lives(peer))
		return status;
	qp->unanswered_since = 0;
	return WAIT;
}

static bool is_nth(uint64_t count, int n)
{
	return n > 0 && count % n == 0;
}

static void deliver(struct qp *qp, const struct request *request, double left_at)
{
	static _Atomic uint64_t lossy_messages;
	bool datagram = qp->base.qp_type == IBV_QPT_UD, lossy = qp->base.qp_type != IBV_QPT_RC;
	struct slot *peer = find_slot(datagram ? request->remote_qpn : qp->dest_qp_num);
	uint32_t qkey = request->qkey & OWN_QKEY ? qp->slot->qkey : request->qkey;
	struct message message = {
		.arrival = left_at + settings.latency,
		.bytes = request->bytes,
		.imm_data = request->imm_data,
		.source = qp->base.qp_num,
		.opcode = request->opcode,
	};
	int copies = 1;

	if (request->opcode == IBV_WR_RDMA_WRITE) {
		/* NOLINTBEGIN(*-no-int-to-ptr) */
		message.last_byte = *(const uint8_t *)(request->address + request->bytes - 1);
		message.target = (uint8_t *)(request->remote_address + request->bytes - 1);
		/* NOLINTEND(*-no-int-to-ptr) */
	}
	if (lossy && request->bytes) {
		uint64_t count = ++lossy_messages;

		copies = is_nth(count, settings.drop) ? 0 : 1 + is_nth(count, settings.twice);
		message.yields = is_nth(count, settings.swap);
	}
	if (!peer || !peer->ready || (datagram && peer->qkey != qkey))
		return;
	/* Twice the depth, for the copies. */
	while (copies--)
		put_message(peer, &message, lossy || message.target ? 2 * qp->cap.max_send_wr : 0);
}

static bool is_delivered(const struct request *request)
{
	bool lands = settings.pings && request->opcode == IBV_WR_RDMA_WRITE && request->bytes;

	return settings.fabric && (lands || takes_a_receive(request->opcode));
}

static double reply_time(const struct request *request)
{
	return settings.pings && request->opcode == IBV_WR_RDMA_READ ? 2 * settings.latency : 0;
}

/* @time is 0 until the clock has been needed. False if the request must wait. */
static bool issue(struct qp *qp, const struct request *request, double *time)
{
	bool delivers = is_delivered(request);
	int status = qp->closed_at == NEVER ? IBV_WC_SUCCESS : IBV_WC_WR_FLUSH_ERR;
	bool signalled = (request->flags | qp->forced_flags) & IBV_SEND_SIGNALED;
	struct cq *cq = (struct cq *)qp->base.send_cq;
	double due = 0;

	if (!status && settings.fabric && qp->base.qp_type == IBV_QPT_RC)
		status = ask_peer(qp, request->opcode);
	if (!status && settings.profile.name)
		status = check_memory(qp, request);
	if (status == WAIT)
		return false;
	if ((status || signalled) && is_full(cq)) {
		if (!qp->is_backlogged)
			check_overrun(cq);
		return false;
	}
	qp->unanswered_since = 0;
	qp->issued++;
	if (!*time && (delivers || qp->device->gbps))
		*time = now();
	if (status) {
		/* What is on the link already still gets through. */
		double idle_at = qp->device->free_at + settings.origin, soonest = now();

		close_qp(qp, (idle_at > soonest ? idle_at : soonest) + EMPTY_MESSAGE_S);
	} else if (qp->device->gbps) {
		due = finish_time(qp, *time, request->bytes) + reply_time(request);
	}
	if (!status && delivers)
		deliver(qp, request, due ? due : *time);
	if (status || signalled)
		complete(qp, request->wr_id, due, status, completion_opcode(request->opcode));
	return true;
}

void issue_requests(struct qp *qp)
{
	struct cq *cq = (struct cq *)qp->base.send_cq;
	double time = 0;

	if (settings.fail_status && !fail_at)
		fail_at = now() + 1;
	if (qp->issued == qp->posted)
		return;
	while (qp->issued != qp->posted &&
	       issue(qp, &qp->requests[qp->issued & qp->send_mask], &time))
		;
	qp->direct = qp->issued == qp->posted && qp->closed_at == NEVER &&
		     qp->base.qp_type != IBV_QPT_UD && !qp->forced_flags &&
		     !settings.profile.name && !settings.pings;
	if (qp->issued != qp->posted && !qp->is_backlogged) {
		qp->is_backlogged = true;
		qp->next_backlogged = cq->backlogged;
		cq->backlogged = qp;
	}
}

int check_request(const struct qp *qp, const struct request *request)
{
	int kind = completion_opcode(request->opcode);

	if ((qp->base.state != IBV_QPS_RTS && qp->closed_at == NEVER) ||
	    request->opcode > IBV_WR_RDMA_READ ||
	    (qp->base.qp_type == IBV_QPT_UD && kind != IBV_WC_SEND) ||
	    (qp->base.qp_type == IBV_QPT_UC && kind == IBV_WC_RDMA_READ))
		return EINVAL;
	return request->flags & IBV_SEND_INLINE && request->bytes > qp->cap.max_inline_data ? ENOMEM
											    : 0;
}

static bool has_room(const struct qp *qp)
{
	return qp->posted - qp->retired < qp->cap.max_send_wr;
}

/* Any request, by way of the QP's own ring. */
__attribute__((noinline)) static int post_any(struct qp *qp, struct ibv_send_wr *wr,
					      struct ibv_send_wr **bad)
{
	int code = 0;

	for (; wr && !code; wr = wr->next) {
		struct request request = {
			.wr_id = wr->wr_id,
			.address = wr->num_sge ? wr->sg_list->addr : 0,
			.lkey = wr->num_sge ? wr->sg_list->lkey : 0,
			.has_sge = wr->num_sge,
			.remote_address = wr->wr.rdma.remote_addr,
			.rkey = wr->wr.rdma.rkey,
			.bytes = total_bytes(wr->sg_list, wr->num_sge),
			.imm_data = wr->imm_data,
			.remote_qpn = wr->wr.ud.remote_qpn,
			.qkey = wr->wr.ud.remote_qkey,
			.opcode = wr->opcode,
			.flags = wr->send_flags,
		};

		code = has_room(qp) ? check_request(qp, &request) : ENOMEM;
		if (code)
			*bad = wr;
		else
			qp->requests[qp->posted++ & qp->send_mask] = request;
	}
	issue_requests(qp);
	return code;
}

static inline bool may_read(const struct qp *qp)
{
	const struct slot *peer = settings.fabric ? find_slot(qp->dest_qp_num) : NULL;

	return qp->base.qp_type == IBV_QPT_RC &&
	       (!settings.fabric || (peer && peer->access & IBV_ACCESS_REMOTE_READ));
}

/* The short way for a chain of plain WRITEs or READs. Returns the first that must go the long. */
__attribute__((always_inline)) static inline struct ibv_send_wr *
post_plain(struct qp *qp, struct ibv_send_wr *wr, enum ibv_wr_opcode opcode, bool paced)
{
	struct cq *cq = (struct cq *)qp->base.send_cq;
	uint32_t posted = qp->posted, limit = qp->retired + qp->cap.max_send_wr;
	double time = paced ? now() : 0, due = 0;

	for (; wr && wr->opcode == opcode && posted != limit; wr = wr->next) {
		if (wr->send_flags & IBV_SEND_SIGNALED && is_full(cq))
			break;
		if (paced)
			due = finish_time(qp, time, total_bytes(wr->sg_list, wr->num_sge));
		posted++;
		if (wr->send_flags & IBV_SEND_SIGNALED) {
			qp->issued = posted;
			complete(qp, wr->wr_id, due, IBV_WC_SUCCESS, completion_opcode(opcode));
		}
	}
	qp->posted = qp->issued = posted;
	return wr;
}

__attribute__((noinline)) static int post_rest(struct qp *qp, struct ibv_send_wr *wr,
					       struct ibv_send_wr **bad)
{
	if (qp->direct &&
	    (wr->opcode == IBV_WR_RDMA_WRITE || (wr->opcode == IBV_WR_RDMA_READ && may_read(qp))))
		wr = post_plain(qp, wr, wr->opcode, qp->device->gbps);
	return wr ? post_any(qp, wr, bad) : 0;
}

/* Unpaced WRITEs make no call and need no stack frame: generators are compared on them. */
int post_send(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct qp *qp = (struct qp *)base;

	if (qp->direct && !qp->device->gbps)
		wr = post_plain(qp, wr, IBV_WR_RDMA_WRITE, false);
	return wr ? post_rest(qp, wr, bad) : 0;
}

static void retry_backlog(struct cq *cq)
{
	for (struct qp **link = &cq->backlogged, *qp; (qp = *link);) {
		issue_requests(qp);
		qp->is_backlogged = qp->issued != qp->posted;
		if (qp->is_backlogged)
			link = &qp->next_backlogged;
		else
			*link = qp->next_backlogged;
	}
}

static inline int poll_sends(struct cq *cq, int room, struct ibv_wc *wc)
{
	double time = cq->device->gbps && cq->head != cq->tail ? now() : 0;
	int forced = settings.fail_status && now() > fail_at ? settings.fail_status : 0, n = 0;

	for (; n < room && cq->head != cq->tail; n++, cq->head++) {
		const struct completion *done = &cq->ring[cq->head & cq->mask];
		bool flushed = done->due > done->qp->closed_at;

		if (done->due > time && !flushed)
			break;
		done->qp->retired = done->retires;
		wc[n].wr_id = done->wr_id;
		wc[n].status = flushed ? IBV_WC_WR_FLUSH_ERR : forced ? forced : done->status;
		wc[n].opcode = done->opcode;
		wc[n].vendor_err = 0;
		wc[n].qp_num = done->qp->base.qp_num;
		wc[n].wc_flags = 0;
	}
	return n;
}

int poll_cq(struct ibv_cq *base, int room, struct ibv_wc *wc)
{
	struct cq *cq = (struct cq *)base;
	int n = 0;

	if (cq->overrun)
		return -1;
	if (cq->backlogged)
		retry_backlog(cq);
	if (settings.sleeps && cq->head != cq->tail && cq->ring[cq->head & cq->mask].due > now())
		nanosleep(&(struct timespec){ .tv_nsec = SLEEP_NS }, NULL);
	if (!cq->receivers)
		return poll_sends(cq, room, wc);
	/* By turns, so that neither kind starves the other. */
	cq->receives_first = !cq->receives_first;
	if (cq->receives_first)
		n = poll_receives(cq, room, wc);
	n += poll_sends(cq, room - n, wc + n);
	return cq->receives_first ? n : n + poll_receives(cq, room - n, wc + n);
}
