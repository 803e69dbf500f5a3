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
	struct rs_qp_score scores[RS_MAX_QPS];
	struct rs_orders orders;
	struct rs_tally tally;

	uint64_t expected[RS_MAX_QPS], awaited;
	int64_t quiet_since_ns; /* By rs_now_ns(); 0 until the other end has sent all. */

	size_t lane_count, next_lane; /* They take turns at rs_load_take(). */
	struct rs_lane lanes[];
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
			       double burst_bytes, struct rs_inbox *inbox, struct rs_error *err)
{
	size_t lanes = (size_t)rs_flow_threads(&endpoint->flow);
	size_t size = sizeof(struct rs_load) + lanes * sizeof(struct rs_lane);
	struct rs_load *load = aligned_alloc(_Alignof(struct rs_load), size);

	if (!load) {
		rs_out_of_memory(err);
		return NULL;
	}
	memset(load, 0, size);
	load->orders.endpoint = endpoint;
	load->orders.scores = load->scores;
	load->orders.yields = must_yield(endpoint);
	load->tally = (struct rs_tally){ load->lanes, lanes, inbox,
					 .pace_ns = rs_pace_for_interval(interval_ns) };
	load->lane_count = lanes;
	for (size_t i = 0; i < lanes; i++) {
		if (rs_lane_init(&load->lanes[i], &load->orders, i, interval_ns, burst_bytes,
				 err)) {
			rs_load_destroy(load);
			return NULL;
		}
	}
	if (rs_flow_is_lossy(&endpoint->flow))
		rs_tally_read(&load->tally);
	return load;
}

int rs_load_start(struct rs_load *load, int64_t origin_ns, int64_t end_ns, struct rs_error *err)
{
	int ret = 0;

	load->orders.origin_ns = origin_ns;
	load->orders.end_ns = end_ns;
	if (rs_flow_is_lossy(&load->orders.endpoint->flow))
		ret = rs_tally_start(&load->tally, err);
	for (struct rs_lane *lane = load->lanes; !ret && lane < load->lanes + load->lane_count;
	     lane++) {
		lane->probe.origin_ns = origin_ns;
		ret = rs_thread_start(&lane->thread, "load", rs_lane_run, lane, err);
		lane->running = !ret;
	}
	return ret;
}

void rs_load_set_end(struct rs_load *load, int64_t end_ns)
{
	load->orders.end_ns = end_ns;
}

bool rs_load_has_sent_all(const struct rs_load *load)
{
	for (size_t i = 0; i < load->lane_count; i++)
		if (!load->lanes[i].finished)
			return false;
	return true;
}

bool rs_load_is_broken(const struct rs_load *load)
{
	for (size_t i = 0; i < load->lane_count; i++)
		if (load->lanes[i].broken)
			return true;
	return false;
}

struct rs_qp_progress rs_load_qp(const struct rs_load *load, size_t qp)
{
	const struct rs_qp_score *score = &load->scores[qp];

	return (struct rs_qp_progress){ score->sent, score->bytes, score->moved_ns };
}

void rs_load_expect(struct rs_load *load, const uint64_t *sent)
{
	memcpy(load->expected, sent, (size_t)load->orders.endpoint->flow.qps * sizeof(*sent));
	load->quiet_since_ns = rs_now_ns();
}

/* By the lanes' own time, since what a lane that is held up has not yet seen is not lost. */
static bool have_polled_past(const struct rs_load *load, int64_t time_ns)
{
	for (size_t i = 0; i < load->lane_count; i++)
		if (load->lanes[i].published_ns < time_ns - load->orders.origin_ns)
			return false;
	return true;
}

bool rs_load_has_heard_all(struct rs_load *load)
{
	uint64_t awaited = 0, expected = 0;

	if (!load->lanes->counts_arrivals)
		return true;
	if (!load->quiet_since_ns)
		return false;
	for (size_t qp = 0; qp < (size_t)load->orders.endpoint->flow.qps; qp++) {
		uint64_t next = load->scores[qp].next_number;

		expected += load->expected[qp];
		awaited += next < load->expected[qp] ? load->expected[qp] - next : 0;
	}
	/* A long queue is still draining. */
	if (awaited != load->awaited)
		load->quiet_since_ns = rs_now_ns();
	load->awaited = awaited;
	return (!awaited && rs_tally_total(&load->tally, RS_MESSAGES_RECEIVED) >= expected) ||
	       have_polled_past(load, load->quiet_since_ns + RS_LOSS_WAIT_NS);
}

/* Without the other end's count, what is missing at the end may still be on its way. */
static void settle_losses(struct rs_load *load, struct rs_lane *lane)
{
	for (size_t qp = 0; load->quiet_since_ns && qp < lane->receiver.qp_count; qp++)
		if (lane->receiver.intakes[qp].sequence)
			rs_sequence_close(lane->receiver.intakes[qp].sequence, load->expected[qp],
					  lane->counts);
	rs_lane_publish(lane);
}

static int check_lanes(const struct rs_load *load, struct rs_error *err)
{
	const struct rs_endpoint *endpoint = load->orders.endpoint;
	const struct rs_lane *lane, *end = load->lanes + load->lane_count;

	for (lane = load->lanes; lane < end; lane++)
		if (lane->failed.status != IBV_WC_SUCCESS)
			return rs_completion_failed(endpoint, &lane->failed, err);
	for (lane = load->lanes; lane < end; lane++)
		if (lane->post_failure)
			return rs_post_failed(endpoint, lane->post_failure, err);
	/* A short run can end before the retries do. */
	if (rs_end_sends(&endpoint->flow, endpoint->end) &&
	    !rs_load_count(load, RS_MESSAGES_SENT) &&
	    load->lanes->meter.now.polled_ns - RS_MAX_WAIT_NS >= load->orders.end_ns)
		return rs_fail(err, ETIMEDOUT, rs_explain_status(IBV_WC_RETRY_EXC_ERR)->check,
			       "not one %s on %s completed", rs_op_verb(endpoint->flow.op),
			       endpoint->name);
	return 0;
}

int rs_load_stop(struct rs_load *load, struct rs_error *err)
{
	load->orders.stopping = true;
	for (struct rs_lane *lane = load->lanes; lane < load->lanes + load->lane_count; lane++) {
		if (lane->running)
			pthread_join(lane->thread, NULL);
		lane->running = false;
		settle_losses(load, lane);
	}
	rs_tally_stop(&load->tally);
	return check_lanes(load, err);
}

bool rs_load_take(struct rs_load *load, struct rs_progress *progress)
{
	for (size_t tries = 0; tries < load->lane_count; tries++) {
		size_t i = load->next_lane++ % load->lane_count;
		struct rs_lane *lane = &load->lanes[i];

		if (!rs_meter_take(&lane->meter, progress)) {
			if (!load->orders.stopping || lane->last_taken)
				continue;
			lane->last_taken = true;
			*progress = lane->meter.now;
		}
		progress->stream = (uint8_t)i;
		return true;
	}
	return false;
}

uint64_t rs_load_count(const struct rs_load *load, enum rs_count count)
{
	return rs_tally_total(&load->tally, count);
}

bool rs_load_probe_failed(const struct rs_load *load)
{
	return load->lanes->probe.failed;
}

void rs_load_destroy(struct rs_load *load)
{
	if (!load)
		return;
	for (size_t i = 0; i < load->lane_count; i++)
		rs_lane_release(&load->lanes[i]);
	free(load);
}
