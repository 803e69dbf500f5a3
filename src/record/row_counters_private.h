#ifndef RS_RECORD_ROW_COUNTERS_PRIVATE_H
#define RS_RECORD_ROW_COUNTERS_PRIVATE_H

#include "row_counters.h"
#include "sources/counter_names.h"

#define NO_CELL SIZE_MAX

struct counter {
	char vendor[RS_NAME_SIZE];
	const struct rs_counter_name *name;
	size_t cell, flow_cell;
	bool of_flow; /* If not, it puts only a zero in @flow_cell. */
	bool has_value, saturated;
	uint64_t raw;
	int64_t time_ns;
};

struct stream {
	enum rs_host host;
	char source[RS_NAME_SIZE];
	int64_t read_ns, gap_ns; /* The last sweep, and how long after the one before it came. */
	int64_t fresh_ns;	 /* The last that was not a stale copy. */
	struct rs_queue counters, rises;
};

#endif
