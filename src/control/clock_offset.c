#include "control/clock_offset.h"

#include <sys/param.h>

void rs_clock_offset_add(struct rs_clock_offset *offset, int64_t sent_ns, int64_t remote_ns,
			 int64_t received_ns)
{
	int64_t trip_ns = received_ns - sent_ns;
	int64_t min_ns = remote_ns - received_ns, max_ns = remote_ns - sent_ns;

	if (!offset->known || trip_ns < offset->fastest_trip_ns)
		offset->fastest_trip_ns = trip_ns;
	offset->known = true;
	/*
	 * A slow exchange sat in a queue, likely our own load's and so in one direction only. Its
	 * midpoint means nothing, but its bounds still hold, and they catch drift.
	 */
	if (trip_ns <= 2 * offset->fastest_trip_ns)
		offset->ahead_ns = min_ns + trip_ns / 2;
	else
		offset->ahead_ns = MIN(MAX(offset->ahead_ns, min_ns), max_ns);
}
