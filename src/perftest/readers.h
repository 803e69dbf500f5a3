/* The readers of each benchmark's output. */
#pragma once

#include "log.h"

/*
 * Reads @text with the reader whose signature it has. It is changed, and must have room for a NUL
 * after @size bytes. Release @log whether this fails or not.
 */
int rs_perftest_read(char *text, size_t size, struct rs_perftest_log *log, struct rs_error *err);

/* Each takes cleaned @text and an empty @log, and sets is_recognized if the text is its tool's. */
typedef int rs_log_reader(const char *text, struct rs_perftest_log *log, struct rs_error *err);
rs_log_reader rs_read_perftest_log, rs_read_nccl_log, rs_read_ucx_log;
