/*
 * The parts of a report that only some runs have. Each is a JSON value, and its text is printed
 * from that value. It may come from anyone's run.json, so no printer trusts it.
 */
#pragma once

#include "report/report.h"

void rs_print_sections(FILE *out, const struct rs_report *report);
void rs_add_sections_to_json(json_t *json, const struct rs_report *report);

/* @capture is a "capture" of run.json: the run's own, or the remote host's. */
void rs_print_capture(FILE *out, const json_t *capture);
/*
 * @log is run.json's "perftest". If its list of rows is empty, they come from @stored.
 * @advised says that the report has its "Next:" line already.
 */
void rs_print_perftest(FILE *out, const json_t *log, rs_json_item *row_at, const void *stored,
		       bool advised);
/* The tests of @log that have no results, or lack their last sizes. */
size_t rs_count_ended_early(const json_t *log);
/* Which priority the bytes used at each end, and its PFC and ECN. A new object, or NULL. */
json_t *rs_priorities_used(const struct rs_report *report);
void rs_print_priorities(FILE *out, const json_t *priorities);
/* The figures of a port that was watched. A new object; on failure NULL, with @err set. */
json_t *rs_watch_figures(const struct rs_run *run, struct rs_error *err);
void rs_print_watch(FILE *out, const json_t *figures);
