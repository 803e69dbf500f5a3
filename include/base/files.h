/* Paths, folders and whole-file writes, with errors that name the remedy. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct rs_path {
	char text[PATH_MAX];
};

/* A result that does not fit is empty, so that it names no file rather than the wrong one. */
struct rs_path rs_path(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* As dirname(), but it leaves @path as it is. */
struct rs_path rs_parent_of(const char *path);

/* Visits the names that are not hidden, mlx5_2 before mlx5_10. An unreadable folder has none. */
void rs_visit_folder(const char *folder, void (*visit)(void *context, const char *name),
		     void *context);

/* TMPDIR, or /tmp. */
const char *rs_temporary_folder(void);
/* A file there without a name, which no exit can leave behind. On failure: -1, with errno set. */
int rs_open_temporary(void);

bool rs_exists(const char *path);
bool rs_is_folder(const char *path);
/* Or folder, under any names. */
bool rs_is_same_file(const char *a, const char *b);

/* Makes the parents too. A folder that is already there is fine. */
int rs_make_folder(const char *path, struct rs_error *err);

/* For reading. Refuses anything else, since a pipe or a device may never end. */
FILE *rs_open_regular(const char *path, struct rs_error *err);

/* Reads a one-line file such as sysfs holds, without the newline. False if it cannot be read. */
bool rs_read_line(const char *path, char *out, size_t size);

int rs_write_failed(struct rs_error *err, int code, const char *path);

/* Readers of @path see the old content or all that @write put out, never a part. */
int rs_replace_file(const char *path, void (*write)(FILE *out, const void *context),
		    const void *context, struct rs_error *err);
/*
 * The same, and reserves disk space for a later version that is @growth_bytes longer, where the
 * file system can. That space is freed if an rs_replace_file() of @path finds the disk full.
 */
int rs_replace_file_with_reserve(const char *path, void (*write)(FILE *out, const void *context),
				 const void *context, off_t growth_bytes, struct rs_error *err);
