#include "check.h"
#include "src/traffic/receiver.h"
#include "traffic/sequence.h"

static struct rs_sequence sequence;
static uint64_t counts[RS_MESSAGE_COUNTERS];

static int start(void **state)
{
	memset(&sequence, 0, sizeof(sequence));
	memset(counts, 0, sizeof(counts));
	return 0;
}

static bool add(uint64_t number, int64_t now_ns)
{
	return rs_sequence_add(&sequence, (uint32_t)number, now_ns, counts);
}

static void a_message_is_lost_only_after_the_wait_and_then_stays_lost(void **state)
{
	add(0, 0);
	add(3, RS_MS);
	rs_sequence_expire(&sequence, RS_LOSS_WAIT_NS, counts);
	assert_int_equal(counts[RS_MESSAGES_LOST_IN_FABRIC], 0);
	assert_true(add(2, RS_LOSS_WAIT_NS));
	rs_sequence_expire(&sequence, RS_LOSS_WAIT_NS + RS_MS, counts);
	assert_int_equal(counts[RS_MESSAGES_LOST_IN_FABRIC], 1);
	assert_false(add(1, RS_SECOND));
	assert_false(add(1, RS_SECOND));
	assert_int_equal(counts[RS_MESSAGES_RECEIVED], 3);
	assert_int_equal(counts[RS_MESSAGES_REORDERED], 2);
	assert_int_equal(counts[RS_MESSAGES_DUPLICATED], 1);
}

static void a_gap_longer_than_the_window_is_counted_whole(void **state)
{
	add(0, 0);
	add(1000000, 0);
	assert_true(add(999999, 0));
	assert_false(add(0, 0));
	rs_sequence_close(&sequence, 1000010, counts);
	assert_int_equal(counts[RS_MESSAGES_RECEIVED], 3);
	assert_int_equal(counts[RS_MESSAGES_LOST_IN_FABRIC], 1000007);
}

struct arrival {
	double time;
	uint64_t index;
};

static int by_time(const void *left, const void *right)
{
	const struct arrival *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

/* Against a model that keeps every message. Half of the trials pass 2^32 on the way. */
static void any_mix_of_loss_delay_and_copies_is_counted_exactly(void **state)
{
	enum { SENT = 100000 };
	static struct arrival arrivals[2 * SENT];
	static bool seen[SENT];

	for (uint64_t seed = 1; seed <= 12; seed++) {
		struct rs_random random = { seed };
		double loss = uniform(&random, 0, 0.2), late = uniform(&random, 0, 0.3),
		       twice = uniform(&random, 0, 0.1);
		uint64_t first = seed % 2 ? UINT32_MAX - SENT / 2 : 0, highest = 0;
		uint64_t expected[RS_MESSAGE_COUNTERS] = { [RS_MESSAGES_LOST_IN_FABRIC] = SENT };
		size_t count = 0;

		start(NULL);
		sequence.next = first;
		memset(seen, 0, sizeof(seen));
		for (uint64_t i = 0; i < SENT; i++)
			for (int copies = (uniform(&random, 0, 1) > loss) +
					  (uniform(&random, 0, 1) < twice);
			     copies--;)
				arrivals[count++] = (struct arrival){
					(double)i + (uniform(&random, 0, 1) < late
							     ? uniform(&random, 0, 900)
							     : 0),
					i
				};
		qsort(arrivals, count, sizeof(*arrivals), by_time);
		for (const struct arrival *next = arrivals; next < arrivals + count; next++) {
			int64_t now_ns = (int64_t)next->time * 100 * RS_US;
			bool fresh = !seen[next->index];

			assert_int_equal(add(first + next->index, now_ns), fresh);
			rs_sequence_expire(&sequence, now_ns, counts);
			seen[next->index] = true;
			expected[fresh ? RS_MESSAGES_RECEIVED : RS_MESSAGES_DUPLICATED]++;
			expected[RS_MESSAGES_LOST_IN_FABRIC] -= fresh;
			expected[RS_MESSAGES_REORDERED] += fresh && next->index < highest;
			highest = next->index > highest ? next->index : highest;
		}
		rs_sequence_close(&sequence, first + SENT, counts);
		assert_memory_equal(counts, expected, sizeof(counts));
	}
}

/* A NIC with one receive queue, which takes messages at any moment: during our calls too. */
static struct {
	struct rs_random random;
	uint64_t next, posted, cq[4096], head, tail, lost[RS_MESSAGE_COUNTERS];
	double loss, stall;
} nic;

static void let_time_pass(void)
{
	bool stalled = uniform(&nic.random, 0, 1) < nic.stall;

	for (int n = (int)uniform(&nic.random, 0, stalled ? 2000 : 8); n--; nic.next++) {
		if (uniform(&nic.random, 0, 1) < nic.loss)
			nic.lost[RS_MESSAGES_LOST_IN_FABRIC]++;
		else if (nic.tail == nic.posted)
			nic.lost[RS_MESSAGES_LOST_NO_BUFFER]++;
		else
			nic.cq[nic.tail++ % 4096] = nic.next;
	}
}

static int post_receives(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **bad)
{
	let_time_pass();
	for (; request; request = request->next)
		nic.posted++;
	return 0;
}

static void receive_for_a_while(uint64_t seed, double loss, double stall)
{
	static struct rs_endpoint endpoint;
	struct ibv_context context = { .ops.post_recv = post_receives };
	struct rs_receiver receiver = { 0 };
	struct rs_sequence *own;

	start(NULL);
	memset(&nic, 0, sizeof(nic));
	nic.random.state = seed;
	endpoint = (struct rs_endpoint){
		.flow = { .op = RS_SEND, .transport = RS_UD, .size_bytes = 64, .qps = 1 },
		.receive_depth = 512,
		.mr = &(struct ibv_mr){ 0 },
		.qps[0].verbs = &(struct ibv_qp){ .context = &context },
	};
	endpoint.layout = rs_layout_of(&endpoint.flow);
	assert_true(rs_receiver_init(&receiver, &endpoint, 0, 1));
	own = receiver.qp_states->sequence;
	rs_receiver_refill(&receiver);
	memset(nic.lost, 0, sizeof(nic.lost));
	nic.next = nic.head = nic.tail = 0;
	nic.loss = loss;
	nic.stall = stall;
	for (int turn = 0; turn < 5000 || nic.head < nic.tail; turn++) {
		for (; nic.head < nic.tail; nic.head++) {
			rs_sequence_add(own, (uint32_t)nic.cq[nic.head % 4096], 0, counts);
			rs_receiver_use(&receiver, 0);
		}
		if (turn >= 5000)
			break;
		rs_receiver_refill(&receiver);
		let_time_pass();
	}
	rs_sequence_close(own, nic.next, counts);
	rs_receiver_release(&receiver);
}

static void loss_is_laid_to_the_buffers_if_and_only_if_they_ran_out(void **state)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		receive_for_a_while(seed, seed % 2 ? 0.05 : 0, seed % 2 ? 0 : 0.01);
		assert_true(nic.lost[RS_MESSAGES_LOST_IN_FABRIC] +
				    nic.lost[RS_MESSAGES_LOST_NO_BUFFER] >
			    100);
		assert_int_equal(counts[RS_MESSAGES_LOST_IN_FABRIC],
				 nic.lost[RS_MESSAGES_LOST_IN_FABRIC]);
		assert_int_equal(counts[RS_MESSAGES_LOST_NO_BUFFER],
				 nic.lost[RS_MESSAGES_LOST_NO_BUFFER]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_message_is_lost_only_after_the_wait_and_then_stays_lost,
				       start),
		cmocka_unit_test_setup(a_gap_longer_than_the_window_is_counted_whole, start),
		cmocka_unit_test(any_mix_of_loss_delay_and_copies_is_counted_exactly),
		cmocka_unit_test(loss_is_laid_to_the_buffers_if_and_only_if_they_ran_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
