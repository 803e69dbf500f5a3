/* -R: rdma_cm finds the path and does the handshake. The QPs are ours, with the flow's settings. */
#include <errno.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "endpoint_private.h"

enum { RESOLVE_MS = 2000 };

#define REMEDY                                                                                     \
	"rdma_cm needs the rdma_ucm module, and an IP address on each port (IPoIB on "             \
	"InfiniBand) that the other reaches; or leave out -R"

struct rs_cm {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *ids[RS_MAX_QPS];
	size_t begun, established; /* The QPs connect one by one. */
};

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union socket_address socket_address(const struct rs_endpoint *endpoint,
					   const struct in6_addr *address, uint16_t port)
{
	if (IN6_IS_ADDR_V4MAPPED(address))
		return (union socket_address){ .v4 = { .sin_family = AF_INET,
						       .sin_port = htons(port),
						       .sin_addr = { address->s6_addr32[3] } } };
	return (union socket_address){
		.v6 = { .sin6_family = AF_INET6,
			.sin6_port = htons(port),
			.sin6_addr = *address,
			.sin6_scope_id = IN6_IS_ADDR_LINKLOCAL(address)
						 ? if_nametoindex(endpoint->gid.netdev)
						 : 0 },
	};
}

/* An InfiniBand GID is no IP address, so there the kernel picks ours. */
static union socket_address own_address(const struct rs_endpoint *endpoint)
{
	return socket_address(endpoint,
			      endpoint->infiniband ? &in6addr_any : &endpoint->gid.address, 0);
}

static int failed(const struct rs_endpoint *endpoint, const char *step, struct rs_error *err)
{
	return rs_fail(err, errno, REMEDY, "rdma_cm cannot %s on %s: %s", step, endpoint->name,
		       strerror(errno));
}

static int create_id(const struct rs_endpoint *endpoint, struct rdma_cm_id **id)
{
	uint8_t tos = (uint8_t)endpoint->flow.tos;

	if (rdma_create_id(endpoint->cm->channel, id, NULL,
			   endpoint->flow.transport == RS_UD ? RDMA_PS_UDP : RDMA_PS_TCP))
		return -1;
	return rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos));
}

int rs_cm_open(struct rs_endpoint *endpoint, struct rs_error *err)
{
	union socket_address own = own_address(endpoint);
	struct rs_cm *cm = endpoint->cm = calloc(1, sizeof(*cm));

	if (!cm)
		return rs_out_of_memory(err);
	cm->channel = rdma_create_event_channel();
	if (!cm->channel)
		return failed(endpoint, "start", err);
	if (endpoint->end == RS_CLIENT)
		return 0;
	if (create_id(endpoint, &cm->listener) || rdma_bind_addr(cm->listener, &own.any) ||
	    rdma_listen(cm->listener, 1))
		return failed(endpoint, "listen", err);
	endpoint->address.cm_port = ntohs(rdma_get_src_port(cm->listener));
	return 0;
}

static int connect_next(struct rs_endpoint *endpoint, struct rs_error *err)
{
	union socket_address own = own_address(endpoint),
			     remote = socket_address(endpoint, &endpoint->remote.ip,
						     endpoint->remote.cm_port);
	struct rdma_cm_id **id = &endpoint->cm->ids[endpoint->cm->begun++];

	if (create_id(endpoint, id) ||
	    rdma_resolve_addr(*id, endpoint->infiniband ? NULL : &own.any, &remote.any, RESOLVE_MS))
		return failed(endpoint, "resolve the remote address", err);
	return 0;
}

static int check_port(const struct rs_endpoint *endpoint, const struct rdma_cm_id *id,
		      struct rs_error *err)
{
	const char *device = ibv_get_device_name(id->verbs->device);

	if (strcmp(device, ibv_get_device_name(endpoint->context->device)) == 0 &&
	    id->port_num == endpoint->port)
		return 0;
	return rs_fail(
		err, EADDRNOTAVAIL, "`rocescope doctor HOST` checks the routes; or leave out -R",
		"rdma_cm routes through %s/%u, not %s", device, id->port_num, endpoint->name);
}

/* rdma_cm gives the path, but the flow's settings override it. */
static int connect_along(struct rs_endpoint *endpoint, size_t index, struct rs_qp_route found,
			 struct rs_error *err)
{
	const struct ibv_ah_attr own = rs_qp_route_of(endpoint, index).path;
	int code;

	if (own.sl)
		found.path.sl = own.sl;
	if (own.grh.flow_label)
		found.path.grh.flow_label = own.grh.flow_label;
	found.path.grh.traffic_class = (uint8_t)endpoint->flow.tos;
	code = rs_qp_connect(endpoint, index, &found);
	return code ? rs_cannot_connect(endpoint, code, err) : 0;
}

static int connect_qp(struct rs_endpoint *endpoint, size_t index, struct rs_error *err)
{
	struct ibv_qp_attr receive = { .qp_state = IBV_QPS_RTR },
			   send = { .qp_state = IBV_QPS_RTS };
	struct rdma_cm_id *id = endpoint->cm->ids[index];
	struct ibv_ece ece;
	int mask;

	if (rdma_init_qp_attr(id, &receive, &mask) || rdma_init_qp_attr(id, &send, &mask) ||
	    rdma_get_remote_ece(id, &ece))
		return failed(endpoint, "get the path", err);
	return connect_along(endpoint, index,
			     (struct rs_qp_route){ receive.ah_attr, receive.dest_qp_num,
						   send.sq_psn, receive.rq_psn, ece },
			     err);
}

/* @word, which names the QP and shows that the caller knows of this run, goes with a request. */
static struct rdma_conn_param connect_params(const struct rs_endpoint *endpoint, size_t index,
					     const uint32_t *word)
{
	return (struct rdma_conn_param){
		.private_data = word,
		.private_data_len = word ? sizeof(*word) : 0,
		.responder_resources = (uint8_t)rs_endpoint_reads(endpoint),
		.initiator_depth = (uint8_t)rs_endpoint_reads(endpoint),
		.qp_num = endpoint->address.qpns[index],
	};
}

/* librdmacm does this only for QPs that it has made itself. */
static int send_ece(struct rdma_cm_id *id, struct ibv_ece ece)
{
	return ece.options ? rdma_set_local_ece(id, &ece) : 0;
}

static uint32_t word_for(const struct rs_address *server, size_t index)
{
	return htonl(server->psn + (uint32_t)index);
}

static int refused(const struct rs_endpoint *endpoint, const struct rdma_cm_event *event,
		   struct rs_error *err)
{
	return rs_fail(err, ECONNREFUSED, REMEDY, "rdma_cm cannot connect %s to %s: %s (%d)",
		       endpoint->name, rs_format_gid(&endpoint->remote.gid).text,
		       rdma_event_str(event->event), event->status);
}

static int on_client_event(struct rs_endpoint *endpoint, const struct rdma_cm_event *event,
			   struct rs_error *err)
{
	size_t index = endpoint->cm->established;
	uint32_t word = word_for(&endpoint->remote, index);
	struct rdma_conn_param request = connect_params(endpoint, index, &word);

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (check_port(endpoint, event->id, err))
			return -err->code;
		return rdma_resolve_route(event->id, RESOLVE_MS) ? failed(endpoint, "route", err)
								 : 0;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		return send_ece(event->id, endpoint->ece_offer) || rdma_connect(event->id, &request)
			       ? failed(endpoint, "connect", err)
			       : 0;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		endpoint->cm->established++;
		if (connect_qp(endpoint, index, err))
			return -err->code;
		return rdma_establish(event->id) ? failed(endpoint, "connect", err) : 0;
	case RDMA_CM_EVENT_ESTABLISHED: /* UD's answer. */
		endpoint->cm->established++;
		return connect_along(endpoint, index,
				     (struct rs_qp_route){ .path = event->param.ud.ah_attr,
							   .remote_qpn = event->param.ud.qp_num },
				     err);
	default:
		return refused(endpoint, event, err);
	}
}

static int accept_next(struct rs_endpoint *endpoint, struct rdma_cm_id *id, struct rs_error *err)
{
	size_t index = endpoint->cm->begun++;
	struct rdma_conn_param answer = connect_params(endpoint, index, NULL);
	bool datagrams = endpoint->flow.transport == RS_UD;

	endpoint->cm->ids[index] = id;
	if (check_port(endpoint, id, err) ||
	    (datagrams ? connect_along(endpoint, index, rs_qp_route_of(endpoint, index), err)
		       : connect_qp(endpoint, index, err)))
		return -err->code;
	endpoint->cm->established += datagrams;
	return send_ece(id, rs_ece_of(&endpoint->address.facts)) || rdma_accept(id, &answer)
		       ? failed(endpoint, "accept", err)
		       : 0;
}

/* Sets @foreign to a request that is not our client's. */
static int on_server_event(struct rs_endpoint *endpoint, const struct rdma_cm_event *event,
			   struct rdma_cm_id **foreign, struct rs_error *err)
{
	uint32_t word = word_for(&endpoint->address, endpoint->cm->begun);

	if (event->event == RDMA_CM_EVENT_ESTABLISHED) {
		endpoint->cm->established++;
		return 0;
	}
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return refused(endpoint, event, err);
	/* UD's parameters begin as these do. */
	if (endpoint->cm->begun < endpoint->qp_count &&
	    event->param.conn.private_data_len >= sizeof(word) &&
	    memcmp(event->param.conn.private_data, &word, sizeof(word)) == 0)
		return accept_next(endpoint, event->id, err);
	*foreign = event->id;
	return 0;
}

static int take_event(struct rs_endpoint *endpoint, struct rs_error *err)
{
	struct rdma_cm_id *foreign = NULL;
	struct rdma_cm_event *event;
	int ret;

	if (rdma_get_cm_event(endpoint->cm->channel, &event))
		return failed(endpoint, "get an event", err);
	ret = endpoint->end == RS_CLIENT ? on_client_event(endpoint, event, err)
					 : on_server_event(endpoint, event, &foreign, err);
	rdma_ack_cm_event(event);
	if (foreign)
		rdma_destroy_id(foreign);
	return ret;
}

int rs_cm_meet(struct rs_endpoint *endpoint, bool *done, struct rs_error *err)
{
	const struct rs_cm *cm = endpoint->cm;
	struct pollfd wanted = { .fd = cm->channel->fd, .events = POLLIN };
	int64_t deadline_ns = rs_now_ns() + RS_HANDSHAKE_STEP_NS;

	while (!(*done = cm->established == endpoint->qp_count) && rs_now_ns() < deadline_ns) {
		if (endpoint->end == RS_CLIENT && cm->begun == cm->established &&
		    connect_next(endpoint, err))
			return -err->code;
		if (poll(&wanted, 1, RS_HANDSHAKE_STEP_NS / RS_MS) > 0 && take_event(endpoint, err))
			return -err->code;
	}
	return 0;
}

void rs_cm_close(struct rs_cm *cm)
{
	if (!cm)
		return;
	for (size_t i = 0; i < cm->begun; i++)
		if (cm->ids[i])
			rdma_destroy_id(cm->ids[i]);
	if (cm->listener)
		rdma_destroy_id(cm->listener);
	if (cm->channel)
		rdma_destroy_event_channel(cm->channel);
	free(cm);
}
