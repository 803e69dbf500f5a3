#include "sources/sample_queue.h"

/* About 40 MB, or three minutes of one mlx5 port at the default pace. */
enum { MAX_WAITING_READINGS = 500000 };

void rs_sample_queue_put(struct rs_sample_queue *sample_queue, struct rs_sample *sample)
{
	pthread_mutex_lock(&sample_queue->lock);
	if (sample_queue->readings < MAX_WAITING_READINGS) {
		*(sample_queue->last ? &sample_queue->last->next : &sample_queue->first) = sample;
		sample_queue->last = sample;
		sample_queue->readings += sample->room + 1;
		sample = NULL;
	}
	pthread_mutex_unlock(&sample_queue->lock);
	rs_sample_destroy(sample);
}

struct rs_sample *rs_sample_queue_take(struct rs_sample_queue *sample_queue)
{
	struct rs_sample *first;

	pthread_mutex_lock(&sample_queue->lock);
	first = sample_queue->first;
	sample_queue->first = sample_queue->last = NULL;
	sample_queue->readings = 0;
	pthread_mutex_unlock(&sample_queue->lock);
	return first;
}
