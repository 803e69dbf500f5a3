/* What a load is made of. The client sends it, so both ends hold the same. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "flow/gpu_choice.h"

enum {
	RS_MAX_QPS = 1024,
	RS_MAX_THREADS = 64,
	RS_MAX_DEPTH = 32768,
	RS_PERFTEST_DEPTH = 128,
	RS_MAX_POST_LIST = 256,
	RS_MAX_INLINE_BYTES = 1024,
	RS_MAX_READS = 255,
	RS_DEFAULT_SIZE_BYTES = 65536,
	RS_MAX_SIZE_BYTES = 1 << 30,
	RS_DEFAULT_ACK_TIMEOUT = 14,
	RS_MAX_ACK_TIMEOUT = 31,
	RS_MAX_TOS = 255,
	RS_MAX_SERVICE_LEVEL = 15,
	RS_MAX_FLOW_LABEL = 0xfffff,
	RS_MAX_LMC = 7,
	RS_MAX_UNICAST_LID = 0xbfff,
	RS_ALL_PATHS = -1,
	RS_MIN_MTU_BYTES = 256,
	RS_MAX_MTU_BYTES = 4096,
	/* Smaller messages are posted, and signalled, in batches of up to this size. */
	RS_BATCH_BYTES = 65536,
};

/* With the largest size, the total still fits a JSON integer. */
#define RS_MAX_MESSAGES INT64_C(1000000000000)
#define RS_MAX_PAUSE_US INT64_C(3600000000)
/* Far beyond any link. */
#define RS_MAX_FLOW_BPS INT64_C(100000000000000)

enum rs_op { RS_WRITE, RS_READ, RS_SEND, RS_OPS };
enum rs_transport { RS_RC, RS_UC, RS_UD, RS_TRANSPORTS };
/* Where the client wants the server's buffer. */
enum rs_remote_memory { RS_REMOTE_AUTO, RS_REMOTE_GPU, RS_REMOTE_HOST, RS_REMOTE_MEMORIES };

/* Each field has a row in settings.h. All zeros, sizes and counts apart, is a one-way RC WRITE. */
struct rs_flow {
	enum rs_op op;
	enum rs_transport transport;
	int64_t size_bytes, qps, depth;
	int64_t receive_depth; /* 0 chooses it from the device's limits. */
	int64_t post_list;     /* Messages posted, and signalled, as one; 0 chooses by the size. */
	int64_t threads;       /* 0 counts as 1. */
	int64_t messages;      /* For each QP; 0 for no limit. */
	int64_t rate_bps;      /* Of payload, each way; 0 for as fast as it goes. */
	int64_t inline_bytes;  /* A message of up to this size is copied into its work request. */
	int64_t reads; /* Outstanding on a QP, if both NICs allow so many; 0 for the default. */
	int64_t load_us, pause_us; /* Post for the first, then not for the second, and so on. */

	int64_t ack_timeout; /* 4.096 us times two to this power. */
	int64_t mtu_bytes, tos, service_level;
	int64_t flow_label; /* The first QP's, plus 1 for each next; 0 for random ones. */
	int64_t path;	    /* InfiniBand's LID path bits, or RS_ALL_PATHS: one for each QP. */

	/* Each end sets these two for itself. A packed struct rs_gpu_choice; 0 for host memory. */
	int64_t gpu;
	bool gpu_dmabuf;
	enum rs_remote_memory remote_memory;

	bool both_ways, rdma_cm, probe;
	bool routed; /* On InfiniBand: with a GRH. RoCE always has one. */
	bool huge_pages, unpinned;
	bool no_ece;	  /* The client offers no ECE options. */
	bool auto_depth;  /* No -t: @depth is a limit, which the link and each device may lower. */
	bool auto_inline; /* Pings without -I: inline as in perftest, if the device can. */
};

/* As the protocol and run.json spell them: "write", "RC". */
extern const char *const rs_op_names[RS_OPS], *const rs_transport_names[RS_TRANSPORTS];
extern const char *const rs_remote_memory_names[RS_REMOTE_MEMORIES];
const char *rs_op_verb(enum rs_op op); /* "WRITE" */
/* In any letter case. */
bool rs_parse_op(const char *text, enum rs_op *op);
bool rs_parse_transport(const char *text, enum rs_transport *transport);

struct rs_flow_text {
	char text[16];
};

/* "RC WRITE" */
struct rs_flow_text rs_flow_kind(const struct rs_flow *flow);

/* Refuses what no NIC can do. A size or MTU of 0 is not known yet. */
int rs_flow_check(const struct rs_flow *flow, struct rs_error *err);

static inline bool rs_is_mtu(int64_t bytes)
{
	return bytes >= RS_MIN_MTU_BYTES && bytes <= RS_MAX_MTU_BYTES && !(bytes & (bytes - 1));
}

/* Without ACKs, a completion says only that a message left: the receiver must count. */
static inline bool rs_flow_is_lossy(const struct rs_flow *flow)
{
	return flow->transport != RS_RC;
}

static inline int64_t rs_flow_threads(const struct rs_flow *flow)
{
	return flow->threads > 1 ? flow->threads : 1;
}

/* Whether @time_ns, from the start of the run, lies in a planned pause of the load. */
static inline bool rs_flow_is_paused(const struct rs_flow *flow, int64_t time_ns)
{
	return flow->pause_us && time_ns / 1000 % (flow->load_us + flow->pause_us) >= flow->load_us;
}

/* Whether the server's NIC sends data, and not only ACKs. */
static inline bool rs_flow_server_sends_data(const struct rs_flow *flow)
{
	return flow->both_ways || flow->op == RS_READ;
}

enum rs_end { RS_CLIENT, RS_SERVER };

/* Refuses what would make the CPU of @end touch GPU memory. @pings is true for `latency`. */
int rs_flow_check_gpu(const struct rs_flow *flow, enum rs_end end, bool pings,
		      struct rs_error *err);

/* It posts the flow's requests. With READ, the data comes to it. */
static inline bool rs_end_sends(const struct rs_flow *flow, enum rs_end end)
{
	return end == RS_CLIENT || flow->both_ways;
}

/* The other end's requests come to it. */
static inline bool rs_end_is_target(const struct rs_flow *flow, enum rs_end end)
{
	return end == RS_SERVER || flow->both_ways;
}

/* Each of those uses up a receive: a UC WRITE does, to be counted. */
static inline bool rs_end_receives(const struct rs_flow *flow, enum rs_end end)
{
	return rs_end_is_target(flow, end) && (flow->op == RS_SEND || rs_flow_is_lossy(flow));
}

/* The server's NIC cannot do its part alone. */
static inline bool rs_flow_needs_server(const struct rs_flow *flow)
{
	return flow->both_ways || rs_end_receives(flow, RS_SERVER);
}

/* Whose completions give the rate of the requests that @sender posts. */
static inline enum rs_end rs_end_measuring(const struct rs_flow *flow, enum rs_end sender)
{
	return rs_flow_is_lossy(flow) == (sender == RS_CLIENT) ? RS_SERVER : RS_CLIENT;
}

/* For auto_depth: 2 to 3 ms of work on a link of @link_gbps, which is 0 if it is not known. */
int64_t rs_flow_depth_for_link(const struct rs_flow *flow, double link_gbps);
/* The one asked for, or the most that an endpoint takes by itself. */
int64_t rs_flow_receive_depth(const struct rs_flow *flow);
/* How many messages are posted, and signalled, as one. */
int64_t rs_flow_batch_messages(const struct rs_flow *flow);

/* The headers that a message has once, less those of an RC WRITE. */
double rs_extra_message_bytes(enum rs_op op, enum rs_transport transport);
/* Of the wire, over RoCE v2 on IPv4. */
double rs_flow_payload_share(const struct rs_flow *flow);

/*
 * One direction's half of the buffer has a slice for each QP, and a slice has slots that a batch's
 * messages take in turn. As in perftest each slot begins a cache line, since writes to one line
 * wait for each other.
 */
struct rs_layout {
	uint64_t slot_bytes, slots;
	uint64_t slice_bytes, slices; /* With fewer slices than QPs, they are shared in turn. */
	uint64_t half_bytes;
};

struct rs_layout rs_layout_of(const struct rs_flow *flow);
/* What either end registers. */
uint64_t rs_flow_buffer_bytes(const struct rs_flow *flow);

/* Gives all steps of @flow one ECMP path, so that they differ in nothing else. */
void rs_flow_pin_path(struct rs_flow *flow);
