/* All that one host records beside the load: counters, QoS and a capture. Both ends keep one. */
#ifndef RS_CONTROL_HOST_MONITOR_H
#define RS_CONTROL_HOST_MONITOR_H

#include "capture/live.h"
#include "qos/qos.h"
#include "sources/samplers.h"

struct rs_observer {
	struct rs_inbox inbox;
	struct rs_qos qos; /* As it was at the start. */
	struct rs_qos_monitor *monitor;
	struct rs_samplers *samplers;
	struct rs_capture *capture;
};

#define RS_OBSERVER_INIT ((struct rs_observer){ .inbox = RS_INBOX_INIT })

/*
 * A @pace_ns of 0 reads no counters, and a NULL @capture_device captures nothing. Returns the
 * host's facts, a new object; on failure NULL, with @err set. Borrows @notifier.
 */
json_t *rs_observer_start(struct rs_observer *observer, const struct rs_source_port *port,
			  int64_t pace_ns, const char *capture_device,
			  const struct rs_notifier *notifier, struct rs_error *err);

void rs_observer_set_pace(struct rs_observer *observer, int64_t pace_ns);

/*
 * Puts the last sweeps into the inbox. Returns a new object with "sources", on the pace that each
 * achieved, and "capture" if there was one. @moved_bytes is the load's payload, or 0.
 */
json_t *rs_observer_stop(struct rs_observer *observer, uint64_t moved_bytes);

/* Stops it if it runs, and empties the inbox. */
void rs_observer_release(struct rs_observer *observer);

#endif
