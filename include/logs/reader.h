/*
 * What a reader of counter logs implements. It knows one format's syntax and nothing else: names,
 * wraps, resets, cached counters and rows are the sink's work.
 */
#pragma once

#include "base/log_reading.h"
#include "record/input.h"
#include "record/input_file.h"

/* A row of the table in src/logs/formats.c. */
struct rs_log_format {
	const char *name; /* Follows "FILE is": "the output of mlnx_perf". */
	/* @head is the first @size bytes of the text, and a NUL. */
	bool (*recognizes)(const char *head, size_t size);
	/* @file's stream is at its start. @input has the user's options, and takes notices. */
	int (*read)(const struct rs_input_file *file, const struct rs_input *input,
		    const struct rs_log_sink *sink, struct rs_error *err);
	/* In place of @read, for a format that we know and cannot use. */
	const char *why_declined, *remedy;
};
