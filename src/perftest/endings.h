/* Which tests of a perftest log hung or were stopped. */
#pragma once

#include "log.h"

/* Sets each test's ended_early and missing_processes. Call it before runs are joined. */
void rs_perftest_mark_endings(struct rs_perftest_log *log);
