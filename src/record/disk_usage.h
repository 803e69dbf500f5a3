/* How much disk a recording takes, and will take. It reads no clock. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Starts as all zeros, but for the first three. */
struct rs_disk_usage {
	const char *folder;
	int64_t duration_ns; /* 0 for no end. */
	int64_t max_bytes;   /* 0 for no limit. */

	int64_t next_check_ns, first_ns;
	double first_bytes;
	bool forecast_shown, full;
};

static inline bool rs_disk_usage_is_due(const struct rs_disk_usage *usage, int64_t now_ns)
{
	return now_ns >= usage->next_check_ns;
}

/* @bytes are those of the recording's own tables. Prints one forecast, and sets `full`. */
void rs_disk_usage_check(struct rs_disk_usage *usage, int64_t now_ns, double bytes,
			 const struct rs_notifier *notifier);
