/* Sweeps over sizes and over rails, for people. Each may be handed a report from anywhere. */
#ifndef RS_SWEEP_STEPS_TEXT_H
#define RS_SWEEP_STEPS_TEXT_H

#include "base/units.h"
#include "report/dashboard.h"

/* "2 B", "1500 B", "64 KiB": exact, as -s takes it. */
struct rs_quantity rs_format_size(double bytes);

/* One line on a step that has just ended; nothing if it never began. */
void rs_announce_step(const struct rs_notifier *notifier, const char *name, const json_t *figures);

void rs_print_sweep(FILE *out, const json_t *report);
int rs_save_sweep_table(const json_t *report, const char *folder, struct rs_error *err);
int rs_write_sweep_script(const json_t *report, const struct rs_picture *picture,
			  struct rs_error *err);

#endif
