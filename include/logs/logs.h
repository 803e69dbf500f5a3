/* Reads a counter log of any known format, into a sink or into the folder of a watch. */
#pragma once

#include "logs/reader.h"

/* The format whose signature @file has; NULL if there is none, and it can only be a table. */
const struct rs_log_format *rs_log_format_of(const struct rs_input_file *file);

/* Gives @sink every reading of the log or table at @input's path. */
int rs_log_read(const struct rs_input *input, const struct rs_log_sink *sink, struct rs_error *err);
