/* What the user gave `analyze` or `plot`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <strings.h>

#include "base/error.h"
#include "record/input_file.h"

/* Takes the rows that end after @from_s and no later than @to_s. */
struct rs_window {
	double from_s, to_s;
};

enum { RS_MAX_COLUMN_ROLES = 64 };

/* From --column ROLE=NAME. */
struct rs_column_roles {
	size_t count;
	struct rs_column_role {
		char role[48];
		const char *name;
	} list[RS_MAX_COLUMN_ROLES];
};

/* The index of the role for the column @name, in any letter case; the count if it has none. */
static inline size_t rs_find_column_role(const struct rs_column_roles *roles, const char *name)
{
	size_t i = 0;

	while (i < roles->count && strcasecmp(roles->list[i].name, name) != 0)
		i++;
	return i;
}

/* A time by the wall clock, as the user typed it. */
struct rs_clock_time {
	const char *text; /* NULL if none was given. */
	int64_t ns; /* Since 1970, or without a date since midnight; in UTC if it has a zone. */
	bool has_date, has_zone;
};

struct rs_input {
	const char *path;
	struct rs_window window;
	int64_t interval_ns; /* Of rows without times of their own; 0 if not given. */
	const char *time_column, *time_unit, *rate_column, *rate_unit; /* Of a CSV file, or NULL. */
	int64_t link_bps; /* Replaces the recorded rate of the link; 0 if not given. */
	const char *with; /* A file of a switch's counters, or NULL. */
	struct rs_column_roles columns; /* Of that file if there is one, else of @path. */
	struct rs_notifier notifier;
	struct rs_clock_time from, to; /* Each replaces its end of @window. */
	int64_t every_ns;	       /* Of --every; 0 without it. */

	/* Set by import/. A pipe can be read only once, so whoever reads @path takes this. */
	const struct rs_input_file *file;
	const char *converted; /* The folder that @path has become; NULL if none. */
	bool from_log;	/* A folder's series was made from a log: a long row lacks no others. */
	double start_s; /* Of such a series' first row. */
};

/* A name under which the unpacked bytes of @input can be opened again. Not for messages. */
static inline const char *rs_input_bytes_path(const struct rs_input *input)
{
	return input->file ? input->file->bytes_path.text : input->path;
}

/* A kind of file that is turned into an ordinary run folder, and analysed as one. */
struct rs_converter {
	/* @head is the first @size bytes of the file, and a NUL. */
	bool (*recognizes)(const char *head, size_t size);
	/* Writes run.json into the empty @folder, and series.csv if the file holds a series. */
	int (*convert)(const struct rs_input *input, const char *folder, struct rs_error *err);
};

extern const struct rs_converter rs_capture_converter;
extern const struct rs_converter rs_perftest_converter;
