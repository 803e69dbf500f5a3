/* A condition that switches on and off by a schedule. */
#pragma once

#include <stdbool.h>

#include "base/random.h"
#include "sim/scenario.h"

struct rs_on_off {
	const struct rs_schedule *schedule;
	struct rs_random random;
	bool on;       /* Always, if it has no schedule. */
	double edge_s; /* When it next switches. */
};

/* Draws a stream of its own from @seeds, so that nothing else that happens moves its times. */
struct rs_on_off rs_on_off_start(const struct rs_schedule *schedule, struct rs_random *seeds);
/* Call it at edge_s. */
void rs_on_off_flip(struct rs_on_off *on_off);
