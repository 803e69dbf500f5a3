/* Keeps a file for node_exporter's textfile collector current while ports are recorded. */
#pragma once

#include "record/run_writer.h"

struct rs_metrics;

/*
 * Call it before anything is started: it checks that @path can be written, and leaves a file
 * that is there alone until there are rows. On failure: NULL, with @err set.
 */
struct rs_metrics *rs_metrics_open(const char *path, struct rs_error *err);

/*
 * Makes @listener feed the metrics too, for one recording. The labels come from its run.json:
 * "simulated", and "device" and "port" of hosts.local. With NULL @metrics it does nothing.
 */
int rs_metrics_wrap(struct rs_metrics *metrics, struct rs_row_listener *listener,
		    struct rs_error *err);

/*
 * After the recordings are closed: writes that they have ended, and frees. Fails if that write
 * does; an earlier one costs only a notice. Accepts NULL.
 */
int rs_metrics_close(struct rs_metrics *metrics, struct rs_error *err);
