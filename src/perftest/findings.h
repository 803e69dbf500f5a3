/* What a perftest log shows, in the keys that docs/perftest.md describes. */
#ifndef RS_PERFTEST_FINDINGS_H
#define RS_PERFTEST_FINDINGS_H

#include "log.h"

/* A new object; on failure NULL, with @err set. */
json_t *rs_perftest_findings(const struct rs_perftest_log *log, int64_t interval_ns,
			     struct rs_error *err);

#endif
