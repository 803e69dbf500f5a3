/* What the cells of each column look like, from a file's first rows. */
#pragma once

#include "csv/timestamp.h"
#include "header.h"

enum { RS_COLUMN_STATS_ROWS = 4096, RS_COLUMN_STATS_STEPS = 31 };

struct rs_column_stats {
	size_t values;
	struct rs_timestamp first; /* Of the values; a rate or an amount is RS_TIMESTAMP_NUMBER. */
	struct rs_label unit;	   /* Beside the first amount or rate that has one. */
	unsigned orders;	   /* Those in which all its dates can be read. */
	struct rs_decimal_mark mark;
	bool has_decimal_point; /* One that cannot stand between thousands. */

	size_t rises, falls;
	size_t wraps, resets; /* The falls that a counter could have made. */
	double largest_rise;
	size_t step_count;
	double steps[RS_COLUMN_STATS_STEPS]; /* Sizes of the first changes, sorted. */

	size_t leaves, returns; /* How often its first text gives way to another, and comes back. */

	struct rs_label first_text;
	bool away;
	struct rs_number last;
	struct rs_timestamp_reader reader;
};

/* The median change from row to row; 0 if there is none. */
static inline double rs_column_stats_step(const struct rs_column_stats *column)
{
	return column->step_count ? column->steps[(column->step_count - 1) / 2] : 0;
}

/* Adds what a column has shown, so that a first "1.234" is ambiguous given a "5,6" further down. */
void rs_column_stats_share_mark(const struct rs_column_stats *column, struct rs_decimal_mark *mark);

/*
 * Fills in one of @columns for each of the header's, from the rows of the first series. A faulty
 * cell is left for the reader.
 */
int rs_gather_column_stats(const struct rs_csv_file *file, const struct rs_header *header,
			   size_t rows, struct rs_column_stats *columns, struct rs_error *err);
