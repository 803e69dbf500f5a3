/* Short names, for the files that print straight from JSON. */
#ifndef RS_REPORT_FIELDS_H
#define RS_REPORT_FIELDS_H

#include <math.h>
#include <string.h>

#include "base/json.h"

static inline double number(const json_t *object, const char *key)
{
	return rs_json_get_figure(object, key);
}

static inline size_t count_of(const json_t *object, const char *key)
{
	return (size_t)json_integer_value(json_object_get(object, key));
}

static inline bool is(const json_t *object, const char *key, const char *text)
{
	return strcmp(rs_json_get_text(object, key), text) == 0;
}

#endif
