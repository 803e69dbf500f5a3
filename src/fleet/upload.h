/*
 * Follows a run folder as it is written, and turns what is new into "file" messages. So rank 0 gets
 * whatever a run records, and a slow rank 0 costs a rank no memory.
 */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "base/files.h"

/* Set the first two fields, and zero the rest. */
struct rs_upload {
	struct rs_path folder;
	int index;
	struct stat manifest; /* Of the run.json that was sent. */
	off_t sent_bytes[2];
};

/* A new object, or NULL if rank 0 has it all. */
json_t *rs_upload_next(struct rs_upload *upload);
