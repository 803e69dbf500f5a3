/* Compares the rates of several series, which are items of a report's "series". */
#pragma once

#include "report/report.h"

/* The time that the series cover together, and the length of a typical row. NAN without rows. */
struct rs_time_axis {
	double from_s, to_s, row_s;
};

struct rs_time_axis rs_time_axis_of(const json_t *series);

/* The mean, or for a benchmark's table the best row. NAN if there is neither. */
double rs_series_gbps(const json_t *item);

/* Visits the rows that @item's own report was made from. */
int rs_scan_series(const void *parent, const json_t *item, rs_row_visitor *visit, void *context,
		   struct rs_error *err);

/* Gives each of @series "below_peers", which is null if it keeps up with them. */
int rs_compare_rates(const char *parent, json_t *series, struct rs_error *err);
