/* Runs the simulator's fabric for a test. */
#ifndef RS_TESTS_SIMULATED_H
#define RS_TESTS_SIMULATED_H

#include "src/sim/fabric.h"

/* Fails the test if it is refused. */
struct rs_scenario load_scenario(const char *name, const char *changes);
struct rs_fabric_state run_scenario(const char *name, const char *changes, uint64_t seed,
				    double seconds);

#endif
