#include "sources/sample.h"

#include <stdlib.h>

#include "base/text.h"

enum { ROOM_STEP = 32 };

struct rs_sweep *rs_sweep_create(const char *source)
{
	struct rs_sweep *sweep = calloc(1, sizeof(*sweep));

	if (sweep)
		rs_copy_printable(sweep->source, sizeof(sweep->source), source);
	return sweep;
}

bool rs_sweep_add(struct rs_sweep *sweep, const char *name, uint64_t raw, bool valid)
{
	struct rs_reading *reading;

	if (sweep->count == RS_MAX_SWEEP_READINGS)
		return false;
	if (sweep->count == sweep->room) {
		reading = reallocarray(sweep->readings, sweep->room + ROOM_STEP, sizeof(*reading));
		if (!reading)
			return false;
		sweep->readings = reading;
		sweep->room += ROOM_STEP;
	}
	reading = &sweep->readings[sweep->count++];
	rs_copy_printable(reading->name, sizeof(reading->name), name);
	reading->raw = raw;
	/* ionic reports a value that it could not read as all-ones. */
	reading->valid = valid && raw != UINT64_MAX;
	return true;
}

void rs_sweep_destroy(struct rs_sweep *sweep)
{
	while (sweep) {
		struct rs_sweep *next = sweep->next;

		free(sweep->readings);
		free(sweep);
		sweep = next;
	}
}
