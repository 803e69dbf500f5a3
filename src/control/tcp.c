#include "control/tcp.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "control/protocol.h"

/* For all of a host's addresses together. */
#define CONNECT_NS (3 * RS_SECOND)

/* On failure: NULL, with @err set. */
static struct addrinfo *resolve(const char *host, int64_t port, struct rs_error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *list = NULL;
	char service[24];
	int code;

	snprintf(service, sizeof(service), "%d", (int)port);
	code = getaddrinfo(host, service, &hints, &list);
	if (!code)
		return list;
	rs_fail(err, ENXIO, "check the name, or give an IP address; the TCP port goes after -p",
		"cannot find the host %s: %s", host, gai_strerror(code));
	return NULL;
}

static int fail_and_close(int fd)
{
	int code = errno;

	if (fd >= 0)
		close(fd);
	return -code;
}

static int connect_within(const struct addrinfo *to, int64_t limit_ns)
{
	struct timeval limit = { limit_ns / RS_SECOND, limit_ns % RS_SECOND / RS_US };
	int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) != 0 ||
	    connect(fd, to->ai_addr, to->ai_addrlen) != 0)
		return fail_and_close(fd);
	return fd;
}

int rs_tcp_connect(const char *host, int64_t port, struct rs_error *err)
{
	struct addrinfo *list = resolve(host, port, err);
	int64_t count = 0;
	int fd = -EIO;

	if (!list)
		return -err->code;
	for (const struct addrinfo *to = list; to; to = to->ai_next)
		count++;
	for (const struct addrinfo *to = list; to && fd < 0 && fd != -EINTR; to = to->ai_next)
		fd = connect_within(to, CONNECT_NS / count);
	freeaddrinfo(list);
	if (fd >= 0)
		return fd;
	return rs_fail(err, -fd,
		       "start `rocescope serve` there, with the same -p, and let that TCP port "
		       "through any firewall",
		       "cannot reach a server at %s, TCP port %d: %s", host, (int)port,
		       strerror(fd == -EINPROGRESS ? ETIMEDOUT : -fd));
}

static int listen_on(const struct addrinfo *at)
{
	int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int on = 1, off = 0;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (at->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
	if (bind(fd, at->ai_addr, at->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0)
		return fail_and_close(fd);
	return fd;
}

int rs_tcp_listen(const char *bind_to, int64_t port, struct rs_error *err)
{
	/* An IPv6 socket takes IPv4 too, but clusters often boot with IPv6 turned off. */
	int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0), fd = -EIO;
	const char *everywhere = probe >= 0 ? "::" : "0.0.0.0";
	struct addrinfo *list = resolve(bind_to ? bind_to : everywhere, port, err);

	if (probe >= 0)
		close(probe);
	if (!list)
		return -err->code;
	for (const struct addrinfo *at = list; at && fd < 0; at = at->ai_next)
		fd = listen_on(at);
	freeaddrinfo(list);
	if (fd >= 0)
		return fd;
	return rs_fail(
		err, -fd,
		fd == -EADDRNOTAVAIL
			? "give --bind one of this host's own addresses"
			: "choose another with -p; a server that is already up takes many clients",
		"cannot listen on TCP port %d: %s", (int)port, strerror(-fd));
}

static struct rs_tcp_name name_from(const void *socket_address)
{
	const struct sockaddr_in6 *v6 = socket_address;
	const struct sockaddr_in *v4 = socket_address;
	struct rs_tcp_name out = { .address.s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (v4->sin_family == AF_INET6)
		return (struct rs_tcp_name){ v6->sin6_addr, ntohs(v6->sin6_port) };
	out.address.s6_addr32[3] = v4->sin_addr.s_addr;
	out.port = ntohs(v4->sin_port);
	return out;
}

/* 0.0.0.0 and port 0, if the socket has no such name. */
static struct rs_tcp_name name_of(int fd, bool of_peer)
{
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} name = { .v6 = { 0 } };
	socklen_t size = sizeof(name);

	if (of_peer)
		getpeername(fd, &name.any, &size);
	else
		getsockname(fd, &name.any, &size);
	return name_from(&name);
}

struct rs_tcp_name rs_tcp_own_name(int fd)
{
	return name_of(fd, false);
}

struct rs_tcp_name rs_tcp_peer_name(int fd)
{
	return name_of(fd, true);
}

bool rs_tcp_interface_address(const char *interface, struct in6_addr *address)
{
	struct ifaddrs *list;
	bool found = false;

	if (getifaddrs(&list) != 0)
		return false;
	for (const struct ifaddrs *entry = list; entry && !found; entry = entry->ifa_next) {
		int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

		if (strcmp(entry->ifa_name, interface) != 0 ||
		    (family != AF_INET && family != AF_INET6))
			continue;
		*address = name_from(entry->ifa_addr).address;
		found = !IN6_IS_ADDR_LINKLOCAL(address);
	}
	freeifaddrs(list);
	return found;
}
