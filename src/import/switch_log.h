/* Reads the file of --with, a switch's counters, onto the time axis of a run. */
#pragma once

#include "import/run.h"

/* Fills @run's conditions.switch_counters, if @input has such a file. */
int rs_switch_log_read(const struct rs_input *input, struct rs_run *run, struct rs_error *err);
void rs_switch_log_release(struct rs_queue *counters);
