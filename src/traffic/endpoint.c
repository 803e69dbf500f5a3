/* Opens and closes an endpoint: its device, its buffer and its registration. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "endpoint_private.h"
#include "port_state.h"

enum {
	PSN_MASK = 0xffffff,
	DEFAULT_READS = 16,
};

static int open_device(struct rs_endpoint *endpoint, const char *name, struct rs_error *err)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	int code = ENODEV;

	for (size_t i = 0; devices && devices[i] && !endpoint->context; i++) {
		if (strcmp(ibv_get_device_name(devices[i]), name) == 0) {
			endpoint->context = ibv_open_device(devices[i]);
			code = errno;
		}
	}
	if (devices)
		ibv_free_device_list(devices);
	if (endpoint->context) {
		endpoint->pd = ibv_alloc_pd(endpoint->context);
		code = errno;
	}
	if (endpoint->pd)
		return 0;
	rs_fail(err, code, "check `rdma link`, and that you may open /dev/infiniband/uverbs*",
		"cannot open %s: %s", name, strerror(code));
	return -ENODEV;
}

static int choose_depths(struct rs_endpoint *endpoint, const struct ibv_device_attr *device,
			 struct rs_error *err)
{
	const struct rs_flow *flow = &endpoint->flow;
	int64_t each = device->max_cqe / howmany(flow->qps, rs_flow_threads(flow));
	bool halved = flow->transport == RS_UD && endpoint->driver->large_ud_requests;

	/* With -b, sends and receives share a CQ. */
	endpoint->address.facts.max_depth =
		MAX(1, MIN(MIN(RS_MAX_DEPTH, device->max_qp_wr / (halved ? 2 : 1)),
			   flow->both_ways ? each / 2 : each - 1));
	endpoint->send_depth = rs_end_sends(flow, endpoint->end) ? flow->depth : 1;
	endpoint->receive_depth = rs_end_receives(flow, endpoint->end)
					  ? flow->receive_depth
					  : rs_flow_server_sends_data(flow);
	if (rs_end_receives(flow, endpoint->end) && !flow->receive_depth)
		endpoint->receive_depth =
			MAX(1, MIN(rs_flow_receive_depth(flow),
				   MIN(device->max_qp_wr, each - endpoint->send_depth)));
	if (MAX(endpoint->send_depth, endpoint->receive_depth) > device->max_qp_wr)
		return rs_refuse(
			err, endpoint->send_depth > device->max_qp_wr ? "lower -t" : "lower -r",
			"%s takes a depth of %d at most", endpoint->name, device->max_qp_wr);
	if (endpoint->send_depth + endpoint->receive_depth > each)
		return rs_refuse(err, "lower -t, -r or -q, or raise --threads",
				 "%s takes %d messages in flight at most", endpoint->name,
				 device->max_cqe);
	return 0;
}

static int fit_to_device(struct rs_endpoint *endpoint, struct rs_error *err)
{
	struct ibv_device_attr device = { 0 };
	struct ibv_port_attr port = { 0 };
	int code = ibv_query_device(endpoint->context, &device);

	if (!code)
		code = ibv_query_port(endpoint->context, endpoint->port, &port);
	if (code)
		return rs_fail(err, code, "see the kernel's log (dmesg)", "cannot query %s: %s",
			       endpoint->name, strerror(code));
	if (endpoint->flow.size_bytes > port.max_msg_sz)
		return rs_refuse(err, "lower -s", "%s takes messages of %" PRIu32 " bytes at most",
				 endpoint->name, port.max_msg_sz);
	endpoint->driver = rs_driver_of_device(device.vendor_id, device.vendor_part_id);
	rs_copy_printable(endpoint->address.facts.driver, sizeof(endpoint->address.facts.driver),
			  endpoint->driver->name);
	endpoint->address.reads =
		(uint8_t)MAX(1, MIN(endpoint->flow.reads ? endpoint->flow.reads : DEFAULT_READS,
				    MIN(device.max_qp_rd_atom, device.max_qp_init_rd_atom)));
	/* As a virtual function's port does. */
	endpoint->address.needs_grh = endpoint->infiniband && (port.flags & IBV_QPF_GRH_REQUIRED);
	return choose_depths(endpoint, &device, err);
}

/* Some drivers (irdma, bnxt_re) ignore a QP's access flags, so only the registration guards it. */
static unsigned access_before_verify(const struct rs_endpoint *endpoint)
{
	return endpoint->end == RS_SERVER && rs_flow_server_sends_data(&endpoint->flow)
		       ? 0
		       : rs_remote_access(endpoint);
}

/* Replaces an earlier registration, which no posted request may use. */
static int register_buffer(struct rs_endpoint *endpoint, unsigned remote_access,
			   struct rs_error *err)
{
	/* perftest asks for relaxed ordering too; some CPUs cannot fill a fast link without it. */
	unsigned access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_RELAXED_ORDERING | remote_access;

	if (endpoint->mr)
		ibv_dereg_mr(endpoint->mr);
	endpoint->mr =
		rs_buffer_register(&endpoint->buffer, endpoint->pd, access, endpoint->name, err);
	if (!endpoint->mr)
		return -err->code;
	if (remote_access) {
		endpoint->address.buffer = endpoint->flow.op == RS_READ ? rs_outgoing(endpoint)
									: rs_incoming(endpoint);
		endpoint->address.rkey = endpoint->mr->rkey;
	}
	return 0;
}

/* From the NIC's node, since pages go to the node of the thread that first touches them. */
static int allocate(struct rs_endpoint *endpoint, struct rs_error *err)
{
	cpu_set_t before;
	bool failed;

	if (!endpoint->flow.unpinned && sched_getaffinity(0, sizeof(before), &before) == 0)
		endpoint->placement =
			rs_numa_placement_of(endpoint->context->device->ibdev_path, &before);
	rs_numa_placement_apply(&endpoint->placement);
	failed = rs_buffer_allocate(&endpoint->buffer, &endpoint->flow, err) ||
		 register_buffer(endpoint, access_before_verify(endpoint), err) ||
		 rs_queues_create(endpoint, err);
	if (endpoint->placement.node >= 0)
		sched_setaffinity(0, sizeof(before), &before);
	return failed ? -err->code : 0;
}

static struct rs_endpoint *try_to_open(const struct rs_port *port, const struct rs_gid *gid,
				       const struct rs_flow *flow, enum rs_end end,
				       struct rs_error *err)
{
	struct rs_endpoint *endpoint =
		aligned_alloc(_Alignof(struct rs_endpoint), sizeof(*endpoint));

	if (!endpoint) {
		rs_out_of_memory(err);
		return NULL;
	}
	*endpoint = (struct rs_endpoint){
		.port = (uint8_t)port->number,
		.gid = *gid,
		.infiniband = port->infiniband,
		.link_gbps = port->link_gbps,
		.flow = *flow,
		.end = end,
		.layout = rs_layout_of(flow),
		.placement.node = -1,
		/* The PSN must differ from the last run's, whose packets may still arrive. */
		.address = { .gid = gid->address,
			     .psn = (uint32_t)rs_now_ns() & PSN_MASK,
			     .lid = (uint16_t)port->lid,
			     .lmc = (uint8_t)port->lmc,
			     .facts = RS_NO_QP_FACTS },
	};
	snprintf(endpoint->name, sizeof(endpoint->name), "%s/%u", port->device, endpoint->port);
	if (open_device(endpoint, port->device, err) || fit_to_device(endpoint, err) ||
	    allocate(endpoint, err) || (flow->rdma_cm && rs_cm_open(endpoint, err)) ||
	    !(endpoint->port_state = rs_port_state_start(endpoint->context, endpoint->port, err))) {
		rs_endpoint_close(endpoint);
		return NULL;
	}
	rs_ece_offer(endpoint);
	return endpoint;
}

/* By trying: max_qp_wr holds only for the smallest requests, and locked memory counts too. */
struct rs_endpoint *rs_endpoint_open(const struct rs_port *port, const struct rs_gid *gid,
				     const struct rs_flow *flow, enum rs_end end,
				     struct rs_error *err)
{
	struct rs_flow fitted = *flow;
	struct rs_endpoint *endpoint;

	while (!(endpoint = try_to_open(port, gid, &fitted, end, err)) && flow->auto_depth &&
	       fitted.depth > RS_PERFTEST_DEPTH && fitted.depth / 2 >= flow->post_list)
		fitted.depth /= 2;
	return endpoint;
}

const struct rs_address *rs_endpoint_address(const struct rs_endpoint *endpoint)
{
	return &endpoint->address;
}

const struct rs_flow *rs_endpoint_flow(const struct rs_endpoint *endpoint)
{
	return &endpoint->flow;
}

const struct rs_buffer *rs_endpoint_buffer(const struct rs_endpoint *endpoint)
{
	return &endpoint->buffer;
}

int rs_endpoint_numa_node(const struct rs_endpoint *endpoint)
{
	return endpoint->placement.node;
}

void rs_endpoint_pin(const struct rs_endpoint *endpoint)
{
	rs_numa_placement_apply(&endpoint->placement);
}

int rs_endpoint_meet(struct rs_endpoint *endpoint, bool *done, struct rs_error *err)
{
	*done = true;
	if (endpoint->cm && rs_cm_meet(endpoint, done, err))
		return -err->code;
	if (*done && rs_flow_server_sends_data(&endpoint->flow) &&
	    rs_peer_verify(endpoint, done, err))
		return -err->code;
	/* The server has withheld its key until the client is verified. */
	if (*done && rs_remote_access(endpoint) && !endpoint->address.buffer)
		return register_buffer(endpoint, rs_remote_access(endpoint), err);
	return 0;
}

void rs_endpoint_update_remote(struct rs_endpoint *endpoint, const struct rs_address *remote)
{
	endpoint->remote.buffer = remote->buffer;
	endpoint->remote.rkey = remote->rkey;
	endpoint->remote.facts = remote->facts;
}

const struct rs_address *rs_endpoint_remote_address(const struct rs_endpoint *endpoint)
{
	return &endpoint->remote;
}

double rs_endpoint_link_gbps(const struct rs_endpoint *endpoint)
{
	return endpoint->link_gbps;
}

bool rs_endpoint_port_is_up(const struct rs_endpoint *endpoint)
{
	return rs_port_state_is_up(endpoint->port_state);
}

void rs_endpoint_halt(struct rs_endpoint *endpoint)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	for (size_t i = 0; i < endpoint->qp_count; i++)
		ibv_modify_qp(endpoint->qps[i].verbs, &attr, IBV_QP_STATE);
}

void rs_endpoint_close(struct rs_endpoint *endpoint)
{
	if (!endpoint)
		return;
	rs_endpoint_halt(endpoint);
	rs_cm_close(endpoint->cm);
	free(endpoint->verify);
	rs_queues_destroy(endpoint);
	if (endpoint->mr)
		ibv_dereg_mr(endpoint->mr);
	rs_buffer_free(&endpoint->buffer);
	if (endpoint->pd)
		ibv_dealloc_pd(endpoint->pd);
	if (rs_port_state_stop(endpoint->port_state) && endpoint->context)
		ibv_close_device(endpoint->context);
	free(endpoint);
}
