/*
 * For LD_PRELOAD, before the stand-in NIC: byte counters in files, and two faults.
 *
 *   COUNT_SENT=FILE       gets the bytes posted, times COUNT_FACTOR
 *   COUNT_RECEIVED=FILE   the same, but refreshed only every 80 ms, and once the QPs have gone
 *   NO_UC=1               the device has no UC
 *   NO_READ=1             posting a READ fails
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"

static int (*next_post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
static _Atomic uint64_t posted_bytes;

/* In place and never shorter, so that a reader cannot meet an empty file. */
static void publish(const char *variable)
{
	const char *path = getenv(variable), *factor = getenv("COUNT_FACTOR");
	int fd = path && factor ? open(path, O_WRONLY | O_CLOEXEC) : -1;

	if (fd < 0)
		return;
	dprintf(fd, "%020.0f\n", (double)posted_bytes * strtod(factor, NULL));
	close(fd);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *list, struct ibv_send_wr **bad)
{
	static _Atomic int64_t sent_due_ns, received_due_ns;
	int64_t now_ns = rs_now_ns();

	if (list->opcode == IBV_WR_RDMA_READ && getenv("NO_READ")) {
		*bad = list;
		return EIO;
	}
	for (const struct ibv_send_wr *request = list; request; request = request->next)
		posted_bytes += request->num_sge ? request->sg_list->length : 0;
	if (now_ns >= sent_due_ns) {
		sent_due_ns = now_ns + 200 * RS_US;
		publish("COUNT_SENT");
	}
	if (now_ns >= received_due_ns) {
		received_due_ns = now_ns + 80 * RS_MS;
		publish("COUNT_RECEIVED");
	}
	return next_post_send(qp, list, bad);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	__typeof__(ibv_create_qp) *next = dlsym(RTLD_NEXT, "ibv_create_qp");

	if (qp_init_attr->qp_type == IBV_QPT_UC && getenv("NO_UC")) {
		errno = EOPNOTSUPP;
		return NULL;
	}
	if (pd->context->ops.post_send != post_send)
		next_post_send = pd->context->ops.post_send;
	pd->context->ops.post_send = post_send;
	return next(pd, qp_init_attr);
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
	__typeof__(ibv_destroy_qp) *next = dlsym(RTLD_NEXT, "ibv_destroy_qp");

	publish("COUNT_SENT");
	publish("COUNT_RECEIVED");
	return next(qp);
}
