/* Moves the reports of a thread at the server onto our clock. */
#pragma once

#include "record/progress.h"

/* Starts as all zeros. */
struct rs_remote_time {
	struct rs_progress theirs, ours; /* The last report, before and after. */
	double shift_ns;
};

/*
 * @behind_ns is how far the remote clock has fallen behind ours since the start, by the latest
 * estimate. False for a report that goes back, in time or in bytes.
 */
bool rs_remote_time_adjust(struct rs_remote_time *time, int64_t behind_ns,
			   struct rs_progress *report);
