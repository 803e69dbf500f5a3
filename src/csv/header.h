/* Finds the table in a file: its separator, its columns' names and units, and its first row. */
#pragma once

#include "csv/column_name.h"
#include "lines.h"
#include "metric_column.h"

#define RS_TIME_COLUMN "time_s"
#define RS_RATE_COLUMN "gbps"

struct rs_header {
	struct rs_csv_span rows;
	bool named;	     /* Without a header, the names are "column 1" and so on. */
	size_t first_column; /* 1 in a Markdown table, whose lines start with a separator. */
	size_t column_count; /* Up to the last that has a name. */
	struct rs_column {
		struct rs_label name, key;
		struct rs_label unit;		      /* From a row of units under the names. */
		const struct rs_counter_name *vendor; /* The counter of that name, or NULL. */
		struct rs_column_counter metric; /* The name, split into a device and a counter. */
		bool names_series; /* Its cells say which host or device a row is of. */
	} columns[RS_MAX_COLUMNS];
};

int rs_header_find(const struct rs_csv_file *file, struct rs_header *header, struct rs_error *err);

/* Whether @line repeats the names or their units. */
bool rs_header_is_repeated(const struct rs_header *header, const struct rs_csv_line *line);
