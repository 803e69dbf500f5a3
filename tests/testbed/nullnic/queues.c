/* The verbs that make, change and destroy CQs, QPs and address handles. */
#include <stdio.h>
#include <stdlib.h>

#include "nullnic.h"

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *user,
			     struct ibv_comp_channel *channel, int vector)
{
	struct cq *cq;

	if (size < 1 || size > MAX_CQE) {
		errno = EINVAL;
		return NULL;
	}
	cq = calloc(1, sizeof(*cq) + (mask_for(size) + 1) * sizeof(*cq->ring));
	if (!cq)
		return NULL;
	cq->base = (struct ibv_cq){ .context = context, .cq_context = user, .cqe = size };
	cq->device = (struct device *)context->device;
	cq->mask = mask_for(size);
	return &cq->base;
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
	free(cq);
	return 0;
}

static void forget_sends(struct qp *qp)
{
	struct cq *cq = (struct cq *)qp->base.send_cq;
	struct qp **link = &cq->backlogged;
	uint32_t kept = cq->head;

	for (uint32_t i = cq->head; i != cq->tail; i++)
		if (cq->ring[i & cq->mask].qp != qp)
			cq->ring[kept++ & cq->mask] = cq->ring[i & cq->mask];
	cq->tail = kept;
	while (*link && *link != qp)
		link = &(*link)->next_backlogged;
	if (*link)
		*link = qp->next_backlogged;
	qp->is_backlogged = false;
	qp->posted = qp->issued = qp->retired = 0;
}

static void forget_receives(struct qp *qp)
{
	struct cq *cq = (struct cq *)qp->base.recv_cq;
	struct qp **link = &cq->receivers;

	if (!qp->is_receiver)
		return;
	while (*link != qp)
		link = &(*link)->next_receiver;
	*link = qp->next_receiver;
	cq->turn = NULL;
	qp->is_receiver = false;
	qp->receive_head = qp->receive_tail;
}

static void reset_qp(struct qp *qp)
{
	struct slot *slot = qp->slot;

	slot->ready = qp->direct = false;
	slot->closed_at = qp->closed_at = NEVER;
	slot->access = slot->dlid = slot->source_lid = 0;
	slot->taken = slot->receives = slot->delivered;
	qp->unanswered_since = 0;
	qp->base.state = IBV_QPS_RESET;
}

/* Whatever has not left by @at is flushed. Any thread may call this. */
void close_qp(struct qp *qp, double at)
{
	qp->slot->ready = qp->direct = false;
	if (at < qp->closed_at)
		qp->slot->closed_at = qp->closed_at = at;
}

static void free_qp(struct qp *qp)
{
	free(qp->requests);
	free(qp->receives);
	free(qp);
}

static bool fits_profile(const struct ibv_qp_init_attr *attr)
{
	const struct profile *profile = &settings.profile;

	return !(profile->no_uc && attr->qp_type == IBV_QPT_UC) &&
	       !(profile->max_inline && attr->cap.max_inline_data > profile->max_inline) &&
	       !(profile->max_depth && (attr->cap.max_send_wr > profile->max_depth ||
					attr->cap.max_recv_wr > profile->max_depth));
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct qp *qp;

	if (attr->cap.max_send_wr > (uint32_t)(settings.depth ? settings.depth : MAX_QUEUE) ||
	    attr->cap.max_recv_wr > MAX_QUEUE || !fits_profile(attr)) {
		errno = EINVAL;
		return NULL;
	}
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;
	qp->send_mask = mask_for(attr->cap.max_send_wr);
	qp->receive_mask = mask_for(attr->cap.max_recv_wr);
	qp->requests = malloc((qp->send_mask + 1) * sizeof(*qp->requests));
	qp->receives = malloc((qp->receive_mask + 1) * sizeof(*qp->receives));
	qp->slot = qp->requests && qp->receives ? claim_slot() : NULL;
	if (!qp->slot) {
		free_qp(qp);
		return NULL;
	}
	qp->base = (struct ibv_qp){
		.context = pd->context,
		.qp_context = attr->qp_context,
		.pd = pd,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.qp_num = qp->slot->qp_num,
		.qp_type = attr->qp_type,
	};
	qp->cap = attr->cap;
	qp->device = (struct device *)pd->context->device;
	qp->gbps = qp->device->gbps;
	qp->slot->receive_gbps = qp->device->receive_gbps;
	snprintf(qp->slot->host, sizeof(qp->slot->host), "%s", settings.host ? settings.host : "");
	qp->forced_flags = attr->sq_sig_all ? IBV_SEND_SIGNALED : 0;
	qp->slot->receive_depth = attr->cap.max_recv_wr;
	reset_qp(qp);
	if (attr->cap.max_inline_data)
		log_call("create_qp", ",\"max_inline\":%u", attr->cap.max_inline_data);
	return &qp->base;
}

int ibv_destroy_qp(struct ibv_qp *base)
{
	struct qp *qp = (struct qp *)base;

	close_qp(qp, now());
	/* What was posted is never sent, so the process's next run does not queue behind it. */
	if (qp->retired != qp->posted)
		qp->device->free_at = 0;
	forget_sends(qp);
	forget_receives(qp);
	release_slot(qp->slot);
	free_qp(qp);
	return 0;
}

static void log_address(const char *call, uint32_t qp_num, const struct ibv_ah_attr *to)
{
	log_call(call,
		 ",\"qp\":%u,\"dlid\":%u,\"src_path_bits\":%u,\"sl\":%u,\"is_global\":%u,"
		 "\"traffic_class\":%u,\"flow_label\":%u,\"hop_limit\":%u,\"sgid_index\":%u",
		 qp_num, to->dlid, to->src_path_bits, to->sl, to->is_global, to->grh.traffic_class,
		 to->grh.flow_label, to->grh.hop_limit, to->grh.sgid_index);
}

static void raise_planted_event(struct qp *qp)
{
	struct ibv_async_event event = { .element.port_num = 1, .event_type = settings.event };

	if (!settings.event || atomic_exchange(&context_of(qp->base.context)->event_raised, true))
		return;
	if (settings.event <= IBV_EVENT_PATH_MIG_ERR)
		event.element.qp = &qp->base;
	raise_event(qp->base.context, event);
}

static void enter_state(struct qp *qp, enum ibv_qp_state state)
{
	if (state == IBV_QPS_INIT && settings.profile.bonded)
		qp->bond_port = 1 + context_of(qp->base.context)->qps_initialised++ % 2;
	if (state == IBV_QPS_RTR && (qp->ece = qp->ece_asked))
		log_call("ece", ",\"qp\":%u,\"options\":%u", qp->base.qp_num, qp->ece);
	if (state == IBV_QPS_RTS)
		raise_planted_event(qp);
	qp->base.state = state;
}

static void change_state(struct qp *qp, enum ibv_qp_state state)
{
	if (state == IBV_QPS_ERR) {
		close_qp(qp, now());
	} else if (state == IBV_QPS_RESET) {
		forget_sends(qp);
		forget_receives(qp);
		reset_qp(qp);
	} else {
		enter_state(qp, state);
		qp->slot->ready = state >= IBV_QPS_RTR && qp->closed_at == NEVER;
	}
}

static void set_peer(struct qp *qp, uint32_t qp_num)
{
	const struct slot *peer = settings.fabric ? find_slot(qp_num) : NULL;

	qp->dest_qp_num = qp_num;
	if (peer && peer->receive_gbps && peer->receive_gbps < qp->gbps)
		qp->gbps = peer->receive_gbps;
	if (peer && settings.path_host && !strcmp(peer->host, settings.path_host) &&
	    settings.path_gbps < qp->gbps)
		qp->gbps = settings.path_gbps;
}

int ibv_modify_qp(struct ibv_qp *base, struct ibv_qp_attr *attr, int mask)
{
	struct qp *qp = (struct qp *)base;
	struct slot *slot = qp->slot;

	if (!is_valid_change(qp, attr, mask))
		return errno = EINVAL;
	if (mask & IBV_QP_ACCESS_FLAGS) {
		log_call("qp_access", ",\"qp\":%u,\"access\":%u", base->qp_num,
			 attr->qp_access_flags);
		slot->access = settings.profile.ignores_qp_access ? ~0U : attr->qp_access_flags;
	}
	if (mask & IBV_QP_AV) {
		log_address("modify_qp", base->qp_num, &attr->ah_attr);
		set_vector(qp, &attr->ah_attr);
		slot->dlid = attr->ah_attr.dlid;
		/* A port uses only as many of the bits as its LMC says. */
		slot->source_lid =
			qp->device->lid + (attr->ah_attr.src_path_bits & ((1 << settings.lmc) - 1));
	}
	if (mask & IBV_QP_QKEY)
		slot->qkey = attr->qkey;
	if (mask & IBV_QP_DEST_QPN)
		set_peer(qp, attr->dest_qp_num);
	if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
		qp->reads = attr->max_rd_atomic;
	if (mask & IBV_QP_MAX_DEST_RD_ATOMIC)
		slot->reads = attr->max_dest_rd_atomic;
	if (mask & IBV_QP_TIMEOUT)
		qp->timeout = attr->timeout;
	if (mask & IBV_QP_RETRY_CNT)
		qp->retry_cnt = attr->retry_cnt;
	if (mask & IBV_QP_STATE)
		change_state(qp, attr->qp_state);
	return 0;
}

int ibv_query_qp(struct ibv_qp *base, struct ibv_qp_attr *attr, int mask,
		 struct ibv_qp_init_attr *init)
{
	struct qp *qp = (struct qp *)base;

	*attr = (struct ibv_qp_attr){
		.qp_state = qp->closed_at == NEVER ? base->state : IBV_QPS_ERR,
		.dest_qp_num = qp->dest_qp_num,
		.qp_access_flags = qp->slot->access,
		.cap = qp->cap,
		.ah_attr = report_vector(qp),
	};
	*init = (struct ibv_qp_init_attr){ .cap = qp->cap, .qp_type = base->qp_type };
	return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = malloc(sizeof(*ah));

	log_address("create_ah", 0, attr);
	if (ah)
		*ah = (struct ibv_ah){ .context = pd->context, .pd = pd };
	return ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	free(ah);
	return 0;
}
