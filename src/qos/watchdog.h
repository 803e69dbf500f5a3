/* A process that undoes the journal if we die, or stop renewing it. */
#pragma once

#include <sys/types.h>

#include "maxrate.h"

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

/* Never waits. False if it has died, or has timed out. */
bool rs_watchdog_renew(const struct rs_watchdog *watchdog);

void rs_watchdog_stop(struct rs_watchdog *watchdog);
