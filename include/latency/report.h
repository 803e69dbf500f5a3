/* The report and picture of a latency run, made from its folder alone, and its live status line. */
#pragma once

#include "latency/session.h"
#include "report/dashboard.h"

/* What report.json holds, a new object. On failure: NULL, with @err set. */
json_t *rs_latency_report(const char *folder, struct rs_error *err);
void rs_latency_print(FILE *out, const json_t *report);
/* A sweep's sizes.csv; nothing for a single run. */
int rs_latency_save_tables(const json_t *report, const char *out, struct rs_error *err);
int rs_latency_write_script(const char *folder, const json_t *report,
			    const struct rs_picture *picture, struct rs_error *err);

/* The run while it goes on: one line redrawn on a terminal, or a line a second in a pipe. */
struct rs_latency_live {
	FILE *out;
	bool terminal, drawn, pinging;
	int64_t bytes, next_ns;
};

struct rs_latency_listener rs_latency_live_start(struct rs_latency_live *live, FILE *out);
/* Clears the line from a terminal. */
void rs_latency_live_end(struct rs_latency_live *live);
