/* A compact copy of rows, for later passes: in memory while it is small, then in a file. */
#pragma once

#include "analysis/rows.h"
#include "record/input.h"

struct rs_spool;

/* NULL when memory runs out. */
struct rs_spool *rs_spool_create(size_t counter_count);
/* Accepts NULL. */
void rs_spool_destroy(struct rs_spool *spool);

void rs_spool_add(struct rs_spool *spool, const struct rs_row *row);

/* The errno value with which the copy was given up, and its space freed; 0 if it is whole. */
int rs_spool_failure(const struct rs_spool *spool);

/* Gives back exactly what was added. */
int rs_spool_replay(const struct rs_spool *spool, struct rs_window window, bool with_rises,
		    rs_row_visitor *visit, void *context, struct rs_error *err);
