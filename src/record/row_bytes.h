/* The recorder's first half: from reports of progress to the bytes and stalls of each row. */
#pragma once

#include "base/queue.h"
#include "record/recorder.h"

struct rs_throughput {
	struct rs_queue completions, gaps;
	struct rs_progress latest;
	int64_t unseen_ns; /* How long the latest completion may have waited for a poll. */
	uint64_t bytes_written;
};

void rs_throughput_init(struct rs_throughput *throughput);
void rs_throughput_release(struct rs_throughput *throughput);

/* False when memory runs out. */
bool rs_throughput_add(struct rs_throughput *throughput, const struct rs_progress *progress);

/* No completion to come can add bytes before this time. */
int64_t rs_throughput_final_ns(const struct rs_throughput *throughput);

/* Fills in bytes, stall and flags. Rows must be taken in order, with none left out. */
void rs_throughput_fill(struct rs_throughput *throughput, struct rs_recorded_row *row);
