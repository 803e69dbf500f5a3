/* Feeds the recorder what a load thread and two hosts' samplers would, in virtual time. */
#include "sim/simulate.h"

#include <stdlib.h>
#include <sys/param.h>

#include "arithmetic.h"
#include "base/json.h"
#include "counters.h"
#include "hosts.h"
#include "on_off.h"
#include "rtt_probe.h"

/* Well below the one second over which the recorder spreads a completion's bytes. */
#define MAX_STEP_NS (250 * RS_MS)

struct feed {
	const struct rs_simulation *simulation;
	struct rs_fabric *fabric;
	bool posting;
	struct rs_recorder *recorder;
	struct rs_progress progress;
	struct rs_simulated_counters counters;
	struct rs_simulated_probe probe;
	struct rs_random noise; /* Of the completions. */
	struct rs_on_off stall;
	int64_t stalled_ns; /* When the present stall began. */
};

static bool is_stalled(const struct feed *feed)
{
	return feed->stall.on && feed->stall.schedule->every_s > 0;
}

static int64_t stall_edge_ns(const struct feed *feed)
{
	return isinf(feed->stall.edge_s) ? INT64_MAX : llround(feed->stall.edge_s * 1e9);
}

static void feed_progress(struct feed *feed, const struct rs_fabric_state *state, int64_t gap_ns)
{
	double noise_us = feed->simulation->scenario->completion_noise_us;
	/* Only ever late, so bytes move to a later row and no total is ahead of the link. */
	double late_us = noise_us > 0 ? noise_us * rs_exponential(&feed->noise) : 0;
	int64_t seen_ns = llround(state->delivered_s * 1e9 + late_us * 1e3);

	/* Neither that, nor rounding while a deep queue drains, may turn time back. */
	if (seen_ns > feed->progress.polled_ns)
		feed->progress.polled_ns = feed->progress.completed_ns = seen_ns;
	feed->progress.bytes = (uint64_t)state->payload_bytes;
	feed->progress.gap_ns = gap_ns;
	rs_recorder_add_progress(feed->recorder, &feed->progress);
}

/* A stalled host sees no completion and no probe until it polls again, as it does at the end. */
static void poll_host(struct feed *feed, const struct rs_fabric_state *state, int64_t now_ns,
		      bool last)
{
	bool at_edge = now_ns >= stall_edge_ns(feed), posting;

	if (!is_stalled(feed)) {
		feed_progress(feed, state, 0);
		if (!feed->simulation->no_probe)
			rs_simulated_probe_feed(&feed->probe, state, now_ns, feed->recorder);
	} else if (at_edge || last) {
		feed_progress(feed, state, now_ns - feed->stalled_ns);
	}
	if (at_edge) {
		rs_on_off_flip(&feed->stall);
		feed->stalled_ns = now_ns;
	}
	posting = !is_stalled(feed) && !rs_flow_is_paused(&feed->simulation->flow, now_ns);
	if (posting != feed->posting)
		rs_fabric_set_polling(feed->fabric, posting);
	feed->posting = posting;
}

/* The samplers keep their own times, so the model also stops at each of those on the way. */
static struct rs_fabric_state run_until(struct feed *feed, int64_t stop_ns, bool read_all)
{
	for (;;) {
		bool reads = !feed->simulation->no_counters;
		int64_t now_ns = reads ? MIN(feed->counters.due_ns, stop_ns) : stop_ns;
		struct rs_fabric_state state =
			rs_fabric_run_until(feed->fabric, rs_seconds(now_ns));

		if (reads)
			rs_simulated_counters_feed(&feed->counters, &state, now_ns,
						   read_all && now_ns == stop_ns, feed->recorder);
		if (now_ns == stop_ns)
			return state;
	}
}

static json_t *describe_settings(const struct rs_simulation *simulation)
{
	const struct rs_scenario *scenario = simulation->scenario;
	const struct rs_flow *flow = &simulation->flow;
	const char *forward_op = scenario->receive_buffers > 0 ? "send" : "write";
	json_t *settings = json_pack(
		"{ss ss sI si sI si si si sb sf sf}", "transport", "RC", "op",
		flow->op == RS_READ ? "read" : forward_op, "size_bytes",
		(json_int_t)scenario->size_bytes, "qps", (int)scenario->qps, "depth",
		(json_int_t)rs_scenario_depth(scenario), "ack_timeout", (int)scenario->ack_timeout,
		"mtu_bytes", (int)scenario->mtu_bytes, "tos", (int)scenario->tos, "probe",
		!simulation->no_probe, "interval_s", rs_seconds(simulation->interval_ns),
		"duration_s", rs_seconds(simulation->duration_ns));

	if (flow->rate_bps)
		rs_json_set_number(settings, "rate_gbps", (double)flow->rate_bps / 1e9);
	if (flow->flow_label)
		json_object_set_new(settings, "flow_label", json_integer(flow->flow_label));
	if (flow->pause_us)
		json_object_update_new(settings,
				       json_pack("{sI sI}", "load_us", (json_int_t)flow->load_us,
						 "pause_us", (json_int_t)flow->pause_us));
	return settings;
}

/* What this flow meets of the scenario. */
static struct rs_scenario scenario_for_flow(const struct rs_simulation *simulation)
{
	const struct rs_flow *flow = &simulation->flow;
	struct rs_scenario met = *simulation->scenario;

	met.pace_gbps = (double)flow->rate_bps / 1e9;
	if (met.ecmp_paths > 0 && flow->flow_label % (int64_t)met.ecmp_paths)
		met.senders = 1;
	if (flow->op != RS_READ)
		return met;
	/* The other direction has its own queue and fibre. The window, slot and stalls are shared.
	 */
	met.senders = 1;
	met.sender_ppm[0] = met.receiver_ppm;
	met.receiver_ppm = simulation->scenario->sender_ppm[0];
	met.egress_gbps = met.receiver_gbps = met.receive_buffers = 0;
	met.loss_share = met.error_share = 0;
	memset(met.maxrate_gbps, 0, sizeof(met.maxrate_gbps));
	return met;
}

static json_t *describe_changes(const struct rs_simulation *simulation)
{
	json_t *changes = rs_scenario_to_json(simulation->scenario), *value;
	json_t *named =
		rs_scenario_to_json(simulation->named ? simulation->named : simulation->scenario);
	const char *key;

	json_object_foreach(named, key, value)
		if (json_equal(value, json_object_get(changes, key)))
			json_object_del(changes, key);
	json_decref(named);
	return changes;
}

static json_t *describe(const struct rs_simulation *simulation)
{
	const struct rs_scenario *scenario = simulation->scenario;

	return json_pack("{sb so s{so sI so so} s{so so}}", "simulated", true, "settings",
			 describe_settings(simulation), "simulation", "name",
			 rs_json_text(simulation->name), "seed", (json_int_t)simulation->seed,
			 "changes", describe_changes(simulation), "scenario",
			 rs_scenario_to_json(scenario), "hosts", "local",
			 rs_describe_simulated_host(scenario, RS_LOCAL), "remote",
			 rs_describe_simulated_host(scenario, RS_REMOTE));
}

static int64_t next_multiple(int64_t now_ns, int64_t step_ns, int64_t limit_ns)
{
	return MIN((now_ns / step_ns + 1) * step_ns, limit_ns);
}

static int64_t next_stop_ns(const struct feed *feed, int64_t now_ns)
{
	int64_t interval_ns = feed->simulation->interval_ns, edge_ns = stall_edge_ns(feed);
	int64_t next_ns = next_multiple(now_ns, interval_ns, feed->simulation->duration_ns);

	return next_multiple(now_ns, MAX_STEP_NS, MIN(edge_ns, next_ns));
}

static int record(const struct rs_simulation *simulation, struct rs_fabric *fabric,
		  struct rs_run_writer *writer, int64_t *now_ns, struct rs_error *err)
{
	int64_t end_ns = simulation->duration_ns;
	struct rs_random seeds = { (uint64_t)simulation->seed + (UINT64_C(1) << 62) };
	struct feed feed = {
		.simulation = simulation,
		.fabric = fabric,
		.posting = true,
		.recorder = rs_run_writer_recorder(writer),
		.probe = { .scenario = simulation->scenario,
			   .random = { ~(uint64_t)simulation->seed } },
		.stall = rs_on_off_start(&simulation->scenario->stall, &seeds),
	};
	struct rs_fabric_state state;
	int priority = rs_scenario_path(simulation->scenario).priority, ret;

	rs_recorder_set_priority(feed.recorder, RS_LOCAL, priority);
	rs_recorder_set_priority(feed.recorder, RS_REMOTE, priority);
	rs_run_writer_limit(writer, simulation->max_bytes);
	feed.noise.state = rs_random_bits(&seeds);
	rs_simulated_counters_init(&feed.counters, simulation->scenario, simulation->interval_ns,
				   &seeds);
	feed.counters.sender = simulation->flow.op == RS_READ ? RS_REMOTE : RS_LOCAL;
	state = run_until(&feed, 0, true);
	ret = rs_run_writer_start(writer, simulation->interval_ns, err);
	while (!ret && *now_ns < end_ns) {
		*now_ns = next_stop_ns(&feed, *now_ns);
		if (*simulation->stop || rs_run_writer_is_full(writer))
			end_ns = *now_ns;
		state = run_until(&feed, *now_ns, *now_ns == end_ns);
		poll_host(&feed, &state, *now_ns, *now_ns == end_ns);
		ret = rs_run_writer_advance(writer, end_ns, err);
	}
	rs_run_writer_note(writer, "model_totals", rs_simulated_totals(&feed.counters, &state));
	return ret;
}

int rs_simulate(const struct rs_simulation *simulation, const struct rs_row_listener *listener,
		bool *recorded, struct rs_error *err)
{
	const struct rs_scenario met = scenario_for_flow(simulation);
	struct rs_fabric *fabric = rs_fabric_create(&met, (uint64_t)simulation->seed);
	struct rs_run_writer *writer = NULL;
	json_t *manifest = describe(simulation);
	struct rs_ending ending = { 0 };

	if (fabric && manifest)
		writer = rs_run_writer_open(simulation->folder, manifest, listener, err);
	else
		rs_out_of_memory(err);
	json_decref(manifest);
	*recorded = writer != NULL;
	if (writer)
		ending.failed = record(simulation, fabric, writer, &ending.end_ns, err) != 0;
	free(fabric);
	ending.stopped_ns = ending.end_ns;
	ending.interrupted = ending.end_ns < simulation->duration_ns;
	return writer ? rs_run_writer_close(writer, &ending, err) : -err->code;
}
