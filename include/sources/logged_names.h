/* Counters under the names that logs give them. */
#pragma once

#include "sources/counter_names.h"
#include "sources/sample.h"

struct rs_logged_name {
	const struct rs_counter_name *name; /* NULL if we have no use for it. */
	const char *source;
	enum rs_host host; /* RS_REMOTE after "remote_". */
	bool is_ours;	   /* It was logged under our name, and @name is a vendor's for that. */
};

/* @source is NULL if the log does not say. */
struct rs_logged_name rs_logged_name(const char *source, const char *logged);

/* Of a host's, a device's or a counter's name in a log. */
enum { RS_LOGGED_NAME_SIZE = 96 };
