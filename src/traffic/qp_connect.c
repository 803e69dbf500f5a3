/* Takes QPs through their states, along the path that the flow asks for. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/random.h"
#include "endpoint_private.h"
#include "traffic/single_message.h"

enum {
	/* Not 7: Soft-RoCE takes that as "for ever", and a dead path would never be reported. */
	RETRY_COUNT = 6,
	/* For ever: a delayed receiver makes a dip, and a dead one is noticed over TCP. */
	RNR_RETRY_COUNT = 7,
	RNR_TIMER = 12, /* 0.64 ms */
	HOP_LIMIT = 64, /* The TTL. 1 would not cross a router. */
	SUBNET_PREFIX_BYTES = 8,
};

int rs_qp_init(const struct rs_endpoint *endpoint, size_t index)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = endpoint->port,
		.qp_access_flags = rs_remote_access(endpoint),
		.qkey = RS_QKEY,
	};

	return ibv_modify_qp(
		endpoint->qps[index].verbs, &attr,
		IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			(endpoint->flow.transport == RS_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

/* The probe must pass through the load's queue, so it takes the path of the first QP. */
static uint64_t path_index_of(const struct rs_endpoint *endpoint, size_t index)
{
	return index == (size_t)endpoint->flow.qps ? 0 : index;
}

/* The label sets the UDP source port, and so the ECMP path. With 0 the kernel picks one. */
static uint32_t flow_label(const struct rs_endpoint *endpoint, uint64_t path_index)
{
	struct rs_random random = { (uint64_t)endpoint->address.qpns[0] << 32 |
				    endpoint->remote.qpns[0] };
	const struct rs_flow *flow = &endpoint->flow;

	if (flow->flow_label)
		return 1 + (uint32_t)(((uint64_t)flow->flow_label - 1 + path_index) %
				      RS_MAX_FLOW_LABEL);
	return flow->probe && !path_index
		       ? 1 + (uint32_t)(rs_random_bits(&random) % RS_MAX_FLOW_LABEL)
		       : 0;
}

/* A QP drops what comes from any LID but its own dlid, so both ends work out both ports' bits. */
static uint8_t path_bits(const struct rs_flow *flow, uint64_t path_index,
			 const struct rs_address *port)
{
	uint64_t path = flow->path == RS_ALL_PATHS ? path_index : (uint64_t)flow->path;

	return (uint8_t)(path & ((1U << port->lmc) - 1));
}

struct rs_lids rs_endpoint_lids(const struct rs_endpoint *endpoint, size_t qp)
{
	const struct rs_address *own = &endpoint->address, *remote = &endpoint->remote;
	uint64_t path_index = path_index_of(endpoint, qp);

	return (struct rs_lids){ (unsigned)own->lid + path_bits(&endpoint->flow, path_index, own),
				 (unsigned)remote->lid +
					 path_bits(&endpoint->flow, path_index, remote) };
}

int64_t rs_endpoint_reads(const struct rs_endpoint *endpoint)
{
	return endpoint->flow.op == RS_READ ? MIN(endpoint->address.reads, endpoint->remote.reads)
					    : 1;
}

static bool needs_grh(const struct rs_endpoint *endpoint)
{
	const struct rs_address *own = &endpoint->address, *remote = &endpoint->remote;

	return !endpoint->infiniband || endpoint->flow.routed || own->needs_grh ||
	       remote->needs_grh || memcmp(&own->gid, &remote->gid, SUBNET_PREFIX_BYTES) != 0;
}

struct rs_qp_route rs_qp_route_of(const struct rs_endpoint *endpoint, size_t index)
{
	struct rs_qp_route route = {
		.path = { .sl = (uint8_t)endpoint->flow.service_level, .port_num = endpoint->port },
		.remote_qpn = endpoint->remote.qpns[index],
		.own_psn = endpoint->address.psn,
		.remote_psn = endpoint->remote.psn,
		.remote_ece = rs_ece_of(&endpoint->remote.facts),
	};
	struct ibv_global_route *header = &route.path.grh;

	if (endpoint->infiniband) {
		struct rs_lids lids = rs_endpoint_lids(endpoint, index);

		route.path.dlid = (uint16_t)lids.remote;
		route.path.src_path_bits = (uint8_t)(lids.own - endpoint->address.lid);
	}
	if (needs_grh(endpoint)) {
		route.path.is_global = 1;
		memcpy(header->dgid.raw, &endpoint->remote.gid, sizeof(header->dgid.raw));
		header->sgid_index = (uint8_t)endpoint->gid.index;
		header->flow_label = flow_label(endpoint, path_index_of(endpoint, index));
		header->hop_limit = HOP_LIMIT;
		header->traffic_class = (uint8_t)endpoint->flow.tos;
	}
	return route;
}

int rs_qp_connect(struct rs_endpoint *endpoint, size_t index, struct rs_qp_route *route)
{
	enum { CONNECTED = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN };
	static const int to_receive[RS_TRANSPORTS] = {
		[RS_RC] = CONNECTED | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[RS_UC] = CONNECTED,
	};
	static const int to_send[RS_TRANSPORTS] = {
		[RS_RC] = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			  IBV_QP_MAX_QP_RD_ATOMIC,
	};
	const struct rs_flow *flow = &endpoint->flow;
	struct rs_qp *qp = &endpoint->qps[index];
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		/* IBV_MTU_256 is 1, and each next is twice as large. */
		.path_mtu = (enum ibv_mtu)(__builtin_ctzll((uint64_t)flow->mtu_bytes) - 7),
		.ah_attr = route->path,
		.dest_qp_num = route->remote_qpn,
		.rq_psn = route->remote_psn,
		.sq_psn = route->own_psn,
		.max_dest_rd_atomic = (uint8_t)rs_endpoint_reads(endpoint),
		.max_rd_atomic = (uint8_t)rs_endpoint_reads(endpoint),
		.min_rnr_timer = RNR_TIMER,
		.timeout = (uint8_t)flow->ack_timeout,
		.retry_cnt = RETRY_COUNT,
		.rnr_retry = RNR_RETRY_COUNT,
	};
	int code = rs_modify_qp_with_ece(endpoint, qp->verbs, route->remote_ece, &attr,
					 IBV_QP_STATE | to_receive[flow->transport]);

	attr.qp_state = IBV_QPS_RTS;
	if (!code)
		code = ibv_modify_qp(qp->verbs, &attr,
				     IBV_QP_STATE | IBV_QP_SQ_PSN | to_send[flow->transport]);
	qp->remote_qpn = route->remote_qpn;
	if (!code && index + 1 == endpoint->qp_count)
		rs_qp_facts_query(endpoint);
	if (code || flow->transport != RS_UD || !rs_end_sends(flow, endpoint->end))
		return code;
	qp->ah = ibv_create_ah(endpoint->pd, &route->path);
	return qp->ah ? 0 : errno;
}

/* The kernel looks up the route and the neighbour here, so this is where cabling shows. */
int rs_cannot_connect(const struct rs_endpoint *endpoint, int code, struct rs_error *err)
{
	return rs_fail(
		err, code,
		"`rocescope doctor HOST` checks the route; or check that those two addresses "
		"reach each other (ping -I), or choose other ports with -d, -x and --remote-dev",
		"cannot connect %s from %s to %s: %s", endpoint->name,
		rs_format_gid(&endpoint->address.gid).text,
		rs_format_gid(&endpoint->remote.gid).text, strerror(code));
}

/* One member of a multicast or broadcast group could return the nonce, and all get the load. */
static bool is_group(const struct rs_gid *own, const struct in6_addr *remote)
{
	enum { FIRST_IPV4_GROUP = 224 };
	uint32_t theirs = ntohl(remote->s6_addr32[3]), ours = ntohl(own->address.s6_addr32[3]);
	/* A /31 or a /32 has no broadcast address. */
	bool has_broadcast = own->prefix_bits > 96 && own->prefix_bits < 127;

	if (!IN6_IS_ADDR_V4MAPPED(remote))
		return IN6_IS_ADDR_MULTICAST(remote);
	return theirs >> 24 >= FIRST_IPV4_GROUP ||
	       (has_broadcast && theirs == (ours | UINT32_MAX >> (own->prefix_bits - 96)));
}

int rs_endpoint_connect(struct rs_endpoint *endpoint, const struct rs_address *remote,
			struct rs_error *err)
{
	if (remote->qp_count != endpoint->qp_count)
		return rs_fail(err, EPROTO, "use the same release of rocescope at both ends",
			       "one end has %zu QPs, and the other %zu", endpoint->qp_count,
			       remote->qp_count);
	if (is_group(&endpoint->gid, &remote->gid))
		return rs_fail(err, EPROTO, "give the port an address of its own",
			       "%s is a multicast or broadcast address, not a port's",
			       rs_format_gid(&remote->gid).text);
	endpoint->remote = *remote;
	for (size_t i = 0; i < endpoint->qp_count; i++) {
		struct rs_qp_route route = rs_qp_route_of(endpoint, i);
		int code = endpoint->cm ? 0 : rs_qp_connect(endpoint, i, &route);

		if (code)
			return rs_cannot_connect(endpoint, code, err);
		/* For the nonce. */
		if (rs_flow_server_sends_data(&endpoint->flow) && i < (size_t)endpoint->flow.qps &&
		    rs_single_expect(endpoint, i, 1, err))
			return -err->code;
	}
	return 0;
}
