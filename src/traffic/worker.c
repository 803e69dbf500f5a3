#include "worker.h"

#include <sched.h>
#include <sys/param.h>

#include "record/recorder.h"

enum { POLL_BATCH = 32, MAX_UNTIMED_MESSAGES = 32 };

/* A poll that took this long was interrupted, perhaps after the CQ was read. */
#define INTERRUPTED_NS (5 * RS_US)
/* How long the disk may hang before rows lose detail; threads share it, down to 1 s each. */
#define BACKLOG_NS (10 * RS_SECOND)
#define HOUSEKEEPING_NS (100 * RS_US)
/* The receiver times what arrives by another clock, and must not see the sender stop too soon. */
#define OVERRUN_NS (20 * RS_MS)
/* What is still posted after this has not been sent, and so is not lost. */
#define MAX_DRAIN_NS (3 * RS_SECOND)

#define PUBLISH(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)
#define PEEK(place) atomic_load_explicit(&(place), memory_order_relaxed)

int rs_worker_init(struct rs_worker *worker, const struct rs_worker_shared *shared, size_t index,
		   int64_t interval_ns, double burst_bytes, struct rs_error *err)
{
	struct rs_endpoint *endpoint = shared->endpoint;
	const struct rs_flow *flow = &endpoint->flow;
	size_t workers = (size_t)rs_flow_threads(flow),
	       qps = howmany((size_t)flow->qps - index, workers);
	bool receives = rs_end_receives(flow, endpoint->end);
	int code;

	worker->shared = shared;
	worker->cq = endpoint->domains[index].cq;
	worker->probe = rs_probe_for(endpoint, interval_ns);
	if (index || endpoint->end == RS_SERVER)
		worker->probe.next_ns = INT64_MAX;
	worker->counts_arrivals = receives && rs_flow_is_lossy(flow);
	if (!rs_progress_ring_init(&worker->progress_ring, interval_ns,
				   MAX(BACKLOG_NS / (int64_t)workers, RS_SECOND)) ||
	    (rs_end_sends(flow, endpoint->end) &&
	     !rs_sender_init(&worker->sender, endpoint, index, workers, burst_bytes)) ||
	    (receives && !rs_receiver_init(&worker->receiver, endpoint, index, workers)))
		return rs_out_of_memory(err);
	/* Loss can cut a receiver's last round short, and with -n that one ends the run. */
	if (!worker->counts_arrivals || !flow->messages)
		worker->progress_ring.round_bytes =
			qps * (uint64_t)(flow->size_bytes * rs_flow_batch_messages(flow));
	worker->shallow = qps == 1 && flow->depth < RS_SHALLOW_MESSAGES && worker->sender.qps &&
			  !receives && !rs_flow_is_lossy(flow) && !flow->rate_bps &&
			  !flow->messages && !shared->yields;
	code = rs_receiver_refill(&worker->receiver);
	return code ? rs_post_failed(endpoint, code, err) : 0;
}

void rs_worker_release(struct rs_worker *worker)
{
	rs_progress_ring_release(&worker->progress_ring);
	rs_sender_release(&worker->sender);
	rs_receiver_release(&worker->receiver);
}

static void count_bytes(struct rs_worker *worker, struct rs_qp_counters *qp, uint64_t bytes)
{
	worker->bytes += bytes;
	PUBLISH(qp->bytes, PEEK(qp->bytes) + bytes);
	PUBLISH(qp->moved_ns, worker->seen_ns);
}

static void on_sent(struct rs_worker *worker, const struct ibv_wc *done, uint64_t size_bytes)
{
	struct rs_qp_counters *qp = &worker->shared->qp_counters[rs_qp_of(done)];
	uint64_t count = rs_sender_complete(&worker->sender, done);

	worker->counts[RS_MESSAGES_SENT] += count;
	PUBLISH(qp->sent, PEEK(qp->sent) + count);
	if (!worker->counts_arrivals)
		count_bytes(worker, qp, count * size_bytes);
}

static void on_received(struct rs_worker *worker, const struct ibv_wc *done, uint64_t size_bytes)
{
	size_t index = rs_qp_of(done);
	struct rs_sequence *sequence = worker->receiver.qp_states[index].sequence;
	struct rs_qp_counters *qp = &worker->shared->qp_counters[index];

	/* An empty one is left over from peer verification. */
	if (sequence && done->byte_len != rs_header_bytes(worker->shared->endpoint) &&
	    rs_sequence_add(sequence, ntohl(done->imm_data), worker->seen_ns, worker->counts)) {
		count_bytes(worker, qp, size_bytes);
		PUBLISH(qp->next_number, sequence->next);
	}
	rs_receiver_use(&worker->receiver, index);
}

/*
 * Empties the CQ: a backlog that was timed piece by piece would show as a dip and then a spike.
 * Returns how many completions there were, or a negative value.
 */
static int reap(struct rs_worker *worker)
{
	const struct rs_flow *flow = &worker->shared->endpoint->flow;
	uint64_t size_bytes = (uint64_t)flow->size_bytes;
	struct ibv_wc done[POLL_BATCH];
	int count, total = 0;

	do {
		count = ibv_poll_cq(worker->cq, POLL_BATCH, done);
		/* The last poll's time will do, but a run of -n may take only a few polls. */
		worker->seen_ns = count && flow->messages ? rs_now_ns() - worker->shared->origin_ns
							  : worker->progress_ring.now.polled_ns;
		for (int i = 0; i < count; i++) {
			if (done[i].status != IBV_WC_SUCCESS) {
				worker->failed = done[i];
				return -1;
			}
			if (!(done[i].wr_id & RS_RECEIVE_ID))
				on_sent(worker, &done[i], size_bytes);
			else if (worker->receiver.qp_states)
				on_received(worker, &done[i], size_bytes);
		}
		total += count;
	} while (count == POLL_BATCH);
	if (count < 0)
		worker->failed.status = IBV_WC_GENERAL_ERR;
	return count < 0 ? count : total;
}

/*
 * For a shallow worker: replaces each batch at once, and leaves the counting and the clock until
 * MAX_UNTIMED_MESSAGES have completed or two polls in a row were empty. So no message is timed more
 * than a few polls late. Returns as reap() does.
 */
static int refill_untimed(struct rs_worker *worker)
{
	struct rs_sender *sender = &worker->sender;
	size_t index = sender->queue[0], batch = sender->batch_messages;
	struct rs_qp_counters *qp = &worker->shared->qp_counters[index];
	struct ibv_wc done[RS_SHALLOW_MESSAGES];
	uint64_t messages = 0;
	int count = 0, code = 0;

	/* It polls on after a failed post, since a completion says why. */
	for (int empty = 0; messages < MAX_UNTIMED_MESSAGES && empty < 2 && count >= 0;) {
		size_t ended = 0;

		count = ibv_poll_cq(worker->cq, RS_SHALLOW_MESSAGES, done);
		empty = count ? 0 : empty + 1;
		if (count < 0)
			worker->failed.status = IBV_WC_GENERAL_ERR;
		for (int i = 0; i < count; i++) {
			if (done[i].status != IBV_WC_SUCCESS) {
				worker->failed = done[i];
				count = -1;
			} else if (!(done[i].wr_id & RS_RECEIVE_ID)) {
				ended += batch;
			}
		}
		messages += ended;
		for (size_t part; ended && !code; ended -= part) {
			part = MIN(ended, sender->list_messages);
			code = rs_sender_post_list(sender, index, part);
		}
	}
	worker->post_failure = code;
	if (messages) {
		worker->seen_ns = worker->progress_ring.now.polled_ns;
		worker->counts[RS_MESSAGES_SENT] += messages;
		sender->posted[index] += messages;
		PUBLISH(qp->sent, PEEK(qp->sent) + messages);
		count_bytes(worker, qp,
			    messages * (uint64_t)worker->shared->endpoint->flow.size_bytes);
	}
	return count < 0 ? -1 : (int)messages;
}

static int post_and_reap(struct rs_worker *worker)
{
	worker->post_failure = worker->paused ? 0 : rs_sender_post(&worker->sender);
	/* A probe's round trip needs the clock at every poll. */
	if (worker->shallow && worker->sender.left && !worker->paused && !worker->post_failure &&
	    !worker->probe.outstanding)
		return refill_untimed(worker);
	/* A failed QP refuses posts, but its completion says why: so poll anyway. */
	return reap(worker);
}

void rs_worker_publish(struct rs_worker *worker)
{
	for (enum rs_message_counter count = 0; count < RS_MESSAGE_COUNTERS; count++)
		PUBLISH(worker->published[count], worker->counts[count]);
	PUBLISH(worker->published_ns, worker->progress_ring.now.polled_ns);
}

/* RC goes on to the first completion after the end, a part of which belongs to the last row. */
static bool is_over(struct rs_worker *worker)
{
	int64_t end_ns = PEEK(worker->shared->end_ns);
	const struct rs_progress *now = &worker->progress_ring.now;
	struct rs_sender *sender = &worker->sender;
	bool lossy = rs_flow_is_lossy(&worker->shared->endpoint->flow);

	if (lossy ? now->polled_ns - OVERRUN_NS >= end_ns
		  : now->completed_ns >= end_ns || now->polled_ns - RS_MAX_WAIT_NS >= end_ns) {
		sender->left = 0;
		if (!lossy || now->polled_ns - MAX_DRAIN_NS >= end_ns)
			return true;
	}
	return !sender->left && !sender->outstanding;
}

/* What need not be done at every poll. False once the worker is to stop. */
static bool do_housekeeping(struct rs_worker *worker, int64_t now_ns)
{
	const struct rs_receiver *receiver = &worker->receiver;

	worker->next_housekeeping_ns = now_ns + HOUSEKEEPING_NS;
	worker->paused = rs_flow_is_paused(&worker->shared->endpoint->flow, now_ns);
	for (size_t i = 0; worker->counts_arrivals && i < receiver->qp_count; i++)
		if (receiver->qp_states[i].sequence)
			rs_sequence_expire(receiver->qp_states[i].sequence, now_ns, worker->counts);
	rs_worker_publish(worker);
	if (!PEEK(worker->finished) && is_over(worker))
		worker->finished = true;
	return !PEEK(worker->shared->stopping);
}

/* False if it was stopped first. */
static bool await_origin(const struct rs_worker_shared *shared)
{
	int64_t left_ns;

	while ((left_ns = shared->origin_ns - rs_now_ns()) > 0 && !PEEK(shared->stopping))
		if (left_ns > RS_MS)
			rs_sleep_ns(MIN(left_ns - RS_MS, 50 * RS_MS));
	return left_ns <= 0;
}

/* The hot loop of every operation and transport, at both ends: no lock, no allocation, no I/O. */
void *rs_worker_run(void *context)
{
	struct rs_worker *worker = context;
	const struct rs_worker_shared *shared = worker->shared;
	int64_t now_ns, rtt_ns;
	int reaped;

	rs_endpoint_pin(shared->endpoint);
	if (!await_origin(shared))
		return NULL;
	do {
		reaped = post_and_reap(worker);
		now_ns = rs_now_ns() - shared->origin_ns;
		if (reaped >= 0 && now_ns - worker->progress_ring.now.polled_ns > INTERRUPTED_NS) {
			int more = reap(worker);

			reaped = more ? more : reaped;
			now_ns = rs_now_ns() - shared->origin_ns;
		}
		if (worker->receiver.to_refill_count && reaped >= 0 && !worker->post_failure)
			worker->post_failure = rs_receiver_refill(&worker->receiver);
		/* The last round of -n may be a short one. */
		if (!worker->sender.left && worker->sender.qps && !worker->counts_arrivals)
			worker->progress_ring.round_bytes = 0;
		rs_progress_ring_poll(&worker->progress_ring, now_ns, worker->bytes);
		rs_pacer_advance(&worker->sender.pacer, now_ns);
		if (now_ns >= worker->probe.next_ns &&
		    (rtt_ns = rs_probe_poll(&worker->probe, &worker->progress_ring.now)))
			rs_progress_ring_round_trip(&worker->progress_ring, rtt_ns);
		if (shared->yields && !reaped)
			sched_yield();
	} while (reaped >= 0 && !worker->post_failure &&
		 (now_ns < worker->next_housekeeping_ns || do_housekeeping(worker, now_ns)));
	worker->broken = reaped < 0 || worker->post_failure;
	return NULL;
}
