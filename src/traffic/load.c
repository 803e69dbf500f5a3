#include "traffic/load.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "endpoint_private.h"
#include "probe.h"
#include "record/recorder.h"
#include "traffic/meter.h"
#include "traffic/pacer.h"
#include "traffic/status.h"

/* At least this many batches stay posted on a QP, so it never runs dry between two polls. */
enum { MIN_BATCHES = 4, MAX_BATCH_MESSAGES = 64, POLL_ROOM = 32 };

/* A poll that took this long was interrupted, perhaps after the CQ was read. */
#define INTERRUPTED_NS (5 * RS_US)
/* A paced batch is no more than this much of its rate, or a slow flow would come in lumps. */
#define PACED_BATCH_S 20e-6
/* How long the disk may hang before rows lose detail. */
#define BACKLOG_NS (10 * RS_SECOND)

struct rs_load {
	struct rs_meter meter;
	struct rs_endpoint *endpoint;
	struct ibv_send_wr batch[MAX_BATCH_MESSAGES];
	struct ibv_sge pieces[MAX_BATCH_MESSAGES];
	size_t batch_messages;
	uint64_t batch_bytes, bytes;
	uint32_t *due; /* A ring: the QP of each batch that waits to be posted. */
	size_t first_due, due_count, due_room;
	struct rs_pacer pacer;
	struct rs_probe probe;

	int64_t origin_ns;
	_Atomic int64_t end_ns;
	atomic_bool stopping, ended;
	bool yields;

	int post_failure;
	struct ibv_wc failed; /* The first completion that was no success. */

	/* The owner's alone. Apart from the above, since gcc reads both flags as one wide word. */
	pthread_t thread;
	bool running, last_taken;
};

/* A divisor of the depth, so that exactly the depth asked for is in flight. */
static size_t messages_per_batch(const struct rs_flow *flow)
{
	int64_t messages = RS_BATCH_BYTES / flow->size_bytes;
	int64_t paced = (int64_t)((double)flow->rate_bps / 8 * PACED_BATCH_S) / flow->size_bytes;

	if (flow->rate_bps && messages > paced)
		messages = paced;
	if (messages > MAX_BATCH_MESSAGES)
		messages = MAX_BATCH_MESSAGES;
	if (messages > flow->depth / MIN_BATCHES)
		messages = flow->depth / MIN_BATCHES;
	while (messages > 1 && flow->depth % messages)
		messages--;
	return messages > 1 ? (size_t)messages : 1;
}

static void build_batch(struct rs_load *load)
{
	const struct rs_endpoint *endpoint = load->endpoint;
	uint32_t size = (uint32_t)endpoint->flow.size_bytes;

	for (size_t i = 0; i < load->batch_messages; i++) {
		bool last = i + 1 == load->batch_messages;

		load->pieces[i] = (struct ibv_sge){
			.addr = (uintptr_t)endpoint->buffer + i * size,
			.length = size,
			.lkey = endpoint->mr->lkey,
		};
		load->batch[i] = (struct ibv_send_wr){
			.next = last ? NULL : &load->batch[i + 1],
			.sg_list = &load->pieces[i],
			.num_sge = 1,
			.opcode = IBV_WR_RDMA_WRITE,
			.send_flags = last ? IBV_SEND_SIGNALED : 0,
			.wr.rdma = { endpoint->far.buffer + i * size, endpoint->far.rkey },
		};
	}
}

struct rs_load *rs_load_create(struct rs_endpoint *endpoint, int64_t interval_ns,
			       double burst_bytes, struct rs_error *err)
{
	size_t qps = (size_t)endpoint->flow.qps;
	struct rs_load *load = aligned_alloc(_Alignof(struct rs_load), sizeof(*load));
	cpu_set_t cpus;

	if (!load) {
		rs_out_of_memory(err);
		return NULL;
	}
	*load = (struct rs_load){
		.endpoint = endpoint,
		.batch_messages = messages_per_batch(&endpoint->flow),
		.probe = rs_probe_for(endpoint, interval_ns),
		.yields = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) == 1,
	};
	load->batch_bytes = load->batch_messages * (uint64_t)endpoint->flow.size_bytes;
	load->pacer = rs_pacer_for(endpoint->flow.rate_bps, (double)load->batch_bytes, burst_bytes);
	load->due_count = load->due_room =
		qps * (size_t)endpoint->flow.depth / load->batch_messages;
	load->due = calloc(load->due_count, sizeof(*load->due));
	if (!load->due || !rs_meter_init(&load->meter, interval_ns, BACKLOG_NS)) {
		rs_load_destroy(load);
		rs_out_of_memory(err);
		return NULL;
	}
	for (size_t i = 0; i < load->due_count; i++)
		load->due[i] = (uint32_t)(i % qps);
	load->meter.round_bytes = load->batch_bytes * qps;
	build_batch(load);
	return load;
}

/* For an @index of less than twice the room; a division would cost as much as a post. */
static size_t in_ring(const struct rs_load *load, size_t index)
{
	return index < load->due_room ? index : index - load->due_room;
}

static bool post_due(struct rs_load *load)
{
	struct ibv_send_wr *bad;

	while (load->due_count && !load->post_failure && rs_pacer_take(&load->pacer)) {
		uint32_t qp = load->due[load->first_due];

		load->first_due = in_ring(load, load->first_due + 1);
		load->due_count--;
		load->batch[load->batch_messages - 1].wr_id = qp;
		load->post_failure = ibv_post_send(load->endpoint->qps[qp], load->batch, &bad);
	}
	return !load->post_failure;
}

/* Empties the CQ: a backlog that was timed piece by piece would show as a dip and then a spike. */
static bool reap(struct rs_load *load)
{
	struct ibv_wc done[POLL_ROOM];
	int count;

	do {
		count = ibv_poll_cq(load->endpoint->cq, POLL_ROOM, done);
		for (int i = 0; i < count; i++) {
			if (done[i].status != IBV_WC_SUCCESS) {
				load->failed = done[i];
				return false;
			}
			load->due[in_ring(load, load->first_due + load->due_count++)] =
				(uint32_t)done[i].wr_id;
			load->bytes += load->batch_bytes;
		}
	} while (count == POLL_ROOM);
	if (count < 0)
		load->failed.status = IBV_WC_GENERAL_ERR;
	return count >= 0;
}

static bool is_over(const struct rs_load *load)
{
	int64_t end_ns = atomic_load_explicit(&load->end_ns, memory_order_relaxed);

	return load->meter.now.completed_ns >= end_ns ||
	       load->meter.now.polled_ns - RS_MAX_WAIT_NS >= end_ns ||
	       atomic_load_explicit(&load->stopping, memory_order_relaxed);
}

/* The hot loop: no lock, no allocation, no I/O. */
static void *pump(void *context)
{
	struct rs_load *load = context;
	bool ok = true;

	while (ok && !is_over(load)) {
		uint64_t bytes_before = load->bytes;
		int64_t now_ns, rtt_ns;

		/* A failed QP refuses posts, but its completion says why: so poll anyway. */
		ok = post_due(load);
		ok = reap(load) && ok;
		now_ns = rs_now_ns() - load->origin_ns;
		if (ok && now_ns - load->meter.now.polled_ns > INTERRUPTED_NS) {
			ok = reap(load);
			now_ns = rs_now_ns() - load->origin_ns;
		}
		rs_meter_poll(&load->meter, now_ns, load->bytes);
		rs_pacer_advance(&load->pacer, now_ns);
		if (now_ns >= load->probe.due_ns &&
		    (rtt_ns = rs_probe_turn(&load->probe, &load->meter.now)))
			rs_meter_round_trip(&load->meter, rtt_ns);
		if (load->yields && load->bytes == bytes_before)
			sched_yield();
	}
	load->ended = true;
	return NULL;
}

int rs_load_start(struct rs_load *load, int64_t origin_ns, int64_t end_ns, struct rs_error *err)
{
	int ret;

	load->origin_ns = load->probe.origin_ns = origin_ns;
	load->end_ns = end_ns;
	ret = rs_thread_start(&load->thread, "load", pump, load, err);
	load->running = !ret;
	return ret;
}

void rs_load_set_end(struct rs_load *load, int64_t end_ns)
{
	load->end_ns = end_ns;
}

bool rs_load_has_ended(const struct rs_load *load)
{
	return load->ended;
}

static const char *remedy_for(enum ibv_wc_status status)
{
	return rs_explain_status(status)->check;
}

int rs_load_stop(struct rs_load *load, struct rs_error *err)
{
	enum ibv_wc_status status;

	load->stopping = true;
	if (load->running)
		pthread_join(load->thread, NULL);
	load->running = false;
	status = load->failed.status;
	if (status != IBV_WC_SUCCESS)
		return rs_fail(err, EIO, remedy_for(status),
			       "a WRITE on %s failed: %s (status %d, vendor code 0x%x)",
			       load->endpoint->name, ibv_wc_status_str(status), status,
			       load->failed.vendor_err);
	if (load->post_failure)
		return rs_fail(err, load->post_failure, remedy_for(IBV_WC_GENERAL_ERR),
			       "cannot post a WRITE on %s: %s", load->endpoint->name,
			       strerror(load->post_failure));
	/* A short run can end before the retries do. */
	if (!load->bytes && load->meter.now.polled_ns - RS_MAX_WAIT_NS >= load->end_ns)
		return rs_fail(err, ETIMEDOUT, remedy_for(IBV_WC_RETRY_EXC_ERR),
			       "not one WRITE on %s completed", load->endpoint->name);
	return 0;
}

bool rs_load_take(struct rs_load *load, struct rs_progress *progress)
{
	if (rs_meter_take(&load->meter, progress))
		return true;
	if (load->running || load->last_taken)
		return false;
	load->last_taken = true;
	*progress = load->meter.now;
	return true;
}

bool rs_load_probe_failed(const struct rs_load *load)
{
	return load->probe.failed;
}

uint64_t rs_load_round_bytes(const struct rs_load *load)
{
	return load->meter.round_bytes;
}

void rs_load_destroy(struct rs_load *load)
{
	if (!load)
		return;
	rs_meter_release(&load->meter);
	free(load->due);
	free(load);
}
