/* Changes one setting at a time for an experiment, and always puts it back. See docs/limits.md. */
#pragma once

#include <signal.h>

#include "qos/host_setting.h"

enum { RS_COMMAND_SIZE = 4096, RS_MAX_LEASED_SETTINGS = 32 };

/* Whether an experiment, dead or alive, has something to undo on @port. Neither writes anything. */
bool rs_port_has_journal(const struct rs_source_port *port);
void rs_warn_of_journal(const struct rs_source_port *port, const struct rs_notifier *notifier);
/* Fails if an experiment on @port could not keep its journal. Writes nothing. */
int rs_lease_check(const struct rs_source_port *port, struct rs_error *err);

struct rs_lease;

/*
 * Locks @port until the release, and undoes what a dead experiment left. That needs no
 * DCB or privilege. Copies @port, and borrows @notifier. On failure: NULL, with @err set.
 * A change that is not renewed for @timeout_ms is undone by another process.
 */
struct rs_lease *rs_lease_take(const struct rs_source_port *port, int timeout_ms,
			       const struct rs_notifier *notifier, struct rs_error *err);

/* The port's limits when it was locked. All zeros if that cannot be read. */
struct rs_limits rs_lease_original_limits(const struct rs_lease *lease);

/*
 * Sets @wanted, and reads it back. Returns -ERANGE if the NIC refused it or holds something else,
 * and then the original value is back. Any other failure ends the experiment.
 */
int rs_lease_set(struct rs_lease *lease, const struct rs_host_setting *setting,
		 const union rs_host_value *wanted, struct rs_error *err);

/* A change that the user's shell commands make and reverse. */
struct rs_user_change {
	const char *command, *undo;	   /* Shorter than RS_COMMAND_SIZE. */
	int64_t timeout_ns;		   /* For each. */
	const volatile sig_atomic_t *stop; /* Ends the command, but never the undo. */
};

/* Runs the command. Once that has started, restoring runs the undo, even if this fails. */
int rs_lease_run(struct rs_lease *lease, const struct rs_user_change *change, struct rs_error *err);

/* Keeps a change on. If it has timed out or lost its watchdog, undoes it and fails. */
int rs_lease_renew(struct rs_lease *lease, struct rs_error *err);
/* The same before a step that may block: the next renewal may come @extra_s late. */
int rs_lease_extend(struct rs_lease *lease, uint8_t extra_s, struct rs_error *err);

/* Puts back what only we have changed, and prints nothing. */
int rs_lease_restore(struct rs_lease *lease, struct rs_error *err);

/* Fails if someone else has changed a limit, or a setting that the lease has ever set. */
int rs_lease_verify(struct rs_lease *lease, struct rs_error *err);

/* Puts back what only we have changed, and frees. Accepts NULL. */
int rs_lease_release(struct rs_lease *lease, struct rs_error *err);

/*
 * Undoes what a dead experiment left on @port, and reports it. Returns 1 if there was something to
 * report, 0 if not, and -EBUSY while an experiment is running there.
 */
int rs_restore_port(const struct rs_source_port *port, const struct rs_notifier *notifier,
		    struct rs_error *err);
