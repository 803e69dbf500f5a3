/* Checks both ports before we load them: someone else's job may be using them. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "connection_private.h"
#include "ports/driver_quirks.h"
#include "record/format.h"
#include "record/port_bytes.h"
#include "sources/host_info.h"

/* Two readings of most byte counters, and their transfer from the remote host. */
#define MIN_WAIT_NS (300 * RS_MS)
#define MAX_WAIT_NS (2 * RS_SECOND)
#define POLL_NS (20 * RS_MS)
/* Byte counters that a driver copies are refreshed this often. */
#define REFRESH_NS RS_SECOND

struct port_use {
	double gbps;   /* NAN if no counter has been read twice. */
	bool counted;  /* Some source has a byte counter. */
	bool finished; /* Each of them has been followed for long enough. */
};

/* With the queue locked. Raises @use to the busier direction of @source. */
static void add_source(struct port_use *use, const struct rs_sample *sample, const char *source,
		       int64_t since_ns, int64_t span_ns)
{
	struct rs_port_bytes port = { 0 };
	struct rs_port_totals first = { 0 };
	int64_t spanned_ns;

	for (; sample; sample = sample->next)
		if (strcmp(sample->source, source) == 0 && rs_port_bytes_add(&port, sample) &&
		    (port.readings == 1 || first.time_ns < since_ns))
			first = port.latest;
	if (!port.readings)
		return;
	use->counted = true;
	spanned_ns = port.latest.time_ns - first.time_ns;
	if (spanned_ns <= span_ns) {
		use->finished = false;
		return;
	}
	for (enum rs_direction direction = 0; direction < RS_DIRECTIONS; direction++) {
		double bytes = (double)(port.latest.bytes[direction] - first.bytes[direction]);

		use->gbps = fmax(use->gbps, bytes * 8 / (double)spanned_ns);
	}
}

/* Every source counts, since the RDMA device's counters leave out TCP, and a netdev's RoCE. */
static struct port_use current_use(struct rs_sample_queue *sample_queue, int64_t since_ns,
				   int64_t span_ns)
{
	static const char *const sources[] = { RS_SOURCE_DRIVER, RS_SOURCE_PORT, RS_SOURCE_ETHTOOL,
					       RS_SOURCE_NETDEV };
	struct port_use use = { .gbps = NAN, .finished = true };

	pthread_mutex_lock(&sample_queue->lock);
	for (size_t i = 0; i < RS_COUNT_OF(sources); i++)
		add_source(&use, sample_queue->first, sources[i], since_ns, span_ns);
	pthread_mutex_unlock(&sample_queue->lock);
	return use;
}

static double await_gbps(struct rs_sample_queue *sample_queue, int64_t since_ns, int64_t span_ns)
{
	int64_t deadline_ns = rs_now_ns() + MAX_WAIT_NS;
	struct port_use use = current_use(sample_queue, since_ns, span_ns);

	while (!use.finished && rs_now_ns() < deadline_ns) {
		rs_sleep_ns(POLL_NS);
		use = current_use(sample_queue, since_ns, span_ns);
	}
	return use.gbps;
}

static double others_gbps(struct rs_link *link, enum rs_host host, double link_gbps)
{
	bool copied = rs_driver_named(rs_json_get_text(rs_link_host(link, host), "driver"))
			      ->copies_counters;
	double gbps = await_gbps(link->sample_queues[host], INT64_MIN, copied ? REFRESH_NS : 0),
	       later;

	if (!copied || !(100 * gbps / link_gbps > RS_BUSY_PERCENT))
		return gbps;
	/* The first refresh may hold the end of the run before this one. */
	later = await_gbps(link->sample_queues[host], rs_now_ns(), REFRESH_NS);
	return isnan(later) ? gbps : later;
}

int rs_check_ports_are_idle(const struct rs_session_config *config, struct rs_link *link,
			    const struct rs_notifier *notifier, struct rs_error *err)
{
	const char *unknown = NULL;

	if (current_use(link->sample_queues[RS_LOCAL], INT64_MIN, 0).counted ||
	    current_use(link->sample_queues[RS_REMOTE], INT64_MIN, 0).counted)
		rs_sleep_ns(MIN_WAIT_NS);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		const char *name = host == RS_LOCAL ? "this host" : config->host;
		double link_gbps = fmax(rs_link_gbps(link, host),
					rs_port_gbps(rs_link_host(link, host), RS_ALL_QPS)),
		       gbps = others_gbps(link, host, link_gbps), percent = 100 * gbps / link_gbps;

		if (!isfinite(percent)) {
			unknown = unknown ? "either host" : name;
			continue;
		}
		json_object_set_new(rs_link_host(link, host), "others_percent", json_real(percent));
		if (percent <= RS_BUSY_PERCENT)
			continue;
		rs_fail(err, EBUSY,
			"`rocescope watch` shows their traffic and does it no harm; --force loads "
			"the port anyway",
			"others use %.3g%% (%s) of port %s of %s", percent,
			rs_format_rate(gbps).text, link->port_names[host], name);
		if (!config->force)
			return -EBUSY;
		rs_notify(notifier, "%s; their CNPs and pauses will be in this run's counters",
			  err->cause);
	}
	if (unknown && !config->force)
		rs_notify(notifier, "no counter shows whether others use the port of %s", unknown);
	return 0;
}
