/* The fields of an endpoint, and the calls between the files that implement it. */
#pragma once

#include <infiniband/verbs.h>

#include "base/units.h"
#include "memory/buffer.h"
#include "numa.h"
#include "ports/driver_quirks.h"
#include "traffic/endpoint.h"

enum {
	/* A datagram is received after space for its routing header. */
	RS_GRH_BYTES = 40,
	/* rdma_cm hands out this one, so it serves with and without -R. */
	RS_QKEY = 0x01234567,
};

/* For one call of rs_endpoint_meet(). */
#define RS_HANDSHAKE_STEP_NS (20 * RS_MS)

/* Each on its own cache line, since neighbours belong to different threads. */
struct rs_qp {
	_Alignas(64) struct ibv_qp *verbs;
	struct ibv_qp_ex *extended; /* NULL if the provider lacks the ibv_wr_* calls. */
	struct ibv_ah *ah;	    /* Of the remote end, on UD. */
	uint32_t remote_qpn, inline_bytes;
	uint32_t slice_offset; /* In a half of the buffer, alike at both ends. */
	uint32_t receives;     /* Posted, and not yet seen to complete. */
	uint32_t outstanding;  /* The same, of single messages sent. */
	uint8_t last_byte;     /* Of the incoming WRITE that was seen last. */
};

/* What one thread polls and posts to. QP i belongs to thread i modulo their number. */
struct rs_domain {
	struct ibv_td *td; /* These two are NULL if the provider cannot leave out its locks. */
	struct ibv_pd *pd;
	struct ibv_cq *cq;
};

struct rs_endpoint {
	struct rs_qp qps[RS_MAX_QPS]; /* The load's, then the probe's. */
	size_t qp_count;
	struct rs_domain domains[RS_MAX_THREADS];
	struct ibv_cq *probe_cq;

	char name[RS_DEVICE_NAME_SIZE + 8]; /* "mlx5_0/1" */
	uint8_t port;
	struct rs_gid gid;
	bool infiniband;
	double link_gbps;
	const struct rs_driver *driver;
	struct rs_flow flow;
	enum rs_end end;
	int64_t send_depth, receive_depth;
	struct rs_numa_placement placement;

	struct ibv_context *context;
	struct rs_port_state *port_state;
	struct ibv_pd *pd;
	struct rs_layout layout;
	struct rs_buffer buffer;
	struct ibv_mr *mr;

	struct rs_address address, remote;
	struct ibv_ece ece_offer;
	struct rs_cm *cm;
	struct rs_peer_verify *verify;
};

/* Where data leaves from, and where it lands. */
static inline uintptr_t rs_outgoing(const struct rs_endpoint *endpoint)
{
	return endpoint->buffer.address;
}

static inline uintptr_t rs_incoming(const struct rs_endpoint *endpoint)
{
	return rs_outgoing(endpoint) + (endpoint->flow.both_ways ? endpoint->layout.half_bytes : 0);
}

/* Verbs gives addresses as numbers. */
static inline void *rs_cpu_pointer(uintptr_t address)
{
	return (void *)address; // NOLINT(performance-no-int-to-ptr)
}

/* What the other end may do to the buffer, as ibv_access_flags. The probe is a WRITE. */
static inline unsigned rs_remote_access(const struct rs_endpoint *endpoint)
{
	const struct rs_flow *flow = &endpoint->flow;

	if (!rs_end_is_target(flow, endpoint->end))
		return 0;
	return (flow->op == RS_WRITE || flow->probe ? IBV_ACCESS_REMOTE_WRITE : 0U) |
	       (flow->op == RS_READ ? IBV_ACCESS_REMOTE_READ : 0U);
}

static inline uint32_t rs_header_bytes(const struct rs_endpoint *endpoint)
{
	return endpoint->flow.transport == RS_UD ? RS_GRH_BYTES : 0;
}

/* Of the slot for message @index of a batch, in its slice. */
static inline uint64_t rs_slot_offset(const struct rs_endpoint *endpoint, size_t index)
{
	return index % endpoint->layout.slots * endpoint->layout.slot_bytes;
}

/* For a receive in the first slice. A datagram's payload is aligned to a cache line. */
static inline struct ibv_sge rs_receive_sge(const struct rs_endpoint *endpoint, size_t index)
{
	uint32_t header_bytes = rs_header_bytes(endpoint);

	return (struct ibv_sge){ rs_incoming(endpoint) + rs_slot_offset(endpoint, index) +
					 (header_bytes ? RS_CACHE_LINE_BYTES - header_bytes : 0),
				 (uint32_t)endpoint->flow.size_bytes + header_bytes,
				 endpoint->mr->lkey };
}

/* A work request's ID: its QP, and above that how many messages it ends or that it is a receive. */
#define RS_RECEIVE_ID (UINT64_C(1) << 63)
enum { RS_ID_COUNT_SHIFT = 32 };

static inline size_t rs_qp_of(const struct ibv_wc *done)
{
	return (uint32_t)done->wr_id;
}

/* queues.c: the CQs and QPs. */
int rs_queues_create(struct rs_endpoint *endpoint, struct rs_error *err);
void rs_queues_destroy(struct rs_endpoint *endpoint);

/* qp_connect.c: a QP's states. These return an errno value. */
struct rs_qp_route {
	struct ibv_ah_attr path;
	uint32_t remote_qpn, own_psn, remote_psn;
	struct ibv_ece remote_ece;
};

int rs_qp_init(const struct rs_endpoint *endpoint, size_t index);
/* The route that the two addresses give. */
struct rs_qp_route rs_qp_route_of(const struct rs_endpoint *endpoint, size_t index);
int rs_qp_connect(struct rs_endpoint *endpoint, size_t index, struct rs_qp_route *route);
int rs_cannot_connect(const struct rs_endpoint *endpoint, int code, struct rs_error *err);

/* rdma_cm.c. On opening, the server listens and puts its port into its address. */
int rs_cm_open(struct rs_endpoint *endpoint, struct rs_error *err);
void rs_cm_close(struct rs_cm *cm); /* Accepts NULL. */
/* The two stages of rs_endpoint_meet(). The second is in peer_verify.c. */
int rs_cm_meet(struct rs_endpoint *endpoint, bool *done, struct rs_error *err);
int rs_peer_verify(struct rs_endpoint *endpoint, bool *done, struct rs_error *err);

/* ece.c. An ibv_ece without options stands for none. */
void rs_ece_offer(struct rs_endpoint *endpoint);
struct ibv_ece rs_ece_of(const struct rs_qp_facts *facts);
/* ibv_modify_qp() to RTR, which is when a NIC fixes the options. They go into our address. */
int rs_modify_qp_with_ece(struct rs_endpoint *endpoint, struct ibv_qp *qp, struct ibv_ece remote,
			  struct ibv_qp_attr *attr, int mask);

/* qp_info.c: once all QPs can send. It also moves the probe to the load's port of a bond. */
void rs_qp_facts_query(struct rs_endpoint *endpoint);

/* wc_status.c: both fill in @err, in words. */
int rs_completion_failed(const struct rs_endpoint *endpoint, const struct ibv_wc *done,
			 struct rs_error *err);
int rs_post_failed(const struct rs_endpoint *endpoint, int code, struct rs_error *err);
