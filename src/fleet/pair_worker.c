#include "pair_worker.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "base/scratch_folder.h"
#include "pair_jobs.h"

typedef int job_function(struct rs_pair_job *job, struct rs_error *err);

/* Its last message is "end", with any failure. */
static _Noreturn void be_job(job_function *work, struct rs_pair_job *job, pid_t rank)
{
	struct rs_error why;
	json_t *failure;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != rank)
		_exit(1);
	failure = work(job, &why) ? rs_error_to_json(&why) : NULL;
	_exit(rs_channel_send(&job->channel,
			      json_pack("{ss so*}", "type", "end", "failure", failure), &why) != 0);
}

/* Passes the job's messages on to rank 0, until it ends or rank 0 gives another order. */
static int relay(struct rs_leader_client *client, struct rs_channel *job, struct rs_error *err)
{
	while (!client->order && !*client->config->session.stop) {
		json_t *message, *failure;

		if (rs_channel_receive(job, 0, &message, err))
			return rs_fail(err, ECHILD, "look in that host's dmesg",
				       "the process that used the port has died");
		if (!message) {
			rs_leader_client_await(client, job->fd);
		} else if (!rs_message_is(message, "end")) {
			rs_leader_client_post(client, message);
		} else {
			failure = json_object_get(message, "failure");
			if (failure)
				rs_error_from_json(failure, err);
			json_decref(message);
			return failure ? -err->code : 0;
		}
	}
	return 0;
}

static int run_job(const struct rs_pair_worker *worker, job_function *work, struct rs_pair_job *job,
		   struct rs_error *err)
{
	struct rs_leader_client *client = worker->client;
	pid_t rank = getpid(), process;
	int ends[2], ret;

	job->config = client->config;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return rs_fail(err, errno, "raise the limit on open files (ulimit -n)",
			       "cannot open a socket: %s", strerror(errno));
	process = fork();
	ret = process < 0 ? rs_fail(err, errno, "raise the limit on processes (ulimit -u)",
				    "cannot start a process: %s", strerror(errno))
			  : 0;
	close(ends[!process]);
	job->channel = rs_channel_open(ends[!!process], client->config->wait_ns);
	if (!process) {
		close(client->channel.fd);
		be_job(work, job, rank);
	}
	if (process > 0) {
		ret = relay(client, &job->channel, err);
		/* A result goes first: the kernel takes a while to free a process. */
		rs_leader_client_flush(client);
		kill(process, SIGKILL);
		waitpid(process, NULL, 0);
	}
	rs_channel_close(&job->channel);
	return *client->config->session.stop ? 0 : ret;
}

void rs_pair_worker_describe(const struct rs_pair_worker *worker)
{
	struct rs_error why;

	if (run_job(worker, rs_describe_port, &(struct rs_pair_job){ .session = *worker->session },
		    &why))
		rs_leader_client_post(worker->client,
				      json_pack("{ss so}", "type", "notice", "text",
						json_sprintf("doctor did not run: %s", why.cause)));
}

/* Against the rank's own server, so that no port's check depends on another port. */
static int check_port(const struct rs_pair_worker *worker, struct rs_error *err)
{
	const char *bind = rs_launch_bind(&worker->client->config->launch);
	struct rs_pair_job job = { .session = *worker->session };

	job.session.host = bind ? bind : RS_LOOPBACK;
	job.session.tcp_port = worker->receiver->listener.port;
	return run_job(worker, rs_preview_port, &job, err);
}

/* It is recorded on this host's own disk: a shared one would have every flow's writes at once. */
static int send_flow(const struct rs_pair_worker *worker, const json_t *order, struct rs_error *err)
{
	const json_t *target = json_object_get(order, "target");
	struct rs_pair_job job = { .session = *worker->session, .order = order };
	struct rs_scratch_folder folder = { 0 };
	int ret;

	job.session.host = rs_json_get_word(target, "address", worker->leader);
	job.session.temporary_server = true;
	job.session.folder = folder.path.text;
	if (rs_get_integer(target, "tcp_port", 1, UINT16_MAX, &job.session.tcp_port, err) ||
	    rs_scratch_folder_create(&folder, err))
		return -err->code;
	ret = run_job(worker, rs_measure_flow, &job, err);
	rs_scratch_folder_remove(&folder);
	if (ret)
		rs_leader_client_post(worker->client,
				      json_pack("{ss sO? so}", "type", "result", "round",
						json_object_get(order, "round"), "failure",
						rs_json_text(err->cause)));
	return 0;
}

int rs_pair_worker_run(const struct rs_pair_worker *worker, struct rs_error *err)
{
	struct rs_leader_client *client = worker->client;
	int ret = check_port(worker, err);

	if (!ret)
		rs_leader_client_post(client, json_pack("{ss}", "type", "ready"));
	while (!ret && !*worker->session->stop) {
		json_t *order = client->order;

		client->order = NULL;
		if (rs_message_is(order, "flow"))
			ret = send_flow(worker, order, err);
		else
			rs_leader_client_await(client, -1);
		json_decref(order);
		if (!ret)
			ret = rs_rank_server_check(worker->receiver, err);
	}
	return ret;
}
