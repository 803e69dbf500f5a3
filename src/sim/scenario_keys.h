/* A scenario's keys: their defaults, their ranges, and the rules between them. */
#pragma once

#include "sim/scenario.h"

struct rs_scenario rs_default_scenario(void);
int rs_scenario_set_key(const char *name, const json_t *value, struct rs_scenario *scenario,
			struct rs_error *err);
/* Refuses values that are each in range, but do not go together. */
int rs_scenario_check(const struct rs_scenario *scenario, struct rs_error *err);
