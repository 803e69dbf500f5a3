/* What `ab`, `analyze` and `plot` need of `compare`, to report on an `ab` folder. */
#ifndef RS_CLI_COMPARE_H
#define RS_CLI_COMPARE_H

#include "commands.h"
#include "compare/comparison.h"

/* As rs_comparison_of_ab(), but refuses a window: the rounds have their own settling time. */
json_t *rs_open_ab(const char *folder, const struct rs_input_options *read, struct rs_error *err);

/* Saves it if there is a @folder, prints it and frees it. NULL passes on the failure in @err. */
int rs_show_comparison(json_t *comparison, const char *folder, bool json, struct rs_error *err);

#endif
