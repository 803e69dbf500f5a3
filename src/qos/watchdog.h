/* A process that undoes the journal if we die, or stop renewing it. */
#pragma once

#include <sys/types.h>

#include "setting_kinds.h"

struct rs_watchdog {
	pid_t pid; /* 0 for none. */
	int socket;
	int timeout_ms; /* Without a renewal for this long, it undoes the journal and ends. */
};

/*
 * Starts one unless it is alive, and returns once no signal to our group can reach it. It shares
 * @lock, and of our other files only standard error, for @notifier.
 */
int rs_watchdog_ensure(struct rs_watchdog *watchdog, const struct rs_nic *nic, int lock,
		       const struct rs_notifier *notifier, struct rs_error *err);

/* Never waits. The next renewal may come @extra_s late. False if it has died, or has timed out. */
bool rs_watchdog_renew(const struct rs_watchdog *watchdog, uint8_t extra_s);

/* After a failed renewal: waits up to @timeout_ns for its end. True if it undid the journal. */
bool rs_watchdog_has_undone(struct rs_watchdog *watchdog, int64_t timeout_ns);

void rs_watchdog_stop(struct rs_watchdog *watchdog);
