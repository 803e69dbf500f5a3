/* Names for one notice: the first in full, and the rest as a count. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* Starts as all zeros. */
struct rs_name_list {
	char text[400];
	size_t count, shown;
};

void rs_name_list_add(struct rs_name_list *list, const char *name);
/* Says "@lead: a, b and 3 more", or nothing if the list is empty. */
void rs_name_list_notify(const struct rs_name_list *list, const char *lead,
			 const struct rs_notifier *notifier);
