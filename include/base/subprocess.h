/* Runs another program, without a shell and with a timeout, and collects what it prints. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct rs_subprocess {
	const char *const *argv; /* Ends with NULL. The first is looked up in PATH. */
	const char *folder;	 /* Where it runs; NULL for here. */
	int timeout_ms;
	bool with_stderr; /* Otherwise that stays ours. */
};

struct rs_subprocess_output {
	char *bytes; /* Ends with a NUL. The caller frees it, also after a failure. */
	size_t size;
	int status; /* From waitpid(). */
};

/*
 * Returns 0 if the program ran, or an errno value: ENOENT if it cannot be run, ETIMEDOUT if it was
 * killed. A signal that we catch meanwhile leaves it 2 s at most.
 */
int rs_subprocess_run(const struct rs_subprocess *process, struct rs_subprocess_output *output);
