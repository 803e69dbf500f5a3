/* The measured sender's reliable connection: go-back-N, its timers, RNR, and posted work. */
#pragma once

#include "flow_control.h"

enum rs_transport_phase {
	RS_DELIVERING,
	/* It still sends, and the receiver discards it all, until the NAK is back. */
	RS_AFTER_GAP,
	RS_AFTER_RNR,
	/* It is silent. */
	RS_AWAITING_TIMEOUT,
	RS_AWAITING_RNR_TIMER,
};

/* How a loss has just been detected. */
enum rs_loss_signal { RS_NO_LOSS_SEEN, RS_GAP_AT_RECEIVER, RS_TIMEOUT_AT_SENDER };

struct rs_sim_transport {
	const struct rs_scenario *scenario;
	struct rs_random random;
	struct rs_on_off error, busy;
	enum rs_transport_phase phase;
	double phase_end_s;
	double timeout_s, ack_timeout_s; /* Of the latest wait, and the longest that one can be. */
	double message_bytes, packets_per_byte;
	/* What is left of the posted sends, and of the posted receive buffers, in wire bytes. */
	double posted_bytes, buffer_space_bytes;
	double expected_losses_left; /* Losses are a Poisson process, as marks are. */

	/* As planned. */
	double useful_bytes_per_s, buffer_space_bytes_per_s, losses_per_s;
	double drained_in_s, no_buffer_in_s, loss_in_s;

	uint64_t gaps, seq_naks, ack_timeouts, adaptive_timeouts;
	uint64_t crc_errors, discards, no_buffer, rnr_naks;
};

struct rs_sim_transport rs_transport_start(const struct rs_scenario *scenario,
					   struct rs_random *seeds);

static inline bool rs_transport_sends(const struct rs_sim_transport *transport)
{
	return transport->phase < RS_AWAITING_TIMEOUT && transport->posted_bytes > 0;
}

/* Sets the rates for sending at @bytes_per_s on @path, and returns for how long they hold. */
double rs_transport_plan(struct rs_sim_transport *transport, const struct rs_path_model *path,
			 double bytes_per_s, double now_s);
/* Moves on by at most that. */
enum rs_loss_signal rs_transport_advance(struct rs_sim_transport *transport,
					 const struct rs_path_model *path, double seconds,
					 double now_s);
