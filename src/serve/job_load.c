/* The server's end of a load that it must receive, or send. */
#include <errno.h>
#include <stdlib.h>

#include "base/json.h"
#include "control/messages.h"
#include "control/messages_load.h"
#include "job.h"
#include "record/recorder.h"

#define PROGRESS_NS (40 * RS_MS)
/* Many threads can report faster than we can send, and the client's messages must be read
 * meanwhile. */
#define MAX_SEND_NS (100 * RS_MS)
#define MAX_LEAD_NS (600 * RS_SECOND)

struct load_job {
	struct rs_job_env env;
	struct rs_load *load;
	struct rs_load_totals totals;
	size_t qps;
	int64_t origin_ns, next_progress_ns;
	bool started, client_has_sent_all, counts_sent, over;
};

static void close_load(void *context)
{
	struct load_job *job = context;
	struct rs_error ignored;

	if (job->started)
		rs_load_stop(job->load, &ignored);
	rs_load_destroy(job->load);
	free(job);
}

static void *open_load(const struct rs_job_env *env, const json_t *request, struct rs_error *err)
{
	const struct rs_flow *flow = rs_endpoint_flow(env->endpoint);
	struct load_job *job;
	int64_t interval_ns;

	if (rs_get_integer(request, "interval_ns", RS_MIN_INTERVAL_NS, RS_MAX_INTERVAL_NS,
			   &interval_ns, err))
		return NULL;
	job = calloc(1, sizeof(*job));
	if (!job) {
		rs_out_of_memory(err);
		return NULL;
	}
	job->env = *env;
	job->qps = (size_t)flow->qps;
	job->load = rs_load_create(env->endpoint, interval_ns, env->burst_bytes, env->sample_queue,
				   err);
	if (job->load)
		return job;
	close_load(job);
	return NULL;
}

static int on_start(struct load_job *job, const json_t *request, struct rs_error *err)
{
	if (rs_get_integer(request, "origin_ns", 0, rs_now_ns() + MAX_LEAD_NS, &job->origin_ns,
			   err))
		return -err->code;
	job->started = true;
	return rs_load_start(job->load, job->origin_ns, RS_NO_END_NS, err);
}

/* The client says when the time is up, since over days the two clocks drift apart. */
static int on_sent(struct load_job *job, const json_t *request, struct rs_error *err)
{
	if (rs_json_get_flag(request, "cut"))
		rs_load_set_end(job->load, rs_now_ns() - job->origin_ns);
	job->client_has_sent_all = true;
	return rs_sent_from_json(request, job->load, job->qps, err);
}

static int handle(void *context, const json_t *request, struct rs_error *err)
{
	struct load_job *job = context;
	bool start = rs_message_is(request, "start");

	if (!start && !rs_message_is(request, "sent"))
		return 1;
	if (start == job->started)
		return rs_fail(err, EPROTO, RS_SAME_RELEASE, "a load starts once, and then ends");
	return start ? on_start(job, request, err) : on_sent(job, request, err);
}

static int send_progress(struct load_job *job, int64_t now_ns, struct rs_error *err)
{
	int64_t deadline_ns = rs_now_ns() + MAX_SEND_NS;
	bool all = false;
	int ret = 0;

	job->next_progress_ns = now_ns + PROGRESS_NS;
	rs_load_totals_of(job->load, job->qps, now_ns, &job->totals);
	while (!ret && !all && (job->over || rs_now_ns() < deadline_ns)) {
		json_t *message = rs_progress_to_json(job->load, &job->totals, &all);

		json_object_set_new(message, "last", json_boolean(job->over && all));
		ret = rs_channel_send(job->env.channel, message, err);
	}
	return ret;
}

static int poll_job(void *context, struct rs_error *err)
{
	struct load_job *job = context;
	int64_t now_ns = rs_now_ns() - job->origin_ns;

	if (!job->started || job->over || now_ns < 0)
		return 0;
	if (!job->counts_sent && rs_load_has_sent_all(job->load)) {
		job->counts_sent = true;
		if (rs_channel_send(job->env.channel, rs_sent_to_json(job->load, job->qps, false),
				    err))
			return -err->code;
	}
	job->over = rs_load_is_broken(job->load) || (job->counts_sent && job->client_has_sent_all &&
						     rs_load_has_received_all(job->load));
	if (job->over && rs_load_stop(job->load, err))
		return -err->code;
	return job->over || now_ns >= job->next_progress_ns ? send_progress(job, now_ns, err) : 0;
}

const struct rs_job_ops rs_load_job = { RS_LOAD_JOB, open_load, handle, poll_job, close_load };
