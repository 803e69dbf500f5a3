#include "port_totals.h"

/* Readings that are a little late are normal. Those this many rows apart are not. */
#define SMOOTHED_ROWS 1.9

int64_t rs_totals_known_ns(const struct rs_totals *totals)
{
	const struct rs_total *last = rs_queue_at(&totals->points, totals->points.count - 1);

	return last ? last->time_ns : 0;
}

/* Interpolates, so that the reading period and the row period cause no aliasing. */
static uint64_t bytes_at(const struct rs_total *from, const struct rs_total *to, int64_t time_ns)
{
	long double share = (long double)(time_ns - from->time_ns) / (to->time_ns - from->time_ns);

	if (time_ns <= from->time_ns)
		return from->bytes;
	return time_ns >= to->time_ns ? to->bytes
				      : from->bytes + (uint64_t)(share * (to->bytes - from->bytes));
}

bool rs_totals_fill(struct rs_totals *totals, struct rs_recorded_row *row, uint64_t *bytes)
{
	const struct rs_total *from = rs_queue_at(&totals->points, 0), *to;
	bool measured =
		from && from->time_ns <= row->start_ns && rs_totals_known_ns(totals) >= row->end_ns;
	uint64_t sum = 0;

	while (from && from->time_ns < row->end_ns && (to = rs_queue_at(&totals->points, 1))) {
		if (to->time_ns > row->start_ns) {
			measured &= to->measured;
			sum += bytes_at(from, to, row->end_ns) - bytes_at(from, to, row->start_ns);
			if (to->bytes > from->bytes &&
			    (double)(to->time_ns - from->time_ns) >
				    SMOOTHED_ROWS * (double)(row->end_ns - row->start_ns))
				row->flags |= RS_FLAG_SMOOTHED;
		}
		if (to->time_ns > row->end_ns)
			break;
		rs_queue_pop(&totals->points);
		from = to;
	}
	*bytes = measured ? sum : 0;
	return measured;
}
