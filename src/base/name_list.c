#include "base/name_list.h"

#include <string.h>

#include "base/text.h"

void rs_name_list_add(struct rs_name_list *list, const char *name)
{
	if (list->shown == list->count++ &&
	    strlen(list->text) + strlen(", ") + strlen(name) < sizeof(list->text))
		rs_append(list->text, sizeof(list->text), "%s%s", list->shown++ ? ", " : "", name);
}

void rs_name_list_notify(const struct rs_name_list *list, const char *lead,
			 const struct rs_notifier *notifier)
{
	if (list->count > list->shown)
		rs_notify(notifier, "%s: %s and %zu more", lead, list->text,
			  list->count - list->shown);
	else if (list->count)
		rs_notify(notifier, "%s: %s", lead, list->text);
}
