/* The switch's queue and the receiver's buffer. One that is full pauses what feeds it, or drops. */
#pragma once

#include "on_off.h"
#include "switch_queue.h"

struct rs_flow_control {
	double full_bytes;
	bool pausing;
	uint64_t frames; /* XOFF and XON. */
	double pausing_s;
	/* As planned: how fast the buffer grows, and the level at which that ends, and when. */
	double growth_bytes_per_s, edge_bytes, edge_in_s;
};

struct rs_path_model {
	const struct rs_scenario *scenario;
	struct rs_switch_queue queue;
	double receiver_bytes;
	struct rs_flow_control at_switch, at_receiver;
	struct rs_on_off slow;
	double egress_bytes_per_s, host_bytes_per_s;
	double drop_share;	     /* As planned, in either buffer. */
	double discard_share;	     /* The part of that which the receiver's NIC drops. */
	double entering_bytes_per_s; /* As planned: what the switch does not drop. */
	double entered_bytes;
};

struct rs_path_model rs_path_start(const struct rs_scenario *scenario, struct rs_random *seeds);

/* Sets the rates for these arrivals, and returns for how long they hold. */
double rs_path_plan(struct rs_path_model *path, double arriving_bytes_per_s, double now_s);
/* Moves on by at most that, once the queue itself has. */
void rs_path_advance(struct rs_path_model *path, double seconds, double now_s);

/* How long what enters now will wait: both buffers are first in, first out. */
double rs_path_delay_s(const struct rs_path_model *path);
