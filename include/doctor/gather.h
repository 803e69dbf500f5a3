/* A host's facts, as its own doctor judges them and as its server sends them. It only reads. */
#pragma once

#include <jansson.h>

#include "ports/ports.h"

/* Their facts must fit one control message. */
enum { RS_MAX_EXAMINED_PORTS = 128 };

/* A new object. With @sysfs, it holds what that tree shows and nothing of this machine. */
json_t *rs_gather_host(const struct rs_port_filter *filter, const char *sysfs);

/* How the kernel would reach @peer from @gid; it sends nothing. NULL where no route is needed. */
json_t *rs_gather_route(const struct rs_gid *gid, const struct in6_addr *peer);
