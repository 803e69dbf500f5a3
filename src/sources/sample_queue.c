#include "sources/sample_queue.h"

/* About 40 MB, or three minutes of one mlx5 port at the default pace. */
enum { MAX_WAITING_READINGS = 500000 };

void rs_inbox_put(struct rs_inbox *inbox, struct rs_sweep *sweep)
{
	pthread_mutex_lock(&inbox->lock);
	if (inbox->readings < MAX_WAITING_READINGS) {
		*(inbox->last ? &inbox->last->next : &inbox->first) = sweep;
		inbox->last = sweep;
		inbox->readings += sweep->room + 1;
		sweep = NULL;
	}
	pthread_mutex_unlock(&inbox->lock);
	rs_sweep_destroy(sweep);
}

struct rs_sweep *rs_inbox_take(struct rs_inbox *inbox)
{
	struct rs_sweep *first;

	pthread_mutex_lock(&inbox->lock);
	first = inbox->first;
	inbox->first = inbox->last = NULL;
	inbox->readings = 0;
	pthread_mutex_unlock(&inbox->lock);
	return first;
}
