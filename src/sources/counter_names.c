#include "sources/counter_names.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "name_tables.h"

/* No event comes faster than the smallest packets do at 800G, about 2^30 a second. */
#define MAX_EVENTS_PER_S 0x1p30
#define WRAP_32 (UINT64_C(1) << 32)

/* The rows of both tables as one. NULL past the end. */
static const struct rs_name_row *row_at(size_t index)
{
	if (index < rs_rdma_names.count)
		return &rs_rdma_names.rows[index];
	index -= rs_rdma_names.count;
	return index < rs_ethernet_names.count ? &rs_ethernet_names.rows[index] : NULL;
}

const struct rs_counter_name *rs_counter_lookup(const char *source, const char *vendor)
{
	static const struct rs_counter_name unnamed;
	const struct rs_name_row *row;

	for (size_t i = 0; (row = row_at(i)); i++)
		if (strcmp(row->name.vendor, vendor) == 0 && strcmp(row->source, source) == 0)
			return &row->name;
	return &unnamed;
}

unsigned rs_counter_order(const struct rs_counter_name *name)
{
	const struct rs_name_row *row;
	unsigned order = 0;

	while ((row = row_at(order)) && strcmp(row->name.ours, name->ours) != 0)
		order++;
	return order;
}

/*
 * Drivers print 32-bit counters as 64-bit ones, and widths vary with firmware. So a fall is a wrap
 * if the counter could have climbed over 2^32 in the time, and a reset otherwise.
 */
static bool wrapped(uint64_t before, uint64_t now, int64_t elapsed_ns)
{
	double reach = MAX_EVENTS_PER_S * fmin(fmax(rs_seconds(elapsed_ns), 0.01), 1);

	return before < WRAP_32 && (double)(now + WRAP_32 - before) <= reach;
}

enum rs_step rs_counter_step(const struct rs_counter_name *name, uint64_t before, uint64_t now,
			     int64_t elapsed_ns, uint64_t *rise)
{
	uint64_t stop = name->stop_bits ? (UINT64_C(1) << name->stop_bits) - 1 : UINT64_MAX;
	uint64_t unit = name->unit ? name->unit : 1;

	if (now == stop)
		return RS_STEP_SATURATED;
	if (now < before && (before == stop || name->wide || !wrapped(before, now, elapsed_ns))) {
		/* After a smaller fall it did not start from 0, and its value would be a spike. */
		*rise = now <= before / 2 ? now * unit : 0;
		return RS_STEP_RESET;
	}
	*rise = (now < before ? now + WRAP_32 - before : now - before) * unit;
	return RS_STEP_RISE;
}
