/* The summary lines of both the text report and the dashboard. All are printable ASCII. */
#pragma once

#include "base/text.h"
#include "report/report.h"

struct rs_line {
	char text[512];
};

#define RS_SAY(line, ...) rs_append((line).text, sizeof((line).text), __VA_ARGS__)

static inline struct rs_line rs_printable(const char *text)
{
	struct rs_line line;

	rs_copy_printable(line.text, sizeof(line.text), text);
	return line;
}

/* Which ports were measured, and when. Says so if it was simulated. Empty for a series file without
 * run.json. */
struct rs_line rs_summary_origin(const struct rs_report *report);
/* Empty unless the run failed or never finished. */
struct rs_line rs_summary_ending(const struct rs_report *report);
struct rs_line rs_summary_rates(const struct rs_report *report);
struct rs_line rs_summary_dips(const struct rs_report *report);
struct rs_line rs_summary_cause(const struct rs_report *report);
/* Appends "; not checked: " and those causes, if any. @except may be RS_CAUSE_COUNT. */
void rs_say_not_checked(struct rs_line *line, const struct rs_findings *findings,
			enum rs_cause except);
/* Which memory each of a run's @hosts used. Empty if neither used a GPU. */
struct rs_line rs_describe_memory(const json_t *hosts);
/* Prints that; false if it is empty. */
bool rs_print_memory(FILE *out, const char *label, const json_t *hosts);

void rs_add_sentence(json_t *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
