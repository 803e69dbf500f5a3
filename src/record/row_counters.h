/* The recorder's second half: from raw readings to the counter cells of each row. */
#ifndef RS_RECORD_ROW_COUNTERS_H
#define RS_RECORD_ROW_COUNTERS_H

#include "base/queue.h"
#include "record/recorder.h"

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

#endif
