#include "latency/ping_thread.h"

#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/thread.h"
#include "host_settings.h"
#include "pingpong.h"
#include "traffic/single_message.h"

/* A path is dead after the longest of: this time, this many ping timeouts, and RC's retries. */
#define MIN_TIMEOUT_NS (5 * RS_SECOND)
enum { TIMEOUTS_UNTIL_DEAD = 8, ACK_TIMEOUT_UNIT_NS = 4096 };

struct rs_pinger {
	struct rs_pingpong pingpong;
	struct rs_endpoint *endpoint;
	int64_t ping_timeout_ns;
	uint32_t bytes, unsent;
	size_t depth;
	atomic_bool stopping, failed;
	struct rs_error failure;

	sem_t started; /* Posted once these two are set. */
	struct rs_cpu_affinity affinity;
	int64_t origin_ns;

	/* Used only by the thread that owns the pinger. */
	pthread_t thread;
	bool running, last_taken;
	struct rs_slice taken;
};

static int post_word(struct rs_pinger *pinger, uint32_t word)
{
	enum rs_op op = pinger->pingpong.op;

	if (op == RS_WRITE)
		return rs_single_write(pinger->endpoint, (uint8_t)word, &pinger->failure);
	if (op == RS_READ && word & RS_PING_ASKS)
		return rs_single_read(pinger->endpoint, &pinger->failure);
	return rs_single_send(pinger->endpoint, 0, op == RS_READ ? 0 : pinger->bytes, word,
			      &pinger->failure);
}

/* Sets @word to what has arrived, or to 0. */
static int poll_word(struct rs_pinger *pinger, uint32_t *word)
{
	const struct rs_pingpong *pingpong = &pinger->pingpong;
	struct rs_arrival arrival;
	int count;

	*word = pingpong->op == RS_WRITE ? rs_single_written(pinger->endpoint) : 0;
	if (*word)
		return 0;
	count = rs_single_poll(pinger->endpoint, 0, &arrival, &pinger->failure);
	if (count <= 0)
		return count;
	if (arrival.read)
		*word = RS_PING_ANSWERS | pingpong->asked;
	/* On UC and UD, an empty message may be left over from the proof of address. */
	else if (pingpong->op == RS_READ || (pingpong->op == RS_SEND && arrival.bytes))
		*word = arrival.word;
	return 0;
}

/* The send queue is full only while ACKs are missing, and then only the latest still matters. */
static int send_word(struct rs_pinger *pinger, uint32_t word)
{
	if (!word)
		word = pinger->unsent;
	if (!word)
		return 0;
	pinger->unsent = rs_single_outstanding(pinger->endpoint, 0) < pinger->depth ? 0 : word;
	return pinger->unsent ? 0 : post_word(pinger, word);
}

static int post_receives(struct rs_pinger *pinger, struct rs_error *err)
{
	return rs_single_expect(pinger->endpoint, 0, RS_PING_DEPTH, err);
}

static int step(struct rs_pinger *pinger, int64_t now_ns, uint32_t word)
{
	int ret = send_word(pinger, rs_pingpong_step(&pinger->pingpong, now_ns, word));

	if (!ret)
		ret = post_receives(pinger, &pinger->failure);
	rs_pingpong_record(&pinger->pingpong);
	if (ret || pinger->pingpong.silent_ns < pinger->ping_timeout_ns)
		return ret;
	return rs_fail(&pinger->failure, ETIMEDOUT,
		       "run `rocescope doctor HOST`: the path drops these messages, in one "
		       "direction or both",
		       "no ping was answered for %.0f s", rs_seconds(pinger->ping_timeout_ns));
}

/* The hot loop: no lock, no allocation, no I/O. */
static void *ping(void *context)
{
	struct rs_pinger *pinger = context;
	bool yields;
	int ret;

	rs_endpoint_pin(pinger->endpoint);
	pinger->affinity = rs_own_affinity();
	yields = pinger->affinity.cpus == 1;
	pinger->origin_ns = rs_now_ns();
	ret = step(pinger, pinger->origin_ns, 0);
	sem_post(&pinger->started);
	while (!ret && !atomic_load_explicit(&pinger->stopping, memory_order_relaxed)) {
		uint32_t word;

		ret = poll_word(pinger, &word);
		if (!ret)
			ret = step(pinger, rs_now_ns(), word);
		if (yields && !word)
			sched_yield();
	}
	pinger->failed = ret != 0;
	return NULL;
}

/* The server relies on the control connection's timeout, which lets a client be suspended for a
 * while. */
static int64_t ping_timeout_ns(const struct rs_flow *flow, const struct rs_ping_plan *plan,
			       enum rs_end end)
{
	int64_t retry_ns =
		rs_flow_is_lossy(flow) ? 0 : (int64_t)ACK_TIMEOUT_UNIT_NS << flow->ack_timeout;

	if (end == RS_SERVER)
		return INT64_MAX;
	return MAX(MIN_TIMEOUT_NS, TIMEOUTS_UNTIL_DEAD * MAX(plan->timeout_ns, retry_ns));
}

int rs_pinger_check(const struct rs_flow *flow, struct rs_error *err)
{
	if (flow->op != RS_WRITE || (!flow->gpu && flow->remote_memory != RS_REMOTE_GPU))
		return 0;
	return rs_refuse(err, "use --op send or read, or host memory at both ends",
			 "a WRITE ping is seen by polling memory, and the CPU cannot read a GPU's");
}

struct rs_pinger *rs_pinger_start(struct rs_endpoint *endpoint, const struct rs_ping_plan *plan,
				  enum rs_end end, struct rs_error *err)
{
	const struct rs_flow *flow = rs_endpoint_flow(endpoint);
	struct rs_pinger *pinger = calloc(1, sizeof(*pinger));

	if (!pinger || !rs_slice_ring_init(&pinger->pingpong.slice_ring, plan->interval_ns)) {
		free(pinger);
		rs_out_of_memory(err);
		return NULL;
	}
	pinger->pingpong.plan = *plan;
	pinger->pingpong.op = flow->op;
	pinger->pingpong.leads = end == RS_CLIENT;
	pinger->pingpong.lossy = rs_flow_is_lossy(flow);
	pinger->endpoint = endpoint;
	pinger->ping_timeout_ns = ping_timeout_ns(flow, plan, end);
	pinger->bytes = (uint32_t)flow->size_bytes;
	pinger->depth = (size_t)flow->depth;
	sem_init(&pinger->started, 0, 0);
	if (post_receives(pinger, err) ||
	    rs_thread_start(&pinger->thread, "ping", ping, pinger, err)) {
		rs_pinger_destroy(pinger);
		return NULL;
	}
	pinger->running = true;
	while (sem_wait(&pinger->started) != 0)
		;
	return pinger;
}

int64_t rs_pinger_origin_ns(const struct rs_pinger *pinger)
{
	return pinger->origin_ns;
}

json_t *rs_pinger_host_settings(const struct rs_pinger *pinger, const struct rs_source_port *port)
{
	return rs_host_settings(port, pinger->affinity);
}

void rs_pinger_end(struct rs_pinger *pinger)
{
	pinger->pingpong.ending = true;
}

bool rs_pinger_has_failed(const struct rs_pinger *pinger)
{
	return pinger->failed;
}

int rs_pinger_stop(struct rs_pinger *pinger, struct rs_error *err)
{
	pinger->stopping = true;
	if (pinger->running)
		pthread_join(pinger->thread, NULL);
	pinger->running = false;
	if (!pinger->failed)
		return 0;
	*err = pinger->failure;
	return -err->code;
}

struct rs_slice *rs_pinger_take(struct rs_pinger *pinger)
{
	if (rs_slice_ring_take(&pinger->pingpong.slice_ring, &pinger->taken))
		return &pinger->taken;
	if (pinger->running || pinger->last_taken)
		return NULL;
	pinger->last_taken = true;
	return rs_pingpong_close(&pinger->pingpong, &pinger->taken) ? &pinger->taken : NULL;
}

void rs_pinger_destroy(struct rs_pinger *pinger)
{
	struct rs_error ignored;

	if (!pinger)
		return;
	rs_pinger_stop(pinger, &ignored);
	rs_slice_ring_release(&pinger->pingpong.slice_ring);
	sem_destroy(&pinger->started);
	free(pinger);
}
