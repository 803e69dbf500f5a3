/* A temporary folder that is removed however this process ends, SIGKILL included. */
#pragma once

#include <sys/types.h>

#include "base/files.h"

/* Starts as all zeros. */
struct rs_scratch_folder {
	struct rs_path path;
	pid_t remover; /* The process that removes it, once remover_fd is closed. 0 for none. */
	int remover_fd;
};

/* Under $TMPDIR. Only this user can read it. */
int rs_scratch_folder_create(struct rs_scratch_folder *folder, struct rs_error *err);
/* The same, with a path that begins with @prefix. @remedy is for a failure to make it there. */
int rs_scratch_folder_create_at(struct rs_scratch_folder *folder, const char *prefix,
				const char *remedy, struct rs_error *err);
/* Waits until it is gone. Does nothing if it was not created. */
void rs_scratch_folder_remove(struct rs_scratch_folder *folder);
