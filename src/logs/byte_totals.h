/* The bytes that a series of a log moved in one direction, from its best counters. */
#pragma once

#include "log.h"
#include "record/port_bytes.h"

#define RS_HOUR_NS (3600 * RS_SECOND)

struct rs_byte_point {
	struct rs_total total; /* Its time may be corrected. */
	int64_t logged_ns;
	size_t index; /* Among its counter's points. */
	float rounding_bytes;
	bool is_corner;	  /* Between two corners, the rate is taken as even. */
	bool has_trouble; /* A counter of pauses, CNPs, loss or errors rose since the point before.
			   */
};

struct rs_byte_totals {
	const struct rs_log_counter
		*counter;	      /* The first of those added up; NULL if there is none. */
	struct rs_byte_point *points; /* For the caller to free. */
	size_t count;
	size_t resets;
	bool skips_an_hour;
};

bool rs_log_has_bytes(const struct rs_log_series *series);

/* False when memory runs out. */
bool rs_byte_totals_of(const struct rs_log *log, const struct rs_log_series *series,
		       enum rs_direction direction, struct rs_byte_totals *totals);
/* For a series without bytes: the times of @counter, with nothing measured. */
bool rs_byte_totals_unmeasured(const struct rs_log_counter *counter, struct rs_byte_totals *totals);

/* How many of @counter's points were logged by the time of @point, which is one of @totals. */
size_t rs_points_until(const struct rs_log_counter *counter, size_t from,
		       const struct rs_byte_totals *totals, const struct rs_byte_point *point);
