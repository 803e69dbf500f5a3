#include "control/host_monitor.h"

#include "sources/host_info.h"

json_t *rs_observer_start(struct rs_observer *observer, const struct rs_source_port *port,
			  int64_t pace_ns, const char *capture_device,
			  const struct rs_notifier *notifier, struct rs_error *err)
{
	json_t *facts;

	observer->monitor = rs_qos_monitor_start(port, &observer->qos);
	if (pace_ns) {
		observer->samplers =
			rs_samplers_start(port, pace_ns, &observer->inbox, notifier, err);
		if (!observer->samplers)
			return NULL;
	}
	if (capture_device)
		observer->capture =
			rs_capture_start(port, capture_device, pace_ns ? pace_ns : RS_MIN_PACE_NS,
					 &observer->inbox, notifier);
	facts = rs_host_facts(port);
	if (json_object_set_new(facts, "counters",
				json_string(rs_samplers_describe(observer->samplers))) == 0)
		return facts;
	json_decref(facts);
	rs_out_of_memory(err);
	return NULL;
}

void rs_observer_set_pace(struct rs_observer *observer, int64_t pace_ns)
{
	rs_samplers_set_pace(observer->samplers, pace_ns);
	rs_capture_set_pace(observer->capture, pace_ns);
}

json_t *rs_observer_stop(struct rs_observer *observer, uint64_t moved_bytes)
{
	json_t *outcome = json_pack("{so*}", "sources", rs_samplers_to_json(observer->samplers));

	rs_samplers_stop(observer->samplers);
	json_object_set_new(outcome, "capture", rs_capture_stop(observer->capture, moved_bytes));
	rs_qos_monitor_stop(observer->monitor);
	observer->samplers = NULL;
	observer->capture = NULL;
	observer->monitor = NULL;
	return outcome;
}

void rs_observer_release(struct rs_observer *observer)
{
	json_decref(rs_observer_stop(observer, 0));
	rs_sweep_destroy(rs_inbox_take(&observer->inbox));
}
