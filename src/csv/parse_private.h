/* The state of one pass over the text. */
#pragma once

#include "rows.h"

#define RS_PARSE_NAME(parse, column) ((parse)->plan->header.columns[column].name.text)
#define RS_PARSE_REFUSE(parse, ...)                                                                \
	rs_csv_refuse(&(parse)->plan->file, (parse)->line->offset, (parse)->err, __VA_ARGS__)

struct rs_csv_parser {
	const struct rs_csv_plan *plan;
	struct rs_csv_remarks *remarks;
	struct rs_error *err;
	const struct rs_csv_line *line;
	struct rs_decimal_mark mark;
	struct rs_timestamp_reader dates;
	int64_t doubtful_day_s; /* A first date that is ambiguous (day or month first), or 0. */
	struct rs_number origin;
	double rollover_s;		/* Added for each time that a time of day wrapped. */
	const struct rs_log_sink *sink; /* Takes the cells of a log, in place of the maker. */
	struct rs_row_maker maker;
	double rises[RS_MAX_COUNTERS];
	struct rs_last_total {
		bool taken;
		uint64_t raw;
		double time_s;
	} readings[RS_MAX_COUNTERS];
	size_t last_size;
	char last_text[RS_MAX_LINE_TEXT_BYTES];
};

/* RS_NUMBER_OK stands for a number that is out of range. */
int rs_parse_refuse_cell(struct rs_csv_parser *parse, size_t column, enum rs_number_result result);

int rs_parse_number(struct rs_csv_parser *parse, size_t column, struct rs_number *number,
		    const char **suffix);
/* @number counts in @unit_bits, which its cell may name. */
int rs_parse_rate_cell(struct rs_csv_parser *parse, const struct rs_rate_plan *rate,
		       struct rs_number *number, double *unit_bits);
/* Gives the sink the cells of the line whose time @row has. */
int rs_parse_readings(struct rs_csv_parser *parse, const struct rs_row *row);

/* Sets the end of @row, and its start if the line gives one. */
int rs_parse_time(struct rs_csv_parser *parse, struct rs_row *row);
int rs_parse_check_order(struct rs_csv_parser *parse, const struct rs_row *row);
