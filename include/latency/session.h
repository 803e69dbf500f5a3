/* A latency run, from choosing the ports to the last file. */
#pragma once

#include "latency/format.h"
#include "run/session.h"

struct rs_latency_config {
	/* Of its flow, messages counts the pings each way. The QP count and depths are ignored. */
	struct rs_session_config session;
	int64_t timeout_ns; /* 0 chooses one from the size. */
};

/* The run so far, by enum rs_host. NAN where nothing has been measured. */
struct rs_latency_progress {
	enum rs_op op;
	int64_t bytes, time_ns;
	double typical_us[2], max_us[2];
	uint64_t outliers, lost;
};

struct rs_latency_listener {
	void (*show)(void *context, const struct rs_latency_progress *progress);
	void (*clear)(void *context); /* Removes what was shown, before other output. */
	void *context;
	struct rs_notifier notifier;
	bool quiet_setup; /* Omit the setup notices, which an earlier size printed. */
};

struct rs_latency_outcome {
	bool recorded; /* The folder was made, which it may have been even after a failure. */
	bool interrupted;
	int64_t mtu_bytes;
};

int rs_latency_run(const struct rs_latency_config *config,
		   const struct rs_latency_listener *listener, struct rs_latency_outcome *outcome,
		   struct rs_error *err);

/* A run for each size from 2 B to the flow's, or if that is 0 to 8 MiB, each in its own folder. */
int rs_latency_sweep(const struct rs_latency_config *config,
		     const struct rs_latency_listener *listener, struct rs_latency_outcome *outcome,
		     struct rs_error *err);
