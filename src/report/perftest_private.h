/* What the two files that print a perftest log share. */
#ifndef RS_REPORT_PERFTEST_PRIVATE_H
#define RS_REPORT_PERFTEST_PRIVATE_H

#include <math.h>
#include <string.h>

#include "base/json.h"

/* One of the log's "tests", with the whole log's "rows" and "flagged". */
struct rs_shown_test {
	FILE *out;
	const json_t *json, *rows, *flagged;
	size_t index, first, count;
};

static inline double number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline size_t count_of(const json_t *object, const char *key)
{
	return (size_t)json_integer_value(json_object_get(object, key));
}

static inline bool is(const json_t *object, const char *key, const char *text)
{
	return strcmp(rs_json_get_text(object, key), text) == 0;
}

/* One paragraph, wrapped under its start, and inert whatever run.json held. */
void rs_perftest_say(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Returns the first slow row that is worth a closer look, or NULL. */
const json_t *rs_print_flagged_rows(const struct rs_shown_test *test);

#endif
