#include "sources/samplers.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/thread.h"

/* Of backends for the same source, the first that works is used. */
static const struct rs_source_ops *const backends[] = {
	&rs_netlink_driver_source,
	&rs_sysfs_driver_source,
	&rs_sysfs_port_source,
};

/* A read is a firmware command on real NICs, so reading may take only this share of the time. */
enum { PACE_PER_COST = 10 };
#define LAST_SWEEP_WAIT_NS RS_SECOND

struct sampler {
	const struct rs_source_ops *ops;
	void *state;
	int64_t min_pace_ns;
	_Atomic int64_t pace_ns;
	pthread_t thread;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool stopping;
	struct rs_inbox *inbox; /* NULL once the thread is given up as stuck. */
};

struct rs_samplers {
	struct sampler *running[RS_COUNT_OF(backends)];
	size_t count;
	char description[128];
};

/* On failure: NULL, with @err set. */
static struct rs_sweep *sweep_once(const struct sampler *sampler, int64_t *cost_ns,
				   struct rs_error *err)
{
	struct rs_sweep *sweep = rs_sweep_create(sampler->ops->source);
	int64_t start_ns = rs_now_ns();
	int ret = sweep ? sampler->ops->read(sampler->state, sweep, err) : rs_out_of_memory(err);

	*cost_ns = rs_now_ns() - start_ns;
	if (ret || !sweep) {
		rs_sweep_destroy(sweep);
		return NULL;
	}
	sweep->time_ns = start_ns + *cost_ns / 2;
	return sweep;
}

static int64_t next_due_ns(const struct sampler *sampler, int64_t due_ns, int64_t cost_ns)
{
	int64_t pace_ns = sampler->pace_ns, least_ns = PACE_PER_COST * cost_ns,
		now_ns = rs_now_ns();

	if (least_ns < sampler->min_pace_ns)
		least_ns = sampler->min_pace_ns;
	/* A whole number of rows, so that readings do not beat against them. */
	if (least_ns > pace_ns)
		pace_ns *= (least_ns + pace_ns - 1) / pace_ns;
	return due_ns + pace_ns * (1 + (now_ns > due_ns ? (now_ns - due_ns) / pace_ns : 0));
}

/* False when it is time to stop. */
static bool wait_until(struct sampler *sampler, int64_t due_ns)
{
	struct timespec due = rs_timespec(due_ns);
	bool stopping;

	pthread_mutex_lock(&sampler->lock);
	while (!sampler->stopping &&
	       pthread_cond_timedwait(&sampler->wake, &sampler->lock, &due) == 0)
		;
	stopping = sampler->stopping;
	pthread_mutex_unlock(&sampler->lock);
	return !stopping;
}

static void *sample(void *context)
{
	struct sampler *sampler = context;
	int64_t due_ns = rs_now_ns(), usual_cost_ns = 0;
	bool going_on = true;

	while (going_on) {
		struct rs_sweep *sweep;
		struct rs_error err;
		int64_t cost_ns;

		due_ns = next_due_ns(sampler, due_ns, usual_cost_ns);
		going_on = wait_until(sampler, due_ns);
		/* The last sweep must see all of the traffic, so it waits out a cache. */
		if (!going_on && sampler->min_pace_ns &&
		    sampler->min_pace_ns < LAST_SWEEP_WAIT_NS / 20)
			rs_sleep_ns(sampler->min_pace_ns);
		/* A sweep that fails leaves its cells empty, and the next one makes up for it. */
		sweep = sweep_once(sampler, &cost_ns, &err);
		/* Down at once, up slowly: one slow sweep is more often us being preempted. */
		if (cost_ns > 2 * usual_cost_ns + 100 * RS_US)
			cost_ns = 2 * usual_cost_ns + 100 * RS_US;
		usual_cost_ns = cost_ns < usual_cost_ns ? cost_ns : (usual_cost_ns + cost_ns) / 2;

		pthread_mutex_lock(&sampler->lock);
		if (sweep && sampler->inbox)
			rs_inbox_put(sampler->inbox, sweep);
		else
			rs_sweep_destroy(sweep);
		pthread_mutex_unlock(&sampler->lock);
	}
	return NULL;
}

static void mention_unreadable(const struct rs_sweep *sweep, const struct rs_source_port *port,
			       const struct rs_notifier *notifier)
{
	const char *example = NULL;
	size_t count = 0;

	for (size_t i = 0; i < sweep->count; i++)
		if (!sweep->readings[i].valid && !count++)
			example = sweep->readings[i].name;
	if (count)
		rs_notify(notifier,
			  "%zu of the %zu %s of %s/%u cannot be read (%s is one); "
			  "their cells stay empty until they can",
			  count, sweep->count, sweep->source, port->device, port->port, example);
}

static void destroy(struct sampler *sampler)
{
	sampler->ops->close(sampler->state);
	pthread_cond_destroy(&sampler->wake);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
}

/* Returns its first sweep, or NULL, with @err set, if the backend does not work here. */
static struct rs_sweep *open_sampler(const struct rs_source_ops *ops,
				     const struct rs_source_port *port, struct sampler **out,
				     struct rs_error *err)
{
	struct sampler *sampler = calloc(1, sizeof(*sampler));
	pthread_condattr_t monotonic;
	struct rs_sweep *sweep;
	int64_t cost_ns;

	if (!sampler) {
		rs_out_of_memory(err);
		return NULL;
	}
	sampler->ops = ops;
	if (ops->open(port, &sampler->state, &sampler->min_pace_ns, err)) {
		free(sampler);
		return NULL;
	}
	pthread_mutex_init(&sampler->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sampler->wake, &monotonic);
	pthread_condattr_destroy(&monotonic);
	sweep = sweep_once(sampler, &cost_ns, err);
	if (sweep)
		*out = sampler;
	else
		destroy(sampler);
	return sweep;
}

static bool has_source(const struct rs_samplers *samplers, const char *source)
{
	for (size_t i = 0; i < samplers->count; i++)
		if (strcmp(samplers->running[i]->ops->source, source) == 0)
			return true;
	return false;
}

struct rs_samplers *rs_samplers_start(const struct rs_source_port *port, int64_t pace_ns,
				      struct rs_inbox *inbox, const struct rs_notifier *notifier,
				      struct rs_error *err)
{
	struct rs_samplers *samplers = calloc(1, sizeof(*samplers));
	struct rs_error why_no_driver = { 0 }, why_no_port;

	if (!samplers) {
		rs_out_of_memory(err);
		return NULL;
	}
	for (size_t i = 0; i < RS_COUNT_OF(backends); i++) {
		const struct rs_source_ops *ops = backends[i];
		bool of_driver = strcmp(ops->source, RS_SOURCE_DRIVER) == 0;
		struct sampler *sampler = NULL;
		struct rs_sweep *sweep = NULL;

		if (!has_source(samplers, ops->source))
			sweep = open_sampler(ops, port, &sampler,
					     of_driver ? &why_no_driver : &why_no_port);
		if (!sweep)
			continue;
		mention_unreadable(sweep, port, notifier);
		rs_inbox_put(inbox, sweep);
		sampler->inbox = inbox;
		sampler->pace_ns = pace_ns;
		if (rs_thread_start(&sampler->thread, ops->source, sample, sampler, err)) {
			destroy(sampler);
			rs_samplers_stop(samplers);
			return NULL;
		}
		rs_append(samplers->description, sizeof(samplers->description), "%s%s by %s",
			  samplers->count ? ", " : "", ops->source, ops->method);
		samplers->running[samplers->count++] = sampler;
	}
	/* Many drivers have no counters/, and nothing that explains a dip is lost with it. */
	if (!has_source(samplers, RS_SOURCE_DRIVER))
		rs_notify(notifier, "CNPs, ECN marks and loss of %s/%u will not be recorded: %s",
			  port->device, port->port, why_no_driver.cause);
	return samplers;
}

const char *rs_samplers_describe(const struct rs_samplers *samplers)
{
	return samplers && samplers->count ? samplers->description : "none";
}

void rs_samplers_set_pace(struct rs_samplers *samplers, int64_t pace_ns)
{
	for (size_t i = 0; samplers && i < samplers->count; i++)
		samplers->running[i]->pace_ns = pace_ns;
}

void rs_samplers_stop(struct rs_samplers *samplers)
{
	struct timespec deadline = rs_timespec(rs_utc_now_ns() + LAST_SWEEP_WAIT_NS);

	for (size_t i = 0; samplers && i < samplers->count; i++) {
		struct sampler *sampler = samplers->running[i];

		pthread_mutex_lock(&sampler->lock);
		sampler->stopping = true;
		pthread_cond_signal(&sampler->wake);
		pthread_mutex_unlock(&sampler->lock);
	}
	for (size_t i = 0; samplers && i < samplers->count; i++) {
		struct sampler *sampler = samplers->running[i];

		if (pthread_timedjoin_np(sampler->thread, NULL, &deadline) == 0) {
			destroy(sampler);
			continue;
		}
		/* Stuck in the driver. It keeps its memory, and the run ends without it. */
		pthread_mutex_lock(&sampler->lock);
		sampler->inbox = NULL;
		pthread_mutex_unlock(&sampler->lock);
		pthread_detach(sampler->thread);
	}
	free(samplers);
}
