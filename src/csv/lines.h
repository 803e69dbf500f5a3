/* A CSV file as lines of cells, in either direction. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum { RS_MAX_COLUMNS = 1024, RS_MAX_LINE_BYTES = 65536 };
enum { RS_MAX_LINE_TEXT_BYTES = RS_MAX_LINE_BYTES + 2 };

struct rs_csv_file {
	const char *path;
	int fd;
	long size;
};

struct rs_csv_line {
	long offset, next_offset;
	size_t count;  /* Of cells; those past RS_MAX_COLUMNS are only counted. */
	size_t filled; /* Up to the last cell that is not empty. */
	bool comment;
	bool unended;	  /* The file ends here, without a newline. */
	const char *text; /* The cells, each with its NUL. */
	size_t size;
	const uint32_t *starts; /* Of the cells in @text. */
};

static inline const char *rs_csv_cell(const struct rs_csv_line *line, size_t column)
{
	return column < line->count && column < RS_MAX_COLUMNS ? line->text + line->starts[column]
							       : "";
}

struct rs_csv_span {
	long from, to;
	char separator; /* A space stands for any run of spaces. */
	bool backward;
	/* For what may not be CSV: comments are visited too, and no quotation outlasts its line. */
	bool loose;
};

enum { RS_CSV_STOP = 1 };

/* Returns 0 for more, RS_CSV_STOP, or a failure. */
typedef int rs_csv_visitor(void *context, const struct rs_csv_line *line);

/* Skips comments, rules, code fences and lines without text. */
int rs_csv_walk(const struct rs_csv_file *file, struct rs_csv_span span, rs_csv_visitor *visit,
		void *context, struct rs_error *err);

/* As rs_refuse(), with the file's name and the number of the line at @offset in front. */
int rs_csv_refuse(const struct rs_csv_file *file, long offset, struct rs_error *err,
		  const char *remedy, const char *format, ...)
	__attribute__((format(printf, 5, 6)));
