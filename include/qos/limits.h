/* Sets a port's rate limits for an experiment, and always puts them back. See docs/limits.md. */
#pragma once

#include "qos/qos.h"

enum { RS_COMMAND_SIZE = 4096 };

struct rs_limits {
	int64_t kbps[RS_CLASSES]; /* By traffic class; 0 for none. */
};

struct rs_limit_changes {
	char text[768]; /* "class 3 from 50 Gb/s to none, class 4 ..."; empty if none. */
};

struct rs_limit_changes rs_limit_changes(const struct rs_limits *from, const struct rs_limits *to);

/* Fails, with the reason and a remedy, if we cannot set @port's limits. Writes nothing. */
int rs_limits_check(const struct rs_source_port *port, struct rs_error *err);

/* Whether some of @port's limits are an experiment's, dead or alive. Neither writes anything. */
bool rs_limits_are_borrowed(const struct rs_source_port *port);
void rs_limits_warn_if_borrowed(const struct rs_source_port *port,
				const struct rs_notifier *notifier);

struct rs_lease;

/*
 * Locks @port until the release, and undoes what a dead experiment left. That needs no
 * DCB or privilege. Copies @port, and borrows @notifier. On failure: NULL, with @err set.
 * A limit that is not renewed for @timeout_ms is put back by another process.
 */
struct rs_lease *rs_lease_take(const struct rs_source_port *port, int timeout_ms,
			       const struct rs_notifier *notifier, struct rs_error *err);

/* The port's limits when it was locked. All zeros if that cannot be read. */
struct rs_limits rs_lease_original(const struct rs_lease *lease);

/*
 * Sets @wanted, and reads it back into @applied. Returns -ERANGE if the NIC refused it or holds
 * something else, and then the original limits are back. Any other failure ends the experiment.
 */
int rs_lease_set(struct rs_lease *lease, const struct rs_limits *wanted, struct rs_limits *applied,
		 struct rs_error *err);

/* Keeps a limit on. If it has timed out or lost its watchdog, puts it back and fails. */
int rs_lease_renew(struct rs_lease *lease, struct rs_error *err);

/* Puts back what only we have changed, and prints nothing. */
int rs_lease_restore(struct rs_lease *lease, struct rs_error *err);

/* Fails if someone else has changed a limit since it was last set, or since the port was taken. */
int rs_lease_verify(struct rs_lease *lease, struct rs_error *err);

/* Puts back what only we have changed, and frees. Accepts NULL. */
int rs_lease_release(struct rs_lease *lease, struct rs_error *err);

/*
 * Undoes what a dead experiment left on @port, and reports it. Returns 1 if there was something to
 * report, 0 if not, and -EBUSY while an experiment is running there.
 */
int rs_limits_restore(const struct rs_source_port *port, const struct rs_notifier *notifier,
		      struct rs_error *err);
