#include "watchdog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "undo.h"

/* How long a full pipe or a stopped terminal may block its final messages. */
enum { OUTPUT_TIMEOUT_S = 5 };

static void close_other_files(int socket, int lock)
{
	DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;

	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && fd != socket && fd != lock && fd != STDERR_FILENO &&
		    fd != dirfd(folder))
			close(fd);
	}
	closedir(folder);
}

/* Both names that pkill matches, so that a kill by our name or command line spares it. */
static void rename_process(void)
{
	static const char name[] = "limit-guardian";
	FILE *line = fopen("/proc/self/cmdline", "re");
	size_t size = 0;

	prctl(PR_SET_NAME, name);
	if (!line)
		return;
	while (getc(line) != EOF)
		size++;
	fclose(line);
	/* This is argv[0], and the other arguments follow it in memory. */
	memset(program_invocation_name, 0, size);
	snprintf(program_invocation_name, size, "%s", name);
}

/* After the fork it seems as large as we are, so it would be killed next. Only root may set it. */
static void exempt_from_oom_killer(void)
{
	FILE *score = fopen("/proc/self/oom_score_adj", "we");

	if (!score)
		return;
	fputs("-1000", score);
	fclose(score);
}

static void set_output_timeout(void)
{
	sigset_t timer;

	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	/* Ignoring it drops one that is pending. */
	signal(SIGALRM, SIG_IGN);
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &timer, NULL);
	alarm(OUTPUT_TIMEOUT_S);
}

/* Returns when the experiment has died, or true when its renewals have stopped. */
static bool times_out(int socket, int timeout_ms)
{
	struct pollfd renewal = { .fd = socket, .events = POLLIN };
	uint8_t extra_s = 0;

	do {
		if (TEMP_FAILURE_RETRY(poll(&renewal, 1, timeout_ms + 1000 * extra_s)) == 0)
			return true;
	} while (TEMP_FAILURE_RETRY(read(socket, &extra_s, 1)) > 0);
	return false;
}

/* Runs with every signal blocked. It never touches verbs, and _exit() flushes nothing of ours. */
static _Noreturn void run_watchdog(const struct rs_nic *nic, int socket, int lock, int timeout_ms,
				   const struct rs_notifier *notifier)
{
	struct rs_undone undone = { 0 };
	struct rs_error err;
	bool timed_out;
	int ret;

	setsid();
	rename_process();
	close_other_files(socket, lock);
	exempt_from_oom_killer();
	timed_out = write(socket, "", 1) == 1 && times_out(socket, timeout_ms);
	/* First, so that a renewal that succeeds proves that the change was still on. */
	close(socket);
	ret = rs_undo_leftovers(nic, &undone, &err);
	close(lock);
	set_output_timeout();
	rs_report_undone(nic, &undone, timed_out ? "stalled" : "dead", notifier);
	if (ret < 0)
		rs_notify(notifier, "%s; %s", err.cause, err.remedy);
	_exit(ret <= 0);
}

static int cannot_start(int code, struct rs_error *err)
{
	return rs_fail(err, code, "check the limits on processes and files (ulimit -u, ulimit -n)",
		       "cannot start the process that guards the settings: %s", strerror(code));
}

static int start(struct rs_watchdog *watchdog, const struct rs_nic *nic, int lock,
		 const struct rs_notifier *notifier, struct rs_error *err)
{
	sigset_t all, before;
	int ends[2], code;
	char ready;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return cannot_start(errno, err);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = fork();
	code = pid < 0 ? errno : ECHILD;
	if (pid == 0) {
		close(ends[0]);
		run_watchdog(nic, ends[1], lock, watchdog->timeout_ms, notifier);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return cannot_start(code, err);
	}
	watchdog->pid = pid;
	watchdog->socket = ends[0];
	return TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1 ? 0 : cannot_start(code, err);
}

/* Forgets one that has died, whose number may go to another process. */
static bool is_alive(struct rs_watchdog *watchdog)
{
	if (watchdog->pid && waitpid(watchdog->pid, NULL, WNOHANG) != 0) {
		close(watchdog->socket);
		watchdog->pid = 0;
	}
	return watchdog->pid != 0;
}

int rs_watchdog_ensure(struct rs_watchdog *watchdog, const struct rs_nic *nic, int lock,
		       const struct rs_notifier *notifier, struct rs_error *err)
{
	return is_alive(watchdog) ? 0 : start(watchdog, nic, lock, notifier, err);
}

bool rs_watchdog_renew(const struct rs_watchdog *watchdog, uint8_t extra_s)
{
	return watchdog->pid &&
	       send(watchdog->socket, &extra_s, 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

bool rs_watchdog_has_undone(struct rs_watchdog *watchdog, int64_t timeout_ns)
{
	int64_t end_ns = rs_now_ns() + timeout_ns;
	siginfo_t end = { 0 };

	while (watchdog->pid && rs_now_ns() < end_ns &&
	       waitid(P_PID, (id_t)watchdog->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	       !end.si_pid)
		rs_sleep_ns(10 * RS_MS);
	rs_watchdog_stop(watchdog);
	return end.si_code == CLD_EXITED && end.si_status == 0;
}

void rs_watchdog_stop(struct rs_watchdog *watchdog)
{
	if (!is_alive(watchdog))
		return;
	kill(watchdog->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(watchdog->pid, NULL, 0));
	close(watchdog->socket);
	watchdog->pid = 0;
}
