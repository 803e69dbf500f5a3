/* From a watched port's counter samples to the totals for its recorder. It reads no clock. */
#pragma once

#include "record/counter_cache.h"
#include "record/recorder.h"

enum { RS_SPACINGS = 5 };

struct rs_port_rate {
	struct rs_port_bytes bytes;
	bool silent; /* The byte counters are missing, unreadable or stuck. */

	bool real_sysfs;
	struct rs_rate_direction {
		struct rs_recorder *recorder;
		enum rs_direction direction;
		struct rs_counter_cache cache;
	} directions[RS_DIRECTIONS];
	int64_t fed_ns;
	int64_t spacings_ns[RS_SPACINGS]; /* Between the latest readings. */
	size_t spacing_count;
};

/* @rate must stay where it is. */
void rs_port_rate_init(struct rs_port_rate *rate, struct rs_recorder *recorder, bool real_sysfs);
void rs_port_rate_add(struct rs_port_rate *rate, const struct rs_sample *sample);
/* After the samples that have come by @now_ns. */
void rs_port_rate_pass_time(struct rs_port_rate *rate, int64_t now_ns);
void rs_port_rate_finish(struct rs_port_rate *rate);

/* Whether the counters are known to follow every reading. */
bool rs_port_rate_is_live(const struct rs_port_rate *rate);
/* How often they are refreshed, if that is known to be less often than they are read. Else 0. */
int64_t rs_port_rate_refresh_ns(const struct rs_port_rate *rate);

/* Whether enough has been seen by @now_ns to choose the interval. */
bool rs_port_rate_is_classified(const struct rs_port_rate *rate, int64_t now_ns);
/* @wanted_ns, or the shortest round interval that the counters can show. */
int64_t rs_port_rate_interval_ns(const struct rs_port_rate *rate, int64_t wanted_ns);
