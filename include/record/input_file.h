/* Opens the file that the user gave: plain, packed with gzip, or a pipe. */
#pragma once

#include <stdio.h>

#include "base/files.h"

/* A pasted log may have this much of something else above it. */
enum { RS_HEAD_BYTES = 65536 };

struct rs_input_file {
	const char *path;	   /* As the user gave it, for messages. */
	FILE *stream;		   /* Unpacked, and seekable. */
	struct rs_path bytes_path; /* Opens the same bytes. */
	long size;
	size_t head_size;
	char head[RS_HEAD_BYTES + 1]; /* The first bytes, and a NUL. */
};

/* Borrows @path; "-" is standard input. On failure: NULL, with @err set. */
struct rs_input_file *rs_input_file_open(const char *path, struct rs_error *err);
/* Accepts NULL. */
void rs_input_file_close(struct rs_input_file *file);
