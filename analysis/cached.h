/* A counter that is refreshed more slowly than it is read shows 0 in between, as if it stood still.
 */
#ifndef RS_ANALYSIS_CACHED_H
#define RS_ANALYSIS_CACHED_H

#include "analysis/rows.h"

/*
 * Sets @cached for each counter that moves at a steady beat of its own, clearly more often than
 * the @falls came. Its zeros say nothing, and its beat could line up with theirs by chance.
 */
int rs_find_cached_counters(const struct rs_rows *rows, size_t falls, bool *cached,
			    struct rs_error *err);

#endif
