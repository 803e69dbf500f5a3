#include "busy.h"

#include <errno.h>
#include <math.h>

#include "base/units.h"
#include "record/format.h"
#include "record/port_bytes.h"

/* Two readings of the slowest byte counter, and their way from the far host. */
#define LOOK_NS (300 * RS_MS)

/* The busier way, over the sweeps that wait in @inbox. 0 after one reading, NAN with none. */
static double port_gbps(struct rs_inbox *inbox)
{
	struct rs_port_bytes port = { 0 };
	struct rs_port_totals first = { 0 };
	uint64_t bytes = 0;

	pthread_mutex_lock(&inbox->lock);
	for (const struct rs_sweep *sweep = inbox->first; sweep; sweep = sweep->next)
		if (rs_port_bytes_add(&port, sweep) && port.readings == 1)
			first = port.latest;
	pthread_mutex_unlock(&inbox->lock);
	for (enum rs_way way = 0; way < RS_WAYS; way++)
		if (port.latest.bytes[way] - first.bytes[way] > bytes)
			bytes = port.latest.bytes[way] - first.bytes[way];
	if (!port.readings)
		return NAN;
	return bytes ? (double)bytes * 8 / (double)(port.latest.time_ns - first.time_ns) : 0;
}

int rs_check_ports_are_idle(const struct rs_session_config *config, struct rs_link *link,
			    const struct rs_notifier *notifier, struct rs_error *err)
{
	if (!isnan(fmax(port_gbps(link->inboxes[RS_LOCAL]), port_gbps(link->inboxes[RS_REMOTE]))))
		rs_sleep_ns(LOOK_NS);
	for (enum rs_host host = RS_LOCAL; host <= RS_REMOTE; host++) {
		json_t *facts = rs_link_host(link, host);
		double gbps = port_gbps(link->inboxes[host]),
		       link_gbps = json_number_value(json_object_get(facts, "link_gbps"));
		double percent =
			100 * gbps /
			(link_gbps > 0 ? link_gbps : rs_endpoint_link_gbps(link->endpoint));

		if (!isfinite(percent))
			continue;
		json_object_set_new(facts, "others_percent", json_real(percent));
		if (percent <= RS_BUSY_PERCENT)
			continue;
		rs_fail(err, EBUSY,
			"`rocescope watch` shows their traffic and does it no harm; --force loads "
			"the port anyway",
			"others use %.3g%% (%s) of port %s of %s", percent,
			rs_format_rate(gbps).text, link->port_names[host],
			host == RS_LOCAL ? "this host" : config->host);
		if (!config->force)
			return -EBUSY;
		rs_notify(notifier, "%s; their CNPs and pauses will be in our counters",
			  err->cause);
	}
	return 0;
}
