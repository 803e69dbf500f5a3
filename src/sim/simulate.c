/* Feeds the recorder what a load thread and two hosts' samplers would, in virtual time. */
#include "sim/simulate.h"

#include <stdlib.h>

#include "base/json.h"
#include "hosts.h"
#include "numbers.h"
#include "readings.h"
#include "sources/samplers.h"
#include "spells.h"

/* Well inside the second that a completion's bytes may reach back. */
#define MAX_STEP_NS (250 * RS_MS)

enum {
	PROBES_PER_STEP = 3, /* The fewest whose median hides a wild one. */
	SWEEPS_PER_BYTE_COUNT = 100,
};

struct feed {
	const struct rs_simulation *simulation;
	struct rs_fabric *fabric;
	struct rs_recorder *recorder;
	struct rs_progress progress;
	struct rs_simulated_counters counters;
	struct rs_random noise; /* Its own stream, so that probing changes nothing else. */
	struct rs_spells stall;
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
	int64_t delivered_ns = llround(state->delivered_s * 1e9);

	/* Rounding must not turn time back while a deep queue drains. */
	if (delivered_ns > feed->progress.polled_ns)
		feed->progress.polled_ns = feed->progress.completed_ns = delivered_ns;
	feed->progress.bytes = (uint64_t)state->payload_bytes;
	feed->progress.gap_ns = gap_ns;
	rs_recorder_add_progress(feed->recorder, &feed->progress);
}

static void feed_probes(struct feed *feed, const struct rs_fabric_state *state, int64_t time_ns)
{
	const struct rs_scenario *scenario = feed->simulation->scenario;

	for (int i = 0; i < PROBES_PER_STEP; i++) {
		bool wild = rs_random_unit(&feed->noise) < scenario->wild_rtt_share;
		double late_us = rs_exponential(&feed->noise) *
				 (wild ? scenario->wild_rtt_us : scenario->rtt_noise_us);

		rs_recorder_add_round_trip(feed->recorder, time_ns,
					   llround((scenario->base_rtt_us + late_us) * 1e3 +
						   state->queue_delay_s * 1e9));
	}
}

/* A stalled host sees no completion and no probe until it polls again, as it does at the end. */
static void poll_host(struct feed *feed, const struct rs_fabric_state *state, int64_t now_ns,
		      bool last)
{
	bool at_edge = now_ns >= stall_edge_ns(feed);

	if (!is_stalled(feed)) {
		feed_progress(feed, state, 0);
		if (!feed->simulation->no_probe)
			feed_probes(feed, state, now_ns);
	} else if (at_edge || last) {
		feed_progress(feed, state, now_ns - feed->stalled_ns);
	}
	if (at_edge) {
		rs_spells_flip(&feed->stall);
		rs_fabric_set_polling(feed->fabric, !feed->stall.on);
		feed->stalled_ns = now_ns;
	}
}

static void read_counters(struct feed *feed, const struct rs_fabric_state *state, int64_t now_ns,
			  bool last)
{
	int64_t pace_ns = rs_pace_for_interval(feed->simulation->interval_ns);

	if (!feed->simulation->no_counters && (last || now_ns % pace_ns == 0))
		rs_simulated_counters_feed(&feed->counters, state, now_ns,
					   last || now_ns % (SWEEPS_PER_BYTE_COUNT * pace_ns) == 0,
					   feed->recorder);
}

static json_t *describe_settings(const struct rs_simulation *simulation)
{
	const struct rs_scenario *scenario = simulation->scenario;

	return json_pack("{ss ss sI si sI si si si sb sf sf}", "transport", "RC", "op",
			 scenario->receive_buffers > 0 ? "send" : "write", "size_bytes",
			 (json_int_t)scenario->size_bytes, "qps", (int)scenario->qps, "depth",
			 (json_int_t)rs_scenario_depth(scenario), "ack_timeout",
			 (int)scenario->ack_timeout, "mtu_bytes", (int)scenario->mtu_bytes, "tos",
			 (int)scenario->tos, "probe", !simulation->no_probe, "interval_s",
			 rs_seconds(simulation->interval_ns), "duration_s",
			 rs_seconds(simulation->duration_ns));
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
	int64_t next_ns = (now_ns / step_ns + 1) * step_ns;

	return next_ns < limit_ns ? next_ns : limit_ns;
}

static int64_t next_stop_ns(const struct feed *feed, int64_t now_ns)
{
	int64_t interval_ns = feed->simulation->interval_ns, edge_ns = stall_edge_ns(feed);
	int64_t next_ns = next_multiple(now_ns, interval_ns, feed->simulation->duration_ns);

	next_ns = next_multiple(now_ns, rs_pace_for_interval(interval_ns), next_ns);
	next_ns = next_multiple(now_ns, MAX_STEP_NS, next_ns);
	return edge_ns < next_ns ? edge_ns : next_ns;
}

static int record(const struct rs_simulation *simulation, struct rs_fabric *fabric,
		  struct rs_recording *recording, int64_t *now_ns, struct rs_error *err)
{
	int64_t end_ns = simulation->duration_ns;
	struct rs_random seeds = { (uint64_t)simulation->seed + (UINT64_C(1) << 62) };
	struct feed feed = {
		.simulation = simulation,
		.fabric = fabric,
		.recorder = rs_recording_recorder(recording),
		.noise = { ~(uint64_t)simulation->seed },
		.stall = rs_spells_start(&simulation->scenario->stall, &seeds),
	};
	struct rs_fabric_state state = rs_fabric_run_until(fabric, 0);
	int priority = rs_scenario_path(simulation->scenario).priority, ret;

	rs_recorder_set_priority(feed.recorder, RS_LOCAL, priority);
	rs_recorder_set_priority(feed.recorder, RS_REMOTE, priority);
	rs_recording_limit(recording, simulation->max_bytes);
	rs_simulated_counters_init(&feed.counters, simulation->scenario);
	read_counters(&feed, &state, 0, false);
	ret = rs_recording_start(recording, simulation->interval_ns, err);
	while (!ret && *now_ns < end_ns) {
		*now_ns = next_stop_ns(&feed, *now_ns);
		if (*simulation->stop || rs_recording_is_full(recording))
			end_ns = *now_ns;
		state = rs_fabric_run_until(fabric, rs_seconds(*now_ns));
		poll_host(&feed, &state, *now_ns, *now_ns == end_ns);
		read_counters(&feed, &state, *now_ns, *now_ns == end_ns);
		ret = rs_recording_advance(recording, end_ns, err);
	}
	rs_recording_note(recording, "model_totals", rs_simulated_totals(&feed.counters, &state));
	return ret;
}

int rs_simulate(const struct rs_simulation *simulation, const struct rs_watcher *watcher,
		bool *recorded, struct rs_error *err)
{
	struct rs_fabric *fabric =
		rs_fabric_create(simulation->scenario, (uint64_t)simulation->seed);
	struct rs_recording *recording = NULL;
	json_t *about = describe(simulation);
	struct rs_ending ending = { 0 };

	if (fabric && about)
		recording = rs_recording_open(simulation->folder, about, watcher, err);
	else
		rs_out_of_memory(err);
	json_decref(about);
	*recorded = recording != NULL;
	if (recording)
		ending.failed = record(simulation, fabric, recording, &ending.end_ns, err) != 0;
	free(fabric);
	ending.stopped_ns = ending.end_ns;
	ending.interrupted = ending.end_ns < simulation->duration_ns;
	return recording ? rs_recording_close(recording, &ending, err) : -err->code;
}
