/* What hardware would refuse, and what would slow it. */
#include <unistd.h>

#include "nullnic.h"

enum {
	PORT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	PEER = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	REQUESTER = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	ACCESS = IBV_QP_ACCESS_FLAGS,
	LINES = 1 << 16,
};

/* The masks are for RC, UC and UD. Alternate paths are left out. */
static const struct change {
	enum ibv_qp_state from, to;
	int needed[3], optional[3];
} changes[] = {
	{ IBV_QPS_RESET,
	  IBV_QPS_INIT,
	  { PORT | ACCESS, PORT | ACCESS, PORT | IBV_QP_QKEY },
	  { 0 } },
	{ IBV_QPS_INIT, IBV_QPS_INIT, { 0 }, { PORT | ACCESS, PORT | ACCESS, PORT | IBV_QP_QKEY } },
	{ IBV_QPS_INIT,
	  IBV_QPS_RTR,
	  { PEER | RESPONDER, PEER, 0 },
	  { ACCESS | IBV_QP_PKEY_INDEX, ACCESS | IBV_QP_PKEY_INDEX,
	    IBV_QP_QKEY | IBV_QP_PKEY_INDEX } },
	{ IBV_QPS_RTR,
	  IBV_QPS_RTS,
	  { IBV_QP_SQ_PSN | REQUESTER, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN },
	  { ACCESS | IBV_QP_MIN_RNR_TIMER, ACCESS, IBV_QP_QKEY } },
	{ IBV_QPS_RTS, IBV_QPS_RTS, { 0 }, { ACCESS | IBV_QP_MIN_RNR_TIMER, ACCESS, IBV_QP_QKEY } },
};

bool is_valid_change(const struct qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : qp->base.state;
	int type = (int)qp->base.qp_type - IBV_QPT_RC;

	mask &= ~IBV_QP_STATE;
	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return !mask;
	if ((mask & IBV_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > MAX_READS) ||
	    (mask & IBV_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic > MAX_READS))
		return false;
	for (size_t i = 0; i < sizeof(changes) / sizeof(*changes); i++)
		if (changes[i].from == qp->base.state && changes[i].to == to)
			return (mask & ~changes[i].optional[type]) == changes[i].needed[type];
	return false;
}

static bool allows(const struct ibv_sge *piece, int access, pid_t owner)
{
	const struct region *region = region_for(piece->lkey);

	return !piece->length ||
	       (piece->lkey && region->key == piece->lkey && region->owner == owner &&
		(region->access & access) == access && piece->addr >= region->address &&
		piece->addr + piece->length <= region->address + region->bytes);
}

bool may_use(const struct ibv_sge *piece, int access)
{
	return allows(piece, access, getpid());
}

int check_memory(const struct qp *qp, const struct request *request)
{
	const struct ibv_sge own = { request->address, request->bytes, request->lkey },
			     remote = { request->remote_address, request->bytes, request->rkey };
	bool reads = request->opcode == IBV_WR_RDMA_READ;
	const struct slot *peer = settings.fabric ? find_slot(qp->dest_qp_num) : NULL;

	if (request->flags & IBV_SEND_INLINE)
		log_call("inline_send", ",\"bytes\":%u", request->bytes);
	if (settings.profile.needs_sge && !request->has_sge)
		return IBV_WC_LOC_QP_OP_ERR;
	if (!(request->flags & IBV_SEND_INLINE) &&
	    !may_use(&own, reads ? IBV_ACCESS_LOCAL_WRITE : 0))
		return IBV_WC_LOC_PROT_ERR;
	if (!peer || request->opcode == IBV_WR_SEND || request->opcode == IBV_WR_SEND_WITH_IMM)
		return IBV_WC_SUCCESS;
	if (reads && (!qp->reads || qp->reads > peer->reads))
		return IBV_WC_REM_INV_REQ_ERR;
	if (!allows(&remote, reads ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE, peer->owner))
		return IBV_WC_REM_ACCESS_ERR;
	note_write(qp, reads ? own.addr : remote.addr, request->bytes);
	return IBV_WC_SUCCESS;
}

static _Atomic uint64_t shared_lines;

static bool is_shared(const struct qp *qp, uint64_t address, uint64_t line)
{
	static struct {
		_Atomic uint64_t line, address;
		_Atomic uint32_t qp_num;
	} last[LINES];
	bool seen = atomic_exchange(&last[line % LINES].line, line) == line;
	bool moved = atomic_exchange(&last[line % LINES].address, address) != address;

	return (atomic_exchange(&last[line % LINES].qp_num, qp->base.qp_num) != qp->base.qp_num ||
		moved) &&
	       seen;
}

void note_write(const struct qp *qp, uint64_t address, uint32_t bytes)
{
	if (settings.log && bytes)
		shared_lines += is_shared(qp, address, address / CACHE_LINE) ||
				is_shared(qp, address, (address + bytes - 1) / CACHE_LINE);
}

void note_shared_line(void)
{
	shared_lines++;
}

uint64_t take_shared_lines(void)
{
	return atomic_exchange(&shared_lines, 0);
}
