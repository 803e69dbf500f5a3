/* A ConnectX-7 as libmlx5 sees it. Its layouts are public, and its doorbell records in memory. */
#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <rdma/mlx5-abi.h>
#include <string.h>

#include "rig.h"

enum { SEGMENT_BYTES = 16, SEGMENTS_PER_ENTRY = MLX5_SEND_WQE_BB / SEGMENT_BYTES };

static const uint8_t opcodes[] = {
	[SEND] = MLX5_OPCODE_SEND,	  [SEND_IMM] = MLX5_OPCODE_SEND_IMM,
	[WRITE] = MLX5_OPCODE_RDMA_WRITE, [WRITE_IMM] = MLX5_OPCODE_RDMA_WRITE_IMM,
	[READ] = MLX5_OPCODE_RDMA_READ,
};

static void get_context(void *own_response)
{
	*(struct mlx5_ib_alloc_ucontext_resp *)own_response = (struct mlx5_ib_alloc_ucontext_resp){
		.num_ports = 1,
		.qp_tab_size = 1 << 17,
		.max_sq_desc_sz = 512,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = 32768,
		.max_recv_wr = 32768,
		.cache_line_size = 64,
		.cqe_version = 1,
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.bf_reg_size = 512,
		.tot_bfregs = 16,
		.log_uar_size = 12,
		.num_uars_per_page = 1,
		/* Thread domains take their doorbells from these. */
		.num_dyn_bfregs = 1024,
	};
}

static void create_cq(struct ring *cq, const struct ib_uverbs_create_cq *command,
		      struct ib_uverbs_create_cq_resp *response)
{
	const struct mlx5_ib_create_cq *own = (const void *)(command + 1);

	*cq = (struct ring){ pointer(own->buf_addr), command->cqe + 1, sizeof(struct mlx5_cqe64),
			     .doorbell_record = pointer(own->db_addr) };
}

/* One buffer holds the receive queue, and then the send queue. */
static void create_qp(struct qp *qp, const struct ib_uverbs_create_qp *command, void *own_response)
{
	const struct mlx5_ib_create_qp *own = (const void *)(command + 1);
	const uint32_t *records = pointer(own->db_addr);
	char *buffer = pointer(own->buf_addr);

	/* The provider would copy small messages from their completions into the buffer. */
	if ((own->flags & MLX5_QP_FLAG_SCATTER_CQE) && has_dmabuf)
		refuse("a QP scatters to its CQ, but the CPU cannot write to a dma-buf");
	qp->user_handle = own->uidx;
	qp->receives = (struct ring){ buffer, own->rq_wqe_count, 1 << own->rq_wqe_shift,
				      .doorbell_record = &records[MLX5_RCV_DBR] };
	qp->sends =
		(struct ring){ buffer + (own->rq_wqe_count << own->rq_wqe_shift), own->sq_wqe_count,
			       MLX5_SEND_WQE_BB, .doorbell_record = &records[MLX5_SND_DBR] };
}

static void follow(uint32_t *index, const struct ring *ring, uint32_t mask)
{
	move_index(index, be32toh(__atomic_load_n(ring->doorbell_record, __ATOMIC_ACQUIRE)), mask);
}

static void read_doorbells(void *page)
{
	for (struct qp *qp = live_qps; qp; qp = qp->next) {
		follow(&qp->sends.tail, &qp->sends, 0xffff);
		follow(&qp->receives.tail, &qp->receives, 0xffff);
		follow(&qp->send_cq->head, qp->send_cq, 0xffffff);
		follow(&qp->receive_cq->head, qp->receive_cq, 0xffffff);
	}
}

static struct ibv_sge read_data_segment(const void *segment)
{
	const struct mlx5_wqe_data_seg *data = segment;

	return (struct ibv_sge){ be64toh(data->addr), be32toh(data->byte_count),
				 be32toh(data->lkey) };
}

/* A request may go on at the start of the ring. */
static const void *segment_at(const struct ring *sends, uint32_t index)
{
	return (char *)ring_entry(sends, sends->head + index / SEGMENTS_PER_ENTRY) +
	       index % SEGMENTS_PER_ENTRY * SEGMENT_BYTES;
}

static struct request read_send(const struct qp *qp)
{
	const struct mlx5_wqe_ctrl_seg *control = segment_at(&qp->sends, 0);
	uint32_t segments = be32toh(control->qpn_ds) & 0x3f, next = 1;
	struct request request = {
		.message = { operation_of(opcodes, be32toh(control->opmod_idx_opcode)),
			     .immediate = be32toh(control->imm) },
		.entries = (segments + SEGMENTS_PER_ENTRY - 1) / SEGMENTS_PER_ENTRY,
		.signalled = control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE,
	};

	if (qp->type == IBV_QPT_UD) {
		const struct mlx5_wqe_av *vector = segment_at(&qp->sends, next);

		request.ud_qpn = be32toh(vector->dqp_dct) & 0xffffff;
		request.ud_qkey = be32toh(vector->key.qkey.qkey);
		next += sizeof(*vector) / SEGMENT_BYTES;
	} else if (is_rdma(request.message.operation)) {
		const struct mlx5_wqe_raddr_seg *remote = segment_at(&qp->sends, next++);

		request.remote_address = be64toh(remote->raddr);
		request.rkey = be32toh(remote->rkey);
	}
	if (next < segments)
		request.local = read_data_segment(segment_at(&qp->sends, next));
	request.message.bytes = request.local.length & ~MLX5_INLINE_SEG;
	if (request.local.length & MLX5_INLINE_SEG) {
		uint32_t last = sizeof(struct mlx5_wqe_inl_data_seg) + request.message.bytes - 1;
		const uint8_t *segment = segment_at(&qp->sends, next + last / SEGMENT_BYTES);

		request.last_inline_byte = segment[last % SEGMENT_BYTES];
		request.local.length = 0;
	}
	return request;
}

static const struct mlx5_wqe_ctrl_seg *short_write_at(const struct ring *sends, uint32_t index)
{
	const struct mlx5_wqe_ctrl_seg *control = ring_entry(sends, index);
	bool is_one = (uint8_t)be32toh(control->opmod_idx_opcode) == MLX5_OPCODE_RDMA_WRITE &&
		      (be32toh(control->qpn_ds) & 0x3f) <= SEGMENTS_PER_ENTRY;

	return is_one ? control : NULL;
}

/*
 * A CPU that reads an entry takes its cache line from the program, which would then wait for the
 * rig. So this looks first where the last two signalled entries say that the next one is.
 */
static bool skip_writes(struct ring *sends)
{
	uint32_t expected = sends->last_signalled + sends->signal_step;
	const struct mlx5_wqe_ctrl_seg *control;

	if ((int32_t)(expected - sends->head) > 0) {
		if (expected - sends->head >= sends->tail - sends->head)
			return false;
		control = short_write_at(sends, expected);
		if (control && control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
			sends->head = expected;
	}
	for (; sends->head != sends->tail && (control = short_write_at(sends, sends->head));
	     sends->head++) {
		if (control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) {
			sends->signal_step = sends->head - sends->last_signalled;
			sends->last_signalled = sends->head;
			return true;
		}
	}
	return false;
}

static uint8_t kind_of(const struct completion *completion)
{
	static const uint8_t received[] = { [SEND] = MLX5_CQE_RESP_SEND,
					    [SEND_IMM] = MLX5_CQE_RESP_SEND_IMM,
					    [WRITE_IMM] = MLX5_CQE_RESP_WR_IMM };

	if (completion->flushed)
		return completion->is_receive ? MLX5_CQE_RESP_ERR : MLX5_CQE_REQ_ERR;
	return completion->is_receive ? received[completion->message.operation] : MLX5_CQE_REQ;
}

static void write_completion(const struct ring *cq, const struct completion *completion)
{
	const struct qp *qp = completion->qp;
	const struct message *message = &completion->message;
	struct mlx5_cqe64 *entry = ring_entry(cq, cq->tail);

	memset(entry, 0, offsetof(struct mlx5_cqe64, op_own));
	entry->srqn_uidx = htobe32(qp->user_handle);
	entry->sop_drop_qpn = htobe32(opcodes[message->operation] << 24 | qp->number);
	entry->wqe_counter = htobe16(completion->is_receive ? qp->receives.head : qp->sends.head);
	entry->byte_cnt = htobe32(message->bytes);
	entry->imm_inval_pkey = htobe32(message->immediate);
	if (completion->flushed)
		((struct mlx5_err_cqe *)entry)->syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
	/* The owner bit flips with each round of the ring. */
	__atomic_store_n(&entry->op_own, kind_of(completion) << 4 | cq->tail / cq->entries % 2,
			 __ATOMIC_RELEASE);
}

const struct provider mlx5_provider = {
	.name = "mlx5",
	.device = { .vendor_id = 0x2c9,
		    .vendor_part_id = 0x1021,
		    .phys_port_cnt = 1,
		    .max_qp_wr = 32768,
		    .max_sge = 30,
		    .max_cqe = 4194303,
		    .max_qp_rd_atom = 16,
		    .max_qp_init_rd_atom = 16 },
	.has_uc = true,
	.checks_qp_access = true,
	.flushes = true,
	.get_context = get_context,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.read_doorbells = read_doorbells,
	.read_send = read_send,
	.skip_writes = skip_writes,
	.read_receive = read_data_segment,
	.write_completion = write_completion,
};
