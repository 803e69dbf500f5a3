#include "rank_server.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The server reads its counters anew for each client, and on some NICs that is firmware's work. */
enum { MAX_SAMPLED_SENDERS = 64, SPARE_CLIENTS = 16 };

int rs_rank_server_listen(struct rs_rank_server *receiver, const struct rs_fleet_config *config,
			  struct rs_error *err)
{
	int64_t port = config->session.tcp_port;

	if (port)
		port += (int64_t)config->launch.local_rank;
	if (port > UINT16_MAX)
		return rs_refuse(err, "give a lower -p", "-p plus the local rank is past 65535");
	return rs_server_listen(rs_launch_bind(&config->launch), port, &receiver->listener, err);
}

/* Enough for every sender. Host memory keeps its cap, which is half of what there is. */
static struct rs_caps caps_for(int64_t senders)
{
	int64_t clients = senders + SPARE_CLIENTS;

	return (struct rs_caps){
		.clients = clients,
		.total = { .qps = clients * RS_MAX_QPS,
			   .threads = clients * RS_MAX_THREADS,
			   .gpu_bytes = INT64_MAX },
	};
}

/* Ignores the launcher's signals, since its exit would fail the senders. It dies with its rank. */
static int serve(const struct rs_rank_server *receiver, const struct rs_session_config *session,
		 int64_t senders)
{
	static const volatile sig_atomic_t never;
	const struct rs_server_config config = {
		.listener = &receiver->listener,
		.filter = session->local,
		.sysfs = session->sysfs,
		.no_counters = session->no_counters || senders > MAX_SAMPLED_SENDERS,
		.gpu = session->flow.gpu || session->flow.remote_memory != RS_REMOTE_GPU
			       ? session->flow.gpu
			       : RS_PACK_GPU(RS_ANY_GPU, RS_GPU_NEAREST, 0),
		.gpu_dmabuf = session->flow.gpu_dmabuf,
		.caps = caps_for(senders),
		.stop = &never,
	};
	struct rs_error ignored;

	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	/* Listening again lengthens the backlog: all senders come at once. */
	listen(receiver->listener.fd, (int)config.caps.clients);
	return rs_serve(&config, &ignored);
}

static void stop_listening(struct rs_rank_server *receiver)
{
	if (receiver->listener.fd >= 0)
		close(receiver->listener.fd);
	receiver->listener.fd = -1;
}

int rs_rank_server_start(struct rs_rank_server *receiver, const struct rs_session_config *session,
			 int64_t senders, int private_fd, const struct rs_notifier *notifier,
			 struct rs_error *err)
{
	pid_t rank = getpid();

	if (senders && (receiver->process = fork()) == 0) {
		close(private_fd);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(getppid() != rank || serve(receiver, session, senders));
	}
	if (receiver->process < 0)
		return rs_fail(err, errno, "raise the limit on processes (ulimit -u)",
			       "cannot start the receiver's process: %s", strerror(errno));
	stop_listening(receiver);
	if (senders > MAX_SAMPLED_SENDERS && !session->no_counters)
		rs_notify(notifier,
			  "with over %d senders the receiver reads no counters; `rocescope watch` "
			  "there reads them once for all",
			  MAX_SAMPLED_SENDERS);
	return 0;
}

int rs_rank_server_check(struct rs_rank_server *receiver, struct rs_error *err)
{
	int status = 0;

	if (receiver->process <= 0 || waitpid(receiver->process, &status, WNOHANG) == 0)
		return 0;
	receiver->process = 0;
	return rs_fail(err, ECHILD, "try `rocescope serve` on that host, and look in its dmesg",
		       "its receiver's process ended: %s",
		       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it could not serve");
}

void rs_rank_server_close(struct rs_rank_server *receiver)
{
	stop_listening(receiver);
	if (receiver->process <= 0)
		return;
	kill(receiver->process, SIGKILL);
	waitpid(receiver->process, NULL, 0);
}
