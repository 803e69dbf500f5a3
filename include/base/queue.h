/* A first-in, first-out array that grows as needed. Not thread-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/paged.h"

struct rs_queue {
	size_t item_size;
	size_t first, count, capacity;
	char *items;
	bool paged;
};

#define RS_QUEUE_OF(type) ((struct rs_queue){ .item_size = sizeof(type) })
/* For one that grows with the input. A push may wait for the disk. */
#define RS_PAGED_QUEUE_OF(type) ((struct rs_queue){ .item_size = sizeof(type), .paged = true })

/* Copies @item to the back. False when memory runs out. */
bool rs_queue_push(struct rs_queue *queue, const void *item);

/* Items lie side by side, and stay where they are until the next push. NULL past the last. */
static inline void *rs_queue_at(const struct rs_queue *queue, size_t index)
{
	char *item;

	if (index >= queue->count)
		return NULL;
	item = queue->items + (queue->first + index) * queue->item_size;
	return queue->paged ? rs_paged_use(item) : item;
}

/* Only for rs_queue_extend(). */
bool rs_queue_grow(struct rs_queue *queue);

/* A new item at the back, for the caller to fill. NULL when memory runs out. */
static inline void *rs_queue_extend(struct rs_queue *queue)
{
	if (queue->first + queue->count == queue->capacity && !rs_queue_grow(queue))
		return NULL;
	queue->count++;
	return rs_queue_at(queue, queue->count - 1);
}

static inline void rs_queue_pop(struct rs_queue *queue)
{
	queue->first++;
	queue->count--;
}

void rs_queue_free(struct rs_queue *queue);
