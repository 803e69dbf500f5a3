/* How much disk a recording takes, and will take. It reads no clock. */
#ifndef RS_RECORD_DISK_USAGE_H
#define RS_RECORD_DISK_USAGE_H

#include <stdint.h>

#include "base/error.h"

/* Starts as all zeros, but for the first three. */
struct rs_disk_usage {
	const char *folder;
	int64_t duration_ns; /* 0 for no end. */
	int64_t max_bytes;   /* 0 for no limit. */

	int64_t next_look_ns, first_ns;
	double first_bytes;
	bool told, spent;
};

static inline bool rs_disk_usage_is_due(const struct rs_disk_usage *budget, int64_t now_ns)
{
	return now_ns >= budget->next_look_ns;
}

/* @bytes are those of the recording's own tables. Says once what is to come, and sets `spent`. */
void rs_disk_usage_look(struct rs_disk_usage *budget, int64_t now_ns, double bytes,
			const struct rs_notifier *notifier);

#endif
