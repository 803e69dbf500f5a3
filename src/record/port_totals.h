/* From one direction's byte totals, read at any times, to the bytes of a watched port's rows. */
#pragma once

#include "base/queue.h"
#include "record/recorder.h"

struct rs_totals {
	struct rs_queue points; /* Of struct rs_total, from the last at or before the next row. */
};

#define RS_NO_TOTALS ((struct rs_totals){ RS_QUEUE_OF(struct rs_total) })

/* The time of the latest total; 0 if there is none. */
int64_t rs_totals_known_ns(const struct rs_totals *totals);

/* Sets @bytes and adds flags. False if a part of @row was not measured. Take rows in order. */
bool rs_totals_fill(struct rs_totals *totals, struct rs_recorded_row *row, uint64_t *bytes);
