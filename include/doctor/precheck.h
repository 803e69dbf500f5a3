/* The checks of `doctor` that are cheap enough for every run. */
#pragma once

#include "flow/flow.h"
#include "ports/ports.h"

/*
 * Each end checks its own host: it warns of what will cap a run, and fails on what will surely
 * break it. @sysfs is NULL for /sys.
 */
int rs_precheck(const struct rs_port *port, const struct rs_gid *gid, const struct in6_addr *remote,
		const struct rs_flow *flow, const char *sysfs, const struct rs_notifier *notifier,
		struct rs_error *err);
