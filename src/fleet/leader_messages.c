/* What rank 0 does with each message from a rank. */
#include <errno.h>

#include "base/json.h"
#include "base/text.h"
#include "leader.h"
#include "rounds.h"
#include "upload_store.h"

/* A thousand ranks would flood the terminal. The log gets them all. */
enum { MAX_NOTICES_SHOWN = 30, MAX_LOSSES_SHOWN = 20 };

static void log_line(const struct rs_leader *leader, const char *text)
{
	fprintf(leader->log, "%.23sZ %s\n", rs_format_utc(rs_utc_now_ns()).text, text);
	fflush(leader->log);
}

void rs_leader_lose(struct rs_leader *leader, struct rs_rank *rank, enum rs_rank_state state,
		    int64_t time_ns, const struct rs_error *why)
{
	struct rs_path loss;

	if (rs_rank_is_lost(rank))
		return;
	rank->state = state;
	rank->lost_ns = time_ns;
	rank->why = *why;
	leader->changed = true;
	loss = rs_rank_table_loss(&leader->table, rank);
	log_line(leader, loss.text);
	/* The signal that stopped it may be on its way to us too. */
	if (state != RS_RANK_STOPPED && leader->losses++ < MAX_LOSSES_SHOWN)
		rs_notify(&leader->config->notifier, "%s", loss.text);
}

static void take_failure(struct rs_leader *leader, struct rs_rank *rank, const json_t *message)
{
	const json_t *failure = json_object_get(message, "failure");
	struct rs_error why;

	if (!failure)
		return;
	rs_error_from_json(failure, &why);
	why.bad_input = rs_json_get_flag(failure, "bad_input");
	rs_leader_lose(leader, rank, RS_RANK_FAILED, rs_now_ns(), &why);
}

/* The first of mpirun's addresses always answers here, even that of a container bridge. */
static bool is_on_this_host(const struct in6_addr *peer, int fd)
{
	const struct rs_tcp_name own = rs_tcp_own_name(fd);

	return IN6_ARE_ADDR_EQUAL(peer, &own.address) ||
	       (IN6_IS_ADDR_V4MAPPED(peer) && peer->s6_addr[12] == IN_LOOPBACKNET);
}

static int on_join(void *context, struct rs_connection *connection, const json_t *message,
		   struct rs_error *err)
{
	struct rs_leader *leader = context;
	int64_t max = (int64_t)leader->table.size - 1, number, local_rank, tcp_port;
	struct rs_rank *rank;

	if (rs_get_integer(message, "rank", 0, max, &number, err) ||
	    rs_get_integer(message, "local_rank", 0, max, &local_rank, err) ||
	    rs_get_integer(message, "tcp_port", 0, UINT16_MAX, &tcp_port, err))
		return -err->code;
	rank = &leader->table.ranks[number];
	if (rank->joined)
		return rs_fail(err, EEXIST, "give each job a --leader-port of its own",
			       "rank %d has joined already", (int)number);
	if (leader->failure.code) {
		leader->dismissed++;
		return rs_channel_send(&connection->channel,
				       json_pack("{ss so}", "type", "leave", "cause",
						 rs_json_text(leader->failure.cause)),
				       err);
	}
	if (rank->state != RS_RANK_AWAITED)
		return rs_channel_send(&connection->channel, json_pack("{ss}", "type", "leave"),
				       err);
	connection->rank = rank;
	rank->connection = connection;
	rank->state = RS_RANK_JOINED;
	rank->joined = true;
	rank->local_rank = (size_t)local_rank;
	rank->tcp_port = tcp_port;
	if (!rs_parse_gid(rs_json_get_text(message, "address"), &rank->address)) {
		rank->address = rs_tcp_peer_name(connection->channel.fd).address;
		rank->beside_leader = is_on_this_host(&rank->address, connection->channel.fd);
	}
	rs_copy_printable(rank->host, sizeof(rank->host), rs_json_get_text(message, "host"));
	rs_copy_printable(rank->place, sizeof(rank->place), rs_json_get_text(message, "place"));
	rs_copy_printable(rank->port.device, sizeof(rank->port.device),
			  rs_json_get_text(message, "device"));
	rank->port.number = (uint8_t)rs_json_get_count(message, "port");
	take_failure(leader, rank, message);
	return rs_channel_send(&connection->channel, json_pack("{ss}", "type", "welcome"), err);
}

static int take_clock(const struct rs_leader *leader, struct rs_rank *rank, const json_t *clock,
		      struct rs_error *err)
{
	struct rs_drift point = { .time_ns = rs_now_ns() - leader->table.origin_ns };
	int64_t late_ns, error_ns;

	if (!clock || !leader->table.origin_ns)
		return 0;
	if (rs_get_integer(clock, "late_ns", -RS_MAX_TIME_NS, RS_MAX_TIME_NS, &late_ns, err) ||
	    rs_get_integer(clock, "error_ns", 0, RS_MAX_TIME_NS, &error_ns, err) ||
	    rs_get_integer(clock, "drift_ns", -RS_MAX_TIME_NS, RS_MAX_TIME_NS, &point.drift_ns,
			   err))
		return -err->code;
	rank->clock.late_ns = late_ns;
	rank->clock.error_ns = error_ns;
	if (point.time_ns > 0)
		rs_rank_clock_add(&rank->clock, point);
	return 0;
}

static int on_ping(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		   struct rs_error *err)
{
	if (take_clock(leader, rank, json_object_get(message, "clock"), err))
		return -err->code;
	return rs_channel_send(
		&rank->connection->channel,
		json_pack("{ss sI}", "type", "pong", "time_ns", (json_int_t)rs_now_ns()), err);
}

static int on_notice(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		     struct rs_error *err)
{
	char text[1024];
	struct rs_path line;

	(void)err;
	rs_copy_printable(text, sizeof(text), rs_json_get_text(message, "text"));
	line = rs_path("rank %zu on %s: %s", rs_rank_number(&leader->table, rank), rank->host,
		       text);
	log_line(leader, line.text);
	if (json_object_size(leader->shown_notices) == MAX_NOTICES_SHOWN ||
	    json_object_get(leader->shown_notices, text))
		return 0;
	json_object_set_new(leader->shown_notices, text, json_true());
	rs_notify(&leader->config->notifier, "%s%s", line.text,
		  json_object_size(leader->shown_notices) == MAX_NOTICES_SHOWN
			  ? " (further notices go to " RS_RANKS_LOG " only)"
			  : "");
	return 0;
}

static int on_ready(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		    struct rs_error *err)
{
	json_t *folders = json_object_get(message, "folders");

	if (rank->state != RS_RANK_JOINED || leader->phase != RS_PREPARING)
		return 0;
	if (json_array_size(folders) > RS_MAX_RANK_FOLDERS)
		return rs_malformed("folders", err);
	for (size_t i = 0; i < json_array_size(folders); i++)
		if (!rs_is_rank_folder(json_string_value(json_array_get(folders, i)),
				       rs_rank_number(&leader->table, rank)))
			return rs_malformed("folders", err);
	if (rank->records && json_array_size(folders))
		rank->folders = json_incref(folders);
	rank->state = RS_RANK_READY;
	return 0;
}

static int on_file(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		   struct rs_error *err)
{
	int64_t index;
	int ret = rs_get_integer(message, "folder", 0, (int64_t)json_array_size(rank->folders) - 1,
				 &index, err);

	if (ret || leader->failure.code)
		return ret;
	ret = rs_store_upload(leader->config->session.folder,
			      json_string_value(json_array_get(rank->folders, (size_t)index)),
			      message, err);
	if (!ret || ret == -EPROTO)
		return ret;
	leader->failure = *err;
	return 0;
}

static int on_port(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		   struct rs_error *err)
{
	(void)leader, (void)err;
	if (!rank->description)
		rank->description = json_deep_copy(message);
	return 0;
}

static int on_result(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		     struct rs_error *err)
{
	(void)err;
	rs_rounds_take_result(leader, rank, message);
	return 0;
}

static int on_done(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
		   struct rs_error *err)
{
	struct rs_error why;

	if (take_clock(leader, rank, json_object_get(message, "clock"), err))
		return -err->code;
	if (rs_json_get_flag(message, "signalled") && !leader->stop_ns) {
		rs_fail(&why, EINTR, "see what sent the signal", "it got a signal to stop");
		rs_leader_lose(leader, rank, RS_RANK_STOPPED, rs_now_ns(), &why);
	}
	if (leader->phase == RS_RUNNING || !leader->stop_ns)
		take_failure(leader, rank, message);
	if (!rs_rank_is_lost(rank))
		rank->state = RS_RANK_DONE;
	return 0;
}

static int on_message(void *context, struct rs_rank *rank, const json_t *message,
		      struct rs_error *err)
{
	static const struct {
		const char *type;
		int (*handle)(struct rs_leader *leader, struct rs_rank *rank, const json_t *message,
			      struct rs_error *err);
	} messages[] = {
		{ "ping", on_ping },	 { "notice", on_notice }, { "ready", on_ready },
		{ "file", on_file },	 { "done", on_done },	  { "port", on_port },
		{ "result", on_result },
	};

	for (size_t i = 0; i < RS_COUNT_OF(messages); i++)
		if (rs_message_is(message, messages[i].type))
			return messages[i].handle(context, rank, message, err);
	return 0;
}

static void on_disconnect(void *context, struct rs_rank *rank, const struct rs_error *why)
{
	struct rs_leader *leader = context;
	struct rs_error failure = *why;

	rank->connection = NULL;
	if (leader->phase == RS_OVER ||
	    (rank->state == RS_RANK_DONE && (leader->stop_ns || !rank->senders)))
		return;
	if (!failure.remedy[0])
		rs_fail(&failure, why->code,
			"look in the launcher's output and in that host's dmesg", "%s", why->cause);
	rs_leader_lose(leader, rank, why->code == EPROTO ? RS_RANK_FAILED : RS_RANK_DIED,
		       rs_now_ns(), &failure);
}

struct rs_rank_listener_ops rs_leader_callbacks(struct rs_leader *leader)
{
	return (struct rs_rank_listener_ops){ leader, on_join, on_message, on_disconnect };
}
