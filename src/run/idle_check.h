/* A look at both ports before we load them: someone else's job may be on them. */
#ifndef RS_RUN_IDLE_CHECK_H
#define RS_RUN_IDLE_CHECK_H

#include "run/connection.h"

/*
 * Adds others_percent to each host of @link whose port has byte counters. Past 1% it fails, or
 * with --force tells @notifier.
 */
int rs_check_ports_are_idle(const struct rs_session_config *config, struct rs_link *link,
			    const struct rs_notifier *notifier, struct rs_error *err);

#endif
