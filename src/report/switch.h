/* What the file of --with adds to a report. */
#pragma once

#include "report/gnuplot_script.h"
#include "report/summary.h"

/* Refuses a file whose readings all lie outside the run. */
int rs_check_switch_times(const struct rs_report *report, const char *path, struct rs_error *err);

/* Adds a sentence for each of the switch's counters that is evidence for @finding, to @list of the
 * hosts'. */
void rs_add_switch_evidence(json_t *list, const struct rs_report *report,
			    const struct rs_finding *finding);

/* The section "switch": its counters, the most telling first. NULL without any. */
json_t *rs_switch_to_json(const struct rs_report *report);
void rs_print_switch(FILE *out, const json_t *counters);

/* The indexes of the switch's counters, the most telling first. The caller frees them. */
size_t *rs_rank_switch_counters(const struct rs_report *report);

/* The data of the dashboard's panels for the switch. */
void rs_script_switch_panels(FILE *out, const struct rs_script *script);
