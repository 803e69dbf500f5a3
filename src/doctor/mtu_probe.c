#include "doctor/mtu_probe.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "flow/flow.h"

/* What a WRITE's first packet has inside UDP beside its payload: BTH 12, RETH 16, ICRC 4. */
enum { HEADER_BYTES = 32, MAX_RECEIVED = 256 };

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* A link-local address takes its scope from the interface that the socket is bound to. */
static union address address_of(const struct in6_addr *host, unsigned port)
{
	union address out = { .v6 = { AF_INET6, htons((uint16_t)port), .sin6_addr = *host } };

	if (IN6_IS_ADDR_V4MAPPED(host))
		out.v4 = (struct sockaddr_in){ AF_INET, out.v6.sin6_port,
					       .sin_addr = { host->s6_addr32[3] } };
	return out;
}

static int fail_socket(int fd, const struct rs_gid *gid, struct rs_error *err)
{
	int code = errno;

	if (fd >= 0)
		close(fd);
	return rs_fail(err, code, NULL, "cannot open a UDP socket on %s: %s",
		       rs_format_gid(&gid->address).text, strerror(code));
}

static bool set(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

static bool bind_to_netdev(int fd, const struct rs_gid *gid)
{
	int index = (int)htonl(if_nametoindex(gid->netdev));

	if (!setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, gid->netdev,
			(socklen_t)strlen(gid->netdev)))
		return true;
	/* Before Linux 5.7 only root may. This steers what is sent just as well, outside a VRF. */
	return IN6_IS_ADDR_V4MAPPED(&gid->address) ? set(fd, IPPROTO_IP, IP_UNICAST_IF, index)
						   : set(fd, IPPROTO_IPV6, IPV6_UNICAST_IF, index);
}

static int open_socket(const struct rs_gid *gid, struct rs_error *err)
{
	union address own = address_of(&gid->address, 0);
	int fd = socket(own.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (own.any.sa_family == AF_INET6)
		own.v6.sin6_scope_id = if_nametoindex(gid->netdev);
	if (fd < 0 || !bind_to_netdev(fd, gid) || bind(fd, &own.any, sizeof(own)) != 0)
		return fail_socket(fd, gid, err);
	return fd;
}

int rs_path_listen(const struct rs_gid *gid, struct rs_path_target *target, struct rs_error *err)
{
	int fd = open_socket(gid, err);
	union address own = { 0 };
	socklen_t size = sizeof(own);

	if (fd < 0)
		return fd;
	if (getsockname(fd, &own.any, &size) != 0 ||
	    getrandom(&target->token, sizeof(target->token), 0) < 0)
		return fail_socket(fd, gid, err);
	target->address = gid->address;
	target->udp_port = ntohs(own.v4.sin_port);
	return fd;
}

int rs_path_open(const struct rs_gid *gid, int tos, struct rs_error *err)
{
	int fd = open_socket(gid, err);
	bool ready;

	if (fd < 0)
		return fd;
	/* PROBE forbids fragments, and like a NIC it ignores the kernel's cached path MTU. */
	if (IN6_IS_ADDR_V4MAPPED(&gid->address))
		ready = set(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE) &&
			set(fd, IPPROTO_IP, IP_TOS, tos);
	else
		ready = set(fd, IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE) &&
			set(fd, IPPROTO_IPV6, IPV6_DONTFRAG, 1) &&
			set(fd, IPPROTO_IPV6, IPV6_TCLASS, tos);
	return ready ? fd : fail_socket(fd, gid, err);
}

void rs_path_send(int fd, const struct rs_path_target *target, int64_t mtu_bytes)
{
	const union address to = address_of(&target->address, target->udp_port);
	const uint32_t datagram[(RS_MAX_MTU_BYTES + HEADER_BYTES) / 4] = { htonl(target->token) };

	/* One that cannot leave is as lost as one that a switch drops. */
	for (; rs_is_mtu(mtu_bytes); mtu_bytes /= 2)
		sendto(fd, datagram, (size_t)mtu_bytes + HEADER_BYTES, 0, &to.any, sizeof(to));
}

json_t *rs_path_heard(int fd, uint32_t token)
{
	json_t *received = json_array();
	uint32_t first;
	ssize_t size;

	for (int i = 0;
	     i < MAX_RECEIVED && (size = recv(fd, &first, sizeof(first), MSG_TRUNC)) >= 0; i++)
		if (rs_is_mtu(size - HEADER_BYTES) && ntohl(first) == token)
			json_array_append_new(received, json_integer(size - HEADER_BYTES));
	return received;
}
