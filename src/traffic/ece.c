/*
 * Enhanced connection establishment: options such as selective repeat, adaptive routing and the
 * congestion algorithm. As in NCCL, the client offers its QPs' own, the server takes those that it
 * has too, and the client takes the server's answer.
 */
#include "endpoint_private.h"

/* mlx5 answers with no options where it has no ECE, and other providers refuse. */
static void record(struct rs_endpoint *endpoint, struct ibv_qp *qp)
{
	struct rs_qp_facts *facts = &endpoint->address.facts;
	struct ibv_ece ece = { 0 };
	bool has_ece = qp && !ibv_query_ece(qp, &ece) && ece.options;

	facts->ece_vendor_id = has_ece ? (int64_t)ece.vendor_id : RS_ANY;
	facts->ece_options = has_ece ? (int64_t)ece.options : RS_ANY;
}

void rs_ece_offer(struct rs_endpoint *endpoint)
{
	if (endpoint->end == RS_CLIENT && endpoint->flow.transport == RS_RC &&
	    !endpoint->flow.no_ece)
		record(endpoint, endpoint->qps[0].verbs);
	endpoint->ece_offer = rs_ece_of(&endpoint->address.facts);
}

struct ibv_ece rs_ece_of(const struct rs_qp_facts *facts)
{
	if (facts->ece_vendor_id == RS_ANY || facts->ece_options == RS_ANY)
		return (struct ibv_ece){ 0 };
	return (struct ibv_ece){ (uint32_t)facts->ece_vendor_id, (uint32_t)facts->ece_options, 0 };
}

int rs_modify_qp_with_ece(struct rs_endpoint *endpoint, struct ibv_qp *qp, struct ibv_ece remote,
			  struct ibv_qp_attr *attr, int mask)
{
	/* Another vendor's options are refused, and the QP connects without any. */
	bool agreed =
		endpoint->flow.transport == RS_RC && remote.options && !ibv_set_ece(qp, &remote);
	int code = ibv_modify_qp(qp, attr, mask);

	record(endpoint, agreed && !code ? qp : NULL);
	return code;
}
