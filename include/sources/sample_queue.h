/* Hands sweeps from the threads that make them to the one that records or sends them. */
#ifndef RS_SOURCES_SAMPLE_QUEUE_H
#define RS_SOURCES_SAMPLE_QUEUE_H

#include <pthread.h>

#include "sources/sample.h"

struct rs_inbox {
	pthread_mutex_t lock;
	struct rs_sweep *first, *last;
	size_t readings;
};

#define RS_INBOX_INIT ((struct rs_inbox){ .lock = PTHREAD_MUTEX_INITIALIZER })

/* Takes over @sweep. A full inbox drops it: readings are totals, so the next one makes up. */
void rs_inbox_put(struct rs_inbox *inbox, struct rs_sweep *sweep);
/* All that is waiting, oldest first, for the caller to destroy. */
struct rs_sweep *rs_inbox_take(struct rs_inbox *inbox);

#endif
