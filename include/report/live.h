/* A run while it goes on: one line redrawn on a terminal, or a line a second in a pipe. */
#ifndef RS_REPORT_LIVE_H
#define RS_REPORT_LIVE_H

#include <stdio.h>

#include "record/recording.h"

struct rs_live;

/* @duration_ns is 0 for a run without an end. NULL when memory runs out. */
struct rs_live *rs_live_create(FILE *out, int64_t duration_ns, bool simulated);
/* For one of several on the same output: plain lines, even on a terminal, each with @name. */
void rs_live_set_name(struct rs_live *live, const char *name);
/* Takes the rows, and prints notices without tearing the line. */
struct rs_watcher rs_live_watcher(struct rs_live *live);
/* Clears the line from a terminal. */
void rs_live_destroy(struct rs_live *live);

#endif
