#include "sources/sample.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { CAPACITY_STEP = 32 };

struct rs_sample *rs_sample_create(const char *source)
{
	struct rs_sample *sample = calloc(1, sizeof(*sample));

	if (sample)
		rs_copy_printable(sample->source, sizeof(sample->source), source);
	return sample;
}

bool rs_sample_add(struct rs_sample *sample, const char *name, uint64_t raw, bool valid)
{
	struct rs_reading *reading;

	if (sample->count == RS_MAX_SAMPLE_READINGS)
		return false;
	if (sample->count == sample->room) {
		reading = reallocarray(sample->readings, sample->room + CAPACITY_STEP,
				       sizeof(*reading));
		if (!reading)
			return false;
		sample->readings = reading;
		sample->room += CAPACITY_STEP;
	}
	reading = &sample->readings[sample->count++];
	rs_copy_printable(reading->name, sizeof(reading->name), name);
	reading->raw = raw;
	/* ionic reports a value that it could not read as all-ones. */
	reading->valid = valid && raw != UINT64_MAX;
	return true;
}

const struct rs_sample *rs_sample_find(const struct rs_sample *sample, const char *source)
{
	while (sample && strcmp(sample->source, source) != 0)
		sample = sample->next;
	return sample;
}

void rs_sample_destroy(struct rs_sample *sample)
{
	while (sample) {
		struct rs_sample *next = sample->next;

		free(sample->readings);
		free(sample);
		sample = next;
	}
}
