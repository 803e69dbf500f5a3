/* Tells the user what will not be recorded, why, and how to get it. */
#ifndef RS_SOURCES_MISSING_H
#define RS_SOURCES_MISSING_H

#include "sources/source.h"

/* For each source, why it gives nothing. A code of 0: it works, or was not tried. */
struct rs_missing_counters {
	struct rs_error driver, port, ethtool, standard, netdev;
};

/* One notice for each source that matters, but one for all that a container or a VF hides. */
void rs_explain_missing(const struct rs_source_port *port, const struct rs_missing_counters *gaps,
			const struct rs_notifier *notifier);

/* "cause; remedy" */
struct rs_reason {
	char text[768];
};

struct rs_reason rs_reason(const struct rs_error *why);

#endif
