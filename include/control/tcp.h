/* Making and accepting TCP connections. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>

#include "base/error.h"

/* Both return a socket, or a negative value with @err set. */
int rs_tcp_connect(const char *host, int64_t port, struct rs_error *err);
int rs_tcp_listen(const char *bind_to, int64_t port, struct rs_error *err);

struct rs_tcp_name {
	struct in6_addr address; /* IPv4 is mapped. */
	unsigned port;
};

struct rs_tcp_name rs_tcp_own_name(int fd);
struct rs_tcp_name rs_tcp_peer_name(int fd);

/* Its first address that is not link-local; IPv4 comes first. False if it has none. */
bool rs_tcp_interface_address(const char *interface, struct in6_addr *address);
