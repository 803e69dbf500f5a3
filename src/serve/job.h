/* What the server does with an endpoint whose traffic needs a thread of its own. */
#pragma once

#include "control/channel.h"
#include "sources/sample_queue.h"
#include "traffic/endpoint.h"

/* All of it outlives the job. */
struct rs_job_env {
	struct rs_endpoint *endpoint;
	struct rs_channel *channel;
	struct rs_sample_queue *sample_queue; /* Its samples go to the client. */
	const char *sysfs;		      /* NULL for /sys. */
	double burst_bytes;		      /* The pacer's. */
	bool load_only;			      /* The client is told nothing about this host. */
};

/* The session's own thread makes every call, and none may take over 0.2 s. */
struct rs_job_ops {
	const char *name; /* The setup's "job". */
	/* After the QP handshake. @request is the "meet". On failure: NULL, with @err set. */
	void *(*open)(const struct rs_job_env *env, const json_t *request, struct rs_error *err);
	/* For a request that the session does not know. 1 if the job does not know it either. */
	int (*handle)(void *job, const json_t *request, struct rs_error *err);
	/* At least every 50 ms. */
	int (*poll)(void *job, struct rs_error *err);
	/* Stops its threads and frees it. */
	void (*close)(void *job);
};

extern const struct rs_job_ops rs_load_job, rs_latency_job;
