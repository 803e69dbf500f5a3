#include "traffic/single_message.h"

#include <arpa/inet.h>

#include "endpoint_private.h"

int rs_single_expect(struct rs_endpoint *endpoint, size_t index, size_t count, struct rs_error *err)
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

static int post(struct rs_endpoint *endpoint, size_t index, enum ibv_wr_opcode opcode,
		uint32_t bytes, uint32_t word, struct rs_error *err)
{
	struct rs_qp *qp = &endpoint->qps[index];
	struct ibv_sge data = { opcode == IBV_WR_RDMA_READ ? rs_incoming(endpoint)
							   : rs_outgoing(endpoint),
				bytes, endpoint->mr->lkey };
	struct ibv_send_wr *bad, request = {
		.wr_id = index,
		.sg_list = &data,
		/* To other NICs, an entry of length 0 may mean 2 GiB. */
		.num_sge = bytes || endpoint->driver->needs_sge,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED |
			      (bytes && bytes <= qp->inline_bytes ? IBV_SEND_INLINE : 0U),
		.imm_data = htonl(word),
		.wr.ud = { qp->ah, qp->remote_qpn, RS_QKEY },
	};
	int code;

	if (opcode != IBV_WR_SEND_WITH_IMM) {
		request.wr.rdma.remote_addr = endpoint->remote.buffer;
		request.wr.rdma.rkey = endpoint->remote.rkey;
	}
	code = ibv_post_send(qp->verbs, &request, &bad);
	qp->outstanding += !code;
	return code ? rs_post_failed(endpoint, code, err) : 0;
}

int rs_single_send(struct rs_endpoint *endpoint, size_t index, uint32_t bytes, uint32_t word,
		   struct rs_error *err)
{
	return post(endpoint, index, IBV_WR_SEND_WITH_IMM, bytes, word, err);
}

static volatile uint8_t *last_byte_of(const struct rs_endpoint *endpoint, uintptr_t message)
{
	return rs_cpu_pointer(message + (uintptr_t)endpoint->flow.size_bytes - 1);
}

int rs_single_write(struct rs_endpoint *endpoint, uint8_t last_byte, struct rs_error *err)
{
	*last_byte_of(endpoint, rs_outgoing(endpoint)) = last_byte;
	return post(endpoint, 0, IBV_WR_RDMA_WRITE, (uint32_t)endpoint->flow.size_bytes, 0, err);
}

int rs_single_read(struct rs_endpoint *endpoint, struct rs_error *err)
{
	return post(endpoint, 0, IBV_WR_RDMA_READ, (uint32_t)endpoint->flow.size_bytes, 0, err);
}

uint8_t rs_single_written(struct rs_endpoint *endpoint)
{
	uint8_t before = endpoint->qps[0].last_byte;

	endpoint->qps[0].last_byte = *last_byte_of(endpoint, rs_incoming(endpoint));
	return endpoint->qps[0].last_byte == before ? 0 : endpoint->qps[0].last_byte;
}

size_t rs_single_outstanding(const struct rs_endpoint *endpoint, size_t index)
{
	return endpoint->qps[index].outstanding;
}

int rs_single_poll(struct rs_endpoint *endpoint, size_t thread, struct rs_arrival *arrival,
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
							ntohl(done.imm_data), false };
			return 1;
		}
		endpoint->qps[rs_qp_of(&done)].outstanding--;
		if (done.opcode == IBV_WC_RDMA_READ) {
			*arrival = (struct rs_arrival){ .qp = rs_qp_of(&done), .read = true };
			return 1;
		}
	}
	return count ? rs_completion_failed(endpoint,
					    &(struct ibv_wc){ .status = IBV_WC_GENERAL_ERR }, err)
		     : 0;
}
