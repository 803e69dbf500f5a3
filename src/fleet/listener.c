#include "listener.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/json.h"
#include "control/protocol.h"

enum { SPARE_CONNECTIONS = 64, OWN_FILES = 32, EVENTS = 256, MAX_REFUSALS_SHOWN = 5 };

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

static bool watch_for_input(const struct rs_rank_listener *listener, int fd,
			    struct rs_connection *connection)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = connection };

	return epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

int rs_rank_listener_open(struct rs_rank_listener *listener, struct rs_error *err)
{
	const struct rs_launch *launch = &listener->config->launch;
	size_t capacity = launch->size + SPARE_CONNECTIONS;

	if (allow_files(capacity + OWN_FILES, err))
		return -err->code;
	listener->connections = calloc(capacity, sizeof(*listener->connections));
	if (!listener->connections)
		return rs_out_of_memory(err);
	while (listener->capacity < capacity)
		listener->connections[listener->capacity++].channel.fd = -1;
	listener->fd = rs_tcp_listen(rs_launch_bind(launch), launch->tcp_port, err);
	if (listener->fd < 0)
		return rs_fail(err, err->code, "choose another with --leader-port", "rank 0 %s",
			       err->cause);
	listener->epoll = epoll_create1(EPOLL_CLOEXEC);
	/* Listening again lengthens the backlog: all ranks connect at once. */
	if (listen(listener->fd, (int)capacity) != 0 ||
	    !watch_for_input(listener, listener->fd, NULL))
		return rs_fail(err, errno, "check rank 0's limits (ulimit -a)",
			       "rank 0 cannot wait for the others: %s", strerror(errno));
	return 0;
}

void rs_rank_listener_close(struct rs_rank_listener *listener)
{
	for (size_t i = 0; i < listener->capacity; i++)
		rs_channel_close(&listener->connections[i].channel);
	free(listener->connections);
	if (listener->fd >= 0)
		close(listener->fd);
	if (listener->epoll >= 0)
		close(listener->epoll);
}

static void disconnect(struct rs_rank_listener *listener, struct rs_connection *connection,
		       const struct rs_error *why)
{
	struct rs_tcp_name peer = rs_tcp_peer_name(connection->channel.fd);
	struct rs_error ignored;

	if (connection->rank) {
		listener->ops.disconnect(listener->ops.context, connection->rank, why);
	} else if (why->code != ECONNRESET) {
		rs_channel_send(&connection->channel, rs_error_to_json(why), &ignored);
		if (listener->refused++ < MAX_REFUSALS_SHOWN)
			rs_notify(&listener->config->notifier, "turned away %s: %s%s%s",
				  rs_format_gid(&peer.address).text, why->cause,
				  why->remedy[0] ? "; " : "", why->remedy);
	}
	rs_channel_close(&connection->channel);
	connection->rank = NULL;
}

void rs_rank_listener_send(struct rs_rank_listener *listener, struct rs_connection *connection,
			   json_t *message)
{
	struct rs_error why;

	if (!connection)
		json_decref(message);
	else if (rs_channel_send(&connection->channel, message, &why))
		disconnect(listener, connection, &why);
}

static struct rs_connection *find_free_slot(struct rs_rank_listener *listener)
{
	for (size_t tried = 0; tried < listener->capacity; tried++) {
		struct rs_connection *connection =
			&listener->connections[listener->next++ % listener->capacity];

		if (connection->channel.fd < 0)
			return connection;
	}
	return NULL;
}

/* A rank that finds no free slot connects again. */
static void accept_all(struct rs_rank_listener *listener)
{
	for (size_t i = 0; i < listener->capacity; i++) {
		int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		struct rs_connection *connection = fd < 0 ? NULL : find_free_slot(listener);

		if (fd < 0)
			return;
		if (!connection || !watch_for_input(listener, fd, connection)) {
			close(fd);
			continue;
		}
		*connection = (struct rs_connection){ .channel = rs_channel_open(fd, 0),
						      .accepted_ns = rs_now_ns() };
		connection->channel.max_bytes = HANDSHAKE_BYTES;
	}
}

static int on_knock(const struct rs_rank_listener *listener, struct rs_connection *connection,
		    const json_t *message, struct rs_error *err)
{
	const struct rs_launch *launch = &listener->config->launch;

	if (!rs_message_is(message, "knock") || !rs_json_text_is(message, "job", launch->job) ||
	    rs_json_get_integer(message, "size") != (json_int_t)launch->size)
		return rs_fail(err, EACCES, "give each job a --leader-port of its own",
			       "TCP port %d belongs to another job's fleet", (int)launch->tcp_port);
	if (rs_version_check(message, "the joining rank", "rank 0", err))
		return -err->code;
	if (!rs_json_text_is(message, "pattern", rs_pattern_name(listener->config->pattern)))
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

static int on_join(const struct rs_rank_listener *listener, struct rs_connection *connection,
		   const json_t *message, struct rs_error *err)
{
	struct rs_path claim =
		rs_fleet_claim("rank", listener->config->launch.job, connection->challenge.text);

	if (rs_token_is_set() && !rs_token_verify(claim.text, rs_json_get_text(message, "proof")))
		return rs_fail(err, EACCES, RS_SAME_TOKEN, "the rank lacks rank 0's token");
	connection->channel.max_bytes = RS_MAX_MESSAGE_BYTES;
	return listener->ops.join(listener->ops.context, connection, message, err);
}

static void read_from(struct rs_rank_listener *listener, struct rs_connection *connection)
{
	struct rs_error why;
	json_t *message;
	int ret = rs_channel_receive(&connection->channel, 0, &message, &why);

	if (message && connection->rank)
		ret = listener->ops.message(listener->ops.context, connection->rank, message, &why);
	else if (message && connection->challenge.text[0])
		ret = on_join(listener, connection, message, &why);
	else if (message)
		ret = on_knock(listener, connection, message, &why);
	json_decref(message);
	if (ret)
		disconnect(listener, connection, &why);
}

static void drop_slow_handshakes(struct rs_rank_listener *listener, int64_t now_ns)
{
	for (size_t i = 0; i < listener->capacity; i++) {
		struct rs_connection *connection = &listener->connections[i];

		if (!connection->rank && connection->channel.fd >= 0 &&
		    now_ns - connection->accepted_ns > HANDSHAKE_NS)
			rs_channel_close(&connection->channel);
	}
}

void rs_rank_listener_poll(struct rs_rank_listener *listener, int64_t deadline_ns)
{
	int64_t began_ns = rs_now_ns();
	size_t taken = 0;
	int count;

	/* epoll rotates the ready ones, so after as many events as slots each has been read. */
	do {
		int64_t left_ms = (deadline_ns - rs_now_ns()) / RS_MS + 1;
		struct epoll_event events[EVENTS];

		count = epoll_wait(listener->epoll, events, EVENTS, left_ms > 0 ? (int)left_ms : 0);
		for (int i = 0; i < count; i++, taken++) {
			struct rs_connection *connection = events[i].data.ptr;

			if (!connection)
				accept_all(listener);
			else if (connection->channel.fd >= 0)
				read_from(listener, connection);
		}
	} while (count < 0 ? !taken && errno == EINTR
			   : rs_now_ns() < deadline_ns ||
				     (count == EVENTS && taken <= listener->capacity));
	drop_slow_handshakes(listener, began_ns);
}
