/* The changes of state that a QP may make, and the attributes that each needs and allows. */
#include "rig.h"

enum {
	PORT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	PATH = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	RC_RESPONDER = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	RC_REQUESTER =
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
	ACCESS = IBV_QP_ACCESS_FLAGS,
};

/* The masks are for RC, UC and UD. Draining, alternate paths and resetting are left out. */
static const struct change {
	enum ibv_qp_state from, to;
	uint32_t needed[3], optional[3];
} changes[] = {
	{ IBV_QPS_RESET,
	  IBV_QPS_INIT,
	  { PORT | ACCESS, PORT | ACCESS, PORT | IBV_QP_QKEY },
	  { 0 } },
	{ IBV_QPS_INIT, IBV_QPS_INIT, { 0 }, { PORT | ACCESS, PORT | ACCESS, PORT | IBV_QP_QKEY } },
	{ IBV_QPS_INIT,
	  IBV_QPS_RTR,
	  { PATH | RC_RESPONDER, PATH, 0 },
	  { IBV_QP_PKEY_INDEX | ACCESS, IBV_QP_PKEY_INDEX | ACCESS,
	    IBV_QP_PKEY_INDEX | IBV_QP_QKEY } },
	{ IBV_QPS_RTR,
	  IBV_QPS_RTS,
	  { IBV_QP_SQ_PSN | RC_REQUESTER, IBV_QP_SQ_PSN, IBV_QP_SQ_PSN },
	  { ACCESS | IBV_QP_MIN_RNR_TIMER, ACCESS, IBV_QP_QKEY } },
	{ IBV_QPS_RTS, IBV_QPS_RTS, { 0 }, { ACCESS | IBV_QP_MIN_RNR_TIMER, ACCESS, IBV_QP_QKEY } },
};

static const struct change *find_change(const struct qp *qp, enum ibv_qp_state to)
{
	static const char *const names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };
	static const struct change to_error;
	enum ibv_qp_state from = qp->responder->state;

	if (to == IBV_QPS_ERR && from != IBV_QPS_RESET)
		return &to_error;
	for (size_t i = 0; i < sizeof(changes) / sizeof(*changes); i++)
		if (changes[i].from == from && changes[i].to == to)
			return &changes[i];
	refuse("QP %u cannot go from %s to %s", qp->number, names[from], names[to]);
}

void check_state_change(const struct qp *qp, enum ibv_qp_state to, uint32_t mask)
{
	const struct change *change = find_change(qp, to);
	uint32_t needed = change->needed[qp->type - IBV_QPT_RC],
		 allowed = needed | change->optional[qp->type - IBV_QPT_RC] | IBV_QP_STATE;

	if (needed & ~mask)
		refuse("QP %u's change of state lacks the attributes %#x", qp->number,
		       needed & ~mask);
	if (mask & ~allowed)
		refuse("QP %u's change of state may not set the attributes %#x", qp->number,
		       mask & ~allowed);
}
