/* Shows a comparison, for `compare`, `ab` and `analyze`. */
#pragma once

#include "commands.h"
#include "compare/comparison.h"

/* Saves it if there is a @folder, prints it and frees it. NULL passes on the failure in @err. */
int rs_show_comparison(json_t *comparison, const char *folder, bool json, struct rs_error *err);
