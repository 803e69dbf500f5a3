/* Reads the text of a perftest log. */
#pragma once

#include "log.h"

/* Changes @text, which has room for a NUL after @size bytes. Release @log even on failure. */
int rs_perftest_read(char *text, size_t size, struct rs_perftest_log *log, struct rs_error *err);
