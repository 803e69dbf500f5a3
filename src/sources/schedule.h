/* What a source's reads have cost, and so when to do the next one. It reads no clock. */
#pragma once

#include <jansson.h>

#include "sources/source.h"

/* Set the first two fields, and zero the rest. */
struct rs_pace {
	int64_t min_ns;
	bool holds_rtnl;
	int64_t reads, failures;
	int64_t first_read_ns, last_read_ns;
	int64_t usual_cost_ns, total_cost_ns, max_cost_ns;
};

void rs_pace_count(struct rs_pace *pace, int64_t start_ns, int64_t cost_ns, bool failed);
/* After @now_ns, and a whole number of rows after the read scheduled for @next_ns. */
int64_t rs_pace_next_ns(const struct rs_pace *pace, int64_t row_ns, int64_t next_ns,
			int64_t now_ns);
json_t *rs_pace_to_json(const struct rs_pace *pace);
