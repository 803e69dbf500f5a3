/* A flow's other figures: the reverse direction, outages, lost messages and each QP's rate. */
#pragma once

#include "report/report.h"

/* With -b: analyses `gbps_reverse` into @report->reverse. */
int rs_analyze_reverse(struct rs_report *report, struct rs_error *err);

/* Whether outages account for most of the cost of the unexplained rate drops. */
bool rs_outages_explain_the_rest(const struct rs_report *report);

void rs_print_outages(FILE *out, const struct rs_report *report);
void rs_print_messages(FILE *out, const json_t *messages);
void rs_print_qp_rates(FILE *out, const json_t *qps);
void rs_add_flow_to_json(json_t *json, const struct rs_report *report);
/* These two need @report->reverse. The second is the report as if that were its only direction. */
void rs_print_reverse(FILE *out, const struct rs_report *report);
struct rs_report rs_reversed(const struct rs_report *report);
