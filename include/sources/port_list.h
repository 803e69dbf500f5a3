/* A host's RDMA ports as sysfs lists them. It opens no device, and so needs no rights to one. */
#pragma once

#include "base/queue.h"
#include "ports/ports.h"
#include "sources/source.h"

struct rs_listed_port {
	char device[RS_DEVICE_NAME_SIZE];
	unsigned number;
};

/*
 * Fills @ports, a queue of struct rs_listed_port, with the active ones that match the device and
 * port of @filter, in the order of their names. If there is none, says why.
 */
int rs_list_active_ports(const char *sysfs, const struct rs_port_filter *filter,
			 struct rs_queue *ports, struct rs_error *err);

/* False too if the port is gone. */
bool rs_port_is_active(const struct rs_source_port *port);
