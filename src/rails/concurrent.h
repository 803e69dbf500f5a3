/* Runs several rails at the same time. */
#pragma once

#include "rails/rails.h"

struct rs_joint_step {
	const struct rs_run_driver *driver;
	json_t *step;
};

/* Records the steps from one origin, on a thread each. One that fails holds up no other. */
void rs_record_together(const struct rs_joint_step *steps, size_t count);
