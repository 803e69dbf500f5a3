/* From single probes to the round-trip time of a row. */
#ifndef RS_RECORD_ROUND_TRIPS_H
#define RS_RECORD_ROUND_TRIPS_H

#include "base/queue.h"
#include "record/progress.h"

/* Takes those up to @until_ns out of @trips, a queue of struct rs_round_trip. NAN for none. */
double rs_take_median_rtt_us(struct rs_queue *trips, int64_t until_ns);

#endif
