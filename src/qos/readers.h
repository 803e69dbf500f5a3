/* The places that QoS is read from. Each reader fills in what it finds, and leaves the rest. */
#pragma once

#include <netlink/netlink.h>

#include "qos/settings.h"
#include "sources/sysfs.h"

/* The congestion part needs the netdev that the DCB part finds. */
void rs_qos_read_part(const struct rs_source_port *port, enum rs_qos_part part, struct rs_qos *qos);

/* Reads @qos->netdev. Returns 0, or one of libnl's negative errors. */
int rs_dcbnl_read(struct rs_qos *qos);
/* A socket that is told of every change made through dcbnl, and never blocks. NULL on failure. */
struct nl_sock *rs_dcbnl_subscribe(void);

/* NVIDIA's own driver keeps some settings of @qos->netdev in sysfs, and dcbnl may then be stale. */
void rs_ofed_read_dcb(const struct rs_source_port *port, struct rs_qos *qos);
void rs_ofed_read_override(const struct rs_source_port *port, struct rs_qos *qos);

void rs_congestion_read(const struct rs_source_port *port, struct rs_qos *qos);
