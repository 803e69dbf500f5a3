/* Runs the simulator's fabric for a test. */
#pragma once

#include "src/sim/fabric.h"

/* Fails the test if it is refused. */
struct rs_scenario load_scenario(const char *name, const char *changes);
struct rs_fabric_state run_scenario(const char *name, const char *changes, uint64_t seed,
				    double seconds);
