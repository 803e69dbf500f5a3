/* Carries out work requests at the set rate, and checks them as a NIC does. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "rig.h"

enum { GRH_BYTES = 40 };

static double ns_per_byte, link_free_ns;
static bool link_idle = true, carries_last_byte;
static int log_fd = -1;

void start_nic(double gbps, const char *log_path, bool pings)
{
	carries_last_byte = pings;
	ns_per_byte = 8 / gbps;
	if (log_path && (log_fd = open(log_path, O_WRONLY | O_CREAT | O_APPEND, 0600)) < 0)
		refuse("cannot open RIG_LOG: %s", strerror(errno));
}

enum operation operation_of(const uint8_t opcodes[OPERATIONS], uint8_t opcode)
{
	const uint8_t *found = memchr(opcodes, opcode, OPERATIONS);

	if (!found)
		refuse("it does not know the opcode %#x", opcode);
	return found - opcodes;
}

/* NULL if there is none. No key is looked at for an empty range. */
static const char *fault_of(struct ibv_sge range, uint32_t pd, uint32_t access)
{
	const struct region *region = &fabric->regions[range.lkey < MAX_OBJECTS ? range.lkey : 0];

	if (!range.length)
		return NULL;
	if (!region->access || region->pd != pd)
		return "has a bad key";
	if (range.addr < region->start || range.addr + range.length > region->start + region->bytes)
		return "is out of bounds";
	return region->access & access ? NULL : "is not registered for this access";
}

static void check_local(const struct qp *qp, struct ibv_sge range, uint32_t access)
{
	const char *fault = fault_of(range, qp->responder->pd, access);

	if (fault)
		refuse("QP %u: the local buffer %s", qp->number, fault);
}

static const char *remote_fault(const struct request *request, const struct responder *peer)
{
	enum operation operation = request->message.operation;
	uint32_t access = operation == READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;

	if (!is_rdma(operation))
		return NULL;
	if (provider->checks_qp_access && !(peer->access & access))
		return "is behind a QP that forbids this access";
	return fault_of(
		(struct ibv_sge){ request->remote_address, request->message.bytes, request->rkey },
		peer->pd, access);
}

static void complete(struct ring *cq, struct completion completion)
{
	/* A CQ promises one entry less than its ring has. */
	if (cq->tail - cq->head >= cq->entries - 1)
		refuse("QP %u overruns its CQ of %u entries", completion.qp->number,
		       cq->entries - 1);
	provider->write_completion(cq, &completion);
	cq->tail++;
}

static bool can_receive(const struct responder *responder)
{
	uint32_t state = responder->state;

	return state == IBV_QPS_RTR || state == IBV_QPS_RTS;
}

static void write_last_byte(const struct request *request, struct responder *peer)
{
	uint32_t last = request->message.bytes - 1;
	uint8_t byte = request->local.length ? *(uint8_t *)pointer(request->local.addr + last)
					     : request->last_inline_byte;

	peer->written = (request->remote_address + last) << 8 | byte;
}

/* False if the peer is not ready, or has no receive for it. */
static bool deliver(const struct qp *qp, const struct request *request)
{
	uint32_t qpn = qp->type == IBV_QPT_UD ? request->ud_qpn : qp->attributes.dest_qp_num;
	struct responder *peer = &fabric->responders[qpn < MAX_OBJECTS ? qpn : 0];
	/* Before its state is read: a peer that is closing stops its QP, and then deregisters. */
	const char *fault = remote_fault(request, peer);

	if (!can_receive(peer))
		return false;
	if (fault)
		refuse("QP %u: the remote buffer %s", qp->number, fault);
	if (qp->type == IBV_QPT_UD && request->ud_qkey != peer->qkey)
		refuse("QP %u sends with a wrong Q_Key", qp->number);
	if (carries_last_byte && request->message.operation == WRITE && request->message.bytes)
		write_last_byte(request, peer);
	if (request->message.operation == WRITE || request->message.operation == READ)
		return true;
	if (peer->arrived == peer->receives_posted)
		return false;
	peer->inbox[peer->arrived % MAX_RECEIVES] = request->message;
	peer->arrived++;
	return true;
}

static void finish_send(struct qp *qp, const struct request *request, bool flushed)
{
	if (request->signalled || flushed)
		complete(qp->send_cq, (struct completion){ qp, request->message, false, flushed });
	qp->sends.head += request->entries;
}

static void finish_receive(struct qp *qp, struct message message, bool flushed)
{
	complete(qp->receive_cq, (struct completion){ qp, message, true, flushed });
	qp->receives.head++;
}

/* Returns whether it sent one. RC retries for ever; UC and UD lose what cannot be delivered. */
static bool send_one(struct qp *qp, double time_ns)
{
	static const char *const names[] = { "send", "send_imm", "write", "write_imm", "read" };
	struct request request;

	if (qp->sends.head == qp->sends.tail || qp->responder->state != IBV_QPS_RTS ||
	    link_free_ns > time_ns)
		return false;
	request = provider->read_send(qp);
	check_local(qp, request.local,
		    request.message.operation == READ ? IBV_ACCESS_LOCAL_WRITE : LOCAL_READ);
	if (!deliver(qp, &request) && qp->type == IBV_QPT_RC)
		return false;
	if (log_fd >= 0)
		dprintf(log_fd, "%u %s %u\n", qp->number, names[request.message.operation],
			request.message.bytes);
	link_free_ns += request.message.bytes * ns_per_byte;
	finish_send(qp, &request, false);
	return true;
}

static void receive(struct qp *qp)
{
	uint64_t written = qp->responder->written ? atomic_exchange(&qp->responder->written, 0) : 0;

	if (written)
		*(uint8_t *)pointer(written >> 8) = (uint8_t)written;
	qp->responder->receives_posted = qp->receives.tail;
	while (qp->receives.head != qp->responder->arrived) {
		struct message message = qp->responder->inbox[qp->receives.head % MAX_RECEIVES];
		struct ibv_sge room =
			provider->read_receive(ring_entry(&qp->receives, qp->receives.head));

		message.bytes += qp->type == IBV_QPT_UD ? GRH_BYTES : 0;
		if (message.operation != WRITE_IMM) {
			if (message.bytes > room.length)
				refuse("QP %u: a receive of %u B is too short for %u B", qp->number,
				       room.length, message.bytes);
			room.length = message.bytes;
			check_local(qp, room, IBV_ACCESS_LOCAL_WRITE);
		}
		finish_receive(qp, message, false);
	}
}

static void flush(struct qp *qp)
{
	while (qp->sends.head != qp->sends.tail) {
		struct request request = provider->read_send(qp);

		finish_send(qp, &request, true);
	}
	while (qp->receives.head != qp->receives.tail)
		finish_receive(qp, (struct message){ 0 }, true);
}

/* QPs take turns, a request each, until the link is busy or none has more. */
static void transmit(double time_ns)
{
	static struct qp *last_sender;
	size_t count = 0, tried = 0;
	struct qp *qp = NULL;

	for (struct qp *each = live_qps; each; each = each->next, count++)
		if (each == last_sender)
			qp = each;
	/* While there is work, the link went on since the last call, however long ago that was. */
	if (link_idle)
		link_free_ns = time_ns;
	while (tried++ < count) {
		qp = qp && qp->next ? qp->next : live_qps;
		if (send_one(qp, time_ns)) {
			last_sender = qp;
			tried = 0;
		}
	}
	link_idle = link_free_ns <= time_ns;
}

bool complete_writes(void)
{
	static const struct request write = { .message.operation = WRITE,
					      .entries = 1,
					      .signalled = true };
	bool any = false;

	for (struct qp *qp = live_qps; qp; qp = qp->next) {
		if (qp->type != IBV_QPT_RC || qp->responder->state != IBV_QPS_RTS)
			continue;
		any |= qp->sends.head != qp->sends.tail;
		while (provider->skip_writes(&qp->sends))
			finish_send(qp, &write, false);
	}
	return any;
}

double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

void run_nic(void)
{
	transmit(now_ns());
	for (struct qp *qp = live_qps; qp; qp = qp->next)
		if (can_receive(qp->responder) || qp->responder->state == IBV_QPS_INIT)
			receive(qp);
		else if (qp->responder->state == IBV_QPS_ERR && provider->flushes)
			flush(qp);
}
