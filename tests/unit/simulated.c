#include "simulated.h"

#include "check.h"

struct rs_scenario load_scenario(const char *name, const char *changes)
{
	struct rs_scenario scenario;
	struct rs_error err;

	if (rs_scenario_load(name, changes, &scenario, &err))
		fail_msg("%s", err.cause);
	return scenario;
}

struct rs_fabric_state run_scenario(const char *name, const char *changes, uint64_t seed,
				    double seconds)
{
	struct rs_scenario scenario = load_scenario(name, changes);
	struct rs_fabric *fabric = rs_fabric_create(&scenario, seed);
	struct rs_fabric_state state = rs_fabric_run_until(fabric, seconds);

	free(fabric);
	return state;
}
