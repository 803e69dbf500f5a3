/* The formats that have a file of their own. */
#pragma once

#include "logs/reader.h"

extern const struct rs_log_format rs_prometheus_format, rs_mlnx_perf_format, rs_snapshots_format;

/* The format that we know and cannot use whose signature @head has, or NULL. */
const struct rs_log_format *rs_declined_format_of(const char *head);
