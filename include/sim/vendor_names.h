/* Changes a scenario by the names and units of mlx5's DCQCN parameters. */
#pragma once

#include "sim/scenario.h"

/* @name is one that rs_mlx5_parameter_named() knows. Refuses one that the model lacks. */
int rs_scenario_set_dcqcn(const char *name, const json_t *value, struct rs_scenario *scenario,
			  struct rs_error *err);

/* Sets one key or such parameter to the number in @text, and checks the whole scenario. */
int rs_scenario_change(const char *name, const char *text, struct rs_scenario *scenario,
		       struct rs_error *err);
