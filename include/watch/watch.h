/* Records ports that others load, each into a run folder, on one time axis. It changes nothing. */
#pragma once

#include <signal.h>

#include "base/files.h"
#include "record/run_writer.h"
#include "sources/port_list.h"

struct rs_watch_config {
	int64_t interval_ns; /* Rows are longer if the byte counters cannot show these. */
	int64_t duration_ns; /* 0 goes on until told to stop. */
	const char *sysfs;
	const volatile sig_atomic_t *stop;
	int64_t max_bytes; /* Of all the folders; 0 for no limit. */
};

struct rs_watch_target {
	struct rs_listed_port port;
	struct rs_path folder;
	struct rs_row_listener listener;
};

/* Short enough for a training job's bursts, and longer only where the ports are very many. */
int64_t rs_default_watch_interval_ns(size_t ports);

/* @recorded says whether the folders were made, which they may have been even if this fails. */
int rs_watch_run(const struct rs_watch_config *config, const struct rs_watch_target *targets,
		 size_t count, bool *recorded, struct rs_error *err);
