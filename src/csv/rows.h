/* Makes rows, each with a start and a rate, of readings that have only a time and a number. */
#pragma once

#include "parse.h"

struct rs_row_maker {
	const struct rs_csv_plan *plan;
	struct rs_window window;
	rs_row_visitor *visit;
	void *context;
	struct rs_csv_remarks *remarks;

	bool past_window;
	double refused_gbps; /* A rate that no link has; 0 if there was none. */

	/* The first row waits for the second, which tells how long it was. */
	uint64_t count;
	struct rs_row first;
	double first_bits, first_rises[RS_MAX_COUNTERS];
	double last_s, last_length_s, last_gbps;
};

/*
 * @row lacks its rate, and its start too unless the file gives one; it ends after the last.
 * @number is the rate's cell, which counts in @unit_bits.
 */
void rs_row_maker_add(struct rs_row_maker *maker, struct rs_row *row,
		      const struct rs_number *number, double unit_bits);
void rs_row_maker_finish(struct rs_row_maker *maker);

/* Far beyond any link; it keeps a wrong column or unit from passing as a rate. */
#define RS_MAX_GBPS 1e6
