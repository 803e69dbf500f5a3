/* The path and the priority that a connected flow got at each end. */
#ifndef RS_RUN_CONNECTION_PATHS_H
#define RS_RUN_CONNECTION_PATHS_H

#include "run/connection.h"

/* Adds them to @link and its run.json, and tells @notifier. @remote_qos is NULL on InfiniBand. */
void rs_link_add_paths(struct rs_link *link, const char *remote_name,
		       const struct rs_qos *remote_qos, const struct rs_notifier *notifier);

#endif
