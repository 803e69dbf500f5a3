#include "serve/server.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client_session.h"
#include "control/protocol.h"
#include "control/tcp.h"

#define CHILD_EXIT_NS (2 * RS_SECOND)

struct child {
	pid_t pid;
	struct in6_addr client;
	struct rs_account account;
};

struct server {
	struct rs_server_config config;
	struct rs_listener listener;
	struct rs_quota *quota;
	struct rs_server_log *log;
	struct rs_pending_clients *pending;
	struct rs_queue children;
	/* Of the sessions that reached a setup. */
	int64_t last_end_ns;
	struct in6_addr last_client;
	bool any_failed;
};

static void on_child_exit(struct server *server, struct child *child, int status)
{
	if (WIFSIGNALED(status) && !*server->config.stop)
		rs_log(server->log, RS_LOG_RUNS, &child->client, "its process died: %s",
		       strsignal(WTERMSIG(status)));
	if (rs_account_has_setup(child->account)) {
		server->last_end_ns = rs_now_ns();
		server->last_client = child->client;
		server->any_failed |= status != 0;
	}
	rs_account_close(child->account);
}

static void reap(struct server *server)
{
	struct child *children = rs_queue_at(&server->children, 0);
	siginfo_t ended = { 0 };

	/* One check for all. It reaps none, since our caller may have children too. */
	if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid)
		return;
	for (size_t i = server->children.count; i-- > 0;) {
		int status = 0;

		if (waitpid(children[i].pid, &status, WNOHANG) == 0)
			continue;
		on_child_exit(server, &children[i], status);
		children[i] = children[--server->children.count];
	}
}

static _Noreturn void run_session(struct server *server, const struct rs_pending_client *waiting,
				  struct rs_account account, pid_t parent)
{
	struct rs_pending_client client = *waiting;

	close(server->listener.fd);
	rs_pending_clients_destroy(server->pending, waiting);
	rs_queue_free(&server->children);
	/* Killing the server must end its traffic, not leave it to orphans. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	exit(getppid() != parent ||
	     rs_serve_session(&client, &server->config, account, server->log));
}

/* A command may connect again, as a sweep does, but only from its own host. */
static bool has_another_client(const struct server *server, const struct in6_addr *address)
{
	return server->children.count ||
	       (server->last_end_ns && !IN6_ARE_ADDR_EQUAL(&server->last_client, address));
}

static int admit(void *context, const struct rs_pending_client *client, struct rs_error *err)
{
	struct server *server = context;
	struct child child = { .client = client->address }, *kept;
	pid_t parent = getpid();

	if (client->handshake.load_only && has_another_client(server, &client->address))
		return rs_fail(err, EBUSY,
			       "copy its token here, as its log says, or start another server",
			       "it has a client already, and takes only one without the token");
	if (rs_account_open(server->quota, &child.account, err))
		return -err->code;
	if (!rs_queue_push(&server->children, &child)) {
		rs_account_close(child.account);
		return rs_out_of_memory(err);
	}
	kept = rs_queue_at(&server->children, server->children.count - 1);
	/* Or the new process would write what is buffered a second time. */
	fflush(NULL);
	kept->pid = fork();
	if (kept->pid == 0)
		run_session(server, client, child.account, parent);
	if (kept->pid > 0)
		return 0;
	server->children.count--;
	rs_account_close(child.account);
	return rs_fail(err, errno, "raise the server's limit on processes (ulimit -u)",
		       "it cannot start a process: %s", strerror(errno));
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
	if (!ret || !config->wait_for_ports)
		return ret;
	snprintf(names, size, "ports that are not up yet: %.512s", err->cause);
	return 0;
}

/* Then gives them a moment to end. */
static void signal_children(struct server *server, int number)
{
	int64_t deadline_ns = rs_now_ns() + CHILD_EXIT_NS;
	const struct child *child;

	for (size_t i = 0; (child = rs_queue_at(&server->children, i)); i++)
		kill(child->pid, number);
	while (server->children.count && rs_now_ns() < deadline_ns) {
		rs_sleep_ns(10 * RS_MS);
		reap(server);
	}
}

static bool has_served_a_command(const struct server *server)
{
	const struct child *child;

	if (!server->last_end_ns)
		return false;
	for (size_t i = 0; (child = rs_queue_at(&server->children, i)); i++)
		if (rs_account_has_setup(child->account))
			return false;
	return !rs_quota_expects_more(server->quota) ||
	       rs_now_ns() - server->last_end_ns >
		       rs_server_limit_ns(&server->config, RS_CLIENT_IDLE_NS);
}

int rs_server_listen(const char *bind, int64_t tcp_port, struct rs_listener *listener,
		     struct rs_error *err)
{
	listener->fd = rs_tcp_listen(bind, tcp_port, err);
	if (listener->fd < 0)
		return listener->fd;
	listener->port = rs_tcp_own_name(listener->fd).port;
	return 0;
}

static const char *who_is_served(const struct rs_server_config *config)
{
	if (config->load_without_token)
		return "a client without the token gets the load, but no facts, QoS or counters";
	return rs_token_is_set() ? "clients need the token"
				 : "there is no token: anyone who reaches that port is served";
}

static int start(struct server *server, struct rs_error *err)
{
	const struct rs_server_config *config = &server->config;
	char names[768];

	if (check_ports(config, names, sizeof(names), err))
		return -err->code;
	if (rs_token_ensure(err)) {
		if (!config->load_without_token)
			return -err->code;
		rs_notify(&config->notifier, "%s", err->cause);
	}
	if (!config->listener &&
	    rs_server_listen(config->bind, config->tcp_port, &server->listener, err))
		return -err->code;
	server->quota = rs_quota_create(&config->caps, err);
	if (server->quota)
		server->log = rs_server_log_create(&config->notifier, err);
	if (server->log)
		server->pending = rs_pending_clients_create(
			&(struct rs_pending_clients_config){
				server->listener.fd, rs_server_limit_ns(config, RS_HANDSHAKE_NS),
				server->log, admit, server, config->load_without_token },
			err);
	if (!server->pending)
		return -err->code;
	rs_notify(&config->notifier, "listening on TCP port %u for %s", server->listener.port,
		  names);
	rs_notify(&config->notifier, "%s", who_is_served(config));
	rs_token_log_copy_command(&config->notifier);
	rs_token_warn(&config->notifier);
	if (config->table_printer.listening)
		config->table_printer.listening(config->table_printer.context);
	return 0;
}

static void shut_down(struct server *server)
{
	if (server->listener.fd >= 0)
		close(server->listener.fd);
	rs_pending_clients_destroy(server->pending, NULL);
	signal_children(server, SIGTERM);
	signal_children(server, SIGKILL);
	if (server->log)
		rs_server_log_report_dropped(server->log, true);
	rs_queue_free(&server->children);
	rs_server_log_destroy(server->log);
	rs_quota_destroy(server->quota);
}

int rs_serve(const struct rs_server_config *config, struct rs_error *err)
{
	struct server server = {
		.config = *config,
		.listener = config->listener ? *config->listener : (struct rs_listener){ .fd = -1 },
		.children = RS_QUEUE_OF(struct child),
	};
	int ret = start(&server, err);

	while (!ret && !*config->stop && !(config->once && has_served_a_command(&server))) {
		rs_pending_clients_poll(server.pending);
		reap(&server);
		rs_server_log_report_dropped(server.log, false);
	}
	shut_down(&server);
	if (!ret && config->once && server.any_failed)
		return rs_fail(err, EREMOTEIO, "see the reason above, and what the client printed",
			       "the client's run failed");
	return ret;
}
