/* Standard output and error, which may be closed, full or stopped. */
#pragma once

#include <signal.h>
#include <stdio.h>

#include "base/error.h"

/* Call it before anything is opened. A closed standard descriptor becomes /dev/null. */
int rs_output_open(struct rs_error *err);

/*
 * For a command that records or serves. From now on stderr drops what its reader does not take,
 * and stdout stops waiting for its reader once @stop is set.
 */
void rs_output_begin_recording(const volatile sig_atomic_t *stop);
/* Standard output for progress lines, which are dropped likewise. */
FILE *rs_output_progress(void);

/* Prints into a pipe or a device, and waits for its reader as stdout does. */
int rs_output_print_into(const char *path, void (*print)(FILE *out, const void *context),
			 const void *context, struct rs_error *err);

/* Fails if a part of stdout was lost. After it stderr waits as stdout does, for the last error. */
int rs_output_finish(struct rs_error *err);
