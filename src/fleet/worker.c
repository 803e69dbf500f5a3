/* One rank's work: it joins, receives, sends or watches, and stays until rank 0 lets it go. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "fleet/folder.h"
#include "leader_client.h"
#include "pair_worker.h"
#include "rank_ports.h"
#include "rank_server.h"
#include "watch/watch.h"

/* After a signal: for its senders to stop cleanly, and for rank 0 to report. */
#define LINGER_NS (2 * RS_SECOND)
/* Without rank 0, its senders are stopping too. */
#define ORPHAN_LINGER_NS RS_SECOND

struct worker {
	const struct rs_fleet_config *config;
	struct rs_session_config session;
	struct rs_leader_client client;
	struct rs_rank_server receiver;
	struct rs_row_listener listener;
	const char *leader;

	struct rs_listed_port rail;
	struct rs_queue watched;
	int64_t start_utc_ns;
	bool recorded;
};

static void pass_notice(void *context, const char *text)
{
	struct worker *worker = context;

	rs_leader_client_post(&worker->client,
			      json_pack("{ss so}", "type", "notice", "text", rs_json_text(text)));
}

static void ignore_row(void *context, const struct rs_recorded_row *row)
{
	(void)context, (void)row;
}

static json_t *failure_to_json(const struct rs_error *err)
{
	json_t *failure = rs_error_to_json(err);

	json_object_set_new(failure, "bad_input", json_boolean(err->bad_input));
	return failure;
}

/* The kernel's boot id tells apart hosts that have one name. */
static json_t *port_set_id(const struct rs_fleet_config *config)
{
	const struct rs_session_config *session = &config->session;
	char boot[64] = "", tree[PATH_MAX];

	rs_read_line("/proc/sys/kernel/random/boot_id", boot, sizeof(boot));
	return rs_json_text(rs_path("%s %s %d %.128s %s", boot, config->launch.host,
				    (int)session->local.port,
				    session->local.device ? session->local.device : "",
				    session->sysfs && realpath(session->sysfs, tree) ? tree : "")
				    .text);
}

static int find_ports(struct worker *worker, struct rs_error *err)
{
	const struct rs_fleet_config *config = worker->config;
	int ret;

	if (config->pattern == RS_WATCH)
		return rs_choose_watched(config, &worker->watched, err);
	ret = rs_choose_rail(config, &worker->rail, err);
	worker->session.local.device = worker->rail.device[0] ? worker->rail.device : NULL;
	if (ret)
		return ret;
	worker->session.local.port = worker->rail.number;
	return config->session.host ? 0 : rs_rank_server_listen(&worker->receiver, config, err);
}

/* A rank without ports joins all the same, so that rank 0 can say why it takes no part. */
static int join(struct worker *worker, struct rs_error *err)
{
	struct rs_error why;
	bool failed = find_ports(worker, &why) != 0;
	json_t *details = json_pack("{so ss si si so*}", "place", port_set_id(worker->config),
				    "device", worker->rail.device, "port", (int)worker->rail.number,
				    "tcp_port", (int)worker->receiver.listener.port, "failure",
				    failed ? failure_to_json(&why) : NULL);
	int ret = rs_join(worker->config, details, &worker->client.channel, &worker->leader, err);

	json_decref(details);
	return ret;
}

static int name_folder(struct worker *worker, size_t index, struct rs_error *err)
{
	const struct rs_listed_port *port = rs_queue_at(&worker->watched, index);
	struct rs_upload *upload = &worker->client.uploads[index];
	const char *parent = worker->config->session.folder;
	char name[RS_RANK_FOLDER_SIZE] = "";
	size_t plain;

	rs_append(name, sizeof(name), RS_RANK_PREFIX "%zu", worker->config->launch.rank);
	if (port)
		rs_append(name, sizeof(name), "-%s-%u", port->device, port->number);
	while (name[plain = strspn(name, RS_FOLDER_CHARACTERS)])
		name[plain] = '_';
	if (!parent)
		parent = rs_json_get_word(worker->client.part, "folder", NULL);
	if (!parent)
		return rs_refuse(err, "give all ranks the same --out", "only rank 0 has --out");
	upload->index = (int)index;
	upload->folder = rs_path("%s/%s", parent, name);
	return rs_check_folder_is_free(upload->folder.text, err);
}

static int name_folders(struct worker *worker, struct rs_error *err)
{
	struct rs_leader_client *client = &worker->client;
	size_t count = MAX(worker->watched.count, 1);

	client->uploads = calloc(count, sizeof(*client->uploads));
	if (!client->uploads)
		return rs_out_of_memory(err);
	for (; client->upload_count < count; client->upload_count++)
		if (name_folder(worker, client->upload_count, err))
			return -err->code;
	return 0;
}

static void send_ready(struct worker *worker)
{
	struct rs_leader_client *client = &worker->client;
	json_t *folders = json_array();

	for (size_t i = 0; i < client->upload_count; i++)
		json_array_append_new(folders,
				      json_string(basename(client->uploads[i].folder.text)));
	rs_leader_client_post(client, json_pack("{ss so}", "type", "ready", "folders", folders));
}

/* Every sender has looked at its ports by now, so none takes another for foreign traffic. */
static int agree_on_start(void *context, int64_t *origin_ns, struct rs_error *err)
{
	struct worker *worker = context;
	struct rs_leader_client *client = &worker->client;

	send_ready(worker);
	while (!client->start_ns && !*worker->session.stop)
		rs_leader_client_pause(client);
	if (*worker->session.stop)
		return rs_fail(err, EINTR, NULL, "interrupted before any traffic");
	*origin_ns = MAX(client->start_ns, rs_now_ns() + RS_START_LEAD_NS);
	client->origin_ns = *origin_ns;
	return 0;
}

static void warn_if_bound(const struct worker *worker)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) == 1 &&
	    sysconf(_SC_NPROCESSORS_ONLN) > 1)
		rs_notify(
			&worker->listener.notifier,
			"bound to one CPU, so the load will stall for its own samplers: use mpirun "
			"--bind-to none, or srun -c 4");
}

static int send_flow(struct worker *worker, struct rs_error *err)
{
	const json_t *target = json_object_get(worker->client.part, "target");
	struct rs_session_config *session = &worker->session;

	if (session->host) {
		rs_token_leave_fleet();
	} else {
		session->host = rs_json_get_word(target, "address", worker->leader);
		session->temporary_server = true;
		if (rs_get_integer(target, "tcp_port", 1, UINT16_MAX, &session->tcp_port, err))
			return -err->code;
	}
	session->folder = worker->client.uploads[0].folder.text;
	session->starter = (struct rs_starter){ agree_on_start, worker };
	warn_if_bound(worker);
	return rs_session_run(session, &worker->listener, &worker->recorded, err);
}

/* A watch sets its own time 0, once its ports are open. */
static void note_watch_origin(void *context, const json_t *manifest)
{
	struct worker *worker = context;
	int64_t utc_ns;

	if (rs_parse_utc(rs_json_get_text(manifest, "start_utc"), &utc_ns))
		worker->client.origin_ns = worker->client.start_ns + utc_ns - worker->start_utc_ns;
}

static int watch_ports(struct worker *worker, struct rs_error *err)
{
	const struct rs_session_config *session = &worker->session;
	size_t count = worker->watched.count;
	const struct rs_watch_config config = {
		session->interval_ns ? session->interval_ns : rs_default_watch_interval_ns(count),
		session->duration_ns, session->sysfs, session->stop, 0
	};
	struct rs_watch_target *targets = calloc(count, sizeof(*targets));
	int64_t origin_ns = 0;
	int ret = targets ? agree_on_start(worker, &origin_ns, err) : rs_out_of_memory(err);

	worker->listener.start = note_watch_origin;
	worker->start_utc_ns = worker->client.start_ns + rs_utc_now_ns() - rs_now_ns();
	for (size_t i = 0; targets && i < count; i++)
		targets[i] = (struct rs_watch_target){
			*(const struct rs_listed_port *)rs_queue_at(&worker->watched, i),
			worker->client.uploads[i].folder, worker->listener
		};
	while (rs_now_ns() < origin_ns)
		rs_sleep_ns(origin_ns - rs_now_ns());
	if (!ret)
		ret = rs_watch_run(&config, targets, count, &worker->recorded, err);
	free(targets);
	return ret;
}

static bool is_signalled(const struct worker *worker)
{
	return *worker->session.stop && !worker->client.stop_ordered;
}

static void send_done(struct worker *worker, const struct rs_error *failure)
{
	rs_leader_client_post(&worker->client,
			      json_pack("{ss sb so*}", "type", "done", "signalled",
					is_signalled(worker), "failure",
					failure ? failure_to_json(failure) : NULL));
}

static struct rs_pair_worker pair_worker_of(struct worker *worker)
{
	return (struct rs_pair_worker){ &worker->client, &worker->session, &worker->receiver,
					worker->leader };
}

static int test_pairs(struct worker *worker, struct rs_error *err)
{
	const struct rs_pair_worker pairs = pair_worker_of(worker);

	warn_if_bound(worker);
	if (rs_rank_server_start(&worker->receiver, &worker->session, 1, worker->client.channel.fd,
				 &worker->listener.notifier, err))
		return -err->code;
	return rs_pair_worker_run(&pairs, err);
}

static int do_work(struct worker *worker, struct rs_error *err)
{
	struct rs_leader_client *client = &worker->client;
	bool records = rs_json_get_flag(client->part, "records");
	int64_t senders;
	int ret;

	if (rs_get_integer(client->part, "senders", 0, RS_MAX_RANKS, &senders, err) ||
	    rs_rank_server_start(&worker->receiver, &worker->session, senders, client->channel.fd,
				 &worker->listener.notifier, err) ||
	    (records && name_folders(worker, err)) || rs_leader_client_detach(client, err))
		return -err->code;
	if (!records) {
		send_ready(worker);
		return 0;
	}
	ret = worker->watched.count ? watch_ports(worker, err) : send_flow(worker, err);
	if (!ret)
		send_done(worker, NULL);
	return ret;
}

static void stay_until_dismissed(struct worker *worker)
{
	struct rs_leader_client *client = &worker->client;
	struct rs_error why;
	int64_t end_ns;

	while (!client->dismissed && !client->disconnected && !is_signalled(worker)) {
		if (rs_rank_server_check(&worker->receiver, &why))
			send_done(worker, &why);
		rs_leader_client_pause(client);
	}
	if (is_signalled(worker))
		send_done(worker, NULL);
	end_ns = rs_now_ns() + LINGER_NS;
	while (*worker->session.stop && !client->disconnected && rs_now_ns() < end_ns)
		rs_leader_client_pause(client);
	if (!client->dismissed && worker->receiver.process)
		rs_sleep_ns(ORPHAN_LINGER_NS);
}

static int run_worker(struct worker *worker, struct rs_error *err)
{
	const struct rs_launch *launch = &worker->config->launch;
	struct rs_leader_client *client = &worker->client;
	const struct rs_pair_worker pairs = pair_worker_of(worker);
	bool all_pairs = worker->config->pattern == RS_ALL_PAIRS;
	struct rs_error why;

	if (all_pairs)
		rs_pair_worker_describe(&pairs);
	while (!client->part && !*worker->session.stop)
		rs_leader_client_pause(client);
	if (!*worker->session.stop && (all_pairs ? test_pairs : do_work)(worker, &why))
		send_done(worker, &why);
	stay_until_dismissed(worker);
	if (client->dismissed || !client->disconnected || is_signalled(worker))
		return 0;
	return rs_fail(err, ECONNRESET, "see what rank 0 said, and whether its host is up",
		       "rank %zu on %s lost rank 0: %s%s%s", launch->rank, launch->host,
		       client->loss.cause, worker->recorded ? "; its rows are in " : "",
		       worker->recorded ? client->uploads[0].folder.text : "");
}

int rs_fleet_follow(const struct rs_fleet_config *config, struct rs_error *err)
{
	struct worker worker = {
		.config = config,
		.session = config->session,
		.receiver = RS_RANK_SERVER_INIT,
		.listener = { ignore_row, &worker, .notifier = { pass_notice, &worker } },
		.watched = RS_QUEUE_OF(struct rs_listed_port),
	};
	int ret;

	rs_leader_client_init(&worker.client, config);
	ret = join(&worker, err);
	if (!ret) {
		ret = run_worker(&worker, err);
	} else if (ret == -EALREADY) {
		rs_notify(&config->notifier, "%s", err->cause);
		ret = 0;
	} else if (*config->session.stop) {
		/* The launcher is ending the job, and a thousand of these would hide the reason. */
		err->cause[0] = '\0';
	}
	rs_rank_server_close(&worker.receiver);
	rs_leader_client_close(&worker.client);
	free(worker.client.uploads);
	rs_queue_free(&worker.watched);
	return ret;
}
