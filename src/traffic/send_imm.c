#include "traffic/send_imm.h"

#include <arpa/inet.h>

#include "endpoint_private.h"

int rs_send_imm_expect(struct rs_endpoint *endpoint, size_t index, size_t count,
		       struct rs_error *err)
{
	struct ibv_sge sge = rs_receive_sge(endpoint, 0);
	struct ibv_recv_wr *bad,
		request = { .wr_id = RS_RECEIVE_ID | index, .sg_list = &sge, .num_sge = 1 };
	struct rs_qp *qp = &endpoint->qps[index];

	sge.addr += qp->slice_offset;
	for (; qp->receives < count && qp->receives < endpoint->receive_depth; qp->receives++) {
		int code = ibv_post_recv(qp->verbs, &request, &bad);

		if (code)
			return rs_post_failed(endpoint, code, err);
	}
	return 0;
}

int rs_send_imm_send(struct rs_endpoint *endpoint, size_t index, uint32_t bytes, uint32_t word,
		     struct rs_error *err)
{
	struct rs_qp *qp = &endpoint->qps[index];
	struct ibv_sge data = { rs_outgoing(endpoint), bytes, endpoint->mr->lkey };
	struct ibv_send_wr *bad, request = {
		.wr_id = index,
		.sg_list = &data,
		/* To other NICs, an entry of length 0 may mean 2 GiB. */
		.num_sge = bytes || endpoint->driver->needs_sge,
		.opcode = IBV_WR_SEND_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED |
			      (bytes && bytes <= qp->inline_bytes ? IBV_SEND_INLINE : 0U),
		.imm_data = htonl(word),
		.wr.ud = { qp->ah, qp->remote_qpn, RS_QKEY },
	};
	int code = ibv_post_send(qp->verbs, &request, &bad);

	qp->outstanding += !code;
	return code ? rs_post_failed(endpoint, code, err) : 0;
}

size_t rs_send_imm_outstanding(const struct rs_endpoint *endpoint, size_t index)
{
	return endpoint->qps[index].outstanding;
}

int rs_send_imm_poll(struct rs_endpoint *endpoint, size_t thread, struct rs_arrival *arrival,
		     struct rs_error *err)
{
	struct ibv_wc done;
	int count;

	while ((count = ibv_poll_cq(endpoint->domains[thread].cq, 1, &done)) > 0) {
		if (done.status != IBV_WC_SUCCESS)
			return rs_completion_failed(endpoint, &done, err);
		if (done.wr_id & RS_RECEIVE_ID) {
			endpoint->qps[rs_qp_of(&done)].receives--;
			*arrival = (struct rs_arrival){ rs_qp_of(&done),
							done.byte_len - rs_header_bytes(endpoint),
							ntohl(done.imm_data) };
			return 1;
		}
		endpoint->qps[rs_qp_of(&done)].outstanding--;
	}
	return count ? rs_completion_failed(endpoint,
					    &(struct ibv_wc){ .status = IBV_WC_GENERAL_ERR }, err)
		     : 0;
}
