/* The case for a report's cause, in words. Each call returns new JSON, of printable ASCII. */
#ifndef RS_REPORT_VERDICT_H
#define RS_REPORT_VERDICT_H

#include "summary.h"

/* "strong", "likely" or "weak"; "none" if no cause is named. */
const char *rs_verdict_confidence(const struct rs_report *report);

/* Lists of sentences. */
json_t *rs_verdict_evidence(const struct rs_report *report);
json_t *rs_verdict_notes(const struct rs_report *report);

/* The causes that were not found: an object with "ruled_out" and "not_checked", each cause: why. */
json_t *rs_verdict_alternatives(const struct rs_report *report);

/* "command" and "why"; NULL if there is nothing to do. */
json_t *rs_verdict_next_step(const struct rs_report *report);

/* The total of a counter such as "cnp_sent" at the data's sender or receiver; NAN if not read. */
double rs_total_at(const struct rs_report *report, bool sender, const char *counter);

static inline const char *rs_end_name(const struct rs_report *report, bool sender)
{
	return rs_host_name(sender != report->run.conditions.reads ? RS_LOCAL : RS_REMOTE);
}

#endif
