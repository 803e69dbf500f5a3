/* Decides how a table is read: which columns, in which units. */
#pragma once

#include "analysis/rows.h"
#include "base/log_reading.h"
#include "base/text.h"
#include "column_stats.h"
#include "record/input.h"
#include "sources/counter_names.h"

#define RS_NO_COLUMN SIZE_MAX

struct rs_time_plan {
	size_t column;	    /* Without one, every row is @step_s long. */
	size_t date_column; /* Where the date stands apart from the time of day. */
	enum rs_timestamp_form form;
	double unit_ns;
	double step_s; /* A usual row's length; 0 if there is one row. */
	enum rs_date_order order;
	bool order_known;
	bool from_first_row;
	bool is_utc;
};

enum rs_value_kind { RS_PER_SECOND, RS_PER_ROW, RS_RUNNING_TOTAL };

struct rs_rate_plan {
	size_t column;
	enum rs_value_kind value_kind;
	double unit_bits;
	bool unit_given, unit_in_cells;
};

/* A column of a table that is read as a log. */
struct rs_logged_column {
	struct rs_rate_plan cells; /* Its unit_bits is 0 unless it counts data. */
	struct rs_column_counter metric;
	enum rs_log_kind kind;
	double counter_bits; /* In one of the counter's units. */
};

struct rs_csv_plan {
	struct rs_csv_file file;
	struct rs_header header;
	bool own; /* A run's own file. */
	bool from_log;
	double start_s; /* Of such a file's first row. */
	bool plain; /* It has time_s and gbps and no flag names others, so nothing is inferred. */
	struct rs_decimal_mark mark;
	struct rs_time_plan time;
	struct rs_rate_plan rate;
	size_t stall_column, receiver_stall_column, rtt_column, reverse_column, flags_column;

	size_t counter_count;
	const char *counter_names[RS_MAX_COUNTERS];
	size_t part_count;
	struct rs_counter_part {
		size_t column;
		size_t counter; /* The parts of one are added up. */
		struct rs_label name;
		const struct rs_counter_name *vendor; /* NULL under a name of ours. */
		bool running;
	} parts[RS_MAX_COUNTERS];

	/* It has running totals, both directions or several series: not rows of one rate. */
	bool is_log;
	bool every_column; /* As the sink of that name asks. */
	size_t logged_count;
	struct rs_logged_column logged[RS_MAX_COLUMNS];
};

/* Completes @plan from its file and @own, and says what it inferred. */
int rs_csv_plan(struct rs_csv_plan *plan, const struct rs_input *input, struct rs_error *err);

/* The rest is for the steps of rs_csv_plan(). */
struct rs_planner {
	struct rs_csv_plan *plan;
	const struct rs_input *input;
	struct rs_column_stats *stats;
	struct rs_error *err;
	bool has_all_rows; /* The stats are of the whole file. */
	char taken[900];   /* The notice of what was inferred. */
};

#define RS_PLAN_SAY(planner, ...) rs_append((planner)->taken, sizeof((planner)->taken), __VA_ARGS__)

int rs_plan_time(struct rs_planner *planner);
int rs_plan_rate(struct rs_planner *planner);
int rs_plan_counters(struct rs_planner *planner);
/* Marks the columns that name each row's series, and returns whether there are several series. */
bool rs_plan_series_columns(struct rs_planner *planner);
/* In place of the two above, if @rank's best columns are a device's or a direction's each. */
bool rs_plan_has_rate_per_port(const struct rs_planner *planner, unsigned rank);
int rs_plan_log(struct rs_planner *planner);

/* How likely it is that @column is the rate; 0 if it cannot be. */
unsigned rs_plan_rate_rank(const struct rs_planner *planner, size_t column);
/* Completes @rate from its column. */
int rs_plan_rate_cells(struct rs_planner *planner, struct rs_rate_plan *rate);
/* Whether a counter's cells are running totals, and not rises. */
bool rs_plan_is_running(const struct rs_column_stats *stats);

/* RS_NO_COLUMN if no column has that key. */
size_t rs_plan_find(const struct rs_planner *planner, const char *key);
/* Refuses a later column with the key of @column. */
int rs_plan_check_unique(const struct rs_planner *planner, size_t column);
/* The column that the user's @flag names or numbers. */
int rs_plan_find_given(struct rs_planner *planner, const char *flag, const char *given,
		       size_t *column);

/* The columns of the highest rank, if that is above 0. */
struct rs_candidates {
	unsigned rank;
	size_t count, first;
	char names[400];
};

typedef unsigned rs_column_rank(const struct rs_planner *planner, size_t column);
struct rs_candidates rs_plan_candidates(const struct rs_planner *planner, rs_column_rank *rank);

/* Finds the counter that @column is named for, if any, and the device in front of that name. */
void rs_plan_vendor(struct rs_column *column);
