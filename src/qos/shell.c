#include "shell.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#define POLL_NS (5 * RS_MS)
/* Killing ssh does not stop what it began on a switch, which could then come after the undo. */
#define FINISH_NS (5 * RS_SECOND)
#define SIGNAL_NS RS_SECOND
enum { MAX_OUTPUT_BYTES = 1 << 20, QUOTED_BYTES = 200 };

/* When it started, or 0 if it has ended. */
static int64_t start_ticks_of(pid_t pid)
{
	enum { STATE_FIELD = 3, START_FIELD = 22 };
	char line[1024];
	const char *field;

	rs_read_line(rs_path("/proc/%d/stat", pid).text, line, sizeof(line));
	field = strrchr(line, ')');
	if (!field || strncmp(field, ") Z", 3) == 0)
		return 0;
	for (int i = STATE_FIELD; field && i <= START_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field ? strtoll(field, NULL, 10) : 0;
}

static bool is_running(struct rs_process process)
{
	return process.pid > 1 && process.start_ticks &&
	       start_ticks_of(process.pid) == process.start_ticks;
}

static void pause_briefly(const struct rs_watchdog *watchdog)
{
	if (watchdog)
		rs_watchdog_renew(watchdog, 0);
	rs_sleep_ns(POLL_NS);
}

static bool ends_within(struct rs_process process, int64_t timeout_ns,
			const struct rs_watchdog *watchdog)
{
	for (int64_t end_ns = rs_now_ns() + timeout_ns; is_running(process);
	     pause_briefly(watchdog))
		if (rs_now_ns() > end_ns)
			return false;
	return true;
}

/* SIGKILL follows in any case, for children that outlive the shell. */
static void kill_group(struct rs_process process, const struct rs_watchdog *watchdog)
{
	kill(-process.pid, SIGTERM);
	ends_within(process, SIGNAL_NS, watchdog);
	kill(-process.pid, SIGKILL);
	ends_within(process, SIGNAL_NS, watchdog);
}

void rs_end_process(struct rs_process process, const struct rs_watchdog *watchdog)
{
	if (!ends_within(process, FINISH_NS, watchdog))
		kill_group(process, watchdog);
}

/* It has no terminal: Ctrl-C must not stop an undo, and the watchdog could not give it one. */
static _Noreturn void become_shell(const struct rs_shell *shell, int start_socket)
{
	sigset_t none;
	char byte;

	setsid();
	for (int number = 1; number < NSIG; number++) {
		/* Ignoring it drops one that is pending. */
		signal(number, SIG_IGN);
		signal(number, SIG_DFL);
	}
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (read(start_socket, &byte, 1) == 1 && dup2(shell->output, STDERR_FILENO) >= 0 &&
	    dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 && close(STDIN_FILENO) <= 0 &&
	    open("/dev/null", O_RDONLY) == STDIN_FILENO &&
	    (chdir(shell->directory) == 0 || chdir("/") == 0))
		execl("/bin/sh", "sh", "-c", "--", shell->text, (char *)NULL);
	_exit(127);
}

int rs_shell_create(struct rs_shell *shell, struct rs_error *err)
{
	int ends[2] = { -1, -1 }, code;
	pid_t pid = -1;

	/* If our parent left it ignored, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	/* In memory, so that neither a stopped terminal nor a hung disk can block the command. */
	shell->output = memfd_create("output", MFD_CLOEXEC);
	if (shell->output >= 0 && fcntl(shell->output, F_SETFL, O_APPEND) == 0 &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0)
		pid = fork();
	code = errno;
	if (pid == 0) {
		close(ends[0]);
		become_shell(shell, ends[1]);
	}
	if (ends[1] >= 0)
		close(ends[1]);
	shell->start_socket = ends[0];
	shell->process = (struct rs_process){ pid, start_ticks_of(pid) };
	if (pid > 0)
		return 0;
	rs_shell_cancel(shell);
	return rs_fail(err, code, "check the limits on processes and files (ulimit -u, ulimit -n)",
		       "cannot start a shell: %s", strerror(code));
}

void rs_shell_cancel(struct rs_shell *shell)
{
	if (shell->start_socket >= 0)
		close(shell->start_socket);
	if (shell->output >= 0)
		close(shell->output);
	if (shell->process.pid > 0)
		TEMP_FAILURE_RETRY(waitpid(shell->process.pid, NULL, 0));
}

/* ", saying: TEXT" with the last line of the output, or nothing. */
static struct rs_qos_text last_line(int output)
{
	struct rs_qos_text out = { "" };
	char tail[QUOTED_BYTES + 1], line[sizeof(tail)];
	off_t size = lseek(output, 0, SEEK_END);
	ssize_t length =
		pread(output, tail, QUOTED_BYTES, size > QUOTED_BYTES ? size - QUOTED_BYTES : 0);
	const char *newline;

	while (length > 0 && strchr("\r\n ", tail[length - 1]))
		length--;
	if (length <= 0)
		return out;
	tail[length] = '\0';
	newline = strrchr(tail, '\n');
	rs_copy_printable(line, sizeof(line), newline ? newline + 1 : tail);
	rs_append(out.text, sizeof(out.text), ", saying: %s", line);
	return out;
}

static int await(const struct rs_shell *shell, struct rs_error *err)
{
	int64_t end_ns = rs_now_ns() + shell->timeout_ns;
	char shown[QUOTED_BYTES];
	int status = -1;

	rs_copy_printable(shown, sizeof(shown), shell->text);
	for (; waitpid(shell->process.pid, &status, WNOHANG) == 0; pause_briefly(shell->watchdog)) {
		if (shell->stop && *shell->stop) {
			rs_end_process(shell->process, shell->watchdog);
			return rs_fail(err, EINTR, NULL, "interrupted");
		}
		if (rs_now_ns() > end_ns) {
			kill_group(shell->process, shell->watchdog);
			return rs_fail(err, ETIMEDOUT, "raise --command-timeout if it needs longer",
				       "`%s` was killed after %s%s", shown,
				       rs_format_seconds(rs_seconds(shell->timeout_ns)).text,
				       last_line(shell->output).text);
		}
		if (lseek(shell->output, 0, SEEK_END) > MAX_OUTPUT_BYTES &&
		    ftruncate(shell->output, 0) != 0)
			end_ns = 0;
	}
	if (status == 0)
		return 0;
	return rs_fail(err, EIO, "try it by hand; it must work without a terminal or a password",
		       "`%s` ended with %s %d%s", shown, WIFEXITED(status) ? "status" : "signal",
		       WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
		       last_line(shell->output).text);
}

int rs_shell_run(struct rs_shell *shell, struct rs_error *err)
{
	int ret;

	send(shell->start_socket, "", 1, MSG_NOSIGNAL);
	ret = await(shell, err);
	/* Not waiting: one that is stuck in a driver survives even SIGKILL. */
	waitpid(shell->process.pid, NULL, WNOHANG);
	close(shell->start_socket);
	close(shell->output);
	return ret;
}
