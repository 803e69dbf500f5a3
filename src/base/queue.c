#include "base/queue.h"

#include <stdlib.h>
#include <string.h>

static char *copy_paged(const struct rs_queue *queue, size_t capacity)
{
	char *items = rs_paged_calloc(capacity, queue->item_size);

	if (!items)
		return NULL;
	for (size_t at = 0; at < queue->capacity * queue->item_size; at += queue->item_size)
		memcpy(rs_paged_use(items + at), queue->items + at, queue->item_size);
	rs_paged_free(queue->items);
	return items;
}

bool rs_queue_grow(struct rs_queue *queue)
{
	size_t capacity = queue->capacity ? queue->capacity * 2 : 16;
	char *items;

	if (queue->first > queue->count) {
		memmove(queue->items, queue->items + queue->first * queue->item_size,
			queue->count * queue->item_size);
		queue->first = 0;
		return true;
	}
	items = queue->paged ? copy_paged(queue, capacity)
			     : reallocarray(queue->items, capacity, queue->item_size);
	if (!items)
		return false;
	queue->items = items;
	queue->capacity = capacity;
	return true;
}

bool rs_queue_push(struct rs_queue *queue, const void *item)
{
	void *place = rs_queue_extend(queue);

	if (place)
		memcpy(place, item, queue->item_size);
	return place;
}

void rs_queue_free(struct rs_queue *queue)
{
	if (queue->paged)
		rs_paged_free(queue->items);
	else
		free(queue->items);
	*queue = (struct rs_queue){ .item_size = queue->item_size, .paged = queue->paged };
}
