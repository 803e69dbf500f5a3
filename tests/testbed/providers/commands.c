/* The kernel's answers to uverbs commands. */
#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#include "rig.h"

struct ring cqs[MAX_OBJECTS];
struct qp qps[MAX_OBJECTS], *live_qps;

static uint32_t next_number(_Atomic uint32_t *last)
{
	uint32_t number = ++*last;

	if (number >= MAX_OBJECTS)
		refuse("it has room for %d objects of a kind", MAX_OBJECTS);
	return number;
}

static void get_context(struct ib_uverbs_get_context_resp *response)
{
	/* Nothing writes to it, so no event ever comes. */
	response->async_fd = eventfd(0, EFD_CLOEXEC);
	response->num_comp_vectors = 1;
	provider->get_context(response + 1);
}

static void query_port(struct ib_uverbs_query_port_resp *response)
{
	enum { FOUR_LANES = 2, LANE_100_GBPS = 128, LINK_UP = 5 };

	*response = (struct ib_uverbs_query_port_resp){
		.state = IBV_PORT_ACTIVE,
		.phys_state = LINK_UP,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
		.active_width = FOUR_LANES,
		.active_speed = LANE_100_GBPS,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_4096,
		.max_msg_sz = 1 << 30,
		.gid_tbl_len = 1,
	};
}

static void register_region(const struct ib_uverbs_reg_mr *command,
			    struct ib_uverbs_reg_mr_resp *response)
{
	uint32_t key = next_number(&fabric->last_key);
	struct region *region = &fabric->regions[key];

	region->start = command->hca_va;
	region->bytes = command->length;
	region->pd = command->pd_handle;
	region->access = command->access_flags | LOCAL_READ;
	response->mr_handle = response->lkey = response->rkey = key;
}

static void create_cq(const struct ib_uverbs_create_cq *command,
		      struct ib_uverbs_create_cq_resp *response)
{
	static _Atomic uint32_t last;

	response->cq_handle = next_number(&last);
	provider->create_cq(&cqs[response->cq_handle], command, response);
	response->cqe = cqs[response->cq_handle].entries - 1;
}

static int create_qp(const struct ib_uverbs_create_qp *command,
		     struct ib_uverbs_create_qp_resp *response)
{
	uint32_t number;

	if (command->qp_type == IBV_QPT_UC && !provider->has_uc)
		return EOPNOTSUPP;
	number = next_number(&fabric->last_qpn);
	qps[number] = (struct qp){
		.number = number,
		.type = command->qp_type,
		.send_cq = &cqs[command->send_cq_handle],
		.receive_cq = &cqs[command->recv_cq_handle],
		.responder = &fabric->responders[number],
		.next = live_qps,
	};
	live_qps = &qps[number];
	live_qps->responder->pd = command->pd_handle;
	*response = (struct ib_uverbs_create_qp_resp){
		.qp_handle = number,
		.qpn = number,
		.max_send_wr = command->max_send_wr,
		.max_recv_wr = command->max_recv_wr,
		.max_send_sge = command->max_send_sge,
		.max_recv_sge = command->max_recv_sge,
		.max_inline_data = command->max_inline_data,
	};
	provider->create_qp(live_qps, command, response + 1);
	return 0;
}

static void modify_qp(const struct ib_uverbs_modify_qp *command)
{
	struct qp *qp = &qps[command->qp_handle];
	uint32_t mask = command->attr_mask,
		 state = mask & IBV_QP_STATE ? command->qp_state : qp->responder->state;

	check_state_change(qp, state, mask);
	if (mask & IBV_QP_ACCESS_FLAGS)
		qp->responder->access = command->qp_access_flags;
	if (mask & IBV_QP_QKEY)
		qp->responder->qkey = command->qkey;
	if (mask & IBV_QP_AV) {
		qp->attributes.dest = command->dest;
		qp->attributes.dest_qp_num = command->dest_qp_num;
		qp->attributes.path_mtu = command->path_mtu;
	}
	qp->responder->state = qp->attributes.qp_state = qp->attributes.cur_qp_state = state;
	run_nic();
}

static void destroy_qp(const struct ib_uverbs_destroy_qp *command)
{
	struct qp **link = &live_qps;

	while ((*link)->number != command->qp_handle)
		link = &(*link)->next;
	(*link)->responder->state = IBV_QPS_RESET;
	*link = (*link)->next;
}

int run_command(const struct ib_uverbs_cmd_hdr *header)
{
	const void *command = header + 1;
	void *response;

	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		return EOPNOTSUPP;
	/* A command that has a response begins with its address. */
	response = pointer(*(const uint64_t *)command);
	if (header->out_words)
		memset(response, 0, header->out_words * sizeof(uint32_t));
	switch (header->command) {
	case IB_USER_VERBS_CMD_GET_CONTEXT:
		get_context(response);
		return 0;
	case IB_USER_VERBS_CMD_QUERY_DEVICE:
		memcpy(response, &provider->device, sizeof(provider->device));
		return 0;
	case IB_USER_VERBS_CMD_QUERY_PORT:
		query_port(response);
		return 0;
	case IB_USER_VERBS_CMD_ALLOC_PD:
		((struct ib_uverbs_alloc_pd_resp *)response)->pd_handle =
			next_number(&fabric->last_pd);
		return 0;
	case IB_USER_VERBS_CMD_REG_MR:
		register_region(command, response);
		return 0;
	case IB_USER_VERBS_CMD_DEREG_MR:
		fabric->regions[((const struct ib_uverbs_dereg_mr *)command)->mr_handle].access = 0;
		return 0;
	case IB_USER_VERBS_CMD_CREATE_CQ:
		create_cq(command, response);
		return 0;
	case IB_USER_VERBS_CMD_CREATE_QP:
		return create_qp(command, response);
	case IB_USER_VERBS_CMD_MODIFY_QP:
		modify_qp(command);
		return 0;
	case IB_USER_VERBS_CMD_QUERY_QP:
		*(struct ib_uverbs_query_qp_resp *)response =
			qps[((const struct ib_uverbs_query_qp *)command)->qp_handle].attributes;
		return 0;
	case IB_USER_VERBS_CMD_DESTROY_QP:
		destroy_qp(command);
		return 0;
	case IB_USER_VERBS_CMD_CREATE_AH:
	case IB_USER_VERBS_CMD_DESTROY_AH:
	case IB_USER_VERBS_CMD_DESTROY_CQ:
	case IB_USER_VERBS_CMD_DEALLOC_PD:
		return 0;
	default:
		return EOPNOTSUPP;
	}
}
