/* The logs of several hosts or ranks that a launcher has put into one file. */
#pragma once

#include "base/queue.h"
#include "log.h"

enum { RS_MAX_HOST_LOGS = 4096 };

struct rs_host_log {
	char name[96];
	struct rs_perftest_log log;
};

/*
 * Fills @logs, a queue of struct rs_host_log, if @text is of two or more hosts or ranks, and else
 * leaves it empty. @text ends with a NUL. Free @logs whether this fails or not.
 */
int rs_read_host_logs(const char *text, size_t size, struct rs_queue *logs, struct rs_error *err);
void rs_host_logs_free(struct rs_queue *logs);
