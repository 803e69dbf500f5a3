/* The verdict on a counter log that has no rate: a pair of snapshots, or a log without bytes. */
#pragma once

#include "report/report.h"

/* Both do nothing for any other report. */
void rs_add_counted_verdict_to_json(json_t *json, const struct rs_report *report);
void rs_print_counted_verdict(FILE *out, const struct rs_report *report);
