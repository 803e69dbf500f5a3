/* An endpoint's CQs and QPs, without locks and with the ibv_wr_* calls where the provider can. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "endpoint_private.h"

static void open_domain(const struct rs_endpoint *endpoint, struct rs_domain *domain)
{
	domain->td = ibv_alloc_td(endpoint->context, &(struct ibv_td_init_attr){ 0 });
	if (domain->td)
		domain->pd = ibv_alloc_parent_domain(
			endpoint->context, &(struct ibv_parent_domain_init_attr){
						   .pd = endpoint->pd, .td = domain->td });
}

static int create_cq(const struct rs_endpoint *endpoint, const struct rs_domain *domain,
		     int64_t entries, struct ibv_cq **cq, struct rs_error *err)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = (uint32_t)entries,
		.wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_IMM,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
		.parent_domain = domain->pd,
	};
	struct ibv_cq_ex *unlocked = domain->pd ? ibv_create_cq_ex(endpoint->context, &attr) : NULL;

	*cq = unlocked ? ibv_cq_ex_to_cq(unlocked)
		       : ibv_create_cq(endpoint->context, (int)entries, NULL, NULL, 0);
	if (*cq)
		return 0;
	return rs_fail(err, errno, RS_MEMLOCK_REMEDY, "cannot create a %d-entry CQ on %s: %s",
		       (int)entries, endpoint->name, strerror(errno));
}

static uint64_t operations(const struct rs_flow *flow)
{
	static const uint64_t of_transport[RS_TRANSPORTS] = {
		[RS_RC] =
			IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_SEND,
		[RS_UC] = IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM,
	};

	return of_transport[flow->transport] | IBV_QP_EX_WITH_SEND_WITH_IMM;
}

/* Sets @qp->verbs, or errno. */
static void try_qp(const struct rs_endpoint *endpoint, struct ibv_pd *pd,
		   struct ibv_qp_init_attr plain, struct rs_qp *qp)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = plain.send_cq,
		.recv_cq = plain.recv_cq,
		.cap = plain.cap,
		.qp_type = plain.qp_type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = operations(&endpoint->flow),
	};

	qp->inline_bytes = plain.cap.max_inline_data;
	/* bnxt_re refuses UC without setting it. */
	errno = EINVAL;
	if (!endpoint->driver->needs_post_send)
		qp->verbs = ibv_create_qp_ex(endpoint->context, &attr);
	if (qp->verbs)
		qp->extended = ibv_qp_to_qp_ex(qp->verbs);
	else
		qp->verbs = ibv_create_qp(pd, &plain);
}

/* The size of the flow's messages if this end is to inline them, and otherwise 0. */
static uint32_t inline_bytes(const struct rs_endpoint *endpoint)
{
	/* As much as perftest's latency tests inline, so that both time the same thing. */
	static const int64_t of_op[RS_OPS] = { [RS_WRITE] = 220, [RS_SEND] = 236 }, of_ud = 188;
	const struct rs_flow *flow = &endpoint->flow;
	int64_t max_bytes = flow->inline_bytes;

	if (flow->auto_inline && !flow->gpu)
		max_bytes = flow->transport == RS_UD ? of_ud : of_op[flow->op];
	if (!rs_end_sends(flow, endpoint->end) || flow->size_bytes > max_bytes)
		return 0;
	return (uint32_t)flow->size_bytes;
}

static int add_qp(struct rs_endpoint *endpoint, const struct rs_domain *domain, struct ibv_cq *cq,
		  int64_t sends, int64_t receives, struct rs_error *err)
{
	static const enum ibv_qp_type types[RS_TRANSPORTS] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	const struct rs_flow *flow = &endpoint->flow;
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { (uint32_t)sends, (uint32_t)MAX(receives, 1), 1, 1,
			 inline_bytes(endpoint) },
		.qp_type = types[flow->transport],
	};
	struct ibv_pd *pd = domain->pd ? domain->pd : endpoint->pd;
	struct rs_qp *qp = &endpoint->qps[endpoint->qp_count];
	int code;

	try_qp(endpoint, pd, attr, qp);
	/* Verbs has no way to ask how much a device can inline. */
	attr.cap.max_inline_data = 0;
	if (!qp->verbs && inline_bytes(endpoint))
		try_qp(endpoint, pd, attr, qp);
	if (!qp->verbs)
		return rs_fail(err, errno,
			       errno == ENOMEM		  ? RS_MEMLOCK_REMEDY
			       : flow->transport == RS_UC ? "use -c RC: many NICs have no UC"
							  : "lower -t or -q",
			       "cannot create %s QP %zu of depth %d on %s: %s",
			       rs_transport_names[flow->transport], endpoint->qp_count + 1,
			       (int)sends, endpoint->name, strerror(errno));
	qp->slice_offset = (uint32_t)(endpoint->qp_count % endpoint->layout.slices *
				      endpoint->layout.slice_bytes);
	endpoint->address.qpns[endpoint->qp_count] = qp->verbs->qp_num;
	endpoint->address.qp_count = ++endpoint->qp_count;
	code = rs_qp_init(endpoint, endpoint->qp_count - 1);
	if (code)
		return rs_fail(err, code, "see the kernel's log (dmesg)",
			       "cannot prepare a QP on %s: %s", endpoint->name, strerror(code));
	if (qp->inline_bytes < inline_bytes(endpoint) && !flow->auto_inline)
		return rs_refuse(err, "lower -s or -t, or leave out -I",
				 "%s cannot inline %u B at a depth of %d", endpoint->name,
				 inline_bytes(endpoint), (int)sends);
	return 0;
}

int rs_queues_create(struct rs_endpoint *endpoint, struct rs_error *err)
{
	const struct rs_flow *flow = &endpoint->flow;
	int64_t threads = rs_flow_threads(flow), sends = endpoint->send_depth,
		receives = endpoint->receive_depth;

	if (flow->gpu && inline_bytes(endpoint))
		return rs_refuse(err, "leave out -I, or use host memory",
				 "-I has the CPU copy each message, and it cannot read GPU memory");
	for (struct rs_domain *domain = endpoint->domains; domain < endpoint->domains + threads;
	     domain++) {
		/* Each takes a doorbell page, of which a NIC has few. */
		if (rs_end_sends(flow, endpoint->end))
			open_domain(endpoint, domain);
		/* An entry for each message, signalled or not: a failed QP flushes them all. */
		if (create_cq(endpoint, domain, (sends + receives) * howmany(flow->qps, threads),
			      &domain->cq, err))
			return -err->code;
	}
	for (int64_t i = 0; i < flow->qps; i++) {
		const struct rs_domain *domain = &endpoint->domains[i % threads];

		if (add_qp(endpoint, domain, domain->cq, sends, receives, err))
			return -err->code;
	}
	if (flow->probe && (create_cq(endpoint, endpoint->domains, 1, &endpoint->probe_cq, err) ||
			    add_qp(endpoint, endpoint->domains, endpoint->probe_cq, 1, 0, err)))
		return -err->code;
	return 0;
}

void rs_queues_destroy(struct rs_endpoint *endpoint)
{
	for (struct rs_qp *qp = endpoint->qps; qp < endpoint->qps + endpoint->qp_count; qp++) {
		ibv_destroy_qp(qp->verbs);
		if (qp->ah)
			ibv_destroy_ah(qp->ah);
	}
	if (endpoint->probe_cq)
		ibv_destroy_cq(endpoint->probe_cq);
	for (struct rs_domain *domain = endpoint->domains;
	     domain < endpoint->domains + RS_MAX_THREADS; domain++) {
		if (domain->cq)
			ibv_destroy_cq(domain->cq);
		if (domain->pd)
			ibv_dealloc_pd(domain->pd);
		if (domain->td)
			ibv_dealloc_td(domain->td);
	}
}
