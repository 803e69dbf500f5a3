/* Chooses the columns, and the counters that feed each. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "row_counters.h"

struct candidate {
	const char *ours;
	size_t *cell;
	enum rs_host host;
	unsigned order, rank;
};

static int by_column_then_rank(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->host != b->host)
		return a->host < b->host ? -1 : 1;
	if (a->order != b->order)
		return a->order < b->order ? -1 : 1;
	return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Offers @counter for the column @ours, if there is one. */
static bool offer(struct rs_queue *candidates, enum rs_host host, const struct counter *counter,
		  const char *ours, size_t *cell)
{
	/* A counter that cannot be read ranks below any that can. */
	unsigned rank = counter->name->rank + (counter->has_value ? 0 : UINT_MAX / 2);
	const struct rs_counter_name column = { .ours = ours };

	return !ours ||
	       rs_queue_push(candidates, &(struct candidate){ ours, cell, host,
							      rs_counter_order(&column), rank });
}

static bool list_candidates(const struct rs_counters *counters, struct rs_queue *candidates)
{
	const struct stream *stream;
	struct counter *counter;

	for (size_t s = 0; (stream = rs_queue_at(&counters->streams, s)); s++) {
		int priority = counters->priorities[stream->host];

		for (size_t c = 0; (counter = rs_queue_at(&stream->counters, c)); c++) {
			const struct rs_counter_name *name = counter->name;

			/*
			 * Other priorities' pauses are offered too: they show that the flow's are
			 * zero, and they displace a total that would hold them.
			 */
			counter->of_flow = priority < 0 || priority == name->priority;
			if (!offer(candidates, stream->host, counter, name->ours, &counter->cell) ||
			    !offer(candidates, stream->host, counter, name->of_flow,
				   &counter->flow_cell))
				return false;
		}
	}
	if (candidates->count)
		qsort(rs_queue_at(candidates, 0), candidates->count, sizeof(struct candidate),
		      by_column_then_rank);
	return true;
}

/* Where the flow's priority has a counter of its own, no other may put a zero in its place. */
static void drop_needless_zeros(const struct stream *stream)
{
	const struct counter *own;
	struct counter *other;

	for (size_t i = 0; (own = rs_queue_at(&stream->counters, i)); i++) {
		if (!own->of_flow || own->flow_cell == NO_CELL)
			continue;
		for (size_t o = 0; (other = rs_queue_at(&stream->counters, o)); o++)
			if (!other->of_flow && other->flow_cell == own->flow_cell)
				other->flow_cell = NO_CELL;
	}
}

bool rs_counters_fix_columns(struct rs_counters *counters)
{
	struct rs_queue candidates = RS_QUEUE_OF(struct candidate);
	const struct candidate *next, *best = NULL;
	bool ok = list_candidates(counters, &candidates);

	for (size_t i = 0; ok && (next = rs_queue_at(&candidates, i)); i++) {
		if (!best || next->host != best->host || next->order != best->order) {
			struct rs_cell cell = { 0 };

			best = next;
			snprintf(cell.column, sizeof(cell.column), "%s_%s",
				 rs_host_name(best->host), best->ours);
			ok = rs_queue_push(&counters->cells, &cell);
		}
		if (ok && next->rank == best->rank)
			*next->cell = counters->cells.count - 1;
	}
	for (size_t i = 0; i < counters->streams.count; i++)
		drop_needless_zeros(rs_queue_at(&counters->streams, i));
	rs_queue_free(&candidates);
	return ok;
}
