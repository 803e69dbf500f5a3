/*
 * perftest's table and JSON keys, which scripts parse. Both ends print from the same two objects,
 * a test and its rows; docs/protocol.md has their keys.
 */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "sources/sample.h"

struct rs_table_style {
	bool full;	    /* The whole table, as a perftest-style line prints it. */
	const char *output; /* In its place, one number a row; or NULL. */
	bool gbits, cpu, each_way;
};

/* New objects, for the end @host. @report is that of a run, a sweep or a latency run. */
json_t *rs_table_test(const json_t *manifest, enum rs_host host);
json_t *rs_table_rows(const json_t *manifest, const json_t *report, enum rs_host host);
/* @reverse_gbps is NAN for a load in one direction. */
json_t *rs_table_rate_row(double bytes, double seconds, double gbps, double reverse_gbps);

/* As in perftest, the sum of both directions. */
double rs_table_row_gbps(const json_t *row);
/* Gb/s or MiB/s. */
double rs_table_bandwidth(const struct rs_table_style *style, double gbps);

void rs_table_print_waiting(FILE *out);
/*
 * Prints @part: its "rows", after the head if it is the "first", and the foot if it is the "last".
 * The first @printed rows are out already, and with them the head.
 */
void rs_table_print(FILE *out, const struct rs_table_style *style, const json_t *part,
		    size_t printed, double cpu_percent);
/* Adds "test_info" and "results" to @json, for the last row of @part, if it has one. */
void rs_table_add_results(json_t *json, const struct rs_table_style *style, const json_t *part,
			  double cpu_percent);
