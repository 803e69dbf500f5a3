/*
 * Tables from vendors' counter names to ours. Rows are grouped by our name, in the order of the
 * columns. Within a source no two drivers give one name different meanings, so a row names no
 * driver, and out-of-tree drivers match too.
 */
#pragma once

#include "base/text.h"
#include "sources/counter_names.h"
#include "sources/sample.h"

struct rs_name_row {
	const char *source;
	struct rs_counter_name name;
};

struct rs_name_table {
	const struct rs_name_row *rows;
	size_t count;
};

/* clang-format off */
#define NAME(source, vendor_name, our_name, ...) \
	{ (source), { .vendor = (vendor_name), .ours = (our_name), __VA_ARGS__ } }
/* clang-format on */

extern const struct rs_name_table rs_rdma_names, rs_ethernet_names;

/* The first row that feeds our counter of that name, or NULL. */
const struct rs_name_row *rs_counter_row_for(const char *ours);

/* Whether @sample, or one that follows it, has a counter for that column up to @max_rank. */
bool rs_samples_have_column(const struct rs_sample *sample, const char *ours, unsigned max_rank);
