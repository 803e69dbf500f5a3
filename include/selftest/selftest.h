/* `doctor --self-test`: short runs that check rocescope against the NIC. See docs/doctor.md. */
#pragma once

#include "sweep/steps.h"

#define RS_SELF_TEST_KIND "self-test"

/*
 * The session's duration is for all steps together. Sets @result to a new object with "checks",
 * even if this fails; to NULL only if the folder could not be made. A check that fails is no
 * failure of this call, but a self-test that could not begin or finish is.
 */
int rs_self_test(const struct rs_steps_config *config, json_t **result, struct rs_error *err);
