/*
 * A BCM57508 as the bnxt_re provider of rdma-core 44 sees it, with requests of a fixed size. The
 * provider does not install its layouts, so the fields that are needed are declared here.
 */
#include <endian.h>
#include <rdma/bnxt_re-abi.h>
#include <unistd.h>

#include "rig.h"

enum { PART = 0x1750, MAX_CQ_ENTRIES = (1 << 20) - 1, REQUEST_BYTES = 128 };
/* The provider keeps this many entries of a send queue empty. */
enum { SPARE_SENDS = 128 };

/* A request's size is counted in slots of 16 B, of which its header takes two. */
enum { HEADER_SLOTS = 2 };
enum { REQUEST_SIGNALLED = 0x01, REQUEST_INLINE = 0x10 };

/* Of a send or a receive. All of these layouts are little-endian. */
struct request_entry {
	uint8_t opcode, flags, slots, unused;
	uint32_t immediate, bytes, ud_qkey;
	union {
		uint32_t ud_qpn;
		uint64_t remote_address;
	};
	uint32_t rkey, padding;
	uint64_t address;
	uint32_t lkey, length;
};

enum { SENT, RECEIVED_ON_RC, RECEIVED_ON_UD };
enum { RECEIVED_IMMEDIATE = 0x02, RECEIVED_BY_WRITE = 0x08 };

struct completion_entry {
	union {
		struct {
			uint64_t qp_handle;
			uint32_t next_index;
		} send;
		struct {
			uint32_t bytes, immediate;
			uint64_t qp_handle;
		} receive;
	};
	uint64_t unused;
	uint8_t kind_and_phase, status;
	uint16_t flags;
};

enum { SEND_DOORBELL = 0, RECEIVE_DOORBELL = 1, CQ_DOORBELL = 4 };

static const uint8_t opcodes[] = {
	[SEND] = 0, [SEND_IMM] = 1, [WRITE] = 4, [WRITE_IMM] = 5, [READ] = 6
};

static void get_context(void *own_response)
{
	*(struct bnxt_re_uctx_resp *)own_response = (struct bnxt_re_uctx_resp){
		.pg_size = getpagesize(),
		.cqe_sz = sizeof(struct completion_entry),
		.max_cqd = MAX_CQ_ENTRIES,
		.comp_mask = BNXT_RE_UCNTX_CMASK_HAVE_CCTX,
		.chip_id0 = PART,
	};
}

/* The provider does not tell a ring's size: the kernel works it out in the same way. */
static uint32_t power_of_two_above(uint32_t count)
{
	return 2U << (31 - __builtin_clz(count | 1));
}

static void create_cq(struct ring *cq, const struct ib_uverbs_create_cq *command,
		      struct ib_uverbs_create_cq_resp *response)
{
	const struct bnxt_re_cq_req *own = (const void *)(command + 1);

	*cq = (struct ring){ .buffer = pointer(own->cq_va),
			     .entries = power_of_two_above(command->cqe),
			     .entry_bytes = sizeof(struct completion_entry) };
	*(struct bnxt_re_cq_resp *)(response + 1) =
		(struct bnxt_re_cq_resp){ .cqid = response->cq_handle, .phase = 1 };
}

static void create_qp(struct qp *qp, const struct ib_uverbs_create_qp *command, void *own_response)
{
	const struct bnxt_re_qp_req *own = (const void *)(command + 1);

	qp->user_handle = own->qp_handle;
	qp->sends =
		(struct ring){ .buffer = pointer(own->qpsva),
			       .entries = power_of_two_above(command->max_send_wr + SPARE_SENDS),
			       .entry_bytes = REQUEST_BYTES };
	qp->receives = (struct ring){ .buffer = pointer(own->qprva),
				      .entries = power_of_two_above(command->max_recv_wr),
				      .entry_bytes = REQUEST_BYTES };
	((struct bnxt_re_qp_resp *)own_response)->qpid = qp->number;
}

/* All queues share one register. A call rings one queue only, so its last value says it all. */
static void read_doorbells(void *page)
{
	uint32_t *doorbell = page;
	uint32_t index = le32toh(doorbell[0]), number = le32toh(doorbell[1]) & 0xfffff,
		 kind = le32toh(doorbell[1]) >> 28;

	if (!number)
		return;
	if (kind == SEND_DOORBELL)
		move_index(&qps[number].sends.tail, index, qps[number].sends.entries - 1);
	else if (kind == RECEIVE_DOORBELL)
		move_index(&qps[number].receives.tail, index, qps[number].receives.entries - 1);
	else if (kind == CQ_DOORBELL)
		move_index(&cqs[number].head, index, cqs[number].entries - 1);
	doorbell[1] = 0;
}

static struct ibv_sge read_buffer(const void *any_entry)
{
	const struct request_entry *entry = any_entry;

	if (entry->slots == HEADER_SLOTS || entry->flags & REQUEST_INLINE)
		return (struct ibv_sge){ 0 };
	return (struct ibv_sge){ le64toh(entry->address), le32toh(entry->length),
				 le32toh(entry->lkey) };
}

static struct request read_send(const struct qp *qp)
{
	const struct request_entry *entry = ring_entry(&qp->sends, qp->sends.head);
	const uint8_t *data = (const uint8_t *)entry + offsetof(struct request_entry, address);

	return (struct request){
		.message = { operation_of(opcodes, entry->opcode), le32toh(entry->bytes),
			     le32toh(entry->immediate) },
		.local = read_buffer(entry),
		.remote_address = le64toh(entry->remote_address),
		.rkey = le32toh(entry->rkey),
		.ud_qpn = le32toh(entry->ud_qpn),
		.ud_qkey = le32toh(entry->ud_qkey),
		.entries = 1,
		.signalled = entry->flags & REQUEST_SIGNALLED,
		.last_inline_byte =
			entry->flags & REQUEST_INLINE ? data[le32toh(entry->bytes) - 1] : 0,
	};
}

static void write_completion(const struct ring *cq, const struct completion *completion)
{
	static const uint16_t flags[] = { [SEND_IMM] = RECEIVED_IMMEDIATE,
					  [WRITE_IMM] = RECEIVED_IMMEDIATE | RECEIVED_BY_WRITE };
	const struct qp *qp = completion->qp;
	struct completion_entry *entry = ring_entry(cq, cq->tail);
	/* The phase starts as 1, and flips with each round of the ring. */
	uint8_t kind = SENT, phase = cq->tail / cq->entries % 2 == 0;

	*entry = (struct completion_entry){ 0 };
	if (completion->is_receive) {
		kind = qp->type == IBV_QPT_UD ? RECEIVED_ON_UD : RECEIVED_ON_RC;
		entry->receive.qp_handle = htole64(qp->user_handle);
		entry->receive.bytes = htole32(completion->message.bytes);
		entry->receive.immediate = htole32(completion->message.immediate);
		entry->flags = htole16(flags[completion->message.operation]);
	} else {
		entry->send.qp_handle = htole64(qp->user_handle);
		entry->send.next_index = htole32((qp->sends.head + 1) % qp->sends.entries);
	}
	entry->kind_and_phase = kind << 1 | phase;
}

/* Its driver ignores a QP's access flags, and the provider makes up the flushed completions. */
const struct provider bnxt_re_provider = {
	.name = "bnxt_re",
	.device = { .vendor_id = 0x14e4,
		    .vendor_part_id = PART,
		    .phys_port_cnt = 1,
		    .max_qp_wr = MAX_RECEIVES - 1 - SPARE_SENDS,
		    .max_sge = 6,
		    .max_cqe = MAX_CQ_ENTRIES,
		    .max_qp_rd_atom = 126,
		    .max_qp_init_rd_atom = 126 },
	.get_context = get_context,
	.create_cq = create_cq,
	.create_qp = create_qp,
	.read_doorbells = read_doorbells,
	.read_send = read_send,
	.read_receive = read_buffer,
	.write_completion = write_completion,
};
