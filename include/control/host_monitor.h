/* All that one host records beside the load: counters, QoS and a capture. Both ends keep one. */
#pragma once

#include "capture/live.h"
#include "qos/qos.h"
#include "sources/samplers.h"

struct rs_host_monitor {
	struct rs_sample_queue sample_queue;
	struct rs_qos qos; /* As it was at the start. */
	struct rs_qos_monitor *monitor;
	struct rs_samplers *samplers;
	struct rs_capture *capture;
};

#define RS_HOST_MONITOR_INIT ((struct rs_host_monitor){ .sample_queue = RS_SAMPLE_QUEUE_INIT })

/*
 * A @pace_ns of 0 reads no counters, and a NULL @capture_device captures nothing. Returns the
 * host's facts, a new object; on failure NULL, with @err set. Borrows @notifier.
 */
json_t *rs_host_monitor_start(struct rs_host_monitor *host, const struct rs_source_port *port,
			      int64_t pace_ns, const char *capture_device,
			      const struct rs_notifier *notifier, struct rs_error *err);

void rs_host_monitor_set_pace(struct rs_host_monitor *host, int64_t pace_ns);

/*
 * Queues the last samples. Returns a new object with "sources", on the read period that each
 * achieved, and "capture" if there was one. @moved_bytes is the load's payload, or 0.
 */
json_t *rs_host_monitor_stop(struct rs_host_monitor *host, uint64_t moved_bytes);

/* Stops it if it runs, and empties the sample queue. */
void rs_host_monitor_release(struct rs_host_monitor *host);
