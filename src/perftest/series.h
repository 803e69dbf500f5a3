/* The rows of --run_infinitely as a series. */
#pragma once

#include "log.h"

struct rs_perftest_timing {
	enum { RS_UNTIMED, RS_TIMES_MIXED, RS_TIMED } kind; /* Mixed: of several processes. */
	enum { RS_SPACED_BY_LOG, RS_SPACED_BY_OPTION, RS_SPACED_BY_DEFAULT } source;
	double row_s;
};

/* Whether the rows of @test follow each other in time, and how far apart. */
struct rs_perftest_timing rs_perftest_timing(const struct rs_perftest_log *log,
					     const struct rs_perftest_test *test,
					     int64_t interval_ns);

/* Writes series.csv from the longest timed test, if there is one, and adds to @settings. */
int rs_perftest_save_series(const struct rs_perftest_log *log, const struct rs_input *input,
			    const char *folder, json_t *settings, struct rs_error *err);
