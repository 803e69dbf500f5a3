#include "listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/json.h"
#include "control/protocol.h"

enum { SPARE_GUESTS = 64, OWN_FILES = 32, EVENTS = 256, MAX_STRANGERS_SHOWN = 5 };

enum { HANDSHAKE_BYTES = 32768 };
#define HANDSHAKE_NS (10 * RS_SECOND)

static int allow_files(size_t count, struct rs_error *err)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count)
		return 0;
	limit.rlim_cur = count;
	if (setrlimit(RLIMIT_NOFILE, &limit) == 0)
		return 0;
	return rs_fail(err, EMFILE, "raise the hard limit on rank 0's host (ulimit -Hn)",
		       "rank 0 needs %zu open files, and may have %zu", count,
		       (size_t)limit.rlim_max);
}

static bool watch_for_input(const struct rs_rank_listener *rank_listener, int fd,
			    struct rs_connection *connection)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = connection };

	return epoll_ctl(rank_listener->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

int rs_rank_listener_open(struct rs_rank_listener *rank_listener, struct rs_error *err)
{
	const struct rs_launch *launch = &rank_listener->config->launch;
	size_t room = launch->size + SPARE_GUESTS;

	rank_listener->listener = rank_listener->epoll = -1;
	if (allow_files(room + OWN_FILES, err))
		return -err->code;
	rank_listener->guests = calloc(room, sizeof(*rank_listener->guests));
	if (!rank_listener->guests)
		return rs_out_of_memory(err);
	while (rank_listener->room < room)
		rank_listener->guests[rank_listener->room++].channel.fd = -1;
	rank_listener->listener = rs_tcp_listen(rs_launch_bind(launch), launch->tcp_port, err);
	if (rank_listener->listener < 0)
		return rs_fail(err, err->code, "choose another with --leader-port", "rank 0 %s",
			       err->cause);
	rank_listener->epoll = epoll_create1(EPOLL_CLOEXEC);
	/* Listening again lengthens the backlog: all ranks knock at once. */
	if (listen(rank_listener->listener, (int)room) != 0 ||
	    !watch_for_input(rank_listener, rank_listener->listener, NULL))
		return rs_fail(err, errno, "check rank 0's limits (ulimit -a)",
			       "rank 0 cannot wait for the others: %s", strerror(errno));
	return 0;
}

void rs_rank_listener_close(struct rs_rank_listener *rank_listener)
{
	for (size_t i = 0; i < rank_listener->room; i++)
		rs_channel_close(&rank_listener->guests[i].channel);
	free(rank_listener->guests);
	if (rank_listener->listener >= 0)
		close(rank_listener->listener);
	if (rank_listener->epoll >= 0)
		close(rank_listener->epoll);
}

static void show_out(struct rs_rank_listener *rank_listener, struct rs_connection *connection,
		     const struct rs_error *why)
{
	struct rs_tcp_name peer = rs_tcp_peer_name(connection->channel.fd);
	struct rs_error ignored;

	if (connection->rank) {
		rank_listener->ops.part(rank_listener->ops.context, connection->rank, why);
	} else if (why->code != ECONNRESET) {
		rs_channel_send(&connection->channel, rs_error_to_json(why), &ignored);
		if (rank_listener->turned_away++ < MAX_STRANGERS_SHOWN)
			rs_notify(&rank_listener->config->notifier, "turned away %s: %s%s%s",
				  rs_format_gid(&peer.address).text, why->cause,
				  why->remedy[0] ? "; " : "", why->remedy);
	}
	rs_channel_close(&connection->channel);
	connection->rank = NULL;
}

void rs_rank_listener_tell(struct rs_rank_listener *rank_listener, struct rs_connection *connection,
			   json_t *message)
{
	struct rs_error why;

	if (!connection)
		json_decref(message);
	else if (rs_channel_send(&connection->channel, message, &why))
		show_out(rank_listener, connection, &why);
}

static struct rs_connection *find_room(struct rs_rank_listener *rank_listener)
{
	for (size_t tried = 0; tried < rank_listener->room; tried++) {
		struct rs_connection *connection =
			&rank_listener->guests[rank_listener->next++ % rank_listener->room];

		if (connection->channel.fd < 0)
			return connection;
	}
	return NULL;
}

/* A rank that finds no room knocks again. */
static void admit(struct rs_rank_listener *rank_listener)
{
	for (size_t i = 0; i < rank_listener->room; i++) {
		int fd = accept4(rank_listener->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		struct rs_connection *connection = fd < 0 ? NULL : find_room(rank_listener);

		if (fd < 0)
			return;
		if (!connection || !watch_for_input(rank_listener, fd, connection)) {
			close(fd);
			continue;
		}
		*connection = (struct rs_connection){ .channel = rs_channel_open(fd, 0),
						      .came_ns = rs_now_ns() };
		connection->channel.max_bytes = HANDSHAKE_BYTES;
	}
}

static int on_knock(const struct rs_rank_listener *rank_listener, struct rs_connection *connection,
		    const json_t *message, struct rs_error *err)
{
	const struct rs_launch *launch = &rank_listener->config->launch;

	if (!rs_message_is(message, "knock") || !rs_json_text_is(message, "job", launch->job) ||
	    rs_json_get_integer(message, "size") != (json_int_t)launch->size)
		return rs_fail(err, EACCES, "give each job a --leader-port of its own",
			       "TCP port %d belongs to another job's fleet", (int)launch->tcp_port);
	if (rs_version_check(message, "the joining rank", "rank 0", err))
		return -err->code;
	if (!rs_json_text_is(message, "pattern", rs_pattern_name(rank_listener->config->pattern)))
		return rs_fail(err, EPROTO, "give all ranks the same --pattern",
			       "rank 0 has another --pattern");
	if (rs_token_challenge(&connection->challenge, err))
		return -err->code;
	return rs_channel_send(&connection->channel,
			       json_pack("{ss ss so*}", "type", "challenge", "challenge",
					 connection->challenge.text, "proof",
					 rs_fleet_proof("leader", launch->job,
							rs_json_get_text(message, "challenge"))),
			       err);
}

static int on_join(const struct rs_rank_listener *rank_listener, struct rs_connection *connection,
		   const json_t *message, struct rs_error *err)
{
	struct rs_path claim = rs_fleet_claim("rank", rank_listener->config->launch.job,
					      connection->challenge.text);

	if (rs_token_is_set() && !rs_token_verify(claim.text, rs_json_get_text(message, "proof")))
		return rs_fail(err, EACCES, RS_SAME_TOKEN, "the rank lacks rank 0's token");
	connection->channel.max_bytes = RS_MAX_MESSAGE_BYTES;
	return rank_listener->ops.join(rank_listener->ops.context, connection, message, err);
}

static void listen_to(struct rs_rank_listener *rank_listener, struct rs_connection *connection)
{
	struct rs_error why;
	json_t *message;
	int ret = rs_channel_receive(&connection->channel, 0, &message, &why);

	if (message && connection->rank)
		ret = rank_listener->ops.hear(rank_listener->ops.context, connection->rank, message,
					      &why);
	else if (message && connection->challenge.text[0])
		ret = on_join(rank_listener, connection, message, &why);
	else if (message)
		ret = on_knock(rank_listener, connection, message, &why);
	json_decref(message);
	if (ret)
		show_out(rank_listener, connection, &why);
}

static void drop_loiterers(struct rs_rank_listener *rank_listener, int64_t now_ns)
{
	for (size_t i = 0; i < rank_listener->room; i++) {
		struct rs_connection *connection = &rank_listener->guests[i];

		if (!connection->rank && connection->channel.fd >= 0 &&
		    now_ns - connection->came_ns > HANDSHAKE_NS)
			rs_channel_close(&connection->channel);
	}
}

void rs_rank_listener_attend(struct rs_rank_listener *rank_listener, int64_t deadline_ns)
{
	int64_t began_ns = rs_now_ns();
	size_t taken = 0;
	int count;

	/* epoll goes round the ready ones, so after as many events as guests each has had a turn.
	 */
	do {
		int64_t left_ms = (deadline_ns - rs_now_ns()) / RS_MS + 1;
		struct epoll_event events[EVENTS];

		count = epoll_wait(rank_listener->epoll, events, EVENTS,
				   left_ms > 0 ? (int)left_ms : 0);
		for (int i = 0; i < count; i++, taken++) {
			struct rs_connection *connection = events[i].data.ptr;

			if (!connection)
				admit(rank_listener);
			else if (connection->channel.fd >= 0)
				listen_to(rank_listener, connection);
		}
	} while (count < 0 ? !taken && errno == EINTR
			   : rs_now_ns() < deadline_ns ||
				     (count == EVENTS && taken <= rank_listener->room));
	drop_loiterers(rank_listener, began_ns);
}
