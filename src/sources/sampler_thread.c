#include "sampler_thread.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/thread.h"
#include "schedule.h"

enum { FAILURES_TO_REPORT = 3 };
#define MAX_CACHE_WAIT_NS (50 * RS_MS)

struct rs_sampler {
	const struct rs_source_ops *const *backends;
	int64_t floor_pace_ns;
	struct rs_source_port_copy copy;
	pthread_t thread;

	/* The thread's, and fixed once it has opened. */
	const struct rs_source_ops *ops;
	void *state;
	int64_t min_pace_ns;

	pthread_mutex_t lock; /* Guards all below. Never held during a read. */
	pthread_cond_t changed;
	bool opened, stopping, ended, abandoned;
	struct rs_sample *first;
	struct rs_sample_queue *queue;
	int64_t row_ns;
	int64_t busy_since_ns; /* 0 between reads. */
	struct rs_pace pace;
	int64_t failures_in_a_row;
	struct rs_error why; /* Of the last failure. */
};

/* With the lock held. */
static void wait_for(struct rs_sampler *sampler, const bool *flag, int64_t deadline_ns)
{
	struct timespec deadline = rs_timespec(deadline_ns);

	while (!*flag && pthread_cond_timedwait(&sampler->changed, &sampler->lock, &deadline) == 0)
		;
}

static void set_flag(struct rs_sampler *sampler, bool *flag)
{
	pthread_mutex_lock(&sampler->lock);
	*flag = true;
	pthread_cond_broadcast(&sampler->changed);
	pthread_mutex_unlock(&sampler->lock);
}

static bool has_a_value(const struct rs_sample *sample)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->readings[i].valid)
			return true;
	return false;
}

/* @err is NULL if it went well. */
static void count_read(struct rs_sampler *sampler, int64_t start_ns, int64_t cost_ns,
		       const struct rs_error *err)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->busy_since_ns = 0;
	rs_pace_count(&sampler->pace, start_ns, cost_ns, err != NULL);
	sampler->failures_in_a_row = err ? sampler->failures_in_a_row + 1 : 0;
	if (err)
		sampler->why = *err;
	pthread_mutex_unlock(&sampler->lock);
}

/* NULL if it fails. */
static struct rs_sample *sample_once(struct rs_sampler *sampler)
{
	struct rs_sample *sample = rs_sample_create(sampler->ops->source);
	int64_t start_ns = rs_now_ns(), cost_ns;
	struct rs_error err;
	int ret;

	pthread_mutex_lock(&sampler->lock);
	sampler->busy_since_ns = start_ns;
	pthread_mutex_unlock(&sampler->lock);
	ret = sample ? sampler->ops->read(sampler->state, sample, &err) : rs_out_of_memory(&err);
	cost_ns = rs_now_ns() - start_ns;
	if (ret || !sample) {
		rs_sample_destroy(sample);
		count_read(sampler, start_ns, cost_ns, &err);
		return NULL;
	}
	if (!has_a_value(sample))
		ret = rs_fail(&err, ENODATA, NULL, "none of them has a value");
	count_read(sampler, start_ns, cost_ns, ret ? &err : NULL);
	sample->time_ns = start_ns + cost_ns / 2;
	return sample;
}

/* Stores the first sample, or the reason for none. Returns whether a backend is open. */
static bool open_backend(struct rs_sampler *sampler)
{
	struct rs_sample *first = NULL;
	struct rs_error err;

	for (size_t i = 0; !first && sampler->backends[i]; i++) {
		sampler->ops = sampler->backends[i];
		if (sampler->ops->open(&sampler->copy.port, &sampler->state, &sampler->min_pace_ns,
				       &err)) {
			sampler->why = err;
			continue;
		}
		sampler->pace = (struct rs_pace){ .min_ns = MAX(sampler->min_pace_ns,
								sampler->floor_pace_ns),
						  .holds_rtnl = sampler->ops->holds_rtnl };
		first = sample_once(sampler);
		if (!first)
			sampler->ops->close(sampler->state);
	}
	sampler->first = first;
	set_flag(sampler, &sampler->opened);
	return first != NULL;
}

/* With the lock held, which it releases for the read. The next sample covers one that fails. */
static void deliver_sample(struct rs_sampler *sampler, int64_t delay_ns)
{
	struct rs_sample *sample;

	pthread_mutex_unlock(&sampler->lock);
	if (delay_ns)
		rs_sleep_ns(delay_ns);
	sample = sample_once(sampler);
	pthread_mutex_lock(&sampler->lock);
	if (sample && sampler->queue)
		rs_sample_queue_put(sampler->queue, sample);
	else
		rs_sample_destroy(sample);
}

static void keep_reading(struct rs_sampler *sampler)
{
	int64_t next_ns;

	pthread_mutex_lock(&sampler->lock);
	while (!sampler->queue && !sampler->stopping)
		pthread_cond_wait(&sampler->changed, &sampler->lock);
	next_ns = sampler->pace.last_read_ns;
	while (!sampler->stopping) {
		next_ns = rs_pace_next_ns(&sampler->pace, sampler->row_ns, next_ns, rs_now_ns());
		wait_for(sampler, &sampler->stopping, next_ns);
		if (!sampler->stopping)
			deliver_sample(sampler, 0);
	}
	/* The last sample must see all of the traffic, so it waits for a cache to expire. */
	if (sampler->queue && rs_now_ns() - sampler->pace.last_read_ns >= sampler->floor_pace_ns)
		deliver_sample(sampler,
			       sampler->min_pace_ns < MAX_CACHE_WAIT_NS ? sampler->min_pace_ns : 0);
	pthread_mutex_unlock(&sampler->lock);
}

static void release(struct rs_sampler *sampler)
{
	rs_sample_destroy(sampler->first);
	pthread_cond_destroy(&sampler->changed);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

static void *sample(void *context)
{
	struct rs_sampler *sampler = context;
	bool abandoned;

	if (open_backend(sampler)) {
		keep_reading(sampler);
		sampler->ops->close(sampler->state);
	}
	pthread_mutex_lock(&sampler->lock);
	sampler->ended = true;
	abandoned = sampler->abandoned;
	pthread_cond_broadcast(&sampler->changed);
	pthread_mutex_unlock(&sampler->lock);
	if (abandoned)
		release(sampler);
	return NULL;
}

static const char *copy_text(struct rs_path *copy, const char *text)
{
	*copy = rs_path("%s", text ? text : "");
	return text ? copy->text : NULL;
}

void rs_source_port_copy(struct rs_source_port_copy *copy, const struct rs_source_port *port)
{
	copy->port = (struct rs_source_port){ copy_text(&copy->sysfs, port->sysfs),
					      copy_text(&copy->device, port->device), port->port,
					      copy_text(&copy->netdev, port->netdev) };
}

struct rs_sampler *rs_sampler_create(const struct rs_source_ops *const *backends,
				     const struct rs_source_port *port, int64_t floor_pace_ns,
				     struct rs_error *err)
{
	struct rs_sampler *sampler = calloc(1, sizeof(*sampler));
	pthread_condattr_t monotonic;

	if (!sampler) {
		rs_out_of_memory(err);
		return NULL;
	}
	sampler->backends = backends;
	sampler->floor_pace_ns = floor_pace_ns;
	rs_source_port_copy(&sampler->copy, port);
	sampler->busy_since_ns = rs_now_ns();
	pthread_mutex_init(&sampler->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
	if (rs_thread_start(&sampler->thread, backends[0]->source, sample, sampler, err)) {
		release(sampler);
		return NULL;
	}
	return sampler;
}

static int stuck(const struct rs_sampler *sampler, struct rs_error *err)
{
	return rs_fail(err, ETIMEDOUT, "look for the driver's errors in dmesg",
		       "reading %s has taken over %.0f s", sampler->backends[0]->source,
		       rs_seconds(RS_STUCK_NS));
}

struct rs_sample *rs_sampler_first(struct rs_sampler *sampler, int64_t deadline_ns,
				   struct rs_error *err)
{
	struct rs_sample *first = NULL;

	pthread_mutex_lock(&sampler->lock);
	wait_for(sampler, &sampler->opened, deadline_ns);
	if (sampler->opened) {
		first = sampler->first;
		sampler->first = NULL;
		*err = sampler->why;
	} else {
		stuck(sampler, err);
	}
	pthread_mutex_unlock(&sampler->lock);
	return first;
}

const struct rs_source_ops *rs_sampler_ops(const struct rs_sampler *sampler)
{
	return sampler->ops;
}

void rs_sampler_run(struct rs_sampler *sampler, int64_t pace_ns, struct rs_sample_queue *queue)
{
	pthread_mutex_lock(&sampler->lock);
	sampler->row_ns = pace_ns;
	sampler->queue = queue;
	pthread_cond_broadcast(&sampler->changed);
	pthread_mutex_unlock(&sampler->lock);
}

/* With the lock held. */
static bool is_stuck(const struct rs_sampler *sampler)
{
	return sampler->busy_since_ns && rs_now_ns() - sampler->busy_since_ns >= RS_STUCK_NS;
}

int rs_sampler_check(struct rs_sampler *sampler, struct rs_error *err)
{
	int ret = 0;

	pthread_mutex_lock(&sampler->lock);
	if (is_stuck(sampler)) {
		ret = stuck(sampler, err);
	} else if (sampler->failures_in_a_row >= FAILURES_TO_REPORT) {
		*err = sampler->why;
		ret = -err->code;
	}
	pthread_mutex_unlock(&sampler->lock);
	return ret;
}

json_t *rs_sampler_to_json(struct rs_sampler *sampler)
{
	json_t *result;

	pthread_mutex_lock(&sampler->lock);
	result = rs_pace_to_json(&sampler->pace);
	json_object_set_new(result, "method", json_string(sampler->ops->method));
	json_object_set_new(result, "stuck", json_boolean(is_stuck(sampler)));
	pthread_mutex_unlock(&sampler->lock);
	return result;
}

void rs_sampler_stop(struct rs_sampler *sampler)
{
	set_flag(sampler, &sampler->stopping);
}

void rs_sampler_destroy(struct rs_sampler *sampler, int64_t deadline_ns)
{
	pthread_t thread = sampler->thread;
	bool ended;

	pthread_mutex_lock(&sampler->lock);
	if (!is_stuck(sampler))
		wait_for(sampler, &sampler->ended, deadline_ns);
	ended = sampler->ended;
	sampler->abandoned = !ended;
	sampler->queue = NULL;
	pthread_mutex_unlock(&sampler->lock);
	if (ended) {
		pthread_join(thread, NULL);
		release(sampler);
	} else {
		pthread_detach(thread);
	}
}
