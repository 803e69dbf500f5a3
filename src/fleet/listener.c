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

enum { GREETING_BYTES = 32768 };
#define GREETING_NS (10 * RS_SECOND)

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

static bool watch_for_input(const struct rs_door *door, int fd, struct rs_guest *guest)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = guest };

	return epoll_ctl(door->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
}

int rs_door_open(struct rs_door *door, struct rs_error *err)
{
	const struct rs_launch *launch = &door->config->launch;
	size_t room = launch->size + SPARE_GUESTS;

	door->listener = door->epoll = -1;
	if (allow_files(room + OWN_FILES, err))
		return -err->code;
	door->guests = calloc(room, sizeof(*door->guests));
	if (!door->guests)
		return rs_out_of_memory(err);
	while (door->room < room)
		door->guests[door->room++].channel.fd = -1;
	door->listener = rs_tcp_listen(rs_launch_bind(launch), launch->tcp_port, err);
	if (door->listener < 0)
		return rs_fail(err, err->code, "choose another with --leader-port", "rank 0 %s",
			       err->cause);
	door->epoll = epoll_create1(EPOLL_CLOEXEC);
	/* Listening again lengthens the backlog: all ranks knock at once. */
	if (listen(door->listener, (int)room) != 0 || !watch_for_input(door, door->listener, NULL))
		return rs_fail(err, errno, "check rank 0's limits (ulimit -a)",
			       "rank 0 cannot wait for the others: %s", strerror(errno));
	return 0;
}

void rs_door_close(struct rs_door *door)
{
	for (size_t i = 0; i < door->room; i++)
		rs_channel_close(&door->guests[i].channel);
	free(door->guests);
	if (door->listener >= 0)
		close(door->listener);
	if (door->epoll >= 0)
		close(door->epoll);
}

static void show_out(struct rs_door *door, struct rs_guest *guest, const struct rs_error *why)
{
	struct rs_tcp_name peer = rs_tcp_peer_name(guest->channel.fd);
	struct rs_error ignored;

	if (guest->rank) {
		door->ops.part(door->ops.context, guest->rank, why);
	} else if (why->code != ECONNRESET) {
		rs_channel_send(&guest->channel, rs_error_to_json(why), &ignored);
		if (door->turned_away++ < MAX_STRANGERS_SHOWN)
			rs_notify(&door->config->notifier, "turned away %s: %s%s%s",
				  rs_format_gid(&peer.address).text, why->cause,
				  why->remedy[0] ? "; " : "", why->remedy);
	}
	rs_channel_close(&guest->channel);
	guest->rank = NULL;
}

void rs_door_tell(struct rs_door *door, struct rs_guest *guest, json_t *message)
{
	struct rs_error why;

	if (!guest)
		json_decref(message);
	else if (rs_channel_send(&guest->channel, message, &why))
		show_out(door, guest, &why);
}

static struct rs_guest *find_room(struct rs_door *door)
{
	for (size_t tried = 0; tried < door->room; tried++) {
		struct rs_guest *guest = &door->guests[door->next++ % door->room];

		if (guest->channel.fd < 0)
			return guest;
	}
	return NULL;
}

/* A rank that finds no room knocks again. */
static void admit(struct rs_door *door)
{
	for (size_t i = 0; i < door->room; i++) {
		int fd = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		struct rs_guest *guest = fd < 0 ? NULL : find_room(door);

		if (fd < 0)
			return;
		if (!guest || !watch_for_input(door, fd, guest)) {
			close(fd);
			continue;
		}
		*guest = (struct rs_guest){ .channel = rs_channel_open(fd, 0),
					    .came_ns = rs_now_ns() };
		guest->channel.most_bytes = GREETING_BYTES;
	}
}

static int on_knock(const struct rs_door *door, struct rs_guest *guest, const json_t *message,
		    struct rs_error *err)
{
	const struct rs_launch *launch = &door->config->launch;

	if (!rs_message_is(message, "knock") ||
	    strcmp(rs_json_get_text(message, "job"), launch->job) != 0 ||
	    json_integer_value(json_object_get(message, "size")) != (json_int_t)launch->size)
		return rs_fail(err, EACCES, "give each job a --leader-port of its own",
			       "TCP port %d belongs to another job's fleet", (int)launch->tcp_port);
	if (json_integer_value(json_object_get(message, "version")) != RS_FLEET_VERSION ||
	    strcmp(rs_json_get_text(message, "pattern"), rs_pattern_name(door->config->pattern)) !=
		    0)
		return rs_fail(err, EPROTO, "start one release with one --pattern on all hosts",
			       "rank 0 has another --pattern, or another release");
	if (rs_token_challenge(&guest->challenge, err))
		return -err->code;
	return rs_channel_send(&guest->channel,
			       json_pack("{ss ss so*}", "type", "challenge", "challenge",
					 guest->challenge.text, "proof",
					 rs_fleet_proof("leader", launch->job,
							rs_json_get_text(message, "challenge"))),
			       err);
}

static int on_join(const struct rs_door *door, struct rs_guest *guest, const json_t *message,
		   struct rs_error *err)
{
	struct rs_path claim =
		rs_fleet_claim("rank", door->config->launch.job, guest->challenge.text);

	if (rs_token_is_set() && !rs_token_verify(claim.text, rs_json_get_text(message, "proof")))
		return rs_fail(err, EACCES, RS_SAME_TOKEN, "the rank lacks rank 0's token");
	guest->channel.most_bytes = RS_MAX_MESSAGE_BYTES;
	return door->ops.join(door->ops.context, guest, message, err);
}

static void listen_to(struct rs_door *door, struct rs_guest *guest)
{
	struct rs_error why;
	json_t *message;
	int ret = rs_channel_receive(&guest->channel, 0, &message, &why);

	if (message && guest->rank)
		ret = door->ops.hear(door->ops.context, guest->rank, message, &why);
	else if (message && guest->challenge.text[0])
		ret = on_join(door, guest, message, &why);
	else if (message)
		ret = on_knock(door, guest, message, &why);
	json_decref(message);
	if (ret)
		show_out(door, guest, &why);
}

static void drop_loiterers(struct rs_door *door, int64_t now_ns)
{
	for (size_t i = 0; i < door->room; i++) {
		struct rs_guest *guest = &door->guests[i];

		if (!guest->rank && guest->channel.fd >= 0 && now_ns - guest->came_ns > GREETING_NS)
			rs_channel_close(&guest->channel);
	}
}

void rs_door_attend(struct rs_door *door, int64_t deadline_ns)
{
	int64_t began_ns = rs_now_ns();
	size_t taken = 0;
	int count;

	/* epoll goes round the ready ones, so after as many events as guests each has had a turn.
	 */
	do {
		int64_t left_ms = (deadline_ns - rs_now_ns()) / RS_MS + 1;
		struct epoll_event events[EVENTS];

		count = epoll_wait(door->epoll, events, EVENTS, left_ms > 0 ? (int)left_ms : 0);
		for (int i = 0; i < count; i++, taken++) {
			struct rs_guest *guest = events[i].data.ptr;

			if (!guest)
				admit(door);
			else if (guest->channel.fd >= 0)
				listen_to(door, guest);
		}
	} while (count < 0 ? !taken && errno == EINTR
			   : rs_now_ns() < deadline_ns || (count == EVENTS && taken <= door->room));
	drop_loiterers(door, began_ns);
}
