/* One rank's share: it joins, receives, sends or watches, and stays until rank 0 lets it go. */
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "fleet/folder.h"
#include "join.h"
#include "leader_client.h"
#include "rank_ports.h"
#include "rank_server.h"
#include "watch/watch.h"

/* After a signal: for its senders to end in peace, and for rank 0 to report. */
#define LINGER_NS (2 * RS_SECOND)
/* Without rank 0, its senders are stopping too. */
#define ORPHAN_LINGER_NS RS_SECOND

struct member {
	const struct rs_fleet_config *config;
	struct rs_session_config session;
	struct rs_courier courier;
	struct rs_receiver receiver;
	struct rs_watcher watcher;
	const char *leader;

	struct rs_listed_port rail;
	struct rs_queue watched;
	int64_t start_utc_ns;
	bool recorded;
};

static void pass_notice(void *context, const char *text)
{
	struct member *member = context;

	rs_courier_post(&member->courier,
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
static json_t *name_place(const struct rs_fleet_config *config)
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

static int find_ports(struct member *member, struct rs_error *err)
{
	const struct rs_fleet_config *config = member->config;

	if (config->pattern == RS_WATCH)
		return rs_choose_watched(config, &member->watched, err);
	if (rs_choose_rail(config, &member->rail, err))
		return -err->code;
	member->session.local.device = member->rail.device;
	member->session.local.port = member->rail.number;
	return config->session.host ? 0 : rs_receiver_listen(&member->receiver, config, err);
}

/* A rank without ports joins all the same, so that rank 0 can say why it takes no part. */
static int join(struct member *member, struct rs_error *err)
{
	struct rs_error why;
	bool failed = find_ports(member, &why) != 0;
	json_t *details = json_pack("{so si so*}", "place", name_place(member->config), "tcp_port",
				    (int)member->receiver.listener.port, "failure",
				    failed ? failure_to_json(&why) : NULL);
	int ret = rs_knock(member->config, details, &member->courier.channel, &member->leader, err);

	json_decref(details);
	return ret;
}

static int name_folder(struct member *member, size_t index, struct rs_error *err)
{
	const struct rs_listed_port *port = rs_queue_at(&member->watched, index);
	struct rs_shipment *shipment = &member->courier.shipments[index];
	const char *parent = member->config->session.folder;
	char name[RS_RANK_FOLDER_SIZE] = "";
	size_t plain;

	rs_append(name, sizeof(name), RS_RANK_PREFIX "%zu", member->config->launch.rank);
	if (port)
		rs_append(name, sizeof(name), "-%s-%u", port->device, port->number);
	while (name[plain = strspn(name, RS_FOLDER_CHARACTERS)])
		name[plain] = '_';
	if (!parent)
		parent = rs_json_get_word(member->courier.part, "folder", NULL);
	if (!parent)
		return rs_refuse(err, "give all ranks the same --out", "only rank 0 has --out");
	shipment->index = (int)index;
	shipment->folder = rs_path("%s/%s", parent, name);
	return rs_check_folder_is_free(shipment->folder.text, err);
}

static int name_folders(struct member *member, struct rs_error *err)
{
	struct rs_courier *courier = &member->courier;
	size_t count = MAX(member->watched.count, 1);

	courier->shipments = calloc(count, sizeof(*courier->shipments));
	if (!courier->shipments)
		return rs_out_of_memory(err);
	for (; courier->shipment_count < count; courier->shipment_count++)
		if (name_folder(member, courier->shipment_count, err))
			return -err->code;
	return 0;
}

static void say_ready(struct member *member)
{
	struct rs_courier *courier = &member->courier;
	json_t *folders = json_array();

	for (size_t i = 0; i < courier->shipment_count; i++)
		json_array_append_new(folders,
				      json_string(basename(courier->shipments[i].folder.text)));
	rs_courier_post(courier, json_pack("{ss so}", "type", "ready", "folders", folders));
}

/* Every sender has looked at its ports by now, so none takes another for foreign traffic. */
static int agree_on_start(void *context, int64_t *origin_ns, struct rs_error *err)
{
	struct member *member = context;
	struct rs_courier *courier = &member->courier;

	say_ready(member);
	while (!courier->start_ns && !*member->session.stop)
		rs_courier_pause(courier);
	if (*member->session.stop)
		return rs_fail(err, EINTR, NULL, "interrupted before any traffic");
	*origin_ns = MAX(courier->start_ns, rs_now_ns() + RS_START_LEAD_NS);
	courier->origin_ns = *origin_ns;
	return 0;
}

static void warn_if_bound(const struct member *member)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0 && CPU_COUNT(&allowed) == 1 &&
	    sysconf(_SC_NPROCESSORS_ONLN) > 1)
		rs_notify(
			&member->watcher.notifier,
			"bound to one CPU, so the load will stall for its own samplers: use mpirun "
			"--bind-to none, or srun -c 4");
}

static int send_flow(struct member *member, struct rs_error *err)
{
	const json_t *target = json_object_get(member->courier.part, "target");
	struct rs_session_config *session = &member->session;

	if (session->host) {
		rs_token_leave_fleet();
	} else {
		session->host = rs_json_get_word(target, "address", member->leader);
		session->temporary_server = true;
		if (rs_get_integer(target, "tcp_port", 1, UINT16_MAX, &session->tcp_port, err))
			return -err->code;
	}
	session->folder = member->courier.shipments[0].folder.text;
	session->starter = (struct rs_starter){ agree_on_start, member };
	warn_if_bound(member);
	return rs_session_run(session, &member->watcher, &member->recorded, err);
}

/* A watch sets its own time 0, once its ports are open. */
static void note_watch_origin(void *context, const json_t *about)
{
	struct member *member = context;
	int64_t utc_ns;

	if (rs_parse_utc(rs_json_get_text(about, "start_utc"), &utc_ns))
		member->courier.origin_ns =
			member->courier.start_ns + utc_ns - member->start_utc_ns;
}

static int watch_ports(struct member *member, struct rs_error *err)
{
	const struct rs_session_config *session = &member->session;
	size_t count = member->watched.count;
	const struct rs_watch_config config = {
		session->interval_ns ? session->interval_ns : rs_default_watch_interval_ns(count),
		session->duration_ns, session->sysfs, session->stop, 0
	};
	struct rs_watch_target *targets = calloc(count, sizeof(*targets));
	int64_t origin_ns = 0;
	int ret = targets ? agree_on_start(member, &origin_ns, err) : rs_out_of_memory(err);

	member->watcher.start = note_watch_origin;
	member->start_utc_ns = member->courier.start_ns + rs_utc_now_ns() - rs_now_ns();
	for (size_t i = 0; targets && i < count; i++)
		targets[i] = (struct rs_watch_target){
			*(const struct rs_listed_port *)rs_queue_at(&member->watched, i),
			member->courier.shipments[i].folder, member->watcher
		};
	while (rs_now_ns() < origin_ns)
		rs_sleep_ns(origin_ns - rs_now_ns());
	if (!ret)
		ret = rs_watch_run(&config, targets, count, &member->recorded, err);
	free(targets);
	return ret;
}

static bool is_signalled(const struct member *member)
{
	return *member->session.stop && !member->courier.halted;
}

static void say_done(struct member *member, const struct rs_error *failure)
{
	rs_courier_post(&member->courier,
			json_pack("{ss sb so*}", "type", "done", "signalled", is_signalled(member),
				  "failure", failure ? failure_to_json(failure) : NULL));
}

static int play_part(struct member *member, struct rs_error *err)
{
	struct rs_courier *courier = &member->courier;
	bool records = json_is_true(json_object_get(courier->part, "records"));
	int64_t senders;
	int ret;

	if (rs_get_integer(courier->part, "senders", 0, RS_MAX_RANKS, &senders, err) ||
	    rs_receiver_start(&member->receiver, &member->session, senders, courier->channel.fd,
			      &member->watcher.notifier, err) ||
	    (records && name_folders(member, err)) || rs_courier_detach(courier, err))
		return -err->code;
	if (!records) {
		say_ready(member);
		return 0;
	}
	ret = member->watched.count ? watch_ports(member, err) : send_flow(member, err);
	if (!ret)
		say_done(member, NULL);
	return ret;
}

static void stay_until_dismissed(struct member *member)
{
	struct rs_courier *courier = &member->courier;
	struct rs_error why;
	int64_t end_ns;

	while (!courier->dismissed && !courier->cut_off && !is_signalled(member)) {
		if (rs_receiver_check(&member->receiver, &why))
			say_done(member, &why);
		rs_courier_pause(courier);
	}
	if (is_signalled(member))
		say_done(member, NULL);
	end_ns = rs_now_ns() + LINGER_NS;
	while (*member->session.stop && !courier->cut_off && rs_now_ns() < end_ns)
		rs_courier_pause(courier);
	if (!courier->dismissed && member->receiver.process)
		rs_sleep_ns(ORPHAN_LINGER_NS);
}

static int take_part(struct member *member, struct rs_error *err)
{
	const struct rs_launch *launch = &member->config->launch;
	struct rs_courier *courier = &member->courier;
	struct rs_error why;

	while (!courier->part && !*member->session.stop)
		rs_courier_pause(courier);
	if (!*member->session.stop && play_part(member, &why))
		say_done(member, &why);
	stay_until_dismissed(member);
	if (courier->dismissed || !courier->cut_off || is_signalled(member))
		return 0;
	return rs_fail(err, ECONNRESET, "see what rank 0 said, and whether its host is up",
		       "rank %zu on %s lost rank 0: %s%s%s", launch->rank, launch->host,
		       courier->loss.cause, member->recorded ? "; its rows are in " : "",
		       member->recorded ? courier->shipments[0].folder.text : "");
}

int rs_fleet_follow(const struct rs_fleet_config *config, struct rs_error *err)
{
	struct member member = {
		.config = config,
		.session = config->session,
		.receiver = RS_RECEIVER_INIT,
		.watcher = { ignore_row, &member, .notifier = { pass_notice, &member } },
		.watched = RS_QUEUE_OF(struct rs_listed_port),
	};
	int ret;

	rs_courier_init(&member.courier, config);
	ret = join(&member, err);
	if (!ret) {
		ret = take_part(&member, err);
	} else if (ret == -EALREADY) {
		rs_notify(&config->notifier, "%s", err->cause);
		ret = 0;
	} else if (*config->session.stop) {
		/* The launcher is ending the job, and a thousand of these would bury the reason. */
		err->cause[0] = '\0';
	}
	rs_receiver_close(&member.receiver);
	rs_courier_close(&member.courier);
	free(member.courier.shipments);
	rs_queue_free(&member.watched);
	return ret;
}
