/*
 * Senders with DCQCN, one switch queue with ECN, and a receiver that sends CNPs. Traffic is a
 * fluid; marks, CNPs and timers are events. Times are true seconds, which no part's clock keeps.
 */
#ifndef RS_SIM_FABRIC_H
#define RS_SIM_FABRIC_H

#include <stdint.h>

#include "sim/scenario.h"

struct rs_fabric_state {
	double queue_bytes, queue_delay_s;
	/* The measured sender's payload so far, and when the last of it will have been delivered.
	 */
	double payload_bytes, delivered_s;
	uint64_t cnp_handled;	       /* By the measured sender. */
	uint64_t ecn_marked, cnp_sent; /* At the receiver, for all senders. */
};

struct rs_fabric;

/* Borrows @scenario. Free the result with free(). */
struct rs_fabric *rs_fabric_create(const struct rs_scenario *scenario, uint64_t seed);
struct rs_fabric_state rs_fabric_run_until(struct rs_fabric *fabric, double time_s);

#endif
