#ifndef RS_CONTROL_OPTIONAL_H
#define RS_CONTROL_OPTIONAL_H

#include "control/messages.h"

/* As rs_get_integer(), for a key that an older release leaves out: then @value stays as it is. */
static inline int rs_get_optional(const json_t *object, const char *key, int64_t min, int64_t max,
				  int64_t *value, struct rs_error *err)
{
	return json_object_get(object, key) ? rs_get_integer(object, key, min, max, value, err) : 0;
}

#endif
