/* Short ways to read, set, print and save JSON values, on top of jansson. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <string.h>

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

/* 0 if @object has no such whole number. */
static inline json_int_t rs_json_get_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline size_t rs_json_get_count(const json_t *object, const char *key)
{
	return (size_t)rs_json_get_integer(object, key);
}

/* False if @object has no such key. */
static inline bool rs_json_get_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static inline json_t *rs_json_get_item(const json_t *object, const char *list, size_t index)
{
	return json_array_get(json_object_get(object, list), index);
}

static inline size_t rs_json_get_length(const json_t *object, const char *list)
{
	return json_array_size(json_object_get(object, list));
}

static inline bool rs_json_text_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(rs_json_get_text(object, key), text) == 0;
}

static inline void rs_json_set_number(json_t *object, const char *key, double value)
{
	json_object_set_new(object, key, rs_json_number(value));
}

/* Does nothing if @text is NULL or empty. */
static inline void rs_json_set_text(json_t *object, const char *key, const char *text)
{
	if (text && text[0])
		json_object_set_new(object, key, rs_json_text(text));
}

/* For a printed command: the string if it is safe in a shell without quotes, or else @otherwise. */
const char *rs_json_get_word(const json_t *object, const char *key, const char *otherwise);

void rs_json_print(FILE *out, const json_t *value);

/* Gives a new value for @index 0, 1, 2... in turn, and NULL after the last. */
typedef json_t *rs_json_item(const void *list, size_t index);
/* Prints @value as if its empty list "rows" held @rows, which need not fit in memory. */
void rs_json_print_with_rows(FILE *out, const json_t *value, rs_json_item *row_at,
			     const void *rows);

int rs_json_save(const char *path, const json_t *value, struct rs_error *err);
/* A whole number, or as rs_json_number() where it is none or too large for one. */
json_t *rs_json_count(double value);
