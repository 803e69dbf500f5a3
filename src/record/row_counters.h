/* The recorder's second half: from raw readings to the counter cells of each row. */
#pragma once

#include "base/queue.h"
#include "record/recorder.h"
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
	int64_t read_ns, gap_ns; /* The last sample, and the time since the one before. */
	int64_t fresh_ns;	 /* The last that was not a stale copy. */
	struct rs_queue counters, rises;
};

struct rs_counters {
	const struct rs_recorder_sink *sink;
	struct rs_queue streams; /* One for each source of each host. */
	struct rs_queue cells;	 /* Of struct rs_cell. */
	int priorities[2];	 /* The flow's, by enum rs_host; negative if unknown. */
};

void rs_counters_init(struct rs_counters *counters, const struct rs_recorder_sink *sink);
void rs_counters_release(struct rs_counters *counters);

/* Both are false when memory runs out. */
bool rs_counters_add(struct rs_counters *counters, enum rs_host host,
		     const struct rs_sample *sample);
bool rs_counters_fix_columns(struct rs_counters *counters);

/* No reading from before this time is still to be expected. */
int64_t rs_counters_read_ns(const struct rs_counters *counters);

/* Fills in the cells and flags from the readings up to @until_ns. */
void rs_counters_fill(struct rs_counters *counters, int64_t until_ns, struct rs_recorded_row *row);

void rs_counters_restart(struct rs_counters *counters, enum rs_host host, const char *source);
