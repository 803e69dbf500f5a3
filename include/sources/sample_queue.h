/* Passes samples from the threads that make them to the one that records or sends them. */
#pragma once

#include <pthread.h>

#include "sources/sample.h"

struct rs_sample_queue {
	pthread_mutex_t lock;
	struct rs_sample *first, *last;
	size_t readings;
};

#define RS_SAMPLE_QUEUE_INIT ((struct rs_sample_queue){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* Takes over @sample. A full queue drops it: readings are totals, so no count is lost. */
void rs_sample_queue_put(struct rs_sample_queue *queue, struct rs_sample *sample);
/* All that is waiting, oldest first, for the caller to destroy. */
struct rs_sample *rs_sample_queue_take(struct rs_sample_queue *queue);
