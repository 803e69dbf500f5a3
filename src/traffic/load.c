#include "traffic/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "message_counters.h"
#include "record/recorder.h"
#include "sources/samplers.h"
#include "traffic/wc_status.h"
#include "worker.h"

struct rs_load {
	struct rs_qp_counters qp_counters[RS_MAX_QPS];
	struct rs_worker_shared shared;
	struct rs_message_counters counters;

	uint64_t expected[RS_MAX_QPS], awaited;
	int64_t quiet_since_ns; /* By rs_now_ns(); 0 until the other end has sent all. */

	size_t worker_count, next_worker; /* They take turns at rs_load_take(). */
	struct rs_worker workers[];
};

/* A thread that spins on the last free CPU would starve the recorder and the kernel. */
static bool must_yield(const struct rs_endpoint *endpoint)
{
	cpu_set_t cpus = endpoint->placement.cpus;

	if (endpoint->placement.node < 0 && sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		return false;
	return CPU_COUNT(&cpus) <= rs_flow_threads(&endpoint->flow);
}

struct rs_load *rs_load_create(struct rs_endpoint *endpoint, int64_t interval_ns,
			       double burst_bytes, struct rs_sample_queue *sample_queue,
			       struct rs_error *err)
{
	size_t workers = (size_t)rs_flow_threads(&endpoint->flow);
	size_t size = sizeof(struct rs_load) + workers * sizeof(struct rs_worker);
	struct rs_load *load = aligned_alloc(_Alignof(struct rs_load), size);

	if (!load) {
		rs_out_of_memory(err);
		return NULL;
	}
	memset(load, 0, size);
	load->shared.endpoint = endpoint;
	load->shared.qp_counters = load->qp_counters;
	load->shared.yields = must_yield(endpoint);
	load->counters =
		(struct rs_message_counters){ load->workers, workers, sample_queue,
					      .pace_ns = rs_pace_for_interval(interval_ns) };
	load->worker_count = workers;
	for (size_t i = 0; i < workers; i++) {
		if (rs_worker_init(&load->workers[i], &load->shared, i, interval_ns, burst_bytes,
				   err)) {
			rs_load_destroy(load);
			return NULL;
		}
	}
	if (rs_flow_is_lossy(&endpoint->flow))
		rs_message_counters_read(&load->counters);
	return load;
}

int rs_load_start(struct rs_load *load, int64_t origin_ns, int64_t end_ns, struct rs_error *err)
{
	int ret = 0;

	load->shared.origin_ns = origin_ns;
	load->shared.end_ns = end_ns;
	if (rs_flow_is_lossy(&load->shared.endpoint->flow))
		ret = rs_message_counters_start(&load->counters, err);
	for (struct rs_worker *worker = load->workers;
	     !ret && worker < load->workers + load->worker_count; worker++) {
		worker->probe.origin_ns = origin_ns;
		ret = rs_thread_start(&worker->thread, "load", rs_worker_run, worker, err);
		worker->running = !ret;
	}
	return ret;
}

void rs_load_set_end(struct rs_load *load, int64_t end_ns)
{
	load->shared.end_ns = end_ns;
}

bool rs_load_has_sent_all(const struct rs_load *load)
{
	for (size_t i = 0; i < load->worker_count; i++)
		if (!load->workers[i].finished)
			return false;
	return true;
}

bool rs_load_is_broken(const struct rs_load *load)
{
	for (size_t i = 0; i < load->worker_count; i++)
		if (load->workers[i].broken)
			return true;
	return false;
}

struct rs_qp_progress rs_load_qp(const struct rs_load *load, size_t qp)
{
	const struct rs_qp_counters *counters = &load->qp_counters[qp];

	return (struct rs_qp_progress){ counters->sent, counters->bytes, counters->moved_ns };
}

void rs_load_expect(struct rs_load *load, const uint64_t *sent)
{
	memcpy(load->expected, sent, (size_t)load->shared.endpoint->flow.qps * sizeof(*sent));
	load->quiet_since_ns = rs_now_ns();
}

/* By the workers' own time, since what a delayed worker has not yet seen is not lost. */
static bool have_polled_past(const struct rs_load *load, int64_t time_ns)
{
	for (size_t i = 0; i < load->worker_count; i++)
		if (load->workers[i].published_ns < time_ns - load->shared.origin_ns)
			return false;
	return true;
}

bool rs_load_has_received_all(struct rs_load *load)
{
	uint64_t awaited = 0, expected = 0;

	if (!load->workers->counts_arrivals)
		return true;
	if (!load->quiet_since_ns)
		return false;
	for (size_t qp = 0; qp < (size_t)load->shared.endpoint->flow.qps; qp++) {
		uint64_t next = load->qp_counters[qp].next_number;

		expected += load->expected[qp];
		awaited += next < load->expected[qp] ? load->expected[qp] - next : 0;
	}
	/* A long queue is still draining. */
	if (awaited != load->awaited)
		load->quiet_since_ns = rs_now_ns();
	load->awaited = awaited;
	return (!awaited && rs_load_count(load, RS_MESSAGES_RECEIVED) >= expected) ||
	       have_polled_past(load, load->quiet_since_ns + RS_LOSS_WAIT_NS);
}

/* Without the other end's count, what is missing at the end may still be on its way. */
static void count_final_losses(struct rs_load *load, struct rs_worker *worker)
{
	for (size_t qp = 0; load->quiet_since_ns && qp < worker->receiver.qp_count; qp++)
		if (worker->receiver.qp_states[qp].sequence)
			rs_sequence_close(worker->receiver.qp_states[qp].sequence,
					  load->expected[qp], worker->counts);
	rs_worker_publish(worker);
}

static int check_workers(const struct rs_load *load, struct rs_error *err)
{
	const struct rs_endpoint *endpoint = load->shared.endpoint;
	const struct rs_worker *worker, *end = load->workers + load->worker_count;

	for (worker = load->workers; worker < end; worker++)
		if (worker->failed.status != IBV_WC_SUCCESS)
			return rs_completion_failed(endpoint, &worker->failed, err);
	for (worker = load->workers; worker < end; worker++)
		if (worker->post_failure)
			return rs_post_failed(endpoint, worker->post_failure, err);
	/* A short run can end before the retries do. */
	if (rs_end_sends(&endpoint->flow, endpoint->end) &&
	    !rs_load_count(load, RS_MESSAGES_SENT) &&
	    load->workers->progress_ring.now.polled_ns - RS_MAX_WAIT_NS >= load->shared.end_ns)
		return rs_fail(err, ETIMEDOUT, rs_explain_status(IBV_WC_RETRY_EXC_ERR)->check,
			       "no %s on %s completed", rs_op_verb(endpoint->flow.op),
			       endpoint->name);
	return 0;
}

int rs_load_stop(struct rs_load *load, struct rs_error *err)
{
	load->shared.stopping = true;
	for (struct rs_worker *worker = load->workers; worker < load->workers + load->worker_count;
	     worker++) {
		if (worker->running)
			pthread_join(worker->thread, NULL);
		worker->running = false;
		count_final_losses(load, worker);
	}
	rs_message_counters_stop(&load->counters);
	return check_workers(load, err);
}

bool rs_load_take(struct rs_load *load, struct rs_progress *progress)
{
	for (size_t tries = 0; tries < load->worker_count; tries++) {
		size_t i = load->next_worker++ % load->worker_count;
		struct rs_worker *worker = &load->workers[i];

		if (!rs_progress_ring_take(&worker->progress_ring, progress)) {
			if (!load->shared.stopping || worker->last_taken)
				continue;
			worker->last_taken = true;
			*progress = worker->progress_ring.now;
		}
		progress->stream = (uint8_t)i;
		return true;
	}
	return false;
}

uint64_t rs_load_count(const struct rs_load *load, enum rs_message_counter count)
{
	return rs_message_counters_total(&load->counters, count);
}

bool rs_load_probe_failed(const struct rs_load *load)
{
	return load->workers->probe.failed;
}

void rs_load_destroy(struct rs_load *load)
{
	if (!load)
		return;
	for (size_t i = 0; i < load->worker_count; i++)
		rs_worker_release(&load->workers[i]);
	free(load);
}
