#include "worker.h"

#include <sched.h>
#include <sys/param.h>

#include "record/recorder.h"
#include "traffic/send_imm.h"

enum { POLL_ROOM = 32 };

/* A poll that took this long was interrupted, perhaps after the CQ was read. */
#define INTERRUPTED_NS (5 * RS_US)
/* How long the disk may hang before rows lose detail; several threads share it, down to a second.
 */
#define BACKLOG_NS (10 * RS_SECOND)
#define CHORE_NS (100 * RS_US)
/* The receiver times what arrives by another clock, and must not see the sender stop too soon. */
#define OVERRUN_NS (20 * RS_MS)
/* What is still posted after this has not been sent, and so is not lost. */
#define MAX_DRAIN_NS (3 * RS_SECOND)

#define PUBLISH(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)
#define PEEK(place) atomic_load_explicit(&(place), memory_order_relaxed)

int rs_lane_init(struct rs_lane *lane, const struct rs_orders *orders, size_t index,
		 int64_t interval_ns, double burst_bytes, struct rs_error *err)
{
	struct rs_endpoint *endpoint = orders->endpoint;
	const struct rs_flow *flow = &endpoint->flow;
	size_t lanes = (size_t)rs_flow_threads(flow),
	       qps = howmany((size_t)flow->qps - index, lanes);
	bool receives = rs_end_receives(flow, endpoint->end);
	int code;

	lane->orders = orders;
	lane->cq = endpoint->domains[index].cq;
	lane->probe = rs_probe_for(endpoint, interval_ns);
	if (index || endpoint->end == RS_SERVER)
		lane->probe.due_ns = INT64_MAX;
	lane->counts_arrivals = receives && rs_flow_is_lossy(flow);
	if (!rs_meter_init(&lane->meter, interval_ns,
			   MAX(BACKLOG_NS / (int64_t)lanes, RS_SECOND)) ||
	    (rs_end_sends(flow, endpoint->end) &&
	     !rs_sender_init(&lane->sender, endpoint, index, lanes, burst_bytes)) ||
	    (receives && !rs_receiver_init(&lane->receiver, endpoint, index, lanes)))
		return rs_out_of_memory(err);
	/* Loss can cut a receiver's last round short, and with -n that one ends the run. */
	if (!lane->counts_arrivals || !flow->messages)
		lane->meter.round_bytes =
			qps * (uint64_t)(flow->size_bytes * rs_flow_batch_messages(flow));
	code = rs_receiver_refill(&lane->receiver);
	return code ? rs_post_failed(endpoint, code, err) : 0;
}

void rs_lane_release(struct rs_lane *lane)
{
	rs_meter_release(&lane->meter);
	rs_sender_release(&lane->sender);
	rs_receiver_release(&lane->receiver);
}

static void score(struct rs_lane *lane, struct rs_qp_score *qp, uint64_t bytes)
{
	lane->bytes += bytes;
	PUBLISH(qp->bytes, PEEK(qp->bytes) + bytes);
	PUBLISH(qp->moved_ns, lane->seen_ns);
}

static void on_sent(struct rs_lane *lane, const struct ibv_wc *done, uint64_t size_bytes)
{
	struct rs_qp_score *qp = &lane->orders->scores[rs_qp_of(done)];
	uint64_t count = rs_sender_complete(&lane->sender, done);

	lane->counts[RS_MESSAGES_SENT] += count;
	PUBLISH(qp->sent, PEEK(qp->sent) + count);
	if (!lane->counts_arrivals)
		score(lane, qp, count * size_bytes);
}

static void on_received(struct rs_lane *lane, const struct ibv_wc *done, uint64_t size_bytes)
{
	size_t index = rs_qp_of(done);
	struct rs_sequence *sequence = lane->receiver.intakes[index].sequence;
	struct rs_qp_score *qp = &lane->orders->scores[index];

	/* An empty one is left over from the proof. */
	if (sequence && done->byte_len != rs_header_bytes(lane->orders->endpoint) &&
	    rs_sequence_add(sequence, ntohl(done->imm_data), lane->seen_ns, lane->counts)) {
		score(lane, qp, size_bytes);
		PUBLISH(qp->next_number, sequence->next);
	}
	rs_receiver_use(&lane->receiver, index);
}

/*
 * Empties the CQ: a backlog that was timed piece by piece would show as a dip and then a spike.
 * Returns how many completions there were, or a negative value.
 */
static int reap(struct rs_lane *lane)
{
	const struct rs_flow *flow = &lane->orders->endpoint->flow;
	uint64_t size_bytes = (uint64_t)flow->size_bytes;
	struct ibv_wc done[POLL_ROOM];
	int count, total = 0;

	do {
		count = ibv_poll_cq(lane->cq, POLL_ROOM, done);
		/* The last poll's time will do, but a run of -n may take only a few polls. */
		lane->seen_ns = count && flow->messages ? rs_now_ns() - lane->orders->origin_ns
							: lane->meter.now.polled_ns;
		for (int i = 0; i < count; i++) {
			if (done[i].status != IBV_WC_SUCCESS) {
				lane->failed = done[i];
				return -1;
			}
			if (!(done[i].wr_id & RS_RECEIVE_ID))
				on_sent(lane, &done[i], size_bytes);
			else if (lane->receiver.intakes)
				on_received(lane, &done[i], size_bytes);
		}
		total += count;
	} while (count == POLL_ROOM);
	if (count < 0)
		lane->failed.status = IBV_WC_GENERAL_ERR;
	return count < 0 ? count : total;
}

void rs_lane_publish(struct rs_lane *lane)
{
	for (enum rs_count count = 0; count < RS_COUNTS; count++)
		PUBLISH(lane->published[count], lane->counts[count]);
	PUBLISH(lane->published_ns, lane->meter.now.polled_ns);
}

/* RC goes on to the first completion after the end, a part of which belongs to the last row. */
static bool is_over(struct rs_lane *lane)
{
	int64_t end_ns = PEEK(lane->orders->end_ns);
	const struct rs_progress *now = &lane->meter.now;
	struct rs_sender *sender = &lane->sender;
	bool lossy = rs_flow_is_lossy(&lane->orders->endpoint->flow);

	if (lossy ? now->polled_ns - OVERRUN_NS >= end_ns
		  : now->completed_ns >= end_ns || now->polled_ns - RS_MAX_WAIT_NS >= end_ns) {
		sender->left = 0;
		if (!lossy || now->polled_ns - MAX_DRAIN_NS >= end_ns)
			return true;
	}
	return !sender->left && !sender->under_way;
}

/* What need not be done at every poll. False once the lane is to stop. */
static bool do_chores(struct rs_lane *lane, int64_t now_ns)
{
	const struct rs_receiver *receiver = &lane->receiver;

	lane->next_chore_ns = now_ns + CHORE_NS;
	for (size_t i = 0; lane->counts_arrivals && i < receiver->qp_count; i++)
		if (receiver->intakes[i].sequence)
			rs_sequence_expire(receiver->intakes[i].sequence, now_ns, lane->counts);
	rs_lane_publish(lane);
	if (!PEEK(lane->finished) && is_over(lane))
		lane->finished = true;
	return !PEEK(lane->orders->stopping);
}

/* False if it was stopped first. */
static bool await_origin(const struct rs_orders *orders)
{
	int64_t left_ns;

	while ((left_ns = orders->origin_ns - rs_now_ns()) > 0 && !PEEK(orders->stopping))
		if (left_ns > RS_MS)
			rs_sleep_ns(MIN(left_ns - RS_MS, 50 * RS_MS));
	return left_ns <= 0;
}

/* The hot loop of every operation and transport, at both ends: no lock, no allocation, no I/O. */
void *rs_lane_run(void *context)
{
	struct rs_lane *lane = context;
	const struct rs_orders *orders = lane->orders;
	int64_t now_ns, rtt_ns;
	int reaped;

	rs_endpoint_pin(orders->endpoint);
	if (!await_origin(orders))
		return NULL;
	do {
		lane->post_failure = rs_sender_post(&lane->sender);
		/* A failed QP refuses posts, but its completion says why: so poll anyway. */
		reaped = reap(lane);
		now_ns = rs_now_ns() - orders->origin_ns;
		if (reaped >= 0 && now_ns - lane->meter.now.polled_ns > INTERRUPTED_NS) {
			int more = reap(lane);

			reaped = more ? more : reaped;
			now_ns = rs_now_ns() - orders->origin_ns;
		}
		if (lane->receiver.hungry_count && reaped >= 0 && !lane->post_failure)
			lane->post_failure = rs_receiver_refill(&lane->receiver);
		/* The last round of -n may be a short one. */
		if (!lane->sender.left && lane->sender.qps && !lane->counts_arrivals)
			lane->meter.round_bytes = 0;
		rs_meter_poll(&lane->meter, now_ns, lane->bytes);
		rs_pacer_advance(&lane->sender.pacer, now_ns);
		if (now_ns >= lane->probe.due_ns &&
		    (rtt_ns = rs_probe_turn(&lane->probe, &lane->meter.now)))
			rs_meter_round_trip(&lane->meter, rtt_ns);
		if (orders->yields && !reaped)
			sched_yield();
	} while (reaped >= 0 && !lane->post_failure &&
		 (now_ns < lane->next_chore_ns || do_chores(lane, now_ns)));
	lane->broken = reaped < 0 || lane->post_failure;
	return NULL;
}
