/* The stand-in NIC is what the command-line tests measure against, so it is checked first. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "tests/testbed/nullnic/nullnic.h"

enum { DEPTH = 16, ROOM = 4 * DEPTH, BYTES = 100, QKEY = 7, BASE_LID = 48 };
enum {
	TO_INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
	TO_RTR = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	RC_TO_RTR = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
	RC_TO_RTS = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC,
};

static uint32_t label;
static int cq_entries = ROOM;
static uint32_t inline_bytes = BYTES;
static struct ibv_pd *pd;
static struct ibv_qp *near, *other_end;
static struct ibv_wc got[ROOM];

static struct ibv_qp *create(enum ibv_qp_type type)
{
	struct ibv_cq *cq = ibv_create_cq(pd->context, cq_entries, NULL, NULL, 0);
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { DEPTH, DEPTH, 1, 1, inline_bytes },
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (settings.extended ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND_WITH_IMM,
	};

	return ibv_create_qp_ex(pd->context, &attr);
}

static int change(struct ibv_qp *qp, struct ibv_qp_attr attr, enum ibv_qp_state state, int mask)
{
	attr.qp_state = state;
	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
}

static void join(struct ibv_qp *qp, const struct ibv_qp *peer, int dlid, int path_bits)
{
	bool datagram = qp->qp_type == IBV_QPT_UD, reliable = qp->qp_type == IBV_QPT_RC;
	const struct ibv_qp_attr attr = {
		.dest_qp_num = peer->qp_num,
		.qkey = QKEY,
		.timeout = 1,
		.max_rd_atomic = 2,
		.max_dest_rd_atomic = 2,
		.ah_attr = { .dlid = dlid, .src_path_bits = path_bits, .grh.flow_label = label },
	};

	assert_false(change(qp, attr, IBV_QPS_RESET, 0));
	assert_false(change(qp, attr, IBV_QPS_INIT,
			    TO_INIT | (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)));
	assert_false(change(qp, attr, IBV_QPS_RTR,
			    (datagram ? 0 : TO_RTR) | (reliable ? RC_TO_RTR : 0)));
	assert_false(change(qp, attr, IBV_QPS_RTS, IBV_QP_SQ_PSN | (reliable ? RC_TO_RTS : 0)));
}

static void open_pair(enum ibv_qp_type type)
{
	struct device *device = (struct device *)ibv_get_device_list(NULL)[0];

	device->lid = settings.lid;
	pd = ibv_alloc_pd(ibv_open_device(&device->base));
	near = create(type);
	other_end = create(type);
	join(near, other_end, 0, 0);
	join(other_end, near, 0, 0);
}

static int set_up(void **state)
{
	static struct rs_path fabric;

	fabric = scratch_file("fabric", "");
	settings.fabric = fabric.text;
	return 0;
}

static int close_pair(void **state)
{
	struct ibv_cq *cqs[] = { near->send_cq, other_end->send_cq };

	ibv_destroy_qp(near);
	ibv_destroy_qp(other_end);
	ibv_destroy_cq(cqs[0]);
	ibv_destroy_cq(cqs[1]);
	*(struct device *)pd->context->device = (struct device){ .base = *pd->context->device };
	ibv_close_device(pd->context);
	ibv_dealloc_pd(pd);
	settings = (struct settings){ .devices = 1, .fabric = settings.fabric };
	label = 0, cq_entries = ROOM, inline_bytes = BYTES;
	return 0;
}

static int post(enum ibv_wr_opcode opcode, uint32_t number, uint32_t bytes, unsigned flags)
{
	struct ibv_sge piece = { .length = bytes };
	struct ibv_send_wr *bad, request = {
		.wr_id = number,
		.sg_list = bytes ? &piece : NULL,
		.num_sge = bytes > 0,
		.opcode = opcode,
		.send_flags = flags,
		.imm_data = number,
		.wr.ud = { NULL, other_end->qp_num, QKEY },
	};

	return ibv_post_send(near, &request, &bad);
}

static void send_numbers(uint32_t first, uint32_t last)
{
	for (uint32_t number = first; number <= last; number++)
		assert_int_equal(post(IBV_WR_SEND_WITH_IMM, number, BYTES, IBV_SEND_SIGNALED), 0);
}

static void post_receives(int count)
{
	struct ibv_sge piece = { .length = BYTES + 40 };
	struct ibv_recv_wr *bad, request = { .sg_list = &piece, .num_sge = 1 };

	for (request.wr_id = 0; request.wr_id < (uint64_t)count; request.wr_id++)
		assert_int_equal(ibv_post_recv(other_end, &request, &bad), 0);
}

/* The pause is far longer than the latency and the ACK timeout. */
static int poll_later(struct ibv_qp *qp)
{
	usleep(200);
	return ibv_poll_cq(qp->send_cq, ROOM, got);
}

static void assert_arrivals(const char *numbers)
{
	char text[ROOM + 1] = "";

	for (int i = 0, count = poll_later(other_end); i < count; i++) {
		assert_int_equal(got[i].status, IBV_WC_SUCCESS);
		text[i] = (char)('0' + got[i].imm_data);
	}
	assert_string_equal(text, numbers);
}

static void rc_waits_for_receives_and_keeps_its_order(void **state)
{
	open_pair(IBV_QPT_RC);
	post_receives(2);
	send_numbers(1, 3);
	post(IBV_WR_RDMA_WRITE, 4, BYTES, IBV_SEND_SIGNALED);
	post(IBV_WR_RDMA_WRITE_WITH_IMM, 5, 0, 0);
	assert_int_equal(poll_later(near), 2);
	assert_arrivals("12");
	assert_int_equal(poll_later(near), 0);
	post_receives(2);
	assert_int_equal(poll_later(near), 2);
	assert_int_equal(got[1].wr_id, 4);
	assert_arrivals("35");
	assert_int_equal(got[0].opcode, IBV_WC_RECV);
	assert_int_equal(got[0].byte_len, BYTES);
	assert_int_equal(got[1].opcode, IBV_WC_RECV_RDMA_WITH_IMM);
	assert_int_equal(got[1].wr_id, 1);
	assert_int_equal(got[1].qp_num, other_end->qp_num);
	assert_int_equal(got[1].wc_flags, IBV_WC_WITH_IMM);
}

static void ud_loses_what_arrived_before_its_receive_however_late_the_poll(void **state)
{
	open_pair(IBV_QPT_UD);
	post_receives(1);
	send_numbers(1, 3);
	assert_int_equal(poll_later(near), 3);
	post_receives(4);
	send_numbers(4, 5);
	assert_arrivals("145");
	assert_int_equal(got[0].byte_len, BYTES + 40);
	assert_int_equal(post(IBV_WR_RDMA_WRITE, 0, BYTES, 0), EINVAL);
}

static void faults_strike_every_nth_message_that_is_not_empty(void **state)
{
	/* The count is the process's, so this test runs first. */
	settings.drop = 4, settings.swap = 5, settings.twice = 3;
	open_pair(IBV_QPT_UC);
	post_receives(DEPTH);
	send_numbers(1, 3);
	post(IBV_WR_SEND_WITH_IMM, 0, 0, IBV_SEND_INLINE);
	send_numbers(4, 9);
	assert_arrivals("12330656799");
	post(IBV_WR_SEND_WITH_IMM, 1, BYTES, 0);
	usleep(60000);
	assert_arrivals("1");
}

static void a_send_queue_is_full_until_a_completion_is_polled(void **state)
{
	open_pair(IBV_QPT_RC);
	for (int i = 1; i <= DEPTH; i++)
		assert_int_equal(post(IBV_WR_RDMA_WRITE, i, BYTES, i == 2 ? IBV_SEND_SIGNALED : 0),
				 0);
	assert_int_equal(post(IBV_WR_RDMA_WRITE, 0, BYTES, 0), ENOMEM);
	assert_int_equal(poll_later(near), 1);
	for (int i = 1; i <= 3; i++)
		assert_int_equal(post(IBV_WR_RDMA_WRITE, 0, BYTES, 0), i < 3 ? 0 : ENOMEM);
}

static void a_read_needs_the_peers_leave_at_that_moment(void **state)
{
	struct ibv_qp_attr attr = { .qp_access_flags = IBV_ACCESS_REMOTE_READ };

	open_pair(IBV_QPT_RC);
	for (int i = 0; i < 4; i++) {
		ibv_modify_qp(other_end, &attr, IBV_QP_ACCESS_FLAGS);
		post(IBV_WR_RDMA_READ, 0, BYTES, IBV_SEND_SIGNALED);
		attr.qp_access_flags = i == 1 ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
	}
	assert_int_equal(poll_later(near), 4);
	assert_int_equal(got[1].status, IBV_WC_SUCCESS);
	assert_int_equal(got[2].status, IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(got[3].status, IBV_WC_WR_FLUSH_ERR);
}

static void a_halt_flushes_what_has_not_left_and_the_peer_gives_up(void **state)
{
	struct ibv_qp_attr halt = { .qp_state = IBV_QPS_ERR };

	open_pair(IBV_QPT_RC);
	post_receives(2);
	((struct device *)pd->context->device)->gbps = 1e-9;
	post(IBV_WR_RDMA_WRITE, 1, 2, IBV_SEND_SIGNALED);
	ibv_modify_qp(other_end, &halt, IBV_QP_STATE);
	assert_int_equal(poll_later(other_end), 2);
	assert_int_equal(got[1].status, IBV_WC_WR_FLUSH_ERR);
	send_numbers(2, 2);
	assert_int_equal(poll_later(near), 0);
	ibv_modify_qp(near, &halt, IBV_QP_STATE);
	assert_int_equal(poll_later(near), 2);
	assert_int_equal(got[0].status, IBV_WC_WR_FLUSH_ERR);
	assert_int_equal(got[1].status, IBV_WC_RETRY_EXC_ERR);
}

static void a_dead_owner_is_noticed_and_its_slot_is_reused(void **state)
{
	uint32_t dead_qpn;
	bool reused = false;
	pid_t child;

	open_pair(IBV_QPT_RC);
	child = fork();
	if (!child)
		raise(SIGKILL);
	waitpid(child, NULL, 0);
	((struct qp *)other_end)->slot->owner = child;
	dead_qpn = other_end->qp_num;
	send_numbers(1, 1);
	assert_int_equal(poll_later(near), 1);
	assert_int_equal(got[0].status, IBV_WC_RETRY_EXC_ERR);
	for (int i = 0; i < 20000; i++) {
		struct slot *slot = claim_slot();

		assert_ptr_not_equal(slot, ((struct qp *)near)->slot);
		reused |= slot == ((struct qp *)other_end)->slot;
		release_slot(slot);
	}
	assert_true(reused);
	assert_null(find_slot(dead_qpn));
}

static void both_ends_must_set_the_path_bits_that_the_other_dials(void **state)
{
	/* Each end's DLID and path bits, and the status. */
	static const int cases[][5] = {
		{ 48, 0, 48, 0, 0 },  { 49, 1, 49, 1, 0 },  { 55, 2, 50, 7, 0 },
		{ 49, 0, 48, 0, 12 }, { 48, 1, 48, 0, 12 }, { 56, 0, 48, 8, 12 },
	};

	for (size_t i = 0; i < RS_COUNT_OF(cases); i++) {
		if (i)
			close_pair(state);
		settings.lid = BASE_LID, settings.lmc = 3;
		open_pair(IBV_QPT_RC);
		join(near, other_end, cases[i][0], cases[i][1]);
		join(other_end, near, cases[i][2], cases[i][3]);
		post(IBV_WR_RDMA_WRITE, 0, BYTES, IBV_SEND_SIGNALED);
		assert_int_equal(poll_later(near), 1);
		assert_int_equal(got[0].status, cases[i][4]);
	}
}

static int send_extended(struct ibv_qp_ex *qp, uint32_t count)
{
	ibv_wr_start(qp);
	for (uint32_t number = 1; number <= count; number++) {
		ibv_wr_send_imm(qp, number);
		ibv_wr_set_sge(qp, 0, 0, number);
		ibv_wr_set_ud_addr(qp, NULL, other_end->qp_num, QKEY);
	}
	return ibv_wr_complete(qp);
}

static void extended_verbs_post_all_or_none_and_only_where_offered(void **state)
{
	struct ibv_td_init_attr attr = { 0 };
	struct ibv_qp_ex *qp;

	open_pair(IBV_QPT_UD);
	assert_null(ibv_alloc_td(pd->context, &attr));
	assert_int_equal(errno, EOPNOTSUPP);
	assert_null(ibv_qp_to_qp_ex(near));
	close_pair(state);

	settings.extended = true;
	open_pair(IBV_QPT_UD);
	assert_int_equal(ibv_dealloc_td(ibv_alloc_td(pd->context, &attr)), 0);
	qp = ibv_qp_to_qp_ex(near);
	post_receives(DEPTH);
	assert_int_equal(send_extended(qp, DEPTH + 1), ENOMEM);
	assert_int_equal(send_extended(qp, 3), 0);
	assert_arrivals("123");
	assert_int_equal(got[2].byte_len, 3 + 40);
}

static void open_as(const char *driver)
{
	settings.profile = profile_named(driver);
	inline_bytes = 0;
	open_pair(IBV_QPT_RC);
}

static void a_qp_goes_through_each_state_with_exactly_its_attributes(void **state)
{
	struct ibv_qp_attr attr = { 0 };

	open_pair(IBV_QPT_RC);
	assert_int_equal(change(near, attr, IBV_QPS_RTR, TO_RTR | RC_TO_RTR), EINVAL);
	assert_int_equal(change(near, attr, IBV_QPS_RESET, 0), 0);
	assert_int_equal(change(near, attr, IBV_QPS_RTR, TO_RTR | RC_TO_RTR), EINVAL);
	assert_int_equal(change(near, attr, IBV_QPS_INIT, TO_INIT | IBV_QP_QKEY), EINVAL);
	assert_int_equal(change(near, attr, IBV_QPS_INIT, TO_INIT | IBV_QP_ACCESS_FLAGS), 0);
	assert_int_equal(change(near, attr, IBV_QPS_RTR, TO_RTR), EINVAL);
	assert_int_equal(change(near, attr, IBV_QPS_RTR, TO_RTR | RC_TO_RTR | IBV_QP_TIMEOUT),
			 EINVAL);
	attr.max_dest_rd_atomic = MAX_READS + 1;
	assert_int_equal(change(near, attr, IBV_QPS_RTR, TO_RTR | RC_TO_RTR), EINVAL);
}

/* On QPs that are connected anew. The remote piece's lkey is its rkey. */
static int status_of(enum ibv_wr_opcode opcode, struct ibv_sge own, struct ibv_sge remote)
{
	struct ibv_send_wr *bad, request = {
		.sg_list = &own,
		.num_sge = own.lkey != 0,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { remote.addr, remote.lkey },
	};

	join(near, other_end, 0, 0);
	assert_int_equal(ibv_post_send(near, &request, &bad), 0);
	assert_int_equal(poll_later(near), 1);
	return got[0].status;
}

static void a_profile_checks_keys_bounds_rights_and_form(void **state)
{
	static char buffer[BYTES];
	struct ibv_sge whole = { (uintptr_t)buffer, BYTES, 0 }, beyond, unknown, closed;
	struct ibv_mr *open, *local;

	open_as("bnxt_re");
	open = ibv_reg_mr(pd, buffer, BYTES,
			  IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
				  IBV_ACCESS_REMOTE_READ);
	local = ibv_reg_mr(pd, buffer, BYTES, IBV_ACCESS_LOCAL_WRITE);
	whole.lkey = open->lkey;
	beyond = unknown = closed = whole;
	beyond.addr++, unknown.lkey += 9, closed.lkey = local->lkey;
	assert_int_equal(status_of(IBV_WR_RDMA_WRITE, whole, whole), IBV_WC_SUCCESS);
	assert_int_equal(status_of(IBV_WR_RDMA_WRITE, beyond, whole), IBV_WC_LOC_PROT_ERR);
	assert_int_equal(status_of(IBV_WR_RDMA_WRITE, unknown, whole), IBV_WC_LOC_PROT_ERR);
	assert_int_equal(status_of(IBV_WR_RDMA_WRITE, whole, beyond), IBV_WC_REM_ACCESS_ERR);
	assert_int_equal(status_of(IBV_WR_RDMA_READ, whole, closed), IBV_WC_REM_ACCESS_ERR);
	/* The far QP allows no READ, but this driver ignores that. */
	assert_int_equal(status_of(IBV_WR_RDMA_READ, whole, whole), IBV_WC_SUCCESS);
	((struct qp *)other_end)->slot->reads = 1;
	assert_int_equal(status_of(IBV_WR_RDMA_READ, whole, whole), IBV_WC_REM_INV_REQ_ERR);
	assert_int_equal(status_of(IBV_WR_RDMA_WRITE, (struct ibv_sge){ 0 }, whole),
			 IBV_WC_LOC_QP_OP_ERR);
	ibv_dereg_mr(open);
	assert_int_equal(status_of(IBV_WR_RDMA_WRITE, closed, whole), IBV_WC_REM_ACCESS_ERR);
	ibv_dereg_mr(local);
}

static void an_overrun_breaks_the_cq_and_raises_an_event(void **state)
{
	struct ibv_async_event event;

	cq_entries = 2;
	open_pair(IBV_QPT_RC);
	for (int i = 0; i < 3; i++)
		post(IBV_WR_RDMA_WRITE, i, BYTES, IBV_SEND_SIGNALED);
	assert_int_equal(poll_later(near), -1);
	assert_int_equal(ibv_get_async_event(pd->context, &event), 0);
	assert_int_equal(event.event_type, IBV_EVENT_CQ_ERR);
	assert_ptr_equal(event.element.cq, near->send_cq);
}

static void one_label_is_one_path_but_not_on_broadcom_or_a_bond(void **state)
{
	static const char *const drivers[] = { "mlx5", "bnxt_re", "mlx5-bond" };

	for (size_t i = 0; i < RS_COUNT_OF(drivers); i++) {
		if (i)
			close_pair(state);
		label = 7;
		open_as(drivers[i]);
		assert_int_equal(path_of((struct qp *)near) == path_of((struct qp *)other_end), !i);
	}
}

static void *post_to_near(void *unused)
{
	ibv_post_recv(near, NULL, &(struct ibv_recv_wr *){ NULL });
	return NULL;
}

static void a_second_thread_in_a_thread_domain_aborts(void **state)
{
	struct thread_domain domain = { 0 };
	pthread_t thread;
	int status;

	settings.extended = true;
	open_pair(IBV_QPT_UD);
	((struct pd *)pd)->thread_domain = &domain;
	assert_int_equal(send_extended(ibv_qp_to_qp_ex(near), 1), 0);
	pthread_create(&thread, NULL, post_to_near, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		signal(SIGABRT, SIG_DFL);
		close(STDERR_FILENO);
		ibv_wr_start(ibv_qp_to_qp_ex(near));
		pthread_create(&thread, NULL, post_to_near, NULL);
		pthread_join(thread, NULL);
		_exit(0);
	}
	wait(&status);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, close_pair)
	const struct CMUnitTest tests[] = {
		TEST(faults_strike_every_nth_message_that_is_not_empty),
		TEST(rc_waits_for_receives_and_keeps_its_order),
		TEST(ud_loses_what_arrived_before_its_receive_however_late_the_poll),
		TEST(a_send_queue_is_full_until_a_completion_is_polled),
		TEST(a_read_needs_the_peers_leave_at_that_moment),
		TEST(a_halt_flushes_what_has_not_left_and_the_peer_gives_up),
		TEST(a_dead_owner_is_noticed_and_its_slot_is_reused),
		TEST(both_ends_must_set_the_path_bits_that_the_other_dials),
		TEST(extended_verbs_post_all_or_none_and_only_where_offered),
		TEST(a_qp_goes_through_each_state_with_exactly_its_attributes),
		TEST(a_profile_checks_keys_bounds_rights_and_form),
		TEST(an_overrun_breaks_the_cq_and_raises_an_event),
		TEST(one_label_is_one_path_but_not_on_broadcom_or_a_bond),
		TEST(a_second_thread_in_a_thread_domain_aborts),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
