#include "sources/samplers.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "name_tables.h"
#include "sampler_thread.h"
#include "sources/host_info.h"
#include "sources/netdev.h"

#define LAST_SAMPLE_WAIT_NS RS_SECOND

struct source {
	const struct rs_source_ops *ops;
	struct rs_sampler *sampler; /* NULL if it was not tried. */
	struct rs_error why;	    /* It is not running. The code is 0 if it was not tried. */
	bool running, reported;
};

struct rs_samplers {
	struct rs_sample_queue *queue;
	char port_name[RS_NAME_SIZE + 16], description[192];
	struct source sources[];
};

static bool adds_a_column(const struct rs_sample *sample, const struct rs_sample *others)
{
	for (size_t i = 0; i < sample->count; i++) {
		const struct rs_counter_name *name =
			rs_counter_lookup(sample->source, sample->readings[i].name);

		if (name->ours && !rs_samples_have_column(others, name->ours, name->rank))
			return true;
	}
	return false;
}

static bool report_unreadable(const struct rs_sample *sample, const char *port_name,
			      const struct rs_notifier *notifier)
{
	const char *example = NULL;
	size_t count = 0;

	for (size_t i = 0; i < sample->count; i++)
		if (!sample->readings[i].valid && !count++)
			example = sample->readings[i].name;
	if (count)
		rs_notify(notifier,
			  "%zu of the %zu %s of %s cannot be read (%s is one); "
			  "their cells stay empty until they can",
			  count, sample->count, sample->source, port_name, example);
	return count > 0;
}

static int create_samplers(struct rs_samplers *samplers, const struct rs_source_port *port,
			   int64_t rtnl_pace_ns, struct rs_error *err)
{
	bool has_netdev = rs_physical_netdevs(port).count > 0;

	for (size_t s = 0; s < rs_source_count; s++) {
		struct source *source = &samplers->sources[s];
		const struct rs_source_ops *ops = source->ops = rs_sources[s][0];

		if ((ops->needs_netdev && !has_netdev) || (ops->needs_real_sysfs && port->sysfs))
			continue;
		source->sampler = rs_sampler_create(rs_sources[s], port,
						    ops->holds_rtnl ? rtnl_pace_ns : 0, err);
		if (!source->sampler)
			return -err->code;
	}
	return 0;
}

/* Lists the first sample of each source that works and is worth its cost, and stops the others. */
static struct rs_sample *take_first_samples(struct rs_samplers *samplers,
					    const struct rs_notifier *notifier)
{
	int64_t deadline_ns = rs_now_ns() + RS_STUCK_NS;
	struct rs_sample *working = NULL, **end = &working;

	for (size_t s = 0; s < rs_source_count; s++) {
		struct source *source = &samplers->sources[s];
		struct rs_sample *first;

		if (!source->sampler)
			continue;
		first = rs_sampler_first(source->sampler, deadline_ns, &source->why);
		if (!first || (source->ops->only_if_useful && !adds_a_column(first, working))) {
			if (first)
				rs_fail(&source->why, ENODATA, NULL,
					"%s lists none under a name that rocescope knows",
					first->source);
			rs_sample_destroy(first);
			rs_sampler_stop(source->sampler);
			continue;
		}
		source->why.code = 0;
		source->running = true;
		source->reported = report_unreadable(first, samplers->port_name, notifier);
		rs_append(samplers->description, sizeof(samplers->description), "%s%s by %s",
			  samplers->description[0] ? ", " : "", first->source,
			  rs_sampler_ops(source->sampler)->method);
		*end = first;
		end = &first->next;
	}
	return working;
}

static struct rs_missing missing_of(const struct rs_source_ops *ops,
				    const struct rs_source_port *port,
				    const struct rs_sample *working)
{
	struct rs_missing missing = ops->missing;

	if (ops->explain_missing)
		ops->explain_missing(port, working, &missing);
	return missing;
}

static bool is_stuck(const struct source *source)
{
	return source->why.code == ETIMEDOUT;
}

/* One notice for all that is missing, if a network namespace or a VF hides any of it. */
static bool report_hidden(const struct rs_samplers *samplers, const struct rs_source_port *port,
			  const struct rs_sample *working, const struct rs_notifier *notifier)
{
	char lost[256] = "";
	bool hidden = false;

	for (size_t s = 0; s < rs_source_count; s++) {
		const struct source *source = &samplers->sources[s];
		struct rs_missing missing = missing_of(source->ops, port, working);

		hidden |= missing.hidden;
		if (missing.hidden || (missing.important && source->why.code && !is_stuck(source)))
			rs_append(lost, sizeof(lost), "%s%s", lost[0] ? ", and " : "",
				  missing.counters);
	}
	if (hidden)
		rs_notify(
			notifier, "%s of %s will not be recorded: %s", lost, samplers->port_name,
			rs_is_virtual_function(port)
				? "it is a virtual function, which cannot see the physical port; "
				  "run `rocescope watch` on the host's physical function meanwhile"
				: "this network namespace hides them; use the host's (docker run "
				  "--network host; hostNetwork: true), or run `rocescope watch` on "
				  "the host meanwhile");
	return hidden;
}

static void report_missing(const struct rs_samplers *samplers, const struct rs_source_port *port,
			   const struct rs_sample *working, const struct rs_notifier *notifier)
{
	bool hidden = report_hidden(samplers, port, working, notifier), rtnl_stuck = false;

	for (size_t s = 0; s < rs_source_count; s++) {
		const struct source *source = &samplers->sources[s];
		struct rs_missing missing = missing_of(source->ops, port, working);
		const struct rs_error *why = &source->why;

		if (is_stuck(source) ? !(rtnl_stuck && source->ops->holds_rtnl)
				     : why->code && missing.important && !hidden)
			rs_notify(notifier, "%s of %s will not be recorded: %s%s%s",
				  missing.counters, samplers->port_name, why->cause,
				  why->remedy[0] ? "; " : "", why->remedy);
		rtnl_stuck |= is_stuck(source) && source->ops->holds_rtnl;
	}
}

struct rs_samplers *rs_samplers_start_paced(const struct rs_source_port *port, int64_t pace_ns,
					    int64_t rtnl_pace_ns, struct rs_sample_queue *queue,
					    const struct rs_notifier *notifier,
					    struct rs_error *err)
{
	struct rs_samplers *samplers =
		calloc(1, sizeof(*samplers) + rs_source_count * sizeof(struct source));
	struct rs_sample *working;

	if (!samplers) {
		rs_out_of_memory(err);
		return NULL;
	}
	if (create_samplers(samplers, port, rtnl_pace_ns, err)) {
		rs_samplers_stop(samplers);
		return NULL;
	}
	samplers->queue = queue;
	rs_append(samplers->port_name, sizeof(samplers->port_name), "%s/%u", port->device,
		  port->port);
	working = take_first_samples(samplers, notifier);
	report_missing(samplers, port, working, notifier);
	while (working) {
		struct rs_sample *first = working;

		working = first->next;
		first->next = NULL;
		rs_sample_queue_put(queue, first);
	}
	rs_samplers_set_pace(samplers, pace_ns);
	return samplers;
}

struct rs_samplers *rs_samplers_start(const struct rs_source_port *port, int64_t pace_ns,
				      struct rs_sample_queue *queue,
				      const struct rs_notifier *notifier, struct rs_error *err)
{
	return rs_samplers_start_paced(port, pace_ns, 0, queue, notifier, err);
}

const char *rs_samplers_describe(const struct rs_samplers *samplers)
{
	return samplers && samplers->description[0] ? samplers->description : "none";
}

void rs_samplers_poll(struct rs_samplers *samplers, const struct rs_notifier *notifier)
{
	for (size_t s = 0; samplers && s < rs_source_count; s++) {
		struct source *source = &samplers->sources[s];
		struct rs_error why;

		if (!source->running || source->reported ||
		    !rs_sampler_check(source->sampler, &why))
			continue;
		source->reported = true;
		/* Whatever blocks one source that takes RTNL blocks them all. */
		if (source->ops->holds_rtnl && why.code == ETIMEDOUT)
			for (size_t other = 0; other < rs_source_count; other++)
				samplers->sources[other].reported |=
					samplers->sources[other].ops->holds_rtnl;
		rs_notify(notifier,
			  "the cells from %s of %s stay empty until it can be read again: %s%s%s",
			  source->ops->source, samplers->port_name, why.cause,
			  why.remedy[0] ? "; " : "", why.remedy);
	}
}

json_t *rs_samplers_to_json(const struct rs_samplers *samplers)
{
	json_t *sources = json_object();

	for (size_t s = 0; samplers && s < rs_source_count; s++)
		if (samplers->sources[s].running)
			json_object_set_new(sources, samplers->sources[s].ops->source,
					    rs_sampler_to_json(samplers->sources[s].sampler));
	return sources;
}

void rs_samplers_set_pace(struct rs_samplers *samplers, int64_t pace_ns)
{
	for (size_t s = 0; samplers && s < rs_source_count; s++)
		if (samplers->sources[s].running)
			rs_sampler_run(samplers->sources[s].sampler, pace_ns, samplers->queue);
}

void rs_samplers_stop(struct rs_samplers *samplers)
{
	int64_t deadline_ns = rs_now_ns() + LAST_SAMPLE_WAIT_NS;

	for (size_t s = 0; samplers && s < rs_source_count; s++)
		if (samplers->sources[s].sampler)
			rs_sampler_stop(samplers->sources[s].sampler);
	for (size_t s = 0; samplers && s < rs_source_count; s++)
		if (samplers->sources[s].sampler)
			rs_sampler_destroy(samplers->sources[s].sampler, deadline_ns);
	free(samplers);
}
