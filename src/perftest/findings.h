/* What a perftest log shows, in the keys that docs/perftest.md describes. */
#pragma once

#include "log.h"

/* A new object, whose "rows" is empty; on failure NULL, with @err set. */
json_t *rs_perftest_findings(const struct rs_perftest_log *log, int64_t interval_ns,
			     struct rs_error *err);
/* Those rows: an rs_json_item of a struct rs_perftest_log. */
json_t *rs_perftest_row_at(const void *context, size_t index);
