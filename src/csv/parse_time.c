/* Puts a line's time on the axis of the series. */
#include <math.h>
#include <stdio.h>

#include "base/log_reading.h"
#include "parse_private.h"

/* Far beyond any run; it keeps a wrong column from passing as a time. */
#define MAX_TIME_S 1e11
#define MIN_ROW_S 0.5e-9
#define HOUR_S 3600.0

/* Within one day in an unknown zone, it does not matter which day that is. */
static bool date_is_doubtful(struct rs_csv_parser *parse, const struct rs_timestamp *timestamp)
{
	const struct rs_time_plan *time = &parse->plan->time;
	int64_t day_s = parse->dates.day_s[RS_DAY_FIRST];

	if (time->order_known)
		return !(timestamp->orders & 1U << time->order);
	if (timestamp->two_ways && !parse->maker.count && !time->is_utc)
		parse->doubtful_day_s = day_s;
	return parse->doubtful_day_s ? day_s != parse->doubtful_day_s : timestamp->two_ways;
}

static int read_timestamp(struct rs_csv_parser *parse, struct rs_timestamp *timestamp)
{
	const struct rs_time_plan *time = &parse->plan->time;
	const char *text = rs_csv_cell(parse->line, time->column);
	enum rs_number_result result;
	char joined[RS_LABEL_SIZE];

	if (time->date_column != RS_NO_COLUMN) {
		snprintf(joined, sizeof(joined), "%s %s",
			 rs_csv_cell(parse->line, time->date_column), text);
		text = joined;
	}
	result = rs_parse_timestamp(text, &parse->dates, &parse->mark, timestamp);
	if (result == RS_NUMBER_OK && timestamp->form == RS_TIMESTAMP_EMPTY)
		return RS_PARSE_REFUSE(parse, "fill it in, or remove the row", "%s is empty",
				       RS_PARSE_NAME(parse, time->column));
	/* Spreadsheets leave out the time at midnight. */
	if (result == RS_NUMBER_OK && timestamp->form != time->form &&
	    (timestamp->form < RS_TIMESTAMP_DATE || time->form < RS_TIMESTAMP_DATE))
		result = RS_NUMBER_BAD;
	if (result != RS_NUMBER_OK)
		return rs_parse_refuse_cell(parse, time->column, result);
	if (date_is_doubtful(parse, timestamp))
		return RS_PARSE_REFUSE(parse,
				       "give --time-unit day-first or --time-unit month-first",
				       "the date in \"%.47s\" %s", text,
				       time->order_known ? "has day and month the other way round"
							 : "may have the day or the month first");
	return 0;
}

static double seconds_of(const struct rs_csv_parser *parse, const struct rs_number *number,
			 double unit_ns)
{
	if (!parse->plan->time.from_first_row && unit_ns == 1e9)
		return number->value;
	return rint(rs_number_minus(number, &parse->origin) * unit_ns) / 1e9 + parse->rollover_s;
}

static void set_origin(struct rs_csv_parser *parse, const struct rs_timestamp *timestamp)
{
	const struct rs_time_plan *time = &parse->plan->time;
	const struct rs_number *origin = &timestamp->at;
	struct rs_wall_clock *clock = &parse->remarks->clock;

	parse->origin = *origin;
	/* 64 bits of nanoseconds end in 2262. */
	if (origin->value < 0 || origin->value * time->unit_ns >= 9e18)
		return;
	if (time->is_utc)
		clock->kind = RS_CLOCK_UTC;
	else if (timestamp->form >= RS_TIMESTAMP_DATE && !timestamp->two_ways)
		clock->kind = RS_CLOCK_WITHOUT_ZONE;
	else if (timestamp->form >= RS_TIMESTAMP_DATE ||
		 timestamp->cycle_s * time->unit_ns == 86400e9)
		clock->kind = RS_CLOCK_WITHOUT_DATE;
	clock->start_ns = (int64_t)origin->whole * (int64_t)time->unit_ns +
			  llround(origin->rest * time->unit_ns);
}

int rs_parse_time(struct rs_csv_parser *parse, struct rs_row *row)
{
	const struct rs_time_plan *time = &parse->plan->time;
	const struct rs_row_maker *maker = &parse->maker;
	struct rs_timestamp timestamp;
	double unit_ns, cycle_s;

	if (time->column == RS_NO_COLUMN) {
		row->end_s = rint((double)(maker->count + 1) * time->step_s * 1e9) / 1e9;
		return 0;
	}
	if (read_timestamp(parse, &timestamp))
		return -parse->err->code;
	if (!maker->count && time->from_first_row)
		set_origin(parse, &timestamp);
	unit_ns = timestamp.form <= RS_TIMESTAMP_SPAN && timestamp.unit_ns > 0 ? timestamp.unit_ns
									       : time->unit_ns;
	row->end_s = seconds_of(parse, &timestamp.at, unit_ns);
	if (timestamp.form == RS_TIMESTAMP_SPAN)
		row->start_s = seconds_of(parse, &timestamp.start, unit_ns);
	cycle_s = timestamp.cycle_s * unit_ns / 1e9;
	if (cycle_s > 0 && row->end_s < maker->last_s - cycle_s / 2) {
		parse->rollover_s += cycle_s;
		row->end_s += cycle_s;
	}
	if (fabs(row->end_s) <= MAX_TIME_S && !(fabs(row->start_s) > MAX_TIME_S))
		return 0;
	return rs_parse_refuse_cell(parse, time->column, RS_NUMBER_OK);
}

int rs_parse_check_order(struct rs_csv_parser *parse, const struct rs_row *row)
{
	const struct rs_row_maker *maker = &parse->maker;
	size_t column = parse->plan->time.column;

	if (row->end_s - row->start_s < MIN_ROW_S)
		return RS_PARSE_REFUSE(parse, "remove the row", "%s has no length",
				       RS_PARSE_NAME(parse, column));
	if (!maker->count || (row->end_s - maker->last_s >= MIN_ROW_S &&
			      !(row->start_s < maker->last_s - MIN_ROW_S)))
		return 0;
	if (row->end_s == maker->last_s)
		return RS_PARSE_REFUSE(parse,
				       "name the column that tells ports or flows apart "
				       "\"device\"; if the rows are "
				       "of one, log finer times",
				       "%s is %.47s in two rows that differ",
				       RS_PARSE_NAME(parse, column),
				       rs_csv_cell(parse->line, column));
	if (parse->remarks->clock.kind != RS_NO_CLOCK && !parse->plan->time.is_utc &&
	    maker->last_s - row->end_s > HOUR_S / 2 && maker->last_s - row->end_s <= HOUR_S)
		return RS_PARSE_REFUSE(parse, RS_SUMMER_TIME_REMEDY, "%s " RS_SUMMER_TIME_ENDS,
				       RS_PARSE_NAME(parse, column));
	return RS_PARSE_REFUSE(parse, "sort the rows by time, and keep one run to a file",
			       "%s goes from %.9g to %.9g%s, and must rise",
			       RS_PARSE_NAME(parse, column), maker->last_s,
			       isnan(row->start_s) ? row->end_s : row->start_s,
			       parse->plan->plain ? "" : " s");
}
