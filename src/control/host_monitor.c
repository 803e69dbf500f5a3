#include "control/host_monitor.h"

#include "sources/host_info.h"

json_t *rs_host_monitor_start(struct rs_host_monitor *host, const struct rs_source_port *port,
			      int64_t pace_ns, const char *capture_device,
			      const struct rs_notifier *notifier, struct rs_error *err)
{
	json_t *facts;

	host->monitor = rs_qos_monitor_start(port, &host->qos);
	if (pace_ns) {
		host->samplers =
			rs_samplers_start(port, pace_ns, &host->sample_queue, notifier, err);
		if (!host->samplers)
			return NULL;
	}
	if (capture_device)
		host->capture =
			rs_capture_start(port, capture_device, pace_ns ? pace_ns : RS_MIN_PACE_NS,
					 &host->sample_queue, notifier);
	facts = rs_host_facts(port);
	if (json_object_set_new(facts, "counters",
				json_string(rs_samplers_describe(host->samplers))) == 0)
		return facts;
	json_decref(facts);
	rs_out_of_memory(err);
	return NULL;
}

void rs_host_monitor_set_pace(struct rs_host_monitor *host, int64_t pace_ns)
{
	rs_samplers_set_pace(host->samplers, pace_ns);
	rs_capture_set_pace(host->capture, pace_ns);
}

json_t *rs_host_monitor_stop(struct rs_host_monitor *host, uint64_t moved_bytes)
{
	json_t *outcome = json_pack("{so*}", "sources", rs_samplers_to_json(host->samplers));

	rs_samplers_stop(host->samplers);
	json_object_set_new(outcome, "capture", rs_capture_stop(host->capture, moved_bytes));
	rs_qos_monitor_stop(host->monitor);
	host->samplers = NULL;
	host->capture = NULL;
	host->monitor = NULL;
	return outcome;
}

void rs_host_monitor_release(struct rs_host_monitor *host)
{
	json_decref(rs_host_monitor_stop(host, 0));
	rs_sample_destroy(rs_sample_queue_take(&host->sample_queue));
}
