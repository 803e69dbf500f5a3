/* One result from all the ranks of a fleet, on rank 0's time axis. */
#pragma once

#include "report/dashboard.h"

/* Reads the folder at @input's path, and gives what report.json holds. On failure: NULL. */
json_t *rs_fleet_open(const struct rs_input *input, struct rs_error *err);

void rs_fleet_print(FILE *out, const json_t *report);
/* flows.csv and common-dips.csv */
int rs_fleet_save_tables(const json_t *report, const char *out, struct rs_error *err);
int rs_fleet_write_script(const char *folder, const json_t *report,
			  const struct rs_picture *picture, struct rs_error *err);
