/* Reads a CSV file that rocescope wrote, other than a series. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* The callbacks are libcsv's. A last line that has no newline was cut off, and gets no end. */
int rs_read_table(const char *path, void (*on_field)(void *field, size_t length, void *context),
		  void (*on_line_end)(int terminator, void *context), void *context,
		  struct rs_error *err);
