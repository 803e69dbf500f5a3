/* The formats that have a file of their own. */
#pragma once

#include "logs/reader.h"

extern const struct rs_log_format rs_prometheus_format;
