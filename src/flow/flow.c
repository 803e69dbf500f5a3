#include "flow/flow.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#include "analysis/ceiling.h"
#include "analysis/wire_format.h"
#include "base/clock.h"
#include "base/random.h"
#include "base/units.h"

const char *const rs_op_names[RS_OPS] = { "write", "read", "send" };
const char *const rs_transport_names[RS_TRANSPORTS] = { "RC", "UC", "UD" };
const char *const rs_remote_memory_names[RS_REMOTE_MEMORIES] = { "auto", "gpu", "host" };

bool rs_parse_op(const char *text, enum rs_op *op)
{
	for (*op = 0; *op < RS_OPS; ++*op)
		if (strcasecmp(text, rs_op_names[*op]) == 0)
			return true;
	return false;
}

bool rs_parse_transport(const char *text, enum rs_transport *transport)
{
	for (*transport = 0; *transport < RS_TRANSPORTS; ++*transport)
		if (strcasecmp(text, rs_transport_names[*transport]) == 0)
			return true;
	return false;
}

const char *rs_op_verb(enum rs_op op)
{
	static const char *const verbs[RS_OPS] = { "WRITE", "READ", "SEND" };

	return verbs[op];
}

struct rs_flow_text rs_flow_kind(const struct rs_flow *flow)
{
	struct rs_flow_text out;

	snprintf(out.text, sizeof(out.text), "%s %s", rs_transport_names[flow->transport],
		 rs_op_verb(flow->op));
	return out;
}

static int check_transport(const struct rs_flow *flow, struct rs_error *err)
{
	int64_t mtu_bytes = flow->mtu_bytes ? flow->mtu_bytes : RS_MAX_MTU_BYTES;

	if (flow->transport == RS_UD && flow->op != RS_SEND)
		return rs_refuse(err, "use --op send, or -c RC",
				 "there is no %s: a datagram cannot access remote memory",
				 rs_flow_kind(flow).text);
	if (flow->transport == RS_UC && flow->op == RS_READ)
		return rs_refuse(err, "use --op write or send, or -c RC",
				 "there is no UC READ: nothing comes back on an unreliable "
				 "connection");
	if (flow->transport == RS_UD && flow->size_bytes > mtu_bytes)
		return rs_refuse(err, "lower -s or leave it out, or use -c UC or RC",
				 "a UD message is one packet, and %" PRId64
				 " B is above the MTU of %s%" PRId64,
				 flow->size_bytes, flow->mtu_bytes ? "" : "at most ", mtu_bytes);
	if (flow->rdma_cm && flow->transport == RS_UC)
		return rs_refuse(err, "leave out -R, or use -c RC or UD",
				 "rdma_cm does not connect UC");
	if (flow->rdma_cm && flow->path)
		return rs_refuse(err, "leave out -R or --dlid",
				 "rdma_cm picks the path itself, so --dlid cannot");
	return 0;
}

int rs_flow_check_gpu(const struct rs_flow *flow, enum rs_end end, bool pings, struct rs_error *err)
{
	if (flow->gpu && flow->inline_bytes && rs_end_sends(flow, end))
		return rs_refuse(err, "leave out -I, or use host memory",
				 "-I has the CPU copy each message, and it cannot read GPU memory");
	if (flow->gpu && pings && flow->op == RS_WRITE)
		return rs_refuse(
			err, "use --op send or read, or host memory",
			"WRITE latency has the CPU poll the buffer, and it cannot read GPU memory");
	return 0;
}

int rs_flow_check(const struct rs_flow *flow, struct rs_error *err)
{
	if (check_transport(flow, err))
		return -err->code;
	if (flow->inline_bytes && flow->op == RS_READ)
		return rs_refuse(err, "leave out -I, or use --op write or send",
				 "a READ request carries no data, so -I has nothing to inline");
	if (flow->reads && flow->op != RS_READ)
		return rs_refuse(err, "leave out -o, or use --op read; -t limits other operations",
				 "-o counts outstanding READs, and the operation is %s",
				 rs_op_verb(flow->op));
	if (flow->threads > flow->qps)
		return rs_refuse(err, "raise -q, or lower --threads",
				 "%" PRId64 " threads need a QP each, and -q is %" PRId64,
				 flow->threads, flow->qps);
	if (flow->post_list > flow->depth)
		return rs_refuse(err, "raise -t, or lower -l",
				 "a list of %" PRId64 " messages does not fit a depth of %" PRId64,
				 flow->post_list, flow->depth);
	if (flow->size_bytes && flow->messages > INT64_MAX / flow->size_bytes / flow->qps)
		return rs_refuse(err, "lower -n, or use -D", "-n would move over 9 EB");
	return 0;
}

double rs_extra_message_bytes(enum rs_op op, enum rs_transport transport)
{
	enum { RETH = 16, AETH = 4, DETH = 8, IMMEDIATE = 4 };
	static const int of_op[RS_OPS] = { [RS_WRITE] = RETH, [RS_READ] = AETH };
	static const int of_transport[RS_TRANSPORTS] = {
		[RS_UC] = IMMEDIATE, [RS_UD] = DETH + IMMEDIATE
	};

	return of_op[op] + of_transport[transport] - RS_MESSAGE_OVERHEAD_BYTES;
}

double rs_flow_payload_share(const struct rs_flow *flow)
{
	return rs_payload_share(&(struct rs_conditions){
		.size_bytes = (double)flow->size_bytes,
		.mtu_bytes = (double)flow->mtu_bytes,
		.extra_message_bytes = rs_extra_message_bytes(flow->op, flow->transport),
	});
}

int64_t rs_flow_depth_for_link(const struct rs_flow *flow, double link_gbps)
{
	/* No NIC sends so many small messages in that time, and their queues take pinned memory. */
	enum { MAX_FOR_ALL_QPS = 65536 };
	/* Outlasts a host's usual stalls. The rounding below takes up to a ninth off. */
	const double posted_s = 2.7e-3;
	double bytes = rs_bytes_from_gbit(link_gbps * posted_s) * rs_flow_payload_share(flow);
	int64_t depth = llround(fmin(bytes / (double)flow->size_bytes, MAX_FOR_ALL_QPS) /
				(double)flow->qps);
	int64_t unit = 1;

	/* One list is posted while the other is sent. */
	depth = MAX(link_gbps > 0 ? depth : RS_PERFTEST_DEPTH, 2 * MAX(flow->post_list, 1));
	depth = MIN(depth, flow->depth);
	/* A batch must divide the depth, so keep only its four highest bits. */
	while (depth / unit >= 16)
		unit *= 2;
	return depth / unit * unit;
}

int64_t rs_flow_receive_depth(const struct rs_flow *flow)
{
	/* 0.3 ms of 4 KiB messages at 400G; but many QPs must not pin gigabytes. */
	enum { FOR_ONE = 4096, FOR_ALL = 65536 };
	/* Without -t the receiver, too, outlasts a stall. */
	int64_t depth = MAX(FOR_ONE, flow->auto_depth ? flow->depth : 0);

	return flow->receive_depth ? flow->receive_depth : MIN(depth, FOR_ALL / flow->qps);
}

/* At least this many batches stay posted on a QP, so it is never empty between two polls. */
enum { MIN_BATCHES = 4 };

/* A paced batch is no more than this much of its rate, or a slow flow would be bursty. */
#define PACED_BATCH_S 20e-6

/* Ours divides the depth, so that exactly the depth asked for is in flight. */
int64_t rs_flow_batch_messages(const struct rs_flow *flow)
{
	int64_t messages = MIN(RS_BATCH_BYTES / flow->size_bytes,
			       MIN(RS_MAX_POST_LIST, flow->depth / MIN_BATCHES));

	if (flow->post_list)
		return flow->post_list;
	if (flow->rate_bps)
		messages = MIN(messages, (int64_t)((double)flow->rate_bps / 8 * PACED_BATCH_S) /
						 flow->size_bytes);
	while (messages > 1 && flow->depth % messages)
		messages--;
	return MAX(messages, 1);
}

struct rs_layout rs_layout_of(const struct rs_flow *flow)
{
	/* With -b, twice this and the queues fit the usual 8 MiB of locked memory. */
	enum { MAX_SLICED_BYTES = 2 << 20, MAX_SLOTS = 64 };
	struct rs_layout layout = {
		.slot_bytes = (uint64_t)roundup(MAX(flow->size_bytes, 1), RS_CACHE_LINE_BYTES) +
			      (flow->transport == RS_UD ? RS_CACHE_LINE_BYTES : 0)
	};

	layout.slots = MAX(1, MIN(MAX_SLOTS, RS_BATCH_BYTES / layout.slot_bytes));
	layout.slice_bytes = layout.slots * layout.slot_bytes;
	layout.slices = MAX(1, MIN((uint64_t)flow->qps, MAX_SLICED_BYTES / layout.slice_bytes));
	layout.half_bytes = layout.slices * layout.slice_bytes;
	return layout;
}

uint64_t rs_flow_buffer_bytes(const struct rs_flow *flow)
{
	return rs_layout_of(flow).half_bytes * (flow->both_ways ? 2 : 1);
}

void rs_flow_pin_path(struct rs_flow *flow)
{
	struct rs_random random = { (uint64_t)rs_utc_now_ns() };

	if (!flow->flow_label && !flow->rdma_cm)
		flow->flow_label = 1 + (int64_t)(rs_random_bits(&random) % RS_MAX_FLOW_LABEL);
}
