/*
 * Before the server sends data, it sends a random word over each QP and needs it back over that QP.
 * A client that gave a third host's address never sees the word. It comes back inverted, or a QP
 * aimed at itself would pass.
 */
#ifndef RS_TRAFFIC_PEER_VERIFY_H
#define RS_TRAFFIC_PEER_VERIFY_H

#include "endpoint_private.h"

/* As rs_endpoint_meet(). */
int rs_peer_verify_go_on(struct rs_endpoint *endpoint, bool *done, struct rs_error *err);

#endif
