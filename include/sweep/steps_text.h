/* Text, CSV and plots of size sweeps and rails. All must cope with a damaged report. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "report/dashboard.h"

/* One line on a step that has just ended; nothing if it never began. */
void rs_announce_step(const struct rs_notifier *notifier, const char *name, const json_t *figures);

void rs_print_sweep(FILE *out, const json_t *report);
int rs_save_sweep_table(const json_t *report, const char *folder, struct rs_error *err);
int rs_write_sweep_script(const json_t *report, const struct rs_picture *picture,
			  struct rs_error *err);

struct rs_step_line {
	char text[512];
};

/* These give "-" for what is unknown. */
struct rs_quantity rs_step_cell(const char *unit, int decimals, double value);
struct rs_quantity rs_step_rate(const json_t *figures);
struct rs_quantity rs_step_spread(const json_t *figures);
struct rs_quantity rs_step_message_rate(const json_t *figures);
struct rs_quantity rs_step_loss(const json_t *figures);

/* "RC WRITE of 64 KiB, 1 QP, MTU 4096, 5 s a step" */
struct rs_step_line rs_steps_settings_line(const json_t *report);
/* What was loaded, or that it was simulated. */
struct rs_step_line rs_steps_origin_line(const json_t *report);
/* Both of those, and whether the run was cut short. */
void rs_print_steps_heading(FILE *out, const json_t *report);
/* For busy ports, loaded with --force. @hosts is as in run.json; @prefix may be "". */
void rs_print_other_traffic(FILE *out, const char *prefix, const json_t *hosts);
/* Nothing unless the step failed. */
void rs_print_step_failure(FILE *out, const char *name, const json_t *figures);

/* A line for each of the report's @list. "a.b" in @keys, which end with NULL, is the column a_b. */
int rs_save_steps_table(const json_t *report, const char *list, const char *const *keys,
			const char *path, struct rs_error *err);

struct rs_steps_drawing {
	const json_t *report;
	const struct rs_picture *picture;
	struct rs_step_line conclusion;
	double best_gbps;
	size_t height; /* In pixels. */
	/* Writes what @layout draws, with rates in units of @unit_gbps. */
	void (*write_data)(FILE *out, const json_t *report, double unit_gbps);
	const char *layout;
};

int rs_write_steps_script(const struct rs_steps_drawing *drawing, struct rs_error *err);
/* One line of a data block. */
void rs_write_step_values(FILE *out, const double *values, size_t count);
