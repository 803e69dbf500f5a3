/* Counts a device's RoCE packets and pauses in the background, and saves their headers. */
#pragma once

#include <jansson.h>

#include "sources/sample_queue.h"
#include "sources/source.h"

struct rs_capture;

/*
 * Captures on @device, or with "" on @port's own device. Samples of RS_SOURCE_CAPTURE, timed by
 * rs_now_ns(), go to @queue every @pace_ns; the first is there on return. Where capture is
 * not possible: NULL, after a notice. Borrows @queue and @notifier. The other calls accept
 * NULL.
 */
struct rs_capture *rs_capture_start(const struct rs_source_port *port, const char *device,
				    int64_t pace_ns, struct rs_sample_queue *queue,
				    const struct rs_notifier *notifier);

void rs_capture_set_pace(struct rs_capture *capture, int64_t pace_ns);

/*
 * Also writes capture.pcap and capture.csv in @folder from now on; @origin_ns is the run's time 0.
 * Call it at most once, just before the traffic. It does no I/O itself, so it takes no time.
 */
void rs_capture_save(struct rs_capture *capture, const char *folder, int64_t origin_ns);

/*
 * Takes a last sample, frees @capture, and returns run.json's "capture" (NULL if there is none).
 * @moved_bytes is the payload that the run moved in its main direction, or 0 if that is unknown.
 */
json_t *rs_capture_stop(struct rs_capture *capture, uint64_t moved_bytes);
