/* Reads a JSON file of a run folder, within the limits that docs/formats.md states. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

#define RS_COPY_AGAIN "copy the whole folder again, as rocescope wrote it"

/* The rows of a perftest log, which stay in its run.json: as values they take 1.5 KB each. */
struct rs_stored_rows {
	FILE *file; /* NULL if there are none. */
	off_t start;
};

/* A new value, in which the list of a perftest log's rows is empty. On failure: NULL. */
json_t *rs_read_json(const char *path, struct rs_error *err);
/* The same, and fills @rows, whose file the caller closes. */
json_t *rs_read_json_and_rows(const char *path, struct rs_stored_rows *rows, struct rs_error *err);

/* An rs_json_item of a struct rs_stored_rows. */
json_t *rs_stored_row(const void *rows, size_t index);
