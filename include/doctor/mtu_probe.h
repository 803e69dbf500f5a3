/*
 * Finds the path MTU with unfragmented UDP datagrams as long as RoCE packets. The server only
 * listens, and reports over the control connection what arrived, so it cannot be aimed at anyone.
 */
#pragma once

#include <jansson.h>

#include "ports/ports.h"

struct rs_path_target {
	struct in6_addr address;
	unsigned udp_port;
	uint32_t token; /* Identifies our datagrams. */
};

/* Both return a socket on @gid's address and interface, or a negative value with @err set. */
int rs_path_listen(const struct rs_gid *gid, struct rs_path_target *target, struct rs_error *err);
int rs_path_open(const struct rs_gid *gid, int tos, struct rs_error *err);

/* One datagram for each RDMA MTU up to @mtu_bytes, the longest first. */
void rs_path_send(int fd, const struct rs_path_target *target, int64_t mtu_bytes);
/* A new list, with the RDMA MTU of each datagram that has come since. It does not wait. */
json_t *rs_path_heard(int fd, uint32_t token);
