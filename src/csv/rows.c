#include "rows.h"

#include <math.h>
#include <string.h>

/* A row this many times as long as those before stands after rows that are missing. */
#define HOLE_FACTOR 4.5
/* An amount shows a single missing row, which would halve its rate. */
#define AMOUNT_HOLE_FACTOR 1.5
#define EVEN_STEP 0.01

static void deliver(struct rs_row_maker *maker, const struct rs_row *row)
{
	if (row->gbps > RS_MAX_GBPS)
		maker->refused_gbps = row->gbps;
	else if (row->end_s > maker->window.to_s)
		maker->past_window = true;
	else if (row->end_s > maker->window.from_s)
		maker->visit(maker->context, row);
}

static void deliver_hole(struct rs_row_maker *maker, double end_s)
{
	double unread[RS_MAX_COUNTERS];

	for (size_t i = 0; i < maker->plan->counter_count; i++)
		unread[i] = NAN;
	maker->remarks->has_holes = true;
	deliver(maker, &(struct rs_row){ .start_s = maker->last_s,
					 .end_s = end_s,
					 .gbps = NAN,
					 .stall_us = NAN,
					 .rises = unread,
					 .rtt_us = NAN,
					 .reverse_gbps = NAN,
					 .receiver_stall_us = NAN });
}

static void deliver_first(struct rs_row_maker *maker, double length_s)
{
	const struct rs_csv_plan *plan = maker->plan;
	struct rs_row *row = &maker->first;
	bool known = !isnan(row->start_s) ||
		     fabs(length_s - plan->time.step_s) <= EVEN_STEP * plan->time.step_s;

	if (isnan(row->start_s))
		row->start_s = plan->own && row->end_s > plan->start_s ? plan->start_s
								       : row->end_s - length_s;
	if (plan->rate.value_kind == RS_PER_ROW && known)
		row->gbps = maker->first_bits / 1e9 / (row->end_s - row->start_s);
	row->rises = maker->first_rises;
	maker->last_gbps = row->gbps;
	deliver(maker, row);
}

/* How much of the @length_s since the last reading this one stands for. */
static double measured_s(const struct rs_row_maker *maker, double length_s, double bits)
{
	double step_s = maker->plan->time.step_s;

	switch (maker->plan->rate.value_kind) {
	case RS_PER_SECOND:
		if (!maker->plan->from_log && maker->count > 2 &&
		    length_s > HOLE_FACTOR * maker->last_length_s &&
		    length_s > HOLE_FACTOR * (maker->last_s - maker->first.end_s) /
				       (double)(maker->count - 2))
			return maker->last_length_s;
		return length_s;
	case RS_PER_ROW:
		/* A late reading holds more than a row's amount; one after lost rows does not. */
		if (length_s > AMOUNT_HOLE_FACTOR * step_s &&
		    !(bits / 1e9 >= maker->last_gbps * (length_s + step_s) / 2))
			return step_s;
		return length_s;
	default:
		return length_s;
	}
}

static void deliver_next(struct rs_row_maker *maker, struct rs_row *row, double bits)
{
	double length_s = row->end_s - maker->last_s;

	if (maker->count == 2)
		deliver_first(maker, length_s);
	if (isnan(row->start_s)) {
		double own_s = measured_s(maker, length_s, bits);

		row->start_s = own_s < length_s ? row->end_s - own_s : maker->last_s;
	}
	if (row->start_s > maker->last_s && row->start_s < row->end_s)
		deliver_hole(maker, row->start_s);
	else
		row->start_s = maker->last_s;
	if (maker->plan->rate.value_kind == RS_PER_ROW)
		row->gbps = bits / 1e9 / (row->end_s - row->start_s);
	if (!isnan(row->gbps))
		maker->last_gbps = row->gbps;
	maker->last_length_s = length_s;
	deliver(maker, row);
}

void rs_row_maker_add(struct rs_row_maker *maker, struct rs_row *row,
		      const struct rs_number *number, double unit_bits)
{
	enum rs_value_kind value_kind = maker->plan->rate.value_kind;

	row->gbps = NAN;
	if (value_kind == RS_PER_SECOND)
		row->gbps = unit_bits == 1e9 ? number->value : number->value * unit_bits / 1e9;
	if (maker->count++) {
		deliver_next(maker, row, number->value * unit_bits);
	} else {
		maker->first = *row;
		maker->first_bits = number->value * unit_bits;
		memcpy(maker->first_rises, row->rises, maker->plan->counter_count * sizeof(double));
	}
	maker->last_s = row->end_s;
}

void rs_row_maker_finish(struct rs_row_maker *maker)
{
	if (maker->count == 1)
		deliver_first(maker, maker->first.end_s > 0 ? maker->first.end_s : 1);
}
