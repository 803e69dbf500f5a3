/* What `run -a` and `run -d all` share. */
#pragma once

#include "load_options.h"
#include "run_kinds.h"

/* Steps each have a time axis and a link of their own. */
int rs_refuse_window(const char *folder, struct rs_input_options read, struct rs_error *err);

/* Reports on what was recorded. If @ret is a failure, it is returned whatever the thresholds say.
 */
int rs_show_steps(const struct rs_kind *kind, const struct rs_load_config *load,
		  struct rs_thresholds thresholds, int ret, struct rs_error *err);
