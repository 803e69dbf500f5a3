/* Finds the header of a series, and what each of its columns is for. */
#ifndef RS_IMPORT_HEADER_H
#define RS_IMPORT_HEADER_H

#include <stdio.h>

#include "analysis/rows.h"

enum { RS_MAX_COLUMNS = 1024, RS_MAX_LINE_BYTES = 65536, RS_COLUMN_NAME_SIZE = 80 };

enum rs_role { RS_IGNORED, RS_TIME, RS_GBPS, RS_REVERSE, RS_STALL, RS_RTT, RS_FLAGS, RS_COUNTER };

struct rs_header {
	unsigned char separator;
	long end_offset; /* Where the rows begin. */
	unsigned long line;
	size_t column_count; /* Up to the last that has a name. */
	struct rs_column {
		char name[RS_COLUMN_NAME_SIZE]; /* In lower case. */
		enum rs_role role;
		size_t counter;
	} columns[RS_MAX_COLUMNS];
	size_t counter_count;
	const char *counter_names[RS_MAX_COUNTERS];
};

int rs_header_find(FILE *file, const char *path, struct rs_header *header, struct rs_error *err);

#endif
