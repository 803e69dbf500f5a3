/* Any text is refused, or gives readings with names and times. There is a seed for each format. */
#include "logs/logs.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int check(void *context, const struct rs_log_reading *reading, struct rs_error *err)
{
	size_t *letters = context;

	(void)err;
	if (reading->time.ns < 0 || reading->time.resolution_ns < 0)
		abort();
	*letters += strlen(reading->counter) + (reading->host ? strlen(reading->host) : 0) +
		    (reading->device ? strlen(reading->device) : 0);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct rs_input_file file = { .path = "input" };
	const struct rs_input input = { .path = "input", .rate_unit = size % 2 ? "Gb/s" : NULL };
	const struct rs_log_format *format;
	struct rs_error err;
	size_t letters = 0;

	file.stream = size ? fmemopen((void *)data, size, "r") : NULL;
	if (!file.stream)
		return 0;
	file.size = (long)size;
	file.head_size = size < RS_HEAD_BYTES ? size : RS_HEAD_BYTES;
	memcpy(file.head, data, file.head_size);
	file.head[file.head_size] = '\0';
	format = rs_log_format_of(&file);
	if (format && format->read)
		format->read(&file, &input, &(struct rs_log_sink){ check, &letters, false }, &err);
	fclose(file.stream);
	return 0;
}
