/* Sends between two QPs of its own, with the one mistake that its argument names, or with none. */
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = 64, GRH_BYTES = 40, DEPTH = 8, QKEY = 7, TOS = 106 };
enum { REMOTE = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ };

static const char *mistake;
static struct ibv_ah_attr path = { .grh.traffic_class = TOS, .is_global = 1, .port_num = 1 };

static bool makes(const char *name)
{
	return strcmp(mistake, name) == 0;
}

static void need(bool condition, const char *what)
{
	if (condition)
		return;
	fprintf(stderr, "cannot %s\n", what);
	exit(1);
}

static void connect_qp(struct ibv_qp *qp, uint32_t peer)
{
	bool ud = qp->qp_type == IBV_QPT_UD;
	struct ibv_qp_attr attr = { .port_num = 1,
				    .qkey = QKEY,
				    .qp_access_flags = makes("qp-access") ? 0 : REMOTE,
				    .path_mtu = IBV_MTU_4096,
				    .dest_qp_num = peer,
				    .ah_attr = path };
	int masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX |
				 (makes("missing-attribute") ? 0 : IBV_QP_PORT) |
				 (ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS) |
				 (makes("extra-attribute") ? IBV_QP_SQ_PSN : 0),
		[IBV_QPS_RTR] = ud ? 0
				   : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
						IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] =
			IBV_QP_SQ_PSN | (ud ? 0
					    : IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
							 IBV_QP_MAX_QP_RD_ATOMIC),
	};
	struct ibv_qp_init_attr created;

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS; attr.qp_state++)
		if (!makes("no-rtr") || attr.qp_state != IBV_QPS_RTR)
			need(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | masks[attr.qp_state]),
			     "change state");
	attr = (struct ibv_qp_attr){ 0 };
	need(!ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV, &created) &&
		     (ud || attr.ah_attr.grh.traffic_class == TOS),
	     "read the path back");
}

static struct ibv_mr *new_region(struct ibv_pd *pd, int access)
{
	static char buffer[BYTES + GRH_BYTES];
	struct ibv_mr *region = ibv_reg_mr(pd, buffer, sizeof(buffer), access);

	need(region, "register");
	return region;
}

/* The last @bytes of a new region. The mistakes that apply begin with @side. */
static struct ibv_sge new_range(struct ibv_pd *pd, const char *side, uint32_t bytes)
{
	const char *own = strncmp(mistake, side, strlen(side)) == 0 ? mistake + strlen(side) : "";
	struct ibv_mr *region =
		new_region(strcmp(own, "-pd") == 0 ? ibv_alloc_pd(pd->context) : pd,
			   strcmp(own, "-access") == 0 ? 0 : IBV_ACCESS_LOCAL_WRITE | REMOTE);
	uintptr_t start = (uintptr_t)region->addr;
	struct ibv_sge range = { start + region->length - bytes, bytes, region->lkey };

	if (strcmp(own, "-end") == 0)
		range.addr++;
	if (strcmp(own, "-start") == 0)
		range.addr = start - 1;
	if (strcmp(own, "-key") == 0)
		ibv_dereg_mr(region);
	return range;
}

static void post(struct ibv_qp *sender, struct ibv_qp *receiver, enum ibv_wr_opcode opcode)
{
	bool ud = sender->qp_type == IBV_QPT_UD;
	struct ibv_sge local = new_range(sender->pd, "local", BYTES),
		       remote = new_range(sender->pd, "remote",
					  BYTES + (ud ? GRH_BYTES : 0) - makes("short-receive"));
	struct ibv_recv_wr *bad_receive, receive = { .sg_list = &remote, .num_sge = 1 };
	struct ibv_send_wr *bad_send, send = { .sg_list = &local,
					       .num_sge = 1,
					       .opcode = opcode,
					       .send_flags = IBV_SEND_SIGNALED,
					       .wr.rdma = { remote.addr, remote.lkey } };

	if (ud) {
		send.wr.ud.ah = ibv_create_ah(sender->pd, &path);
		send.wr.ud.remote_qpn = receiver->qp_num;
		send.wr.ud.remote_qkey = QKEY + makes("qkey");
	}
	need(!ibv_post_recv(receiver, &receive, &bad_receive), "post a receive");
	need(!ibv_post_send(sender, &send, &bad_send), "post a send");
}

static void print_completions(struct ibv_cq *cq)
{
	struct ibv_wc done;

	while (ibv_poll_cq(cq, 1, &done) == 1)
		puts(ibv_wc_status_str(done.status));
}

int main(int argc, char **argv)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_qp_init_attr attr = { .cap = { DEPTH, DEPTH, 1, 1, 0 } };
	enum ibv_wr_opcode opcode = IBV_WR_SEND;
	struct ibv_qp *sender, *receiver;
	struct ibv_context *context = devices && *devices ? ibv_open_device(*devices) : NULL;
	struct ibv_pd *pd;

	need(argc == 3, "run without write|read|send|ud, and a mistake");
	mistake = argv[2];
	attr.qp_type = strcmp(argv[1], "ud") == 0 ? IBV_QPT_UD : IBV_QPT_RC;
	if (strcmp(argv[1], "write") == 0)
		opcode = IBV_WR_RDMA_WRITE;
	if (strcmp(argv[1], "read") == 0)
		opcode = IBV_WR_RDMA_READ;
	need(context, "open the device");
	pd = ibv_alloc_pd(context);
	attr.send_cq =
		ibv_create_cq(context, makes("small-send-cq") ? DEPTH - 1 : DEPTH, NULL, NULL, 0);
	attr.recv_cq = ibv_create_cq(context, makes("small-receive-cq") ? DEPTH - 1 : DEPTH, NULL,
				     NULL, 0);
	sender = ibv_create_qp(pd, &attr);
	receiver = ibv_create_qp(pd, &attr);
	need(sender && receiver, "create QPs");
	connect_qp(sender, receiver->qp_num);
	connect_qp(receiver, sender->qp_num);
	for (int i = 0; i < DEPTH; i++)
		post(sender, receiver, opcode);
	/* Which flushes the receives that WRITE and READ have left. */
	need(!ibv_modify_qp(receiver, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			    IBV_QP_STATE),
	     "stop a QP");
	print_completions(attr.send_cq);
	print_completions(attr.recv_cq);
	return 0;
}
