/* Reads a load's counts of messages at each row's edge, as if they were a NIC's counters. */
#pragma once

#include "sources/sample_queue.h"
#include "worker.h"

struct rs_message_counters {
	const struct rs_worker *workers;
	size_t worker_count;
	struct rs_sample_queue *sample_queue;
	int64_t pace_ns;
	pthread_t thread;
	bool running;
};

/* Puts a reading of them all into the sample queue. */
void rs_message_counters_read(const struct rs_message_counters *counters);
/* Starts its thread, which ends when the workers are stopped. */
int rs_message_counters_start(struct rs_message_counters *counters, struct rs_error *err);
/* After the workers have stopped: puts the last readings in. */
void rs_message_counters_stop(struct rs_message_counters *counters);

uint64_t rs_message_counters_total(const struct rs_message_counters *counters,
				   enum rs_message_counter count);
