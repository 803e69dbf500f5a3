/* One end of a flow: a device, a buffer, and its RC queue pairs. */
#ifndef RS_TRAFFIC_ENDPOINT_H
#define RS_TRAFFIC_ENDPOINT_H

#include "traffic/ports.h"

enum {
	RS_MAX_QPS = 1024,
	RS_MAX_DEPTH = 32768,
	RS_MAX_SIZE_BYTES = 1 << 30,
	RS_MAX_ACK_TIMEOUT = 31,
	RS_MAX_TOS = 255,
	RS_MAX_FLOW_LABEL = 0xfffff,
	RS_MIN_MTU_BYTES = 256,
	RS_MAX_MTU_BYTES = 4096,
};

/* The client sends these, so both ends hold the same. */
struct rs_flow {
	int64_t size_bytes, qps, depth;
	int64_t ack_timeout; /* 4.096 us times two to this power. */
	int64_t mtu_bytes, tos;

	/* The rest are the sender's only. To the receiver, the probe's QP is one more like the
	 * rest. */
	int64_t rate_bps;   /* Of payload; 0 for as fast as it goes. */
	int64_t flow_label; /* The first QP's, and the next ones count on; 0 for new ones each time.
			     */
	bool probe;
};

static inline bool rs_is_mtu(int64_t bytes)
{
	return bytes >= RS_MIN_MTU_BYTES && bytes <= RS_MAX_MTU_BYTES && !(bytes & (bytes - 1));
}

/* What the other end needs to connect. */
struct rs_address {
	struct in6_addr gid;
	uint64_t buffer; /* These two are the receiver's only. */
	uint32_t rkey;
	uint32_t psn;
	uint32_t qpns[RS_MAX_QPS];
};

enum rs_end { RS_SENDER, RS_RECEIVER };

struct rs_endpoint;

/* On failure: NULL, with @err set. */
struct rs_endpoint *rs_endpoint_open(const struct rs_port *port, const struct rs_gid *gid,
				     const struct rs_flow *flow, enum rs_end end,
				     struct rs_error *err);
const struct rs_address *rs_endpoint_address(const struct rs_endpoint *endpoint);
int rs_endpoint_connect(struct rs_endpoint *endpoint, const struct rs_address *far,
			struct rs_error *err);

/* The port's rate as verbs has it; 0 if it does not say. */
double rs_endpoint_link_gbps(const struct rs_endpoint *endpoint);
/* Waits 0.1 s at most for the driver, and otherwise gives its last answer. */
bool rs_endpoint_port_is_up(const struct rs_endpoint *endpoint);

/* Moves the QPs to the error state, which ends all traffic. */
void rs_endpoint_halt(struct rs_endpoint *endpoint);
/* Halts first: a QP destroyed with sends outstanding can hang Soft-RoCE. Accepts NULL. */
void rs_endpoint_close(struct rs_endpoint *endpoint);

#endif
