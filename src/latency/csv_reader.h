/* Reads the CSV files of a latency run back, for its picture. */
#pragma once

#include "base/error.h"
#include "sources/sample.h"

enum { RS_MAX_LATENCY_COLUMNS = 6 };

struct rs_latency_line {
	enum rs_host from;
	bool warm_up;
	double values[RS_MAX_LATENCY_COLUMNS]; /* NAN where the cell is empty. */
};

/* Visits each whole line of @path, with the columns in @names, which ends with NULL. */
int rs_visit_latency_lines(const char *path, const char *const *names,
			   void (*visit)(void *context, const struct rs_latency_line *line),
			   void *context, struct rs_error *err);
