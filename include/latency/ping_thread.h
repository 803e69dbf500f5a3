/* The thread that starts and answers pings. Both ends run one. */
#pragma once

#include <jansson.h>

#include "latency/slice.h"
#include "sources/source.h"
#include "traffic/endpoint.h"

/* The depth of both queues. One ping is in flight, but timed-out ones pile up at a stalled end. */
enum { RS_PING_DEPTH = 32 };

struct rs_pinger;

/*
 * The client's thread starts pinging at once, so the server's must be running by then. Borrows
 * @endpoint. On failure: NULL, with @err set.
 */
struct rs_pinger *rs_pinger_start(struct rs_endpoint *endpoint, const struct rs_ping_plan *plan,
				  enum rs_end end, struct rs_error *err);
/* By rs_now_ns(); the client's rows count from it. */
int64_t rs_pinger_origin_ns(const struct rs_pinger *pinger);
/* A new object: where the thread runs, and the settings of that CPU and host that affect latency.
 */
json_t *rs_pinger_host_settings(const struct rs_pinger *pinger, const struct rs_source_port *port);

/* It starts no more pings, and goes on answering. */
void rs_pinger_end(struct rs_pinger *pinger);
bool rs_pinger_has_failed(const struct rs_pinger *pinger);
/* Fails if the traffic did. */
int rs_pinger_stop(struct rs_pinger *pinger, struct rs_error *err);

/* NULL if none is waiting; valid until the next call. After the stop it gives all that is left. */
struct rs_slice *rs_pinger_take(struct rs_pinger *pinger);

/* Stops it first. Accepts NULL. */
void rs_pinger_destroy(struct rs_pinger *pinger);
