#include "control/server.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "control/protocol.h"
#include "messages.h"
#include "tcp.h"
#include "visit.h"

enum { TURN_MS = 200 };

#define FAREWELL_NS (2 * RS_SECOND)

struct children {
	pid_t pids[RS_MAX_CLIENTS];
	size_t count;
};

static void reap(struct children *children, const struct rs_notifier *notifier)
{
	for (size_t i = children->count; i-- > 0;) {
		int status = 0;

		if (waitpid(children->pids[i], &status, WNOHANG) == 0)
			continue;
		if (WIFSIGNALED(status))
			rs_notify(notifier, "a client's process died: %s",
				  strsignal(WTERMSIG(status)));
		children->pids[i] = children->pids[--children->count];
	}
}

static void turn_away(int fd, const struct rs_error *why, const struct rs_notifier *notifier)
{
	struct rs_channel channel = rs_channel_open(fd, RS_SECOND);
	struct rs_error ignored;

	rs_notify(notifier, "turned a client away: %s", why->cause);
	rs_channel_send(&channel, rs_error_to_json(why), &ignored);
	rs_channel_close(&channel);
}

/* Returns true in the new process, once its visit is over. */
static bool admit(int listener, struct children *children, const struct rs_server_config *config)
{
	int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	pid_t parent = getpid(), child;
	struct rs_error why;

	if (fd < 0)
		return false;
	if (children->count == RS_MAX_CLIENTS) {
		rs_fail(&why, EBUSY, "wait for one to finish, or start a second server with -p",
			"it already has %d clients", RS_MAX_CLIENTS);
		turn_away(fd, &why, &config->notifier);
		return false;
	}
	child = fork();
	if (child < 0) {
		rs_fail(&why, errno, "raise the server's limit on processes (ulimit -u)",
			"it cannot start a process: %s", strerror(errno));
		turn_away(fd, &why, &config->notifier);
	} else if (child > 0) {
		children->pids[children->count++] = child;
		close(fd);
	} else {
		close(listener);
		/* Killing the server must end its traffic, not leave it to orphans. */
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		if (getppid() == parent)
			rs_serve_visit(fd, config);
	}
	return child == 0;
}

static int check_ports(const struct rs_server_config *config, char *names, size_t size,
		       struct rs_error *err)
{
	struct rs_queue ports = RS_QUEUE_OF(struct rs_port);
	int ret = rs_ports_scan(&ports, err);

	if (!ret)
		ret = rs_ports_select(&ports, &config->filter, "this host", err);
	rs_ports_describe(&ports, names, size);
	rs_queue_free(&ports);
	return ret;
}

/* Those that are still there afterwards die with us. */
static void send_children_home(struct children *children, const struct rs_notifier *notifier)
{
	int64_t deadline_ns = rs_now_ns() + FAREWELL_NS;

	for (size_t i = 0; i < children->count; i++)
		kill(children->pids[i], SIGTERM);
	while (children->count && rs_now_ns() < deadline_ns) {
		rs_sleep_ns(10 * RS_MS);
		reap(children, notifier);
	}
}

int rs_serve(const struct rs_server_config *config, struct rs_error *err)
{
	struct children children = { 0 };
	char names[768];
	int listener = check_ports(config, names, sizeof(names), err);

	if (!listener)
		listener = rs_tcp_listen(config->bind, config->tcp_port, err);
	if (listener < 0)
		return listener;
	rs_notify(&config->notifier, "listening on TCP port %u for %s",
		  rs_tcp_own_name(listener).port, names);
	while (!*config->stop) {
		struct pollfd wanted = { .fd = listener, .events = POLLIN };
		bool knocked = poll(&wanted, 1, TURN_MS) > 0;

		reap(&children, &config->notifier);
		if (knocked && admit(listener, &children, config))
			return 0;
	}
	close(listener);
	send_children_home(&children, &config->notifier);
	return 0;
}
