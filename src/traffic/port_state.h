/*
 * Asks whether a port is up, on a thread of its own. The query is a firmware command on mlx5,
 * and waits for RTNL on bnxt_re and Soft-RoCE, so whatever holds up a counter holds it up too.
 */
#pragma once

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "base/error.h"

struct rs_port_state;

/* For a port that is up. On failure: NULL, with @err set. */
struct rs_port_state *rs_port_state_start(struct ibv_context *context, uint8_t port,
					  struct rs_error *err);

/* The state now or, if the driver takes over 0.1 s, its last answer. */
bool rs_port_state_is_up(struct rs_port_state *state);

/* Accepts NULL. False if a query is stuck, and then the context must stay open. */
bool rs_port_state_stop(struct rs_port_state *state);
