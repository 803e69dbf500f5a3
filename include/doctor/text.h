/* Prints the report of `doctor` for people. */
#pragma once

#include <jansson.h>
#include <stdio.h>

/* @report has been through rs_judge(). */
void rs_print_doctor(FILE *out, const json_t *report);

/* @outcome is a check's "result", such as "failed". A NULL @result has none. */
size_t rs_count_checks(const json_t *result, const char *outcome);
