/* What `qos` can be asked about, found in sysfs alone: verbs may be closed to the user. */
#pragma once

#include "base/queue.h"
#include "ports/ports.h"

struct rs_qos_target {
	char device[RS_DEVICE_NAME_SIZE]; /* Empty for a netdev of no RDMA port. */
	unsigned port;
	char netdev[IF_NAMESIZE]; /* Empty for the port's own. */
	bool infiniband;
};

struct rs_qos_choice {
	const char *sysfs, *device, *netdev; /* Each may be NULL. */
	int64_t port;			     /* Or RS_ANY. */
};

/* Fills @targets, a queue of struct rs_qos_target, or says why there is none. */
int rs_qos_find_targets(const struct rs_qos_choice *choice, struct rs_queue *targets,
			struct rs_error *err);
