/* Which way the data goes. By one address and not a pair, so that an incast is one direction. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "flow_table.h"

/* A QP with less than this part of the busiest one's payload is there for set-up, or a probe. */
enum { MINOR_QP_DIVISOR = 100 };

struct end {
	bool inward;
	const uint8_t *address;
	uint64_t payload_bytes;
};

static int by_direction_and_address(const void *left, const void *right)
{
	const struct end *a = left, *b = right;

	return a->inward != b->inward ? a->inward - b->inward
				      : memcmp(a->address, b->address, RS_ADDRESS_BYTES);
}

bool rs_goes(const struct rs_payload_direction *direction, const struct rs_flow_key *key)
{
	return memcmp(direction->inward ? key->destination : key->source, direction->address,
		      RS_ADDRESS_BYTES) == 0;
}

static uint64_t payload_of(const struct rs_flow_counts *flow,
			   const struct rs_payload_direction *direction)
{
	return rs_goes(direction, &flow->key) ? flow->counts[RS_COUNT_PAYLOAD_BYTES] : 0;
}

static void find_span(const struct rs_flows *flows, struct rs_payload_direction *direction)
{
	const struct rs_flow_counts *end = flows->list + flows->count;
	uint64_t max = 0;

	for (const struct rs_flow_counts *flow = flows->list; flow < end; flow++)
		max = MAX(max, payload_of(flow, direction));
	direction->first_ns = max ? INT64_MAX : 0;
	for (const struct rs_flow_counts *flow = flows->list; flow < end; flow++) {
		if (payload_of(flow, direction) <= max / MINOR_QP_DIVISOR)
			continue;
		direction->packets += flow->counts[RS_COUNT_PACKETS];
		direction->first_ns = MIN(direction->first_ns, flow->first_payload_ns);
		direction->last_ns = MAX(direction->last_ns, flow->last_payload_ns);
	}
}

bool rs_main_direction(const struct rs_flows *flows, struct rs_payload_direction *direction)
{
	size_t count = 2 * flows->count;
	struct end *ends = calloc(count + 1, sizeof(*ends));

	*direction = (struct rs_payload_direction){ 0 };
	if (!ends)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct rs_flow_counts *flow = &flows->list[i / 2];

		ends[i] = (struct end){ i % 2, i % 2 ? flow->key.destination : flow->key.source,
					flow->counts[RS_COUNT_PAYLOAD_BYTES] };
	}
	qsort(ends, count, sizeof(*ends), by_direction_and_address);
	for (size_t i = 0; i < count; i++) {
		if (i && by_direction_and_address(&ends[i - 1], &ends[i]) == 0)
			ends[i].payload_bytes += ends[i - 1].payload_bytes;
		if (ends[i].payload_bytes <= direction->payload_bytes)
			continue;
		direction->payload_bytes = ends[i].payload_bytes;
		direction->inward = ends[i].inward;
		memcpy(direction->address, ends[i].address, RS_ADDRESS_BYTES);
	}
	free(ends);
	find_span(flows, direction);
	return true;
}
