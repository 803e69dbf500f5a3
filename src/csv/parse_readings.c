/* Gives the cells of a line to the sink of a log. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "parse_private.h"

#define DIGITS "0123456789"
/* Nanoseconds since 1970 must fit in 64 bits. */
#define MAX_TIME_NS 9e18

/* The value of the last digit that @text shows: 0.1 of "1.5", and 1e7 of "1.97476E+12". */
static double last_digit_of(const char *text, const struct rs_decimal_mark *mark)
{
	const char *end = text + strspn(text, DIGITS ".,' "), *digits;
	double exponent = *end == 'e' || *end == 'E' ? strtod(end + 1, NULL) : 0;

	while (end > text && end[-1] == ' ')
		end--;
	for (digits = end; digits > text && strchr(DIGITS, digits[-1]);)
		digits--;
	if (digits > text && digits[-1] == (mark->comma_seen ? ',' : '.'))
		exponent -= (double)(end - digits);
	return exponent != 0 ? pow(10, exponent) : 1;
}

static int read_cell(struct rs_csv_parser *parse, const struct rs_logged_column *logged,
		     struct rs_log_reading *reading)
{
	size_t column = logged->cells.column;
	struct rs_number number;
	double unit_bits, scale = 1;

	if (logged->counter_bits > 0) {
		if (rs_parse_rate_cell(parse, &logged->cells, &number, &unit_bits))
			return -parse->err->code;
		scale = unit_bits / logged->counter_bits;
	} else {
		const char *suffix = "";
		struct rs_data_unit unit;

		if (rs_parse_number(parse, column, &number,
				    parse->plan->every_column ? &suffix : NULL))
			return -parse->err->code;
		unit = *suffix ? rs_cell_data_unit(suffix) : (struct rs_data_unit){ .bits = 8 };
		if (!(unit.bits > 0))
			return rs_parse_refuse_cell(parse, column, RS_NUMBER_BAD);
		scale = unit.bits / 8 * (logged->metric.is_metric ? logged->metric.scale : 1);
	}
	reading->value = number.value * scale;
	reading->exact = scale == 1 && number.rest == 0 ? number.whole : 0;
	reading->rounding = scale * last_digit_of(rs_csv_cell(parse->line, column), &parse->mark);
	return 0;
}

/* The cells that name the line's series: the host's in @series' host, the rest in its device. */
static void read_series(const struct rs_csv_parser *parse, struct rs_column_counter *series)
{
	const struct rs_header *header = &parse->plan->header;

	series->host[0] = series->device[0] = '\0';
	for (size_t i = 0; i < header->column_count; i++) {
		const char *cell = rs_csv_cell(parse->line, i), *key = header->columns[i].key.text;
		char *part;

		if (!header->columns[i].names_series)
			continue;
		part = strchr("hn", *key) && rs_label_has(key, "host hostname node")
			       ? series->host
			       : series->device;
		/* A bare number says nothing without its column's name. */
		rs_append(part, RS_LOGGED_NAME_SIZE, "%s%s%s%s", *part ? " " : "",
			  cell[strspn(cell, DIGITS)] ? "" : key,
			  cell[strspn(cell, DIGITS)] ? "" : " ", cell);
	}
}

static struct rs_log_time time_of(const struct rs_csv_parser *parse, const struct rs_row *row)
{
	const struct rs_time_plan *time = &parse->plan->time;
	struct rs_log_time at = { .clock = RS_LOG_RELATIVE, .ns = llround(row->end_s * 1e9) };

	if (time->column == RS_NO_COLUMN)
		return (struct rs_log_time){ RS_LOG_NO_CLOCK, (int64_t)parse->maker.count, 0 };
	if (parse->remarks->clock.kind == RS_CLOCK_UTC || time->form >= RS_TIMESTAMP_DATE) {
		at.clock = parse->remarks->clock.kind == RS_CLOCK_UTC ? RS_LOG_UTC : RS_LOG_LOCAL;
		at.ns += parse->remarks->clock.start_ns;
	} else if (parse->plan->every_column && time->from_first_row) {
		/* Beside another file, the first row's own time matters. */
		at.clock = time->form == RS_TIMESTAMP_NUMBER ? RS_LOG_RELATIVE : RS_LOG_NO_CLOCK;
		at.ns += llround(fmin(fmax(parse->origin.value * time->unit_ns, -1e17), 1e17));
	}
	return at;
}

int rs_parse_readings(struct rs_csv_parser *parse, const struct rs_row *row)
{
	const struct rs_csv_plan *plan = parse->plan;
	struct rs_log_reading reading = { 0 };
	struct rs_column_counter series;

	if (fabs(row->end_s) * 1e9 + (double)parse->remarks->clock.start_ns > MAX_TIME_NS)
		return rs_parse_refuse_cell(parse, plan->time.column, RS_NUMBER_OK);
	reading.time = time_of(parse, row);
	read_series(parse, &series);
	for (size_t i = 0; i < plan->logged_count; i++) {
		const struct rs_logged_column *logged = &plan->logged[i];
		struct rs_error why;

		reading.host = logged->metric.host[0] ? logged->metric.host : series.host;
		reading.device = logged->metric.device[0] ? logged->metric.device : series.device;
		reading.counter = logged->metric.counter;
		reading.source = logged->metric.source;
		reading.kind = logged->kind;
		if (read_cell(parse, logged, &reading))
			return -parse->err->code;
		if (!parse->sink->add(parse->sink->context, &reading, &why))
			continue;
		*parse->err = why;
		return why.bad_input ? RS_PARSE_REFUSE(parse, why.remedy, "%s", why.cause)
				     : -why.code;
	}
	parse->maker.count++;
	parse->maker.last_s = row->end_s;
	return 0;
}
