/* Runs a scenario and records it in a run folder. */
#pragma once

#include <signal.h>

#include "record/run_writer.h"
#include "sim/scenario.h"

struct rs_simulation {
	const char *folder, *name;
	const struct rs_scenario *scenario;
	const struct rs_scenario *named; /* As @name gives it, before any change; or NULL. */
	/* Only its pace, flow label and pauses are used, and READ for the reverse direction. */
	struct rs_flow flow;
	int64_t seed, interval_ns, duration_ns, max_bytes;
	bool no_counters, no_probe;
	const volatile sig_atomic_t *stop;
};

/*
 * Records the model as a real run is recorded, as fast as it computes. @recorded says whether the
 * folder was made, which it may have been even if this fails.
 */
int rs_simulate(const struct rs_simulation *simulation, const struct rs_row_listener *listener,
		bool *recorded, struct rs_error *err);
