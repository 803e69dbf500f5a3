/* Reads a table's lines as its plan says. */
#pragma once

#include "plan.h"
#include "record/wall_clock.h"

/* What a pass learnt beside the rows. */
struct rs_csv_remarks {
	bool simulated, cut, has_holes;
	uint64_t totals, sentences, repeats; /* Lines that were left out. */
	struct rs_wall_clock clock;
};

int rs_csv_parse(const struct rs_csv_plan *plan, struct rs_window window, rs_row_visitor *visit,
		 void *context, struct rs_csv_remarks *remarks, struct rs_error *err);
/* The same for a plan that is_log. */
int rs_csv_parse_log(const struct rs_csv_plan *plan, const struct rs_log_sink *sink,
		     struct rs_csv_remarks *remarks, struct rs_error *err);
