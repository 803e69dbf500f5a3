/* Runs a user's shell command so that whoever undoes it later can first see to its end. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "watchdog.h"

/* The start time tells it from a later process with its number. */
struct rs_process {
	pid_t pid; /* 0 for none. It leads a session of its own. */
	int64_t start_ticks;
};

struct rs_shell {
	const char *text, *directory;
	int64_t timeout_ns;
	const volatile sig_atomic_t *stop;  /* Ends it early; may be NULL. */
	const struct rs_watchdog *watchdog; /* Renewed meanwhile; may be NULL. */

	struct rs_process process;
	int start_socket, output;
};

/* Makes the process, which runs nothing yet: there is time to save it in the journal. */
int rs_shell_create(struct rs_shell *shell, struct rs_error *err);
/* One of these two follows. Running fails unless the command ends in time, with status 0. */
int rs_shell_run(struct rs_shell *shell, struct rs_error *err);
void rs_shell_cancel(struct rs_shell *shell);

/* Gives a command that may still be running some seconds to finish, and then kills its group. */
void rs_end_process(struct rs_process process, const struct rs_watchdog *watchdog);
