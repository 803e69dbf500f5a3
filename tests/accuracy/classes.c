/* The table of classes, and those of plain dips and flat rates. docs/accuracy.md has it in words.
 */
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "classes.h"

/* After this many attempts the kept choices are taken to be impossible together. */
#define ATTEMPTS_A_CHOICE 100
#define BACKGROUND_SHARE 0.15

static bool plant_one(struct trial *trial, enum cause cause, bool periodic)
{
	draw_sound_scene(trial, BIT(cause), FOLDER_SHARE);
	add_fault(trial, cause, periodic);
	if (chance(&trial->kept, BACKGROUND_SHARE))
		add_background(trial);
	return finish_dips(trial, 0);
}

static bool plant_dips(struct trial *trial, enum cause cause)
{
	return plant_one(trial, cause, chance(&trial->kept, 0.6) || cause == CLOCK_MISMATCH);
}

static bool plant_irregular(struct trial *trial, enum cause unused)
{
	return plant_one(trial, draw_cause(trial, false), false) && trial->answer.aperiodic;
}

static bool plant_healthy(struct trial *trial, enum cause cause)
{
	draw_sound_scene(trial, 0, 0.5);
	return finish_flat(trial, cause);
}

static bool plant_two_faults(struct trial *trial, enum cause unused)
{
	bool periodic = chance(&trial->kept, 0.65);
	enum cause first = draw_cause(trial, periodic), second = draw_cause(trial, false);

	draw_sound_scene(trial, BIT(first) | BIT(second), FOLDER_SHARE);
	add_fault(trial, first, periodic);
	add_fault(trial, second, false);
	return trial->faults[0].supported != trial->faults[1].supported &&
	       finish_dips(trial, first == CLOCK_MISMATCH ? 0.3 : 0.8);
}

static bool plant_stray_stalls(struct trial *trial, enum cause unused)
{
	enum cause cause = draw_cause(trial, true);

	draw_sound_scene(trial, BIT(cause), FOLDER_SHARE);
	add_fault(trial, cause, true);
	add_fault(trial, HOST_STALL, false);
	return finish_dips(trial, 0.25) && trial->answer.period_s[0] > 0;
}

static bool plant_background(struct trial *trial, enum cause unused)
{
	double kind = between(&trial->kept, 0, 1);
	bool periodic = chance(&trial->kept, 0.6);
	enum cause cause = kind < 0.6 ? UNEXPLAINED : draw_cause(trial, periodic);

	draw_sound_scene(trial, BIT(cause), FOLDER_SHARE);
	add_background(trial);
	if (!(trial->background & trial->columns))
		return false;
	if (kind < 0.25)
		return finish_flat(trial, HEALTHY);
	add_fault(trial, cause, periodic);
	return finish_dips(trial, 0);
}

static bool plant_cross_traffic(struct trial *trial, enum cause cause)
{
	static const enum queue queues[] = { NO_QUEUE, STEP, PLATEAU, STEEP_RAMP, STEEP_RAMP };

	draw_sound_scene(trial, BIT(CLOCK_MISMATCH), FOLDER_SHARE);
	trial->has_probes = true;
	add_fault(trial, cause, true);
	trial->faults[0].queue = ONE_OF(&trial->kept, queues);
	return trial->faults[0].supported == cause && finish_dips(trial, 0);
}

static bool plant_bursty_job(struct trial *trial, enum cause cause)
{
	draw_scene(trial, WATCH_FOLDER);
	trial->hosts[SENDER].limit_gbps = 0;
	/* CNPs beside a rate below the line's could be why it is below. */
	if (chance(&trial->kept, 0.4))
		trial->level_gbps *= between(&trial->dice, 0.3, 1);
	else if (chance(&trial->kept, 0.4))
		trial->background = ECN_COLUMNS;
	/* A port counts the headers too, but not the preamble, the gap or the frame check. */
	trial->level_gbps *= (trial->mtu_bytes + 58.0) / trial->mtu_bytes;
	expect(trial, cause, ANY_KIND);
	if (!draw_noise(trial))
		return false;
	draw_bursts(trial);
	return record(trial) && trial->answer.accepted == BIT(cause);
}

static bool plant_rate_limit(struct trial *trial, enum cause cause)
{
	struct host *sender = &trial->hosts[SENDER];

	draw_scene(trial, RUN_FOLDER);
	sender->limit_gbps = floor(sender->link_gbps * between(&trial->dice, 0.1, 0.95));
	trial->level_gbps *= sender->limit_gbps / sender->link_gbps;
	return finish_flat(trial, cause);
}

static bool narrow_the_slot(struct trial *trial)
{
	struct host *host = &trial->hosts[below(&trial->kept, SIDES)];
	double wire_gbps = trial->level_gbps;

	host->pcie_gts = 8 << below(&trial->dice, 3);
	host->pcie_lanes = 2 << below(&trial->dice, 4);
	trial->level_gbps = pcie_gbps(host) * between(&trial->dice, 0.8, 0.92);
	return trial->level_gbps <= 0.9 * wire_gbps;
}

/* A message holds its place in the window for a round trip and its own time on the wire. */
static bool narrow_the_window(struct trial *trial)
{
	double wire_gbps = trial->level_gbps;

	trial->size_bytes = 4096 << below(&trial->dice, 5);
	trial->depth = 4 << below(&trial->dice, 5);
	trial->level_gbps *= between(&trial->dice, 0.05, 0.8);
	trial->rtt_us = posted_us(trial) - 8e-3 * trial->size_bytes / wire_gbps;
	trial->probe_sd_us = trial->rtt_us * log_between(&trial->dice, 0.005, 0.1);
	return trial->depth * trial->qps >= 16 && trial->rtt_us >= 3 && trial->rtt_us <= 2000;
}

static bool plant_host_limit(struct trial *trial, enum cause cause)
{
	draw_scene(trial, RUN_FOLDER);
	if (chance(&trial->kept, 0.5))
		return narrow_the_slot(trial) && finish_flat(trial, cause);
	return narrow_the_window(trial) &&
	       finish_flat(trial, trial->has_probes ? cause : UNEXPLAINED);
}

static bool plant_flat_shortfall(struct trial *trial, enum cause unused)
{
	struct host *sender = &trial->hosts[SENDER];
	uint64_t traces = draw_lasting_traces(trial);
	double depth = between(&trial->dice, 0.25, 0.85);

	draw_scene(trial, RUN_FOLDER);
	if (chance(&trial->kept, 0.2))
		sender->limit_gbps = ceil(0.95 * sender->link_gbps);
	if (!draw_noise(trial))
		return false;
	remark(trial, "; flat, %.0f%% down", 100 * depth);
	for (int row = 0; row < trial->rows; row++)
		trial->loss[row] = depth;
	count_while_down(trial, traces);
	expect(trial, supported_by(trial, traces),
	       traces & trial->columns ? ANY_KIND : LEVEL_CHANGE);
	trial->answer.counts_dips = true;
	return record(trial);
}

const struct series_class classes[CLASSES] = {
	{ "link-errors", plant_dips, LINK_ERRORS },
	{ "receiver-not-ready", plant_dips, RECEIVER_NOT_READY },
	{ "packet-loss", plant_dips, PACKET_LOSS },
	{ "pfc-backpressure", plant_dips, PFC_BACKPRESSURE },
	{ "clock-mismatch", plant_dips, CLOCK_MISMATCH },
	{ "ecn-congestion", plant_dips, ECN_CONGESTION },
	{ "host-stall", plant_dips, HOST_STALL },
	{ "rate-limit", plant_rate_limit, RATE_LIMIT },
	{ "host-limit", plant_host_limit, HOST_LIMIT },
	{ "unexplained", plant_dips, UNEXPLAINED },
	{ "healthy", plant_healthy, HEALTHY },
	{ .name = "flat-shortfall", .plant = plant_flat_shortfall },
	{ .name = "irregular", .plant = plant_irregular },
	{ .name = "two-faults", .plant = plant_two_faults },
	{ .name = "stray-stalls", .plant = plant_stray_stalls },
	{ .name = "background", .plant = plant_background },
	{ "cross-traffic", plant_cross_traffic, ECN_CONGESTION },
	{ "bursty-job", plant_bursty_job, HEALTHY },
	{ .name = "event", .plant = plant_event },
	{ .name = "level-change", .plant = plant_level_change },
	{ .name = "oscillation", .plant = plant_oscillation },
	{ .name = "dense-loss", .plant = plant_dense_loss },
	{ .name = "dip-groups", .plant = plant_dip_groups },
	{ .name = "two-rhythms", .plant = plant_two_rhythms },
	{ .name = "drift", .plant = plant_drift },
	{ .name = "steady-trouble", .plant = plant_steady_trouble },
	{ .name = "queue", .plant = plant_queue },
	{ .name = "queue-decoy", .plant = plant_queue_decoy },
	{ .name = "hidden-loss", .plant = plant_hidden_loss },
	{ .name = "other-priority", .plant = plant_other_priority },
	{ .name = "slow-pauses", .plant = plant_slow_pauses },
	{ .name = "wrong-direction", .plant = plant_wrong_direction },
	{ .name = "held-samplers", .plant = plant_held_samplers },
	{ .name = "few-rows", .plant = plant_few_rows },
	{ .name = "failed-run", .plant = plant_failed_run },
	{ .name = "cnp-trickle", .plant = plant_cnp_trickle },
	{ .name = "wandering-rtt", .plant = plant_wandering_rtt },
};

void generate(struct trial *trial, const struct series_class *kind, uint64_t seed)
{
	struct dice source = dice_for(kind->name, seed), kept;
	int attempt = 0;

	do {
		if (attempt++ % ATTEMPTS_A_CHOICE == 0)
			kept = dice_from(&source);
		memset(trial, 0, offsetof(struct trial, dips));
		trial->kept = kept;
		trial->dice = dice_from(&source);
	} while (!kind->plant(trial, kind->cause));
}
