/* A run while it goes on: a line or a table redrawn on a terminal, or a line a second in a pipe. */
#pragma once

#include <stdio.h>

#include "record/run_writer.h"

struct rs_live;

/* Is told the means of each line. @reverse_gbps is NAN for a load in one direction. */
struct rs_line_listener {
	void (*on_line)(void *context, const json_t *manifest, double seconds, double gbps,
			double reverse_gbps);
	void *context;
};

/* @out must never wait. @duration_ns is 0 for a run without an end. NULL when memory runs out. */
struct rs_live *rs_live_create(FILE *out, int64_t duration_ns, bool simulated);
/*
 * For one of several on the same output, which make a table on a terminal. @before is the one
 * above it, or NULL. Destroy none of them while any takes rows.
 */
void rs_live_set_name(struct rs_live *live, const char *name, struct rs_live *before);
/* Plain lines on @out, even on a terminal, each with the mean of @step_ns. Notices stay. */
void rs_live_set_lines(struct rs_live *live, FILE *out, int64_t step_ns,
		       struct rs_line_listener listener);
/* Takes the rows, and prints notices without garbling the status line. */
struct rs_row_listener rs_live_listener(struct rs_live *live);
/* Clears the line from a terminal. */
void rs_live_destroy(struct rs_live *live);
