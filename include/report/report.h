/* The findings about a series, for people and for programs. */
#pragma once

#include <stdio.h>

#include "analysis/findings.h"
#include "import/run.h"

struct rs_report {
	struct rs_run run;
	struct rs_findings findings; /* All zero if the run has no series. */
	struct rs_findings *reverse; /* NULL unless the run was bidirectional (-b). */
	json_t *watch;		     /* NULL unless the run is a watch. */
	json_t *stretches;	     /* NULL without --every. */
	bool has_clock_window;
};

/* Opens @input as rs_run_open() does, and analyses it. Close @report if this succeeds. */
int rs_report_open(const struct rs_input *input, const char *folder, struct rs_report *report,
		   struct rs_error *err);
void rs_report_close(struct rs_report *report);

void rs_report_print(FILE *out, const struct rs_report *report);
void rs_report_print_json(FILE *out, const struct rs_report *report);
/* A new object, without the rows of a perftest log. */
json_t *rs_report_to_json(const struct rs_report *report);

/* Writes report.json, report.txt, dips.csv and, with stretches, every.csv. */
int rs_report_save(const struct rs_report *report, const char *folder, struct rs_error *err);
