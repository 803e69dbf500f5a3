/* One end of a flow: a device, a buffer, and its queue pairs. */
#pragma once

#include "flow/flow.h"
#include "ports/ports.h"

/* What one end's driver made of the flow's first QP. A number is RS_ANY if it is not known. */
struct rs_qp_facts {
	char driver[16];   /* As in struct rs_driver. */
	int64_t max_depth; /* The most that -t or -r can be for this flow. */
	int64_t tos, service_level, flow_label;
	int64_t ece_vendor_id, ece_options; /* Those agreed; before that, the client's offer. */
	int64_t bond_port;	   /* The member of an mlx5 bond that it sends through, from 1. */
	int64_t probe_shares_path; /* 1 if the probe leaves this end as that QP does, else 0. */
};

#define RS_NO_QP_FACTS                                                                             \
	((struct rs_qp_facts){ "", RS_ANY, RS_ANY, RS_ANY, RS_ANY, RS_ANY, RS_ANY, RS_ANY, RS_ANY })

/* What the other end needs to connect. */
struct rs_address {
	struct in6_addr gid;
	uint64_t buffer; /* These two are 0 if the other end may not touch it, or not yet. */
	uint32_t rkey;
	uint32_t psn;
	size_t qp_count; /* With the probe's. */
	uint32_t qpns[RS_MAX_QPS];
	uint8_t reads; /* That a QP can have under way. */

	uint16_t lid; /* These three are InfiniBand's. */
	uint8_t lmc;
	bool needs_grh;

	uint16_t cm_port;   /* Where the server's rdma_cm listens. */
	struct in6_addr ip; /* For the client to fill in: the address for that. */

	struct rs_qp_facts facts; /* Complete after rs_endpoint_meet(). */
};

struct rs_buffer;
struct rs_endpoint;

/* An auto_depth is halved until the device takes it. On failure: NULL, with @err set. */
struct rs_endpoint *rs_endpoint_open(const struct rs_port *port, const struct rs_gid *gid,
				     const struct rs_flow *flow, enum rs_end end,
				     struct rs_error *err);
const struct rs_address *rs_endpoint_address(const struct rs_endpoint *endpoint);
const struct rs_flow *rs_endpoint_flow(const struct rs_endpoint *endpoint);
const struct rs_buffer *rs_endpoint_buffer(const struct rs_endpoint *endpoint);
int rs_endpoint_connect(struct rs_endpoint *endpoint, const struct rs_address *remote,
			struct rs_error *err);

/*
 * Works for 0.2 s at most on the QP handshake: rdma_cm's, and the check that the client is at the
 * address that it gave. The server calls it until @done, and the client until the server says so.
 */
int rs_endpoint_meet(struct rs_endpoint *endpoint, bool *done, struct rs_error *err);
/* For the client then, before any load: takes the buffer, key and facts of the server's "met". */
void rs_endpoint_update_remote(struct rs_endpoint *endpoint, const struct rs_address *remote);
const struct rs_address *rs_endpoint_remote_address(const struct rs_endpoint *endpoint);

/* The node that its threads and memory are pinned to; negative if none. */
int rs_endpoint_numa_node(const struct rs_endpoint *endpoint);
/* Moves the calling thread onto that node. */
void rs_endpoint_pin(const struct rs_endpoint *endpoint);

struct rs_lids {
	unsigned own, remote;
};

/* Once it is connected: a QP's path on InfiniBand, and how many READs it has under way at most. */
struct rs_lids rs_endpoint_lids(const struct rs_endpoint *endpoint, size_t qp);
int64_t rs_endpoint_reads(const struct rs_endpoint *endpoint);

/* The port's rate as verbs has it; 0 if it does not say. */
double rs_endpoint_link_gbps(const struct rs_endpoint *endpoint);
/* Waits 0.1 s at most for the driver, and otherwise gives its last answer. */
bool rs_endpoint_port_is_up(const struct rs_endpoint *endpoint);

struct rs_nic_event {
	char text[192]; /* "mlx5_0/1: QP 0 had a fatal error" */
};

/* The oldest that the device has raised. It does not wait. One thread at a time. */
bool rs_endpoint_next_event(struct rs_endpoint *endpoint, struct rs_nic_event *event);

/* Moves the QPs to the error state, which ends all traffic. */
void rs_endpoint_halt(struct rs_endpoint *endpoint);
/* Halts first: a QP destroyed with sends outstanding can hang Soft-RoCE. Accepts NULL. */
void rs_endpoint_close(struct rs_endpoint *endpoint);
