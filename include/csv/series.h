/* Reads a series.csv, or anyone's table of times and rates, as rows for the analysis. */
#pragma once

#include "analysis/rows.h"
#include "base/log_reading.h"
#include "record/input.h"
#include "record/wall_clock.h"

struct rs_series;

/* A table of running totals, both directions or several devices is a log, and no series. */
int rs_table_is_log(const struct rs_input *input, bool *is_log, struct rs_error *err);
/* Gives @sink the cells of such a table; or of any, if the sink takes every column. */
int rs_table_read(const struct rs_input *input, const struct rs_log_sink *sink,
		  struct rs_error *err);

/*
 * With @own, the file is a run's: it starts at @input's start_s, and a last line without its
 * newline was cut off. Rows added to the file from now on are not seen. The input's notifier, if it
 * has one, is told what was inferred, here and in the first scan. On failure: NULL, with @err set.
 */
struct rs_series *rs_series_open(const struct rs_input *input, bool own, struct rs_error *err);
void rs_series_close(struct rs_series *series);

const struct rs_rows *rs_series_rows(const struct rs_series *series);

/* Later scans give gbps_reverse as the rate, and gbps as its reverse. */
void rs_series_swap_directions(struct rs_series *series);

/* Whether the rate's column is named as what this host received. */
bool rs_series_is_received(const struct rs_series *series);

/* These are known after a scan. */
bool rs_series_is_simulated(const struct rs_series *series);
bool rs_series_has_holes(const struct rs_series *series);
bool rs_series_was_cut(const struct rs_series *series);
struct rs_wall_clock rs_series_clock(const struct rs_series *series);

/* Later scans visit only the rows in @window, which lies within the input's. */
void rs_series_narrow(struct rs_series *series, struct rs_window window);
