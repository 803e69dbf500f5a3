/* Extended verbs: thread domains, and QPs that are posted to with ibv_wr_*. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "nullnic.h"

enum {
	OFFERED_OPS = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM |
		      IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_READ,
};

/* With no atomic exchange, which would cost what a thread domain saves: it may miss a few. */
static void enter(struct thread_domain *domain)
{
	static _Thread_local char thread;
	const void *inside =
		domain ? atomic_load_explicit(&domain->thread, memory_order_relaxed) : NULL;

	if (inside && inside != &thread) {
		fputs("nullnic: two threads are in one thread domain\n", stderr);
		abort();
	}
	if (domain)
		atomic_store_explicit(&domain->thread, &thread, memory_order_relaxed);
}

/* Returns @result. */
static int leave(struct thread_domain *domain, int result)
{
	if (domain)
		atomic_store_explicit(&domain->thread, NULL, memory_order_relaxed);
	return result;
}

static struct thread_domain *domain_of(const struct ibv_qp *qp)
{
	return ((struct pd *)qp->pd)->thread_domain;
}

static int post_send_in_domain(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	enter(domain_of(qp));
	return leave(domain_of(qp), post_send(qp, wr, bad));
}

static int post_recv_in_domain(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	enter(domain_of(qp));
	return leave(domain_of(qp), post_recv(qp, wr, bad));
}

static int poll_cq_in_domain(struct ibv_cq *cq, int room, struct ibv_wc *wc)
{
	enter(((struct cq *)cq)->thread_domain);
	return leave(((struct cq *)cq)->thread_domain, poll_cq(cq, room, wc));
}

static void wr_abort(struct ibv_qp_ex *base)
{
	leave(domain_of(&base->qp_base), 0);
}

static void wr_start(struct ibv_qp_ex *base)
{
	struct qp *qp = (struct qp *)base;

	enter(domain_of(&qp->base));
	qp->staged = 0;
	qp->staging_error = 0;
}

/* The request that is being built, in its place beyond those posted. After an error, a dummy. */
static struct request *newest(struct ibv_qp_ex *base)
{
	static _Thread_local struct request dummy;
	struct qp *qp = (struct qp *)base;

	return qp->staging_error ? &dummy
				 : &qp->requests[(qp->posted + qp->staged - 1) & qp->send_mask];
}

static void stage(struct ibv_qp_ex *base, enum ibv_wr_opcode opcode, __be32 imm_data)
{
	struct qp *qp = (struct qp *)base;

	/* The flags of ibv_qp_create_send_ops_flags are in the order of the opcodes. */
	if (!(qp->send_ops & 1U << opcode))
		qp->staging_error = EINVAL;
	else if (qp->posted + qp->staged++ - qp->retired >= qp->cap.max_send_wr)
		qp->staging_error = ENOMEM;
	*newest(base) = (struct request){
		.wr_id = base->wr_id,
		.imm_data = imm_data,
		.opcode = opcode,
		.flags = base->wr_flags & ~IBV_SEND_INLINE,
	};
}

static void stage_rdma(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, __be32 imm_data,
		       uint32_t rkey, uint64_t address)
{
	stage(qp, opcode, imm_data);
	newest(qp)->rkey = rkey;
	newest(qp)->remote_address = address;
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	stage_rdma(qp, IBV_WR_RDMA_WRITE, 0, rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, __be32 imm)
{
	stage_rdma(qp, IBV_WR_RDMA_WRITE_WITH_IMM, imm, rkey, address);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	stage_rdma(qp, IBV_WR_RDMA_READ, 0, rkey, address);
}

static void wr_send(struct ibv_qp_ex *qp)
{
	stage(qp, IBV_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 imm)
{
	stage(qp, IBV_WR_SEND_WITH_IMM, imm);
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t bytes)
{
	struct request *request = newest(qp);

	request->address = address;
	request->bytes = bytes;
	request->lkey = lkey;
	request->has_sge = true;
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	if (count)
		wr_set_sge(qp, list->lkey, list->addr, total_bytes(list, (int)count));
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t bytes)
{
	wr_set_sge(qp, 0, (uintptr_t)data, bytes);
	newest(qp)->flags |= IBV_SEND_INLINE;
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qp_num, uint32_t qkey)
{
	newest(qp)->remote_qpn = qp_num;
	newest(qp)->qkey = qkey;
}

/* All or none. */
static int wr_complete(struct ibv_qp_ex *base)
{
	struct qp *qp = (struct qp *)base;
	int code = qp->staging_error;

	for (uint32_t i = 0; !code && i < qp->staged; i++)
		code = check_request(qp, &qp->requests[(qp->posted + i) & qp->send_mask]);
	if (code)
		return leave(domain_of(&qp->base), code);
	if (!qp->wr_logged)
		log_call("wr_complete", ",\"qp\":%u", qp->base.qp_num);
	qp->wr_logged = true;
	qp->posted += qp->staged;
	issue_requests(qp);
	return leave(domain_of(&qp->base), 0);
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
	uint64_t ops = attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS ? attr->send_ops_flags : 0;
	struct qp *qp;

	if ((attr->comp_mask & ~IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != IBV_QP_INIT_ATTR_PD ||
	    ops & ~OFFERED_OPS) {
		errno = EOPNOTSUPP;
		return NULL;
	}
	qp = (struct qp *)ibv_create_qp(attr->pd, (struct ibv_qp_init_attr *)attr);
	if (!qp)
		return NULL;
	log_call("create_qp_ex", ",\"qp\":%u,\"send_ops_flags\":%" PRIu64 ",\"thread_domain\":%s",
		 qp->base.qp_num, ops, domain_of(&qp->base) ? "true" : "false");
	qp->send_ops = ops;
	qp->extended = (struct ibv_qp_ex){
		.qp_base = qp->base,
		.wr_start = wr_start,
		.wr_complete = wr_complete,
		.wr_abort = wr_abort,
		.wr_rdma_write = wr_rdma_write,
		.wr_rdma_write_imm = wr_rdma_write_imm,
		.wr_rdma_read = wr_rdma_read,
		.wr_send = wr_send,
		.wr_send_imm = wr_send_imm,
		.wr_set_sge = wr_set_sge,
		.wr_set_sge_list = wr_set_sge_list,
		.wr_set_inline_data = wr_set_inline_data,
		.wr_set_ud_addr = wr_set_ud_addr,
	};
	return &qp->base;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *base)
{
	struct qp *qp = (struct qp *)base;

	return qp->send_ops ? &qp->extended : NULL;
}

/* It is polled only through ibv_cq_ex_to_cq(). */
static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct cq *cq =
		(struct cq *)ibv_create_cq(context, (int)attr->cqe, attr->cq_context, NULL, 0);

	log_call("create_cq_ex", ",\"cqe\":%u,\"flags\":%u", attr->cqe,
		 attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0);
	if (cq && attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD)
		cq->thread_domain = ((struct pd *)attr->parent_domain)->thread_domain;
	return (struct ibv_cq_ex *)cq;
}

static struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct thread_domain *td = calloc(1, sizeof(*td));

	log_call("alloc_td", "%s", "");
	if (td)
		td->base.context = context;
	return (struct ibv_td *)td;
}

static int dealloc_td(struct ibv_td *td)
{
	free(td);
	return 0;
}

static struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
					  struct ibv_parent_domain_init_attr *attr)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);

	log_call("alloc_parent_domain", ",\"thread_domain\":%s", attr->td ? "true" : "false");
	if (pd)
		((struct pd *)pd)->thread_domain = (struct thread_domain *)attr->td;
	return pd;
}

void extend_context(struct verbs_context *context)
{
	context->sz = sizeof(*context);
	context->context.abi_compat = __VERBS_ABI_IS_EXTENDED; /* NOLINT(*-no-int-to-ptr) */
	context->context.ops.post_send = post_send_in_domain;
	context->context.ops.post_recv = post_recv_in_domain;
	context->context.ops.poll_cq = poll_cq_in_domain;
	context->alloc_td = alloc_td;
	context->dealloc_td = dealloc_td;
	context->alloc_parent_domain = alloc_parent_domain;
	context->create_cq_ex = create_cq_ex;
	context->create_qp_ex = create_qp_ex;
}
