/* What the server does with an endpoint whose traffic needs a thread of its own. */
#ifndef RS_SERVE_JOB_H
#define RS_SERVE_JOB_H

#include "control/channel.h"
#include "sources/sample_queue.h"
#include "traffic/endpoint.h"

/* All of it outlives the job. */
struct rs_job_site {
	struct rs_endpoint *endpoint;
	struct rs_channel *channel;
	struct rs_sample_queue *sample_queue; /* Its sweeps go to the client. */
	const char *sysfs;		      /* NULL for /sys. */
	double burst_bytes;		      /* The pacer's. */
	bool load_only;			      /* The client is told nothing about this host. */
};

/* The visit's own thread makes every call, and none may take over 0.2 s. */
struct rs_job_ops {
	const char *name; /* The setup's "job". */
	/* Once the ends have met. @request is the "meet". On failure: NULL, with @err set. */
	void *(*open)(const struct rs_job_site *site, const json_t *request, struct rs_error *err);
	/* For a request that the visit does not know. 1 if the job does not know it either. */
	int (*handle)(void *job, const json_t *request, struct rs_error *err);
	/* At least every 50 ms. */
	int (*turn)(void *job, struct rs_error *err);
	/* Stops its threads and frees it. */
	void (*close)(void *job);
};

extern const struct rs_job_ops rs_load_job, rs_latency_job;

#endif
