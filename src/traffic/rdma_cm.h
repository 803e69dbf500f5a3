/* -R: rdma_cm finds the path and shakes hands. The QPs stay ours, and get the flow's settings. */
#ifndef RS_TRAFFIC_RDMA_CM_H
#define RS_TRAFFIC_RDMA_CM_H

#include "endpoint_private.h"

/* The server listens, and puts its port into its address. */
int rs_cm_open(struct rs_endpoint *endpoint, struct rs_error *err);
/* As rs_endpoint_meet(). */
int rs_cm_meet(struct rs_endpoint *endpoint, bool *done, struct rs_error *err);
/* Accepts NULL. */
void rs_cm_close(struct rs_cm *cm);

#endif
