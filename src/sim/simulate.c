/* Feeds the recorder what a load thread and two hosts' samplers would, in virtual time. */
#include "sim/simulate.h"

#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "sim/fabric.h"
#include "sources/samplers.h"

/* Well inside the second that a completion's bytes may reach back. */
#define MAX_STEP_NS (250 * RS_MS)
/* The fewest whose median hides a wild one. */
enum { PROBES_PER_STEP = 3 };

struct feed {
	const struct rs_scenario *scenario;
	struct rs_random noise; /* Its own stream, so that probing changes nothing else. */
	struct rs_recorder *recorder;
	struct rs_progress progress;
};

static void feed_progress(struct feed *feed, const struct rs_fabric_state *state)
{
	int64_t delivered_ns = llround(state->delivered_s * 1e9);

	/* Rounding must not turn time back while a deep queue drains. */
	if (delivered_ns > feed->progress.polled_ns)
		feed->progress.polled_ns = feed->progress.completed_ns = delivered_ns;
	feed->progress.bytes = (uint64_t)state->payload_bytes;
	rs_recorder_add_progress(feed->recorder, &feed->progress);
}

static void feed_probes(struct feed *feed, const struct rs_fabric_state *state, int64_t time_ns)
{
	const struct rs_scenario *scenario = feed->scenario;

	for (int i = 0; i < PROBES_PER_STEP; i++) {
		bool wild = rs_random_unit(&feed->noise) < scenario->wild_rtt_share;
		double late_us = -log(rs_random_unit(&feed->noise)) *
				 (wild ? scenario->wild_rtt_us : scenario->rtt_noise_us);

		rs_recorder_add_round_trip(feed->recorder, time_ns,
					   llround((scenario->base_rtt_us + late_us) * 1e3 +
						   state->queue_delay_s * 1e9));
	}
}

/* Under mlx5's names, so that the table of names is on the path too. */
static void feed_counters(struct feed *feed, const struct rs_fabric_state *state, int64_t time_ns)
{
	struct rs_reading sender[] = { { "rp_cnp_handled", state->cnp_handled, true } };
	struct rs_reading receiver[] = {
		{ "np_cnp_sent", state->cnp_sent, true },
		{ "np_ecn_marked_roce_packets", state->ecn_marked, true },
	};
	struct rs_sweep sweep = { .source = RS_SOURCE_DRIVER, .time_ns = time_ns };

	sweep.readings = sender;
	sweep.count = RS_COUNT_OF(sender);
	rs_recorder_add_sweep(feed->recorder, RS_LOCAL, &sweep);
	sweep.readings = receiver;
	sweep.count = RS_COUNT_OF(receiver);
	rs_recorder_add_sweep(feed->recorder, RS_REMOTE, &sweep);
}

static json_t *describe(const struct rs_simulation *simulation)
{
	const struct rs_scenario *scenario = simulation->scenario;

	return json_pack("{sb s{sb sf sf sI sI} s{so sI so} s{s{ss sf} s{ss sf}}}", "simulated",
			 true, "settings", "probe", !simulation->no_probe, "interval_s",
			 rs_seconds(simulation->interval_ns), "duration_s",
			 rs_seconds(simulation->duration_ns), "size_bytes",
			 (json_int_t)scenario->size_bytes, "mtu_bytes",
			 (json_int_t)scenario->mtu_bytes, "simulation", "name",
			 rs_json_text(simulation->name), "seed", (json_int_t)simulation->seed,
			 "scenario", rs_scenario_to_json(scenario), "hosts", "local", "hostname",
			 "simulated-sender", "link_gbps", scenario->link_gbps, "remote", "hostname",
			 "simulated-receiver", "link_gbps", scenario->link_gbps);
}

static int64_t next_multiple(int64_t now_ns, int64_t step_ns, int64_t limit_ns)
{
	int64_t next_ns = (now_ns / step_ns + 1) * step_ns;

	return next_ns < limit_ns ? next_ns : limit_ns;
}

static int record(const struct rs_simulation *simulation, struct rs_fabric *fabric,
		  struct rs_recording *recording, int64_t *now_ns, struct rs_error *err)
{
	int64_t end_ns = simulation->duration_ns, interval_ns = simulation->interval_ns;
	int64_t pace_ns = rs_pace_for_interval(interval_ns);
	struct feed feed = {
		.scenario = simulation->scenario,
		.noise = { ~(uint64_t)simulation->seed },
		.recorder = rs_recording_recorder(recording),
	};
	struct rs_fabric_state state = rs_fabric_run_until(fabric, 0);
	int ret;

	if (!simulation->no_counters)
		feed_counters(&feed, &state, 0);
	ret = rs_recording_start(recording, interval_ns, err);
	while (!ret && *now_ns < end_ns) {
		int64_t next_ns = next_multiple(*now_ns, interval_ns, end_ns);

		next_ns = next_multiple(*now_ns, pace_ns, next_ns);
		*now_ns = next_multiple(*now_ns, MAX_STEP_NS, next_ns);
		if (*simulation->stop)
			end_ns = *now_ns;
		state = rs_fabric_run_until(fabric, rs_seconds(*now_ns));
		feed_progress(&feed, &state);
		if (!simulation->no_probe)
			feed_probes(&feed, &state, *now_ns);
		if (!simulation->no_counters && (*now_ns % pace_ns == 0 || *now_ns == end_ns))
			feed_counters(&feed, &state, *now_ns);
		ret = rs_recording_advance(recording, end_ns, err);
	}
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
