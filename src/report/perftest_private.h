/* What the two files that print a perftest log share. */
#pragma once

#include "base/json.h"
#include "base/text.h"

/* One of the log's "tests", with the whole log's "rows" and "flagged". */
struct rs_shown_test {
	FILE *out;
	const char *tool;
	const json_t *json, *rows, *flagged;
	size_t index, first, count;
	bool *advised; /* The report has its "Next:" line. */
};

#define PRINT(test, ...) rs_print_paragraph((test)->out, __VA_ARGS__)

/* Returns the first slow row that is worth a closer look, or NULL. */
const json_t *rs_print_flagged_rows(const struct rs_shown_test *test);
