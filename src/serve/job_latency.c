/* The remote end of `latency`: it runs the ping loop, and sends each slice as it is finished. */
#include <errno.h>
#include <stdlib.h>

#include "base/json.h"
#include "control/messages.h"
#include "job.h"
#include "latency/messages.h"
#include "latency/ping_thread.h"

struct latency_job {
	struct rs_job_env env;
	struct rs_pinger *pinger;
	int64_t slices_sent;
};

static void *open_job(const struct rs_job_env *env, const json_t *request, struct rs_error *err)
{
	const struct rs_flow *flow = rs_endpoint_flow(env->endpoint);
	struct latency_job *job;

	(void)request;
	if (!flow->both_ways || flow->qps != 1 || flow->probe || flow->depth != RS_PING_DEPTH) {
		rs_fail(err, EPROTO, RS_SAME_RELEASE,
			"a latency job takes pings both ways on one QP of depth %d, and no probe",
			RS_PING_DEPTH);
		return NULL;
	}
	if (rs_pinger_check(flow, err))
		return NULL;
	job = calloc(1, sizeof(*job));
	if (job)
		job->env = *env;
	else
		rs_out_of_memory(err);
	return job;
}

static int send_slices(struct latency_job *job, struct rs_error *err)
{
	const struct rs_slice *slice;
	int ret = 0;

	while (!ret && (slice = rs_pinger_take(job->pinger)))
		ret = rs_channel_send(job->env.channel, rs_slice_to_json(slice, job->slices_sent++),
				      err);
	return ret;
}

static int start(struct latency_job *job, const json_t *request, struct rs_error *err)
{
	const struct rs_source_port port = { .sysfs = job->env.sysfs,
					     .device = rs_json_get_word(request, "device", "") };
	struct rs_ping_plan plan;

	if (rs_ping_plan_from_json(request, &plan, err))
		return -err->code;
	job->pinger = rs_pinger_start(job->env.endpoint, &plan, RS_SERVER, err);
	if (!job->pinger)
		return -err->code;
	return rs_channel_send(
		job->env.channel,
		json_pack("{ss so*}", "type", RS_LATENCY_STARTED, "tuning",
			  job->env.load_only ? NULL : rs_pinger_host_settings(job->pinger, &port)),
		err);
}

/* What was measured goes out even if the pings have failed. */
static int stop(struct latency_job *job, struct rs_error *err)
{
	struct rs_error later;
	int ret = rs_pinger_stop(job->pinger, err);

	if (send_slices(job, ret ? &later : err) || ret)
		return -err->code;
	return rs_channel_send(job->env.channel, json_pack("{ss}", "type", RS_LATENCY_STOPPED),
			       err);
}

static int handle(void *context, const json_t *request, struct rs_error *err)
{
	struct latency_job *job = context;
	bool starts = rs_message_is(request, RS_LATENCY_START);

	if (!starts && !rs_message_is(request, RS_LATENCY_STOP))
		return 1;
	if (starts == (job->pinger != NULL))
		return rs_fail(err, EPROTO, "connect again",
			       "a \"" RS_LATENCY_START "\" comes once, before the stop");
	return starts ? start(job, request, err) : stop(job, err);
}

static int poll_job(void *context, struct rs_error *err)
{
	struct latency_job *job = context;

	if (!job->pinger)
		return 0;
	return rs_pinger_has_failed(job->pinger) ? stop(job, err) : send_slices(job, err);
}

static void close_job(void *context)
{
	struct latency_job *job = context;

	rs_pinger_destroy(job->pinger);
	free(job);
}

const struct rs_job_ops rs_latency_job = { RS_LATENCY_JOB, open_job, handle, poll_job, close_job };
