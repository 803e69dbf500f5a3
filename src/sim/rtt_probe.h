/* The round trips that the probe measures: the fabric's delay, and what the hosts add to it. */
#pragma once

#include "base/random.h"
#include "fabric.h"
#include "record/recorder.h"

struct rs_simulated_probe {
	const struct rs_scenario *scenario;
	struct rs_random random; /* Its own stream, so that probing changes nothing else. */
	double wander;		 /* In standard deviations. */
	/* At the last probe. */
	int64_t time_ns;
	double sent_bytes;
};

/* @time_ns must not decrease. */
void rs_simulated_probe_feed(struct rs_simulated_probe *probe, const struct rs_fabric_state *state,
			     int64_t time_ns, struct rs_recorder *recorder);
