/* One watched port: its samplers, its state, and its recording. Times count from the origin. */
#pragma once

#include "port_rate.h"
#include "qos/qos.h"
#include "sources/samplers.h"
#include "watch/watch.h"

struct rs_watch_port {
	const struct rs_watch_config *config;
	const struct rs_watch_target *target;
	struct rs_source_port source;
	struct rs_sample_queue sample_queue;
	struct rs_samplers *samplers;
	struct rs_qos_monitor *qos;
	struct rs_run_writer *writer;
	struct rs_port_rate rate;
	json_t *host_info; /* Part of the recording's run.json. */

	int64_t origin_ns;   /* By rs_now_ns(). */
	int64_t interval_ns; /* 0 until the counters' refresh period is known. */
	int64_t detection_pace_ns, pace_ns, next_check_ns, next_sync_ns;
	bool down, logged_silence, logged_refresh;
};

/* Claims the folder. Close @port if this succeeds; until then it must stay where it is. */
int rs_watch_port_open(struct rs_watch_port *port, const struct rs_watch_config *config,
		       const struct rs_watch_target *target, struct rs_error *err);
/* Reads at least once in @detection_pace_ns until the counters are known to follow every reading.
 */
int rs_watch_port_start_reading(struct rs_watch_port *port, int64_t detection_pace_ns,
				struct rs_error *err);
void rs_watch_port_set_origin(struct rs_watch_port *port, int64_t origin_ns, int64_t utc_ns);
int rs_watch_port_poll(struct rs_watch_port *port, int64_t end_ns, struct rs_error *err);
/* Takes the last readings. */
void rs_watch_port_stop_reading(struct rs_watch_port *port);
/* As rs_run_writer_close(). */
int rs_watch_port_close(struct rs_watch_port *port, struct rs_ending ending, struct rs_error *err);
