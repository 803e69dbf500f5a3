/* From single probes to the round-trip time of a row. */
#ifndef RS_RECORD_ROUND_TRIPS_H
#define RS_RECORD_ROUND_TRIPS_H

#include <stdint.h>

#include "base/queue.h"

struct rs_round_trip {
	int64_t time_ns; /* When the probe came back. */
	int64_t rtt_ns;
};

/* Takes those up to @until_ns out of @trips, a queue of struct rs_round_trip. NAN for none. */
double rs_take_median_rtt_us(struct rs_queue *trips, int64_t until_ns);

#endif
