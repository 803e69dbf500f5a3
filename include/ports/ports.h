/* The RDMA ports of a host, and the choice of one at each end. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"
#include "base/queue.h"

enum { RS_DEVICE_NAME_SIZE = 64, RS_MAX_GIDS = 256, RS_MAX_PORTS = 1024, RS_ANY = -1 };

struct rs_gid {
	unsigned index;
	struct in6_addr address; /* IPv4 is mapped: ::ffff:192.0.2.1. */
	unsigned prefix_bits;	 /* Of all 128; 0 if unknown. */
	bool v2;
	char netdev[IF_NAMESIZE];
};

struct rs_port {
	char device[RS_DEVICE_NAME_SIZE];
	unsigned number;
	bool active, roce, infiniband; /* An iWARP port is neither. */
	unsigned lid, lmc; /* On InfiniBand it answers to 2^lmc LIDs, from this one on. */
	char state[48];	   /* "Down (Disabled)" */
	unsigned mtu_bytes;
	size_t gid_count;
	struct rs_gid gids[RS_MAX_GIDS];
	double link_gbps; /* As verbs has it; 0 if it does not say, and for the remote host's. */
};

/* Such a port reports a fictitious link rate; the CPU is its real limit. */
static inline bool rs_is_soft_roce(const char *device)
{
	return strncmp(device, "rxe", strlen("rxe")) == 0;
}

struct rs_port_filter {
	const char *device;	 /* NULL for any. */
	int64_t port, gid_index; /* Or RS_ANY. */
};

/* Fills @ports, a queue of struct rs_port, from verbs. Fails if the host has no device. */
int rs_ports_scan(struct rs_queue *ports, struct rs_error *err);

/*
 * Keeps the ports that match @filter and can carry our traffic, each with the GIDs that may be
 * used. If there is none, says why. @host is "this host", or the remote one's name.
 */
int rs_ports_select(struct rs_queue *ports, const struct rs_port_filter *filter, const char *host,
		    struct rs_error *err);

/* For choosing among several: "mlx5_0/1 (192.0.2.1/24 on eth0), mlx5_1/1 (...)". */
void rs_ports_describe(const struct rs_queue *ports, char *out, size_t size);

struct rs_gid_text {
	char text[INET6_ADDRSTRLEN];
};

/* IPv4 as people write it: "192.0.2.1". */
struct rs_gid_text rs_format_gid(const struct in6_addr *address);
bool rs_parse_gid(const char *text, struct in6_addr *address);

struct rs_pairing {
	const struct rs_port *port[2]; /* Local, then remote. */
	const struct rs_gid *gid[2];
	const char *reason; /* "same subnet" */
};

/* The one of all the @remote ports that @local would pair with, if that one is down. Else NULL. */
const struct rs_port *rs_ports_partner_if_down(const struct rs_port *local,
					       const struct rs_queue *remote);

/*
 * Pairs @local with one of @remote, both selected: by subnet, then by name. @control_address, where
 * the control connection went, only breaks ties.
 */
int rs_ports_pair(const struct rs_port *local, const struct rs_queue *remote,
		  const struct in6_addr *control_address, struct rs_pairing *pairing,
		  struct rs_error *err);
