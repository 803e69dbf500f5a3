/* Splits a large file into cells on a thread of its own: that is 40% of the work of analyze. */
#pragma once

#include "lines.h"

/* As rs_csv_walk(). @visit runs on the caller's thread. */
int rs_csv_walk_ahead(const struct rs_csv_file *file, struct rs_csv_span span,
		      rs_csv_visitor *visit, void *context, struct rs_error *err);
