#include "control/channel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/protocol.h"

enum { PREFIX_BYTES = 4 };

struct rs_channel rs_channel_open(int fd, int64_t timeout_ns)
{
	int on = 1;

	/* A ping that waited for Nagle's algorithm would spoil the comparison of clocks. */
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	return (struct rs_channel){ .fd = fd,
				    .timeout_ns = timeout_ns,
				    .max_bytes = RS_MAX_MESSAGE_BYTES,
				    .heard_ns = rs_now_ns() };
}

void rs_channel_close(struct rs_channel *channel)
{
	if (channel->fd >= 0)
		close(channel->fd);
	free(channel->body);
	*channel = (struct rs_channel){ .fd = -1 };
}

static int broken(struct rs_error *err, int code)
{
	if (code == EPIPE || code == ECONNRESET)
		return rs_fail(err, ECONNRESET, NULL, "the connection was closed");
	return rs_fail(err, code, NULL, "the connection failed: %s", strerror(code));
}

/* False if @deadline_ns or a signal came first. */
static bool wait_for(const struct rs_channel *channel, short events, int64_t deadline_ns)
{
	int64_t left_ns = deadline_ns - rs_now_ns();
	struct timespec left = rs_timespec(left_ns > 0 ? left_ns : 0);
	struct pollfd wanted = { .fd = channel->fd, .events = events };

	return ppoll(&wanted, 1, &left, NULL) > 0;
}

/* The deadline is for all of it, or a peer that read a byte now and then could hold us for ever. */
static int send_all(const struct rs_channel *channel, const char *bytes, size_t size, int flags,
		    struct rs_error *err)
{
	int64_t deadline_ns = rs_now_ns() + channel->timeout_ns;

	while (size) {
		ssize_t sent = send(channel->fd, bytes, size, flags | MSG_NOSIGNAL | MSG_DONTWAIT);

		if (sent >= 0) {
			bytes += sent;
			size -= (size_t)sent;
		} else if (errno != EAGAIN) {
			return broken(err, errno);
		} else if (!wait_for(channel, POLLOUT, deadline_ns) && rs_now_ns() >= deadline_ns) {
			return rs_fail(err, EAGAIN, NULL, "the other end did not read for %g s",
				       rs_seconds(channel->timeout_ns));
		}
	}
	return 0;
}

int rs_channel_send(struct rs_channel *channel, json_t *message, struct rs_error *err)
{
	char *text = message ? json_dumps(message, JSON_COMPACT) : NULL;
	size_t size = text ? strlen(text) : 0;
	uint32_t prefix = htonl((uint32_t)size);
	int ret;

	json_decref(message);
	if (!text)
		return rs_out_of_memory(err);
	if (size > RS_MAX_MESSAGE_BYTES)
		ret = rs_fail(err, EMSGSIZE, "give `serve` a -d, so that it offers fewer ports",
			      "a control message would exceed %d bytes", RS_MAX_MESSAGE_BYTES);
	else
		ret = send_all(channel, (const char *)&prefix, sizeof(prefix), MSG_MORE, err);
	if (!ret)
		ret = send_all(channel, text, size, 0, err);
	free(text);
	return ret;
}

static size_t body_bytes(const struct rs_channel *channel)
{
	uint32_t prefix;

	memcpy(&prefix, channel->prefix, sizeof(prefix));
	return ntohl(prefix);
}

static int not_our_protocol(struct rs_error *err)
{
	return rs_fail(err, EPROTO, "both ends must be rocescope, which cannot talk to perftest",
		       "the data received is not rocescope's protocol");
}

static int read_some(struct rs_channel *channel, struct rs_error *err)
{
	bool in_body = channel->body != NULL;
	size_t offset = channel->received - (in_body ? PREFIX_BYTES : 0);
	char *into = in_body ? channel->body : (char *)channel->prefix;
	ssize_t count = recv(channel->fd, into + offset,
			     (in_body ? body_bytes(channel) : PREFIX_BYTES) - offset, MSG_DONTWAIT);

	if (count < 0 && (errno == EINTR || errno == EAGAIN))
		return 0;
	if (count <= 0)
		return broken(err, count ? errno : ECONNRESET);
	channel->received += (size_t)count;
	if (in_body || channel->received < PREFIX_BYTES)
		return 0;
	if (!body_bytes(channel) || body_bytes(channel) > channel->max_bytes)
		return not_our_protocol(err);
	channel->body = malloc(body_bytes(channel));
	return channel->body ? 0 : rs_out_of_memory(err);
}

int rs_channel_receive(struct rs_channel *channel, int64_t deadline_ns, json_t **message,
		       struct rs_error *err)
{
	*message = NULL;
	while (!channel->body || channel->received < PREFIX_BYTES + body_bytes(channel)) {
		int ret;

		if (!wait_for(channel, POLLIN, deadline_ns))
			return 0;
		ret = read_some(channel, err);
		if (ret)
			return ret;
	}
	channel->heard_ns = rs_now_ns();
	channel->heard_bytes = body_bytes(channel);
	*message = json_loadb(channel->body, body_bytes(channel), 0, NULL);
	free(channel->body);
	channel->body = NULL;
	channel->received = 0;
	if (json_is_string(json_object_get(*message, "type")))
		return 0;
	json_decref(*message);
	*message = NULL;
	return not_our_protocol(err);
}
