#include "base/queue.h"

#include <stdlib.h>
#include <string.h>

static bool grow(struct rs_queue *queue)
{
	size_t capacity = queue->capacity ? queue->capacity * 2 : 16;
	char *items;

	if (queue->first > queue->count) {
		memmove(queue->items, queue->items + queue->first * queue->item_size,
			queue->count * queue->item_size);
		queue->first = 0;
		return true;
	}
	items = reallocarray(queue->items, capacity, queue->item_size);
	if (!items)
		return false;
	queue->items = items;
	queue->capacity = capacity;
	return true;
}

bool rs_queue_push(struct rs_queue *queue, const void *item)
{
	if (queue->first + queue->count == queue->capacity && !grow(queue))
		return false;
	memcpy(queue->items + (queue->first + queue->count++) * queue->item_size, item,
	       queue->item_size);
	return true;
}

void rs_queue_free(struct rs_queue *queue)
{
	free(queue->items);
	*queue = (struct rs_queue){ .item_size = queue->item_size };
}
