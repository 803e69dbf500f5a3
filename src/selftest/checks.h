/* Each of these appends to @checks, the list that docs/doctor.md describes. */
#pragma once

#include <jansson.h>

#include "analysis/welch.h"
#include "flow/flow.h"

/* Returns the entry, for its figures. */
json_t *rs_add_check(json_t *checks, const char *id, const char *result, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* @figures are those of a step. */
void rs_check_operation(json_t *checks, const char *id, const struct rs_flow *flow,
			const json_t *figures);

/* Each sample is a round's rate in Gb/s. */
void rs_check_probe(json_t *checks, const struct rs_running_stats *without,
		    const struct rs_running_stats *with);

/*
 * @folder holds an RC WRITE that ended by its count of messages. The port was idle for @idle_s
 * before it and after it, and then the run in @next_folder began, if there is one.
 */
void rs_check_counters(json_t *checks, const char *folder, const char *next_folder, double idle_s);
