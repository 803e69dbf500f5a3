/* The measured sender's reliable connection: go-back-N, RNR, and the work that is posted. */
#ifndef RS_SIM_TRANSPORT_H
#define RS_SIM_TRANSPORT_H

#include "path.h"

enum rs_transport_phase {
	RS_DELIVERING,
	/* It still sends, and the receiver discards it all, until the NAK is back. */
	RS_AFTER_GAP,
	RS_AFTER_RNR,
	/* It is silent. */
	RS_AWAITING_TIMEOUT,
	RS_AWAITING_RNR_TIMER,
};

struct rs_transport {
	const struct rs_scenario *scenario;
	struct rs_random random;
	struct rs_spells error, busy;
	enum rs_transport_phase phase;
	double phase_end_s;
	double message_bytes, packets_per_byte;
	/* What is left of the posted sends, and of the posted receive buffers, in wire bytes. */
	double posted_bytes, room_bytes;
	double expected_losses_left; /* Losses are a Poisson process, as marks are. */

	/* As planned. */
	double useful_bytes_per_s, room_bytes_per_s, losses_per_s;
	double drained_in_s, no_room_in_s, loss_in_s;

	uint64_t gaps, seq_naks, ack_timeouts, crc_errors, no_buffer, rnr_naks;
};

struct rs_transport rs_transport_start(const struct rs_scenario *scenario, struct rs_random *seeds);

static inline bool rs_transport_sends(const struct rs_transport *transport)
{
	return transport->phase < RS_AWAITING_TIMEOUT && transport->posted_bytes > 0;
}

/* Sets the rates for sending at @bytes_per_s on @path, and returns for how long they hold. */
double rs_transport_plan(struct rs_transport *transport, const struct rs_path_model *path,
			 double bytes_per_s, double now_s);
/* Moves on by at most that. */
void rs_transport_advance(struct rs_transport *transport, const struct rs_path_model *path,
			  double seconds, double now_s);

#endif
