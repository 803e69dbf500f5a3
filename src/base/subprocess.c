#include "base/subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_AFTER_SIGNAL_MS = 2000, STEP_MS = 10 };
/* The shell's convention. */
enum { CANNOT_RUN_STATUS = 127 };

static _Noreturn void exec_program(const struct rs_subprocess *process, int out)
{
	/* Its own group, so that the Ctrl-C or hangup that ended the run does not end it too. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	if (process->with_stderr)
		dup2(out, STDERR_FILENO);
	if (!process->folder || chdir(process->folder) == 0)
		execvp(process->argv[0], (char *const *)process->argv);
	_exit(CANNOT_RUN_STATUS);
}

/*
 * False if time runs out. It is counted in steps, so that a pause by Ctrl-Z uses none, and output
 * counts as time too, so that it cannot go on for ever.
 */
static bool collect(pid_t child, int in, int timeout_ms, FILE *copy, int *status)
{
	struct pollfd wanted = { .fd = in, .events = POLLIN };
	char block[BUFSIZ];

	for (int left_ms = timeout_ms; left_ms > 0;) {
		int ready = poll(&wanted, 1, STEP_MS);
		ssize_t size = ready > 0 ? read(in, block, sizeof(block)) : 0;

		if (size > 0)
			fwrite(block, 1, (size_t)size, copy);
		else if (ready > 0)
			wanted.fd = -1;
		left_ms -= ready > 0 ? 1 : STEP_MS;
		if (ready < 0)
			left_ms = MIN(left_ms, TIMEOUT_AFTER_SIGNAL_MS);
		if (wanted.fd < 0 && waitpid(child, status, WNOHANG) == child)
			return true;
	}
	return false;
}

int rs_subprocess_run(const struct rs_subprocess *process, struct rs_subprocess_output *output)
{
	FILE *copy = open_memstream(&output->bytes, &output->size);
	int ends[2] = { -1, -1 };
	pid_t child = copy && pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	int code = child < 0 ? errno : 0;

	if (child == 0)
		exec_program(process, ends[1]);
	close(ends[1]);
	if (!code && !collect(child, ends[0], process->timeout_ms, copy, &output->status)) {
		/* Not waited for: one that is stuck in the kernel would not end. */
		kill(-child, SIGKILL);
		code = ETIMEDOUT;
	}
	close(ends[0]);
	if (copy && (ferror(copy) | fclose(copy)) && !code)
		code = ENOMEM;
	if (!code && WIFEXITED(output->status) && WEXITSTATUS(output->status) == CANNOT_RUN_STATUS)
		code = ENOENT;
	return code;
}
