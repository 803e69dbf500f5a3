/* Rank 0 takes the fleet through its phases. It has one thread, and waits for no single rank. */
#include "leader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "port_table.h"
#include "rounds.h"
#include "upload_store.h"

#define POLL_NS (50 * RS_MS)
/* For the "start" to reach every rank, and for all to make their folders, perhaps on one server. */
#define START_DELAY_NS (300 * RS_MS)
#define START_DELAY_PER_RANK_NS (2 * RS_MS)
/* run.json is saved this often to record the clock drift, and at once when a rank is lost. */
#define SAVE_NS (10 * RS_SECOND)
/* A launcher's signals reach all ranks within this time, and a live rank pings within it. */
#define SIGNAL_SPREAD_NS (2 * RS_SECOND)
/* A launcher starts its ranks no further apart, and a waiting rank tries again every second. */
#define NEXT_RANK_NS (5 * RS_SECOND)
/* A message that is read so soon after another may have been sent before it. */
#define REORDER_NS (4 * POLL_NS)

static struct rs_path log_path(const struct rs_leader *leader)
{
	return rs_path("%s/" RS_RANKS_LOG, leader->config->session.folder);
}

static int open_folder(struct rs_leader *leader, struct rs_error *err)
{
	const char *folder = leader->config->session.folder;

	if (rs_check_parent_is_free(folder, err) || rs_make_folder(folder, err))
		return -err->code;
	leader->log = fopen(log_path(leader).text, "ae");
	return leader->log ? 0 : rs_write_failed(err, errno, log_path(leader).text);
}

/* Ranks that join are sent any failure, or each would wait the whole --wait for rank 0. */
static int claim_folder(struct rs_leader *leader, struct rs_error *err)
{
	int64_t last_join_ns = rs_now_ns();

	if (!open_folder(leader, err))
		return 0;
	leader->failure = *err;
	while (leader->dismissed + 1 < leader->table.size && !*leader->config->session.stop &&
	       rs_now_ns() < MIN(last_join_ns + NEXT_RANK_NS, leader->deadline_ns)) {
		size_t before = leader->dismissed;

		rs_rank_listener_poll(&leader->listener, rs_now_ns() + POLL_NS);
		if (leader->dismissed > before)
			last_join_ns = rs_now_ns();
	}
	return -err->code;
}

/* A separate process, so that its load cannot delay the uploads, and its death loses one rank. */
static int fork_own_worker(struct rs_leader *leader, struct rs_error *err)
{
	leader->own_worker = fork();
	if (leader->own_worker < 0)
		return rs_fail(err, errno, "raise the limit on processes (ulimit -u)",
			       "rank 0 cannot start a process: %s", strerror(errno));
	if (leader->own_worker)
		return 0;
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	rs_rank_listener_close(&leader->listener);
	_exit(rs_fleet_follow(leader->config, err) != 0);
}

struct rs_leader *rs_leader_open(const struct rs_fleet_config *config, struct rs_error *err)
{
	struct rs_leader *leader = calloc(1, sizeof(*leader));
	size_t size = config->launch.size;

	if (!leader) {
		rs_out_of_memory(err);
		return NULL;
	}
	*leader = (struct rs_leader){
		.config = config,
		.listener = { config, rs_leader_callbacks(leader), .fd = -1, .epoll = -1 },
		.table = { config, calloc(size, sizeof(struct rs_rank)), size,
			   .utc_ahead_ns = rs_utc_now_ns() - rs_now_ns(), .status = "running" },
		.deadline_ns = rs_now_ns() + config->wait_ns,
		.shown_notices = json_object(),
	};
	if (!leader->table.ranks || !leader->shown_notices)
		rs_out_of_memory(err);
	else if (!rs_rank_listener_open(&leader->listener, err) && !claim_folder(leader, err) &&
		 !fork_own_worker(leader, err))
		return leader;
	rs_leader_close(leader);
	return NULL;
}

static void send_to(struct rs_leader *leader, const struct rs_rank *rank, const char *type)
{
	rs_rank_listener_send(&leader->listener, rank->connection, json_pack("{ss}", "type", type));
}

static void send_to_all(struct rs_leader *leader, const char *type)
{
	for (size_t i = 0; i < leader->table.size; i++)
		send_to(leader, &leader->table.ranks[i], type);
}

/* Whether the phase cannot end without @rank. */
static bool is_awaited(const struct rs_leader *leader, const struct rs_rank *rank)
{
	if (leader->phase == RS_RUNNING)
		return rank->state == RS_RANK_READY && rank->records;
	return rank->state == (leader->phase == RS_JOINING ? RS_RANK_AWAITED : RS_RANK_JOINED);
}

bool rs_was_heard_after(const struct rs_rank *rank, int64_t time_ns)
{
	return !rank->connection || rank->connection->channel.heard_ns >= time_ns + REORDER_NS;
}

/*
 * Whether the loss of @rank may have another cause that is not yet known: a receiver whose host
 * went down silently, or a launcher whose signal is still on its way to rank 0.
 */
static bool is_in_doubt(const struct rs_leader *leader, const struct rs_rank *rank, int64_t now_ns)
{
	const struct rs_rank *target = rank->target;

	if (rank->state == RS_RANK_STOPPED)
		return !leader->stop_ns && now_ns - rank->lost_ns < SIGNAL_SPREAD_NS;
	return rank->state == RS_RANK_FAILED && target && !rs_rank_is_lost(target) &&
	       !rs_was_heard_after(target, rank->lost_ns);
}

static void time_out_rank(struct rs_leader *leader, struct rs_rank *rank, int64_t now_ns)
{
	struct rs_quantity waited = rs_format_seconds(rs_seconds(leader->config->wait_ns));
	struct rs_error why;

	if (leader->phase == RS_JOINING)
		rs_fail(&why, ETIMEDOUT,
			"see that it starts, and that it can reach rank 0's TCP port (--leader, "
			"--leader-port); --wait gives it longer",
			"it never joined");
	else
		rs_fail(&why, ETIMEDOUT, "look at that host's NIC and disk; --wait gives it longer",
			"it did not %s within %s",
			leader->phase == RS_PREPARING ? "get ready" : "finish", waited.text);
	rs_leader_lose(leader, rank, leader->phase == RS_JOINING ? RS_RANK_ABSENT : RS_RANK_HUNG,
		       now_ns, &why);
	send_to(leader, rank, "leave");
}

static void check_silence(struct rs_leader *leader, struct rs_rank *rank, int64_t now_ns,
			  int64_t silence_ns)
{
	struct rs_error why;

	if (!rank->connection || rs_rank_is_lost(rank) ||
	    now_ns - rank->connection->channel.heard_ns < silence_ns)
		return;
	rs_fail(&why, ETIMEDOUT, "see whether that host is up; --silence gives a rank longer",
		"nothing came from it for %s", rs_format_seconds(rs_seconds(silence_ns)).text);
	rs_leader_lose(leader, rank, RS_RANK_HUNG, rank->connection->channel.heard_ns, &why);
	send_to(leader, rank, "leave");
}

/* @now_ns is from before the latest poll of the connections, so a slow rank 0 blames nobody. */
static bool phase_is_over(struct rs_leader *leader, int64_t now_ns)
{
	bool late = now_ns >= leader->deadline_ns, over = true;

	for (size_t i = 0; i < leader->table.size; i++) {
		struct rs_rank *rank = &leader->table.ranks[i];

		check_silence(leader, rank, now_ns,
			      late && leader->stop_ns ? SIGNAL_SPREAD_NS
						      : leader->config->silence_ns);
		if (late && is_awaited(leader, rank) &&
		    (!leader->stop_ns || leader->phase == RS_JOINING))
			time_out_rank(leader, rank, now_ns);
		over &= !is_awaited(leader, rank) && !is_in_doubt(leader, rank, now_ns);
	}
	return over || late;
}

static void assign_work(struct rs_leader *leader)
{
	if (leader->config->pattern == RS_ALL_PAIRS)
		rs_place_ports(leader);
	else
		rs_rank_table_plan(&leader->table, &leader->failure);
	if (leader->failure.code)
		return;
	for (size_t i = 0; i < leader->table.size; i++) {
		const struct rs_rank *rank = &leader->table.ranks[i];

		if (!rs_rank_is_lost(rank))
			rs_rank_listener_send(
				&leader->listener, rank->connection,
				json_pack("{ss sb si so* so*}", "type", "part", "records",
					  rank->records, "senders", (int)rank->senders, "target",
					  rank->target ? rs_rank_address_to_json(rank->target)
						       : NULL,
					  "folder", json_string(leader->config->session.folder)));
	}
	leader->phase = RS_PREPARING;
	leader->deadline_ns = rs_now_ns() + leader->config->wait_ns;
}

static void save(struct rs_leader *leader)
{
	struct rs_error err;

	if (rs_rank_table_save(&leader->table, &err) && !leader->failure.code)
		leader->failure = err;
	leader->saved_ns = rs_now_ns();
	leader->changed = false;
}

static void start(struct rs_leader *leader)
{
	const struct rs_fleet_config *config = leader->config;
	struct rs_rank_table *table = &leader->table;
	int64_t duration_ns = config->session.duration_ns;
	size_t count = 0;

	for (size_t i = 0; i < table->size; i++)
		count += table->ranks[i].state == RS_RANK_READY && table->ranks[i].records;
	leader->phase = count ? RS_RUNNING : RS_OVER;
	if (!count)
		return;
	table->origin_ns =
		rs_now_ns() + START_DELAY_NS + START_DELAY_PER_RANK_NS * (int64_t)table->size;
	leader->deadline_ns =
		duration_ns ? table->origin_ns + duration_ns + config->wait_ns : INT64_MAX;
	for (size_t i = 0; i < table->size; i++)
		if (table->ranks[i].state == RS_RANK_READY)
			rs_rank_listener_send(&leader->listener, table->ranks[i].connection,
					      json_pack("{ss sI}", "type", "start", "time_ns",
							(json_int_t)table->origin_ns));
	rs_notify(&config->notifier, "%s: %zu of %zu ranks start to %s%s",
		  rs_pattern_name(config->pattern), count, table->size,
		  config->pattern == RS_WATCH ? "watch" : "send",
		  duration_ns || config->session.flow.messages ? "" : ", until Ctrl-C");
	save(leader);
}

/* Even with no pair to run there is a report, which says why each port was not tested. */
static void start_rounds(struct rs_leader *leader)
{
	leader->phase = rs_rounds_open(leader, &leader->failure) ? RS_OVER : RS_RUNNING;
	if (leader->phase == RS_OVER)
		return;
	leader->table.origin_ns = rs_now_ns();
	leader->deadline_ns = INT64_MAX;
	save(leader);
}

static void stop(struct rs_leader *leader)
{
	leader->stop_ns = rs_now_ns();
	leader->deadline_ns = leader->stop_ns +
			      (leader->phase == RS_RUNNING ? leader->config->launch.grace_ns : 0);
	send_to_all(leader, "stop");
}

static void poll_once(struct rs_leader *leader)
{
	int64_t now_ns = rs_now_ns();

	rs_rank_listener_poll(&leader->listener, now_ns + POLL_NS);
	if ((*leader->config->session.stop || leader->failure.code) && !leader->stop_ns) {
		stop(leader);
		now_ns = leader->phase == RS_RUNNING ? now_ns : leader->stop_ns;
	}
	if (!phase_is_over(leader, now_ns) ||
	    (leader->rounds && !leader->stop_ns && rs_rounds_advance(leader, now_ns))) {
		if (leader->phase == RS_RUNNING &&
		    (leader->changed || now_ns - leader->saved_ns > SAVE_NS))
			save(leader);
	} else if (leader->stop_ns || leader->phase == RS_RUNNING) {
		leader->phase = RS_OVER;
	} else if (leader->phase == RS_JOINING) {
		assign_work(leader);
	} else if (leader->config->pattern == RS_ALL_PAIRS) {
		start_rounds(leader);
	} else {
		start(leader);
	}
}

/* Returns the first rank that was lost, which is the likeliest cause of the rest; or NULL. */
static const struct rs_rank *close_rank_table(struct rs_leader *leader, size_t *lost)
{
	const struct rs_rank *first = NULL;

	for (size_t i = 0; i < leader->table.size; i++) {
		struct rs_rank *rank = &leader->table.ranks[i];

		if ((rank->state == RS_RANK_READY && !rank->records) ||
		    (rank->state == RS_RANK_STOPPED && leader->stop_ns &&
		     leader->stop_ns - rank->lost_ns < SIGNAL_SPREAD_NS))
			rank->state = RS_RANK_DONE;
		*lost += rs_rank_is_lost(rank);
		if (rs_rank_is_lost(rank) && (!first || rank->lost_ns < first->lost_ns))
			first = rank;
	}
	return first;
}

static void close_folder(struct rs_leader *leader, bool failed)
{
	const char *parent = leader->config->session.folder;

	leader->table.status = leader->stop_ns ? "interrupted" : "complete";
	if (failed)
		leader->table.status = "failed";
	save(leader);
	for (size_t i = 0; i < leader->table.size; i++) {
		const json_t *folders = leader->table.ranks[i].folders;

		for (size_t j = 0; j < json_array_size(folders); j++)
			rs_finish_upload(parent, json_string_value(json_array_get(folders, j)));
	}
	rmdir(rs_path("%s/" RS_GATHERED_FOLDER, parent).text);
}

int rs_leader_run(struct rs_leader *leader, bool *recorded, struct rs_error *err)
{
	const struct rs_rank *first;
	size_t lost = 0;

	while (leader->phase != RS_OVER)
		poll_once(leader);
	send_to_all(leader, "leave");
	first = close_rank_table(leader, &lost);
	rs_rounds_close(leader);
	*recorded = leader->table.origin_ns != 0;
	if (*recorded)
		close_folder(leader, first || leader->failure.code);
	if (leader->failure.code) {
		*err = leader->failure;
		return -err->code;
	}
	/* In all-pairs a lost rank is a port that has not passed, which is the report's to say. */
	if (!first || (*recorded && leader->config->pattern == RS_ALL_PAIRS))
		return *recorded ? 0 : rs_fail(err, EINTR, NULL, "interrupted before any traffic");
	rs_fail(err, EIO, first->why.remedy, "%s%zu of %zu ranks lost; %s%s",
		*recorded ? "" : "nothing was recorded: ", lost, leader->table.size,
		lost > 1 ? "first, " : "", rs_rank_table_loss(&leader->table, first).text);
	err->bad_input = !*recorded && first->why.bad_input;
	return -err->code;
}

static void stop_own_worker(pid_t child)
{
	int64_t deadline_ns = rs_now_ns() + SIGNAL_SPREAD_NS;

	while (waitpid(child, NULL, WNOHANG) == 0) {
		if (rs_now_ns() > deadline_ns) {
			kill(child, SIGKILL);
			return;
		}
		rs_sleep_ns(10 * RS_MS);
	}
}

void rs_leader_close(struct rs_leader *leader)
{
	rs_rank_listener_close(&leader->listener);
	if (leader->own_worker > 0)
		stop_own_worker(leader->own_worker);
	if (leader->log)
		fclose(leader->log);
	if (leader->log && !leader->table.origin_ns)
		unlink(log_path(leader).text);
	for (size_t i = 0; leader->table.ranks && i < leader->table.size; i++) {
		json_decref(leader->table.ranks[i].folders);
		json_decref(leader->table.ranks[i].description);
		json_decref(leader->table.ranks[i].counters);
	}
	json_decref(leader->table.settings);
	free(leader->table.ranks);
	json_decref(leader->shown_notices);
	free(leader);
}
