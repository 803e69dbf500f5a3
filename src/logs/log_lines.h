/* The lines of a text log, without what pdsh, srun, ts or a terminal put around them. */
#pragma once

#include "csv/timestamp.h"
#include "logs/reader.h"

enum { RS_LOG_LINE_BYTES = 1 << 20, RS_LOG_NAME_SIZE = 128 };

struct rs_log_line {
	size_t number;
	const char *host; /* "" if the line names none. */
	char *text;	  /* Trimmed. */
	bool cut;	  /* The file ends in it, with no line end. */
	/* A line of the tool's own, as opposed to a title, a command or the output of `date`. */
	bool is_data;
	bool has_time; /* In front of data, or anywhere in another line. */
	struct rs_log_time time;
};

struct rs_log_lines {
	const struct rs_input_file *file;
	bool (*is_data)(const char *text);
	int (*visit)(void *context, const struct rs_log_line *line, struct rs_error *err);
	void *context;
};

/* Visits each line that is not empty, from the file's start, until a visit fails. */
int rs_log_lines_visit(const struct rs_log_lines *lines, struct rs_error *err);

/* How many lines of @head pass @is_data, with or without a prefix. */
size_t rs_log_lines_count(const char *head, bool (*is_data)(const char *text));

/* Copies the word that follows @option in @text, if there is one: "eth2" for "ethtool -S". */
bool rs_log_option_value(const char *text, const char *option, char value[RS_LOG_NAME_SIZE]);

/* "line 7 of FILE, "TEXT", @what" */
int rs_log_refuse_line(const struct rs_input_file *file, const struct rs_log_line *line,
		       const char *what, const char *remedy, struct rs_error *err);
