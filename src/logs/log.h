/* A log in memory: its series, their counters, and the readings of each as running totals. */
#pragma once

#include <jansson.h>

#include "base/name_list.h"
#include "base/queue.h"
#include "logs/logs.h"
#include "sources/logged_names.h"

struct rs_log_point {
	int64_t time_ns;
	uint64_t raw;
	float rounding;
	bool measured; /* False if what was counted since the point before is unknown. */
};

struct rs_log_counter {
	char logged[RS_LOGGED_NAME_SIZE];
	struct rs_logged_name known; /* Without a name, it is the round trip, in ns. */
	enum rs_log_kind kind;	     /* As it was logged. */
	struct rs_queue points;
	int64_t shift_ns; /* The hours by which a local clock has gone back. */
	size_t ties, falls;
	double sum; /* Of rates or amounts, with its fraction. */
};

struct rs_log_series {
	char host[RS_LOGGED_NAME_SIZE], device[RS_LOGGED_NAME_SIZE];
	struct rs_queue counters;
};

struct rs_log {
	const struct rs_input *input;
	struct rs_queue series;
	enum rs_log_clock clock;
	int64_t resolution_ns;
	int64_t origin_ns; /* Time 0 of every series. */

	/* While it is read. */
	json_t *places; /* By a series' or a counter's names, its index. */
	size_t point_count;
	struct rs_name_list unknown;
};

/* The log has no times, and the user gave none, so no rate can be told. */
static inline bool rs_log_is_untimed(const struct rs_log *log)
{
	return log->clock == RS_LOG_NO_CLOCK && !log->input->interval_ns;
}

/* Its times may change with summer time: dates without a zone, or times of day. */
static inline bool rs_log_may_be_local(const struct rs_log *log)
{
	return log->clock == RS_LOG_LOCAL || log->clock == RS_LOG_RELATIVE;
}

/* "gpu-07 mlx5_0"; empty if the log names neither. */
struct rs_path rs_log_series_name(const struct rs_log_series *series);
