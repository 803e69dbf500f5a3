/*
 * The report on several series, each a run folder below one parent: the ports of a watch, or the
 * devices, hosts or ranks of a file. It is JSON from the start; docs/watch.md has its keys.
 */
#pragma once

#include "report/dashboard.h"

/* A new item for "series", from the run in @folder, which is a name below the parent. */
json_t *rs_describe_series(const struct rs_report *report, const char *folder);

/* Compares and ranks @series, and gives a new report. On failure: NULL, with @err set. */
json_t *rs_rank_series(const char *parent, json_t *series, struct rs_error *err);

void rs_print_several_series(FILE *out, const json_t *report);
/* Tables of benchmarks have no time axis. */
bool rs_has_series_to_draw(const json_t *report);
int rs_write_several_series_script(const char *parent, const json_t *report,
				   const struct rs_picture *picture, struct rs_error *err);
