#include "slice_ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/latency_outliers.h"

enum { MIN_SLICES = 4, MAX_SLICES = 256 };

/* How long the other thread may stall before rows lose detail. */
#define BACKLOG_NS (2 * RS_SECOND)

bool rs_slice_ring_init(struct rs_slice_ring *slice_ring, int64_t interval_ns)
{
	size_t capacity = (size_t)MIN(MIN_SLICES + BACKLOG_NS / interval_ns, MAX_SLICES);
	struct rs_slice *slices = malloc(capacity * sizeof(*slices));

	*slice_ring =
		(struct rs_slice_ring){ .slices = slices, .open = slices, .capacity = capacity };
	if (!slices)
		return false;
	/* Not calloc(), which would leave the page faults to the ping loop. */
	explicit_bzero(slices, capacity * sizeof(*slices));
	slices->warm_up = true;
	return true;
}

void rs_slice_ring_release(struct rs_slice_ring *slice_ring)
{
	free(slice_ring->slices);
}

static void keep_if_long(struct rs_spans *spans, size_t capacity, const struct rs_span *span)
{
	if (spans->count < capacity)
		spans->items[spans->count++] = *span;
	else if (span->length_ns > spans->items[spans->shortest].length_ns)
		spans->items[spans->shortest] = *span;
	else
		return;
	for (size_t i = 0; spans->count == capacity && i < capacity; i++)
		if (spans->items[i].length_ns < spans->items[spans->shortest].length_ns)
			spans->shortest = i;
}

/* The median is not known here, but the fastest trip gives a threshold that is no higher. */
void rs_slice_ring_add_ping(struct rs_slice_ring *slice_ring, const struct rs_span *ping)
{
	struct rs_slice *slice = slice_ring->open;

	if (ping->lost || slice->warm_up ||
	    ping->length_ns >= rs_outlier_threshold_ns(slice_ring->fastest_ns))
		keep_if_long(&slice->slow, RS_SLOW_PINGS, ping);
	if (ping->lost) {
		slice->lost++;
		return;
	}
	rs_histogram_add(&slice->trips, ping->length_ns);
	if (!slice_ring->fastest_ns || ping->length_ns < slice_ring->fastest_ns)
		slice_ring->fastest_ns = ping->length_ns;
}

void rs_slice_ring_add_hold(struct rs_slice_ring *slice_ring, const struct rs_span *hold)
{
	/* To explain an outlier, a hold must be half its delay. A quarter is safely below. */
	if (4 * hold->length_ns >= rs_outlier_threshold_ns(slice_ring->fastest_ns))
		keep_if_long(&slice_ring->open->holds, RS_HOLDS, hold);
}

bool rs_slice_ring_cut(struct rs_slice_ring *slice_ring, int64_t end_ns, bool done)
{
	size_t next = atomic_load_explicit(&slice_ring->finished, memory_order_relaxed) + 1;
	struct rs_slice *slice = slice_ring->open;

	if (next - atomic_load_explicit(&slice_ring->taken, memory_order_acquire) ==
	    slice_ring->capacity)
		return false;
	slice->end_ns = end_ns;
	slice->done = done;
	slice_ring->open = &slice_ring->slices[next % slice_ring->capacity];
	slice_ring->open->start_ns = end_ns;
	slice_ring->open->warm_up = slice->warm_up;
	atomic_store_explicit(&slice_ring->finished, next, memory_order_release);
	return true;
}

bool rs_slice_ring_take(struct rs_slice_ring *slice_ring, struct rs_slice *slice)
{
	size_t taken = slice_ring->taken;
	struct rs_slice *oldest = &slice_ring->slices[taken % slice_ring->capacity];

	if (taken == slice_ring->finished)
		return false;
	*slice = *oldest;
	memset(oldest, 0, sizeof(*oldest));
	slice_ring->taken = taken + 1;
	return true;
}
