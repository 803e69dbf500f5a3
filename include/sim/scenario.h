/* What the simulator models. docs/simulator.md gives each key's meaning and default. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "qos/qos.h"

enum { RS_MAX_SENDERS = 64 };

/* When something happens. Its keys are named as in cross_every_s. */
struct rs_schedule {
	double every_s; /* 0: it has no schedule. */
	double length_s, jitter;
};

/* All doubles, so that one table can read, check and write them. Named as their keys are. */
struct rs_scenario {
	double duration_s, link_gbps, mtu_bytes, size_bytes;

	size_t senders; /* The first is the one measured; the others are the cross traffic. */
	double sender_ppm[RS_MAX_SENDERS];
	double switch_ppm, receiver_ppm;
	double cross_gbps, cross_start_gbps, ecmp_paths;

	double tos, maxrate_gbps[RS_CLASSES];
	double depth, qps, pcie_gts, pcie_lanes;

	double egress_gbps, buffer_bytes, pfc, xon_gap_bytes;
	double receiver_gbps, receiver_buffer_bytes;
	double loss_share, error_share, ack_timeout;
	double adaptive_timeout_us, tail_loss_share, slow_restart;
	double receive_buffers, reposts_per_s, rnr_timer_us;

	double ecn, kmin_bytes, kmax_bytes, pmax;
	double cnp_interval_us, feedback_delay_us;

	double first_cnp_share, cut_period_us, min_cut_share, min_rate_mbps, clamp_target;
	double keep_state;
	double alpha_gain, alpha_period_us;
	double increase_period_us, increase_bytes, fast_recovery_steps, increase_mbps, hyper_mbps;
	double delay_target_us;

	double base_rtt_us, rtt_noise_us, wild_rtt_share, wild_rtt_us;
	double rtt_load_us, rtt_wander_us, rtt_wander_s;
	double rate_noise_share, rate_noise_s, completion_noise_us;

	double counter_start, counter_reset_every_s;
	double driver_pace_s, ethtool_pace_s, driver_cache_s, ethtool_cache_s, read_offset_share;

	struct rs_schedule cross, slow, error, busy, stall;

	double pace_gbps; /* Of payload. It is no key: the simulation takes it from the flow. */
};

/*
 * @name is a built-in scenario or a JSON file. @changes, which may be NULL, is a list such as
 * "sender_ppm=4,kmin_bytes=300000" that overrides it.
 */
int rs_scenario_load(const char *name, const char *changes, struct rs_scenario *scenario,
		     struct rs_error *err);

/* A new object, with every key, that can be loaded again as a scenario. */
json_t *rs_scenario_to_json(const struct rs_scenario *scenario);

/* The sender's. To limit the flow, set maxrate_gbps of its class: that counts preamble and gap. */
struct rs_qos_path rs_scenario_path(const struct rs_scenario *scenario);
