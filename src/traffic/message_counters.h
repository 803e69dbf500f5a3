/* Reads a load's counts of messages at each row's edge, as if they were a NIC's counters. */
#ifndef RS_TRAFFIC_MESSAGE_COUNTERS_H
#define RS_TRAFFIC_MESSAGE_COUNTERS_H

#include "sources/sample_queue.h"
#include "worker.h"

struct rs_tally {
	const struct rs_lane *lanes;
	size_t lane_count;
	struct rs_inbox *inbox;
	int64_t pace_ns;
	pthread_t thread;
	bool running;
};

/* Puts a reading of them all into the inbox. */
void rs_tally_read(const struct rs_tally *tally);
/* Starts its thread, which ends when the lanes are told to. */
int rs_tally_start(struct rs_tally *tally, struct rs_error *err);
/* After the lanes have stopped: puts the last readings in. */
void rs_tally_stop(struct rs_tally *tally);

uint64_t rs_tally_total(const struct rs_tally *tally, enum rs_count count);

#endif
