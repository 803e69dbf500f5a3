/*
 * Rows are grouped by our name, in the order of the columns. Within a source no driver uses
 * another's name with a different meaning, so they need no driver, and out-of-tree ones match too.
 */
#ifndef RS_SOURCES_NAME_TABLES_H
#define RS_SOURCES_NAME_TABLES_H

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

#endif
