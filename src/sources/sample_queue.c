#include "sources/sample_queue.h"

/* About 40 MB, or three minutes of one mlx5 port at the default pace. */
enum { MAX_WAITING_READINGS = 500000 };

void rs_sample_queue_put(struct rs_sample_queue *queue, struct rs_sample *sample)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->readings < MAX_WAITING_READINGS) {
		*(queue->last ? &queue->last->next : &queue->first) = sample;
		queue->last = sample;
		queue->readings += sample->room + 1;
		sample = NULL;
	}
	pthread_mutex_unlock(&queue->lock);
	rs_sample_destroy(sample);
}

struct rs_sample *rs_sample_queue_take(struct rs_sample_queue *queue)
{
	struct rs_sample *first;

	pthread_mutex_lock(&queue->lock);
	first = queue->first;
	queue->first = queue->last = NULL;
	queue->readings = 0;
	pthread_mutex_unlock(&queue->lock);
	return first;
}
