/*
 * Senders, one switch queue, and a receiver. Traffic is a fluid; marks, CNPs, pauses, losses and
 * timers are events. Times are true seconds; each device's clock is off by its ppm.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sim/scenario.h"

/* "Sender" is the measured one. Counts run from the start. */
struct rs_fabric_state {
	double queue_bytes;   /* In the switch. */
	double queue_delay_s; /* There and in the receiver's buffer. */
	/* The sender's payload so far, and when the last of it will have been delivered. */
	double payload_bytes, delivered_s;
	/* On the wire, with repeats: from the sender, and from all senders into the receiver. */
	double sent_bytes, received_bytes;

	/* At the sender. */
	uint64_t cnp_handled, seq_naks, ack_timeouts, rnr_naks, pauses_received, paused_us;
	uint64_t adaptive_timeouts, sender_restart_cnps;
	/* At the receiver. */
	uint64_t ecn_marked, cnp_sent, gaps, no_buffer, crc_errors, pauses_sent, pausing_us;
	uint64_t discards, receiver_restart_cnps;
};

struct rs_fabric;

/* Borrows @scenario. Free the result with free(). */
struct rs_fabric *rs_fabric_create(const struct rs_scenario *scenario, uint64_t seed);
struct rs_fabric_state rs_fabric_run_until(struct rs_fabric *fabric, double time_s);

/* While the sender's host does not poll, it posts nothing, and the NIC has only what is posted. */
void rs_fabric_set_polling(struct rs_fabric *fabric, bool polling);
