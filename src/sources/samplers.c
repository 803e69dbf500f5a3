#include "sources/samplers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "missing.h"
#include "sampler_thread.h"
#include "sources/counter_names.h"
#include "sources/netdev.h"

#define LAST_SAMPLE_WAIT_NS RS_SECOND

enum source { DRIVER, PORT, ETHTOOL, STANDARD, NETDEV, SOURCES };

static const struct rs_source_ops *const backends[SOURCES][3] = {
	[DRIVER] = { &rs_netlink_driver_source, &rs_sysfs_driver_source },
	[PORT] = { &rs_sysfs_port_source },
	[ETHTOOL] = { &rs_ethtool_source },
	[STANDARD] = { &rs_standard_source },
	[NETDEV] = { &rs_netdev_source },
};

struct rs_samplers {
	struct rs_sampler *all[SOURCES]; /* NULL where it was not tried. */
	bool running[SOURCES], told[SOURCES];
	struct rs_sample_queue *sample_queue;
	char port_name[RS_NAME_SIZE + 16], description[192];
};

static bool has_column(const struct rs_sample *sample, const char *ours)
{
	for (size_t i = 0; sample && i < sample->count; i++) {
		const struct rs_counter_name *name =
			rs_counter_lookup(sample->source, sample->readings[i].name);

		if (name->ours && (strcmp(name->ours, ours) == 0 ||
				   (name->of_flow && strcmp(name->of_flow, ours) == 0)))
			return true;
	}
	return false;
}

/* Whether @sample has a counter with a name of ours that @other, which may be NULL, lacks. */
static bool adds_a_column(const struct rs_sample *sample, const struct rs_sample *other)
{
	for (size_t i = 0; i < sample->count; i++) {
		const char *ours =
			rs_counter_lookup(sample->source, sample->readings[i].name)->ours;

		if (ours && !has_column(other, ours))
			return true;
	}
	return false;
}

static bool mention_unreadable(const struct rs_sample *sample, const char *port_name,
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
			   int64_t ethtool_pace_ns, struct rs_error *err)
{
	bool has_netdev = rs_physical_netdevs(port).count > 0;

	for (enum source s = 0; s < SOURCES; s++) {
		int64_t floor_pace_ns = backends[s][0]->holds_rtnl ? ethtool_pace_ns : 0;

		/* A --sysfs tree may be another host's, and its "eth0" not ours. */
		if ((s >= ETHTOOL && !has_netdev) ||
		    (port->sysfs && (s == ETHTOOL || s == STANDARD)))
			continue;
		samplers->all[s] = rs_sampler_create(backends[s], port, floor_pace_ns, err);
		if (!samplers->all[s])
			return -err->code;
	}
	return 0;
}

/* Leaves NULL in @firsts for the sources that do not work, or are not worth their cost. */
static void take_first_samples(struct rs_samplers *samplers, struct rs_sample **firsts,
			       struct rs_missing_counters *gaps)
{
	struct rs_error *const why[SOURCES] = { &gaps->driver, &gaps->port, &gaps->ethtool,
						&gaps->standard, &gaps->netdev };
	int64_t deadline_ns = rs_now_ns() + RS_STUCK_NS;

	for (enum source s = 0; s < SOURCES; s++) {
		struct rs_error err = { 0 };

		firsts[s] = samplers->all[s] ? rs_sampler_first(samplers->all[s], deadline_ns, &err)
					     : NULL;
		if (!firsts[s]) {
			*why[s] = err;
		} else if (s >= ETHTOOL &&
			   !adds_a_column(firsts[s], s == ETHTOOL ? NULL : firsts[ETHTOOL])) {
			rs_fail(why[s], ENODATA, NULL,
				"ethtool -S lists none under a name that we know");
			rs_sample_destroy(firsts[s]);
			firsts[s] = NULL;
		}
	}
}

struct rs_samplers *rs_samplers_start_paced(const struct rs_source_port *port, int64_t pace_ns,
					    int64_t ethtool_pace_ns,
					    struct rs_sample_queue *sample_queue,
					    const struct rs_notifier *notifier,
					    struct rs_error *err)
{
	struct rs_samplers *samplers = calloc(1, sizeof(*samplers));
	struct rs_sample *firsts[SOURCES];
	struct rs_missing_counters gaps = { 0 };

	if (!samplers) {
		rs_out_of_memory(err);
		return NULL;
	}
	if (create_samplers(samplers, port, ethtool_pace_ns, err)) {
		rs_samplers_stop(samplers);
		return NULL;
	}
	samplers->sample_queue = sample_queue;
	rs_append(samplers->port_name, sizeof(samplers->port_name), "%s/%u", port->device,
		  port->port);
	take_first_samples(samplers, firsts, &gaps);
	for (enum source s = 0; s < SOURCES; s++) {
		if (firsts[s]) {
			samplers->running[s] = true;
			samplers->told[s] =
				mention_unreadable(firsts[s], samplers->port_name, notifier);
			rs_append(samplers->description, sizeof(samplers->description),
				  "%s%s by %s", samplers->description[0] ? ", " : "",
				  firsts[s]->source, rs_sampler_ops(samplers->all[s])->method);
			rs_sample_queue_put(sample_queue, firsts[s]);
		} else if (samplers->all[s]) {
			rs_sampler_stop(samplers->all[s]);
		}
	}
	rs_samplers_set_pace(samplers, pace_ns);
	rs_explain_missing(port, &gaps, notifier);
	return samplers;
}

struct rs_samplers *rs_samplers_start(const struct rs_source_port *port, int64_t pace_ns,
				      struct rs_sample_queue *sample_queue,
				      const struct rs_notifier *notifier, struct rs_error *err)
{
	return rs_samplers_start_paced(port, pace_ns, 0, sample_queue, notifier, err);
}

const char *rs_samplers_describe(const struct rs_samplers *samplers)
{
	return samplers && samplers->description[0] ? samplers->description : "none";
}

void rs_samplers_poll(struct rs_samplers *samplers, const struct rs_notifier *notifier)
{
	struct rs_error why;

	for (enum source s = 0; samplers && s < SOURCES; s++) {
		if (!samplers->running[s] || samplers->told[s] ||
		    !rs_sampler_check(samplers->all[s], &why))
			continue;
		samplers->told[s] = true;
		/* What holds up one of these holds up the other. */
		if (backends[s][0]->holds_rtnl && why.code == ETIMEDOUT)
			samplers->told[ETHTOOL] = samplers->told[STANDARD] = true;
		rs_notify(notifier,
			  "the cells from %s of %s stay empty until it can be read again: %s",
			  backends[s][0]->source, samplers->port_name, rs_reason(&why).text);
	}
}

json_t *rs_samplers_to_json(const struct rs_samplers *samplers)
{
	json_t *sources = json_object();

	for (enum source s = 0; samplers && s < SOURCES; s++)
		if (samplers->running[s])
			json_object_set_new(sources, backends[s][0]->source,
					    rs_sampler_to_json(samplers->all[s]));
	return sources;
}

void rs_samplers_set_pace(struct rs_samplers *samplers, int64_t pace_ns)
{
	for (enum source s = 0; samplers && s < SOURCES; s++)
		if (samplers->running[s])
			rs_sampler_run(samplers->all[s], pace_ns, samplers->sample_queue);
}

void rs_samplers_stop(struct rs_samplers *samplers)
{
	int64_t deadline_ns = rs_now_ns() + LAST_SAMPLE_WAIT_NS;

	for (enum source s = 0; samplers && s < SOURCES; s++)
		if (samplers->all[s])
			rs_sampler_stop(samplers->all[s]);
	for (enum source s = 0; samplers && s < SOURCES; s++)
		if (samplers->all[s])
			rs_sampler_destroy(samplers->all[s], deadline_ns);
	free(samplers);
}
