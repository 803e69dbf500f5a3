/* The few things that we ask of jansson everywhere. */
#ifndef RS_BASE_JSON_H
#define RS_BASE_JSON_H

#include <jansson.h>
#include <math.h>

#include "base/error.h"

/* null for NAN, which JSON lacks. */
json_t *rs_json_number(double value);
/* A string of printable ASCII, whatever bytes @text holds. */
json_t *rs_json_text(const char *text);

/* "" if @object has no such string. */
const char *rs_json_get_text(const json_t *object, const char *key);

/* 0 if @object has no such number. */
static inline double rs_json_get_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* The same with NAN, where missing must not pass for zero. */
static inline double rs_json_get_figure(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

/* For a printed command: the string if a shell can make nothing else of it, or else @otherwise. */
const char *rs_json_get_word(const json_t *object, const char *key, const char *otherwise);

void rs_json_print(FILE *out, const json_t *value);

/* Gives a new value for @index 0, 1, 2... in turn, and NULL after the last. */
typedef json_t *rs_json_item(const void *list, size_t index);
/* Prints @value as if its empty list "rows" held @rows, which need not fit in memory. */
void rs_json_print_with_rows(FILE *out, const json_t *value, rs_json_item *row_at,
			     const void *rows);

/* A run.json whose status is "running" keeps room on the disk for its last version. */
int rs_json_save(const char *path, const json_t *value, struct rs_error *err);
/* A whole number, or as rs_json_number() where it is none or too large for one. */
json_t *rs_json_count(double value);

#endif
