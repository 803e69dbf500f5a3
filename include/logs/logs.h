/* Reads a counter log of any known format, into a sink or into the folder of a watch. */
#pragma once

#include "logs/reader.h"

/* The format whose signature @file has; NULL if there is none, and it can only be a table. */
const struct rs_log_format *rs_log_format_of(const struct rs_input_file *file);

/* Gives @sink every reading of the log or table at @input's path. */
int rs_log_read(const struct rs_input *input, const struct rs_log_sink *sink, struct rs_error *err);

/* A log's readings of the counters that we know, in memory. */
struct rs_log;

/* Borrows @input. On failure: NULL, with @err set. */
struct rs_log *rs_log_load(const struct rs_input *input, struct rs_error *err);
void rs_log_destroy(struct rs_log *log);
size_t rs_log_series_count(const struct rs_log *log);

/* Makes the empty @folder that of a watch of one port or, for several series, of several. */
int rs_log_save(const struct rs_log *log, const char *folder, struct rs_error *err);
