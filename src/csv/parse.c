#include "parse.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "parse_private.h"
#include "read_ahead.h"
#include "record/format.h"

/* Far beyond any run; it keeps a wrong column from passing as a count. */
#define MAX_VALUE 1e20

int rs_parse_refuse_cell(struct rs_csv_parser *parse, size_t column, enum rs_number_result result)
{
	const char *name = RS_PARSE_NAME(parse, column), *text = rs_csv_cell(parse->line, column);

	if (result == RS_NUMBER_AMBIGUOUS)
		return RS_PARSE_REFUSE(
			parse, "save the file with a decimal point and no thousands separator",
			"%s is \"%.47s\", where the mark may be for decimals or thousands", name,
			text);
	if (result == RS_NUMBER_BAD && column == parse->plan->time.column)
		return RS_PARSE_REFUSE(
			parse,
			"write it as in the other rows, such as 12.5 or 2026-01-31T12:00:00Z, "
			"or put # before a line that is not a row",
			"%s is \"%.47s\", which is not a time like the others", name, text);
	if (result == RS_NUMBER_BAD)
		return RS_PARSE_REFUSE(
			parse, "write a plain number such as 1234.5, or leave the cell empty",
			"%s is \"%.47s\", which is not a number", name, text);
	return RS_PARSE_REFUSE(
		parse,
		"time_s is in seconds, gbps in 10^9 bits a second, and a counter's cell is its "
		"rise since the last reading; --time-unit and --rate-unit give other units",
		"%s is %.47s, which is out of range", name, text);
}

int rs_parse_number(struct rs_csv_parser *parse, size_t column, struct rs_number *number,
		    const char **suffix)
{
	enum rs_number_result result =
		rs_parse_cell(rs_csv_cell(parse->line, column), &parse->mark, number, suffix);

	if (result == RS_NUMBER_OK && !(number->value < 0 || number->value > MAX_VALUE))
		return 0;
	return rs_parse_refuse_cell(parse, column, result);
}

/* As rs_parse_number(), with no call for a cell that is empty or a whole number. */
static inline __attribute__((always_inline)) int read_plain(struct rs_csv_parser *parse,
							    const struct rs_csv_line *line,
							    size_t column, double *value,
							    uint64_t *whole)
{
	const char *text = rs_csv_cell(line, column);
	struct rs_number number;
	int ret;

	if (!*rs_parse_digits(text, whole)) {
		*value = *text ? (double)*whole : NAN;
		return 0;
	}
	ret = rs_parse_number(parse, column, &number, NULL);
	*value = number.value;
	*whole = number.whole;
	return ret;
}

static int read_value(struct rs_csv_parser *parse, size_t column, double *value)
{
	uint64_t whole;

	return read_plain(parse, parse->line, column, value, &whole);
}

int rs_parse_rate_cell(struct rs_csv_parser *parse, const struct rs_rate_plan *rate,
		       struct rs_number *number, double *unit_bits)
{
	bool per_second = rate->value_kind == RS_PER_SECOND;
	struct rs_data_unit unit = { rate->unit_bits, per_second, false };
	const char *suffix;

	if (rs_parse_number(parse, rate->column, number, &suffix))
		return -parse->err->code;
	if (*suffix)
		unit = rs_cell_data_unit(suffix);
	if (!(unit.bits > 0) || unit.per_second != per_second)
		return rs_parse_refuse_cell(parse, rate->column, RS_NUMBER_BAD);
	/* --rate-unit says which "mb/s" is, but not that it is some other size. */
	if (unit.unclear && rate->unit_given &&
	    (8 * unit.bits == rate->unit_bits || unit.bits == rate->unit_bits ||
	     unit.bits == 8 * rate->unit_bits))
		unit = (struct rs_data_unit){ rate->unit_bits, per_second, false };
	if (unit.unclear || (!*suffix && rate->unit_in_cells && number->value > 0))
		return RS_PARSE_REFUSE(parse, "write its unit as Mb/s or MB/s, or give --rate-unit",
				       "%s is \"%.47s\", whose unit is not clear",
				       RS_PARSE_NAME(parse, rate->column),
				       rs_csv_cell(parse->line, rate->column));
	*unit_bits = unit.bits;
	if (per_second && number->value * unit.bits > RS_MAX_GBPS * 1e9)
		return rs_parse_refuse_cell(parse, rate->column, RS_NUMBER_OK);
	return 0;
}

static double rise_of_total(struct rs_last_total *last, const struct rs_counter_name *vendor,
			    uint64_t raw, double time_s)
{
	static const struct rs_counter_name unnamed;
	/* Wraps are judged by the first second, and a longer time might not fit in 64 bits. */
	int64_t elapsed_ns = llround(fmin(time_s - last->time_s, 1) * 1e9);
	uint64_t rise;
	bool rose = last->taken && rs_counter_step(vendor ? vendor : &unnamed, last->raw, raw,
						   elapsed_ns, &rise) == RS_STEP_RISE;

	*last = (struct rs_last_total){ true, raw, time_s };
	return rose ? (double)rise : NAN;
}

static int read_counters(struct rs_csv_parser *parse, double time_s)
{
	const struct rs_counter_part *parts = parse->plan->parts;
	/* Copies, which the compiler can keep in registers. */
	const struct rs_csv_line line = *parse->line;
	size_t part_count = parse->plan->part_count, counters = 0;

	for (size_t i = 0; i < part_count; i++) {
		const struct rs_counter_part *part = &parts[i];
		double *sum = &parse->rises[part->counter], rise;
		uint64_t whole;

		if (read_plain(parse, &line, part->column, &rise, &whole))
			return -parse->err->code;
		if (part->running && !isnan(rise))
			rise = rise_of_total(&parse->readings[i], part->vendor, whole, time_s);
		if (part->counter == counters) {
			*sum = rise;
			counters++;
		} else if (!isnan(rise)) {
			*sum = isnan(*sum) ? rise : *sum + rise;
		}
	}
	return 0;
}

static int read_row(struct rs_csv_parser *parse, struct rs_row *row)
{
	const struct rs_csv_plan *plan = parse->plan;
	const char *flags = rs_csv_cell(parse->line, plan->flags_column);
	struct rs_number number;
	double unit_bits = 0;

	if (rs_parse_check_order(parse, row) ||
	    rs_parse_rate_cell(parse, &plan->rate, &number, &unit_bits) ||
	    read_value(parse, plan->stall_column, &row->stall_us) ||
	    read_value(parse, plan->receiver_stall_column, &row->receiver_stall_us) ||
	    read_value(parse, plan->rtt_column, &row->rtt_us) ||
	    read_value(parse, plan->reverse_column, &row->reverse_gbps) ||
	    read_counters(parse, row->end_s))
		return -parse->err->code;
	if (*flags && !parse->remarks->simulated)
		parse->remarks->simulated = strcasestr(flags, RS_SIMULATED_FLAG) != NULL;
	rs_row_maker_add(&parse->maker, row, &number, unit_bits);
	if (parse->maker.refused_gbps > 0)
		return RS_PARSE_REFUSE(parse, "check --rate-unit and --time-unit",
				       "%s gives %.3g Gb/s, which is out of range",
				       RS_PARSE_NAME(parse, plan->rate.column),
				       parse->maker.refused_gbps);
	return parse->maker.past_window ? RS_CSV_STOP : 0;
}

static bool labels_totals(const struct rs_csv_line *line, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		if (rs_label_names_totals(rs_label_of(rs_csv_cell(line, i)).text))
			return true;
	return false;
}

/* A prompt, "^C" or a warning. Other names for the columns are not: the unit may have changed. */
static bool is_sentence(const struct rs_csv_line *line)
{
	for (size_t i = 0; i < line->filled; i++) {
		const char *cell = rs_csv_cell(line, i);

		if (isdigit(cell[strspn(cell, "+-.")]) || rs_label_is_known(rs_label_of(cell).text))
			return false;
	}
	return true;
}

/* The "39" of a last line without its newline, below "392.4", would be a dip. */
static bool ends_in_part_of_a_rate(const struct rs_csv_parser *parse)
{
	const struct rs_csv_line *line = parse->line;
	const char *cell = rs_csv_cell(line, line->count - 1), *above;
	size_t length = strlen(cell);

	if (!parse->last_size || (!parse->sink && parse->plan->rate.column + 1 != line->count) ||
	    !length || strspn(cell, "0123456789") < length)
		return false;
	above = memrchr(parse->last_text, '\0', parse->last_size - 1);
	above = above ? above + 1 : parse->last_text;
	/* A total has moved on, so only its length shows that it was cut. */
	return (parse->sink || strncmp(above, cell, length) == 0) &&
	       strspn(above, "0123456789") > length;
}

/* Whether the line is no row of its own. Asked of lines without a time that follows the last. */
static bool should_skip(struct rs_csv_parser *parse, const struct rs_row *row)
{
	const struct rs_csv_line *line = parse->line;
	const struct rs_header *header = &parse->plan->header;
	const struct rs_row_maker *maker = &parse->maker;
	bool timed = parse->plan->time.column != RS_NO_COLUMN;

	if (rs_header_is_repeated(header, line))
		return true;
	if (timed && !parse->sink && line->size == parse->last_size &&
	    memcmp(line->text, parse->last_text, line->size) == 0) {
		parse->remarks->repeats++;
		return true;
	}
	if (timed && !isnan(row->end_s))
		/* iperf ends with the span of the whole test. */
		timed = !parse->sink && maker->count > 1 && row->start_s <= maker->first.start_s &&
			row->end_s >= maker->last_s - maker->last_length_s;
	else
		timed = labels_totals(line, 0,
				      timed ? header->column_count : header->first_column + 1);
	parse->remarks->totals += timed;
	return timed;
}

static int read_line(void *context, const struct rs_csv_line *line)
{
	struct rs_csv_parser *parse = context;
	const struct rs_csv_plan *plan = parse->plan;
	struct rs_row row = { .start_s = NAN, .end_s = NAN, .rises = parse->rises };
	double last_s = parse->maker.count ? parse->maker.last_s : -INFINITY;
	int ret;

	parse->line = line;
	if (line->unended && (plan->own || line->count < plan->header.column_count ||
			      ends_in_part_of_a_rate(parse))) {
		parse->remarks->cut = true;
		return 0;
	}
	ret = rs_parse_time(parse, &row);
	if ((ret || row.end_s <= last_s || row.start_s < last_s ||
	     plan->time.column == RS_NO_COLUMN) &&
	    should_skip(parse, &row))
		return 0;
	if (ret && !plan->own && is_sentence(line)) {
		parse->remarks->sentences++;
		return 0;
	}
	if (ret)
		return ret;
	if (line->filled > plan->header.column_count && plan->header.named)
		return RS_PARSE_REFUSE(
			parse,
			"if the decimal mark is a comma, save the file with semicolons between "
			"cells",
			"there are more cells than the header has names");
	if (line->count < plan->header.column_count && plan->header.rows.separator == ' ')
		return RS_PARSE_REFUSE(parse,
				       "write - for a missing value, or put commas between cells",
				       "a cell is missing, and spaces do not show which");
	ret = parse->sink ? rs_parse_readings(parse, &row) : read_row(parse, &row);
	parse->last_size = line->size;
	memcpy(parse->last_text, line->text, line->size);
	return ret;
}

static int parse_lines(struct rs_row_maker maker, const struct rs_log_sink *sink,
		       struct rs_error *err)
{
	struct rs_csv_parser *parse = calloc(1, sizeof(*parse));
	const struct rs_csv_plan *plan = maker.plan;
	int ret;

	if (!parse)
		return rs_out_of_memory(err);
	*maker.remarks = (struct rs_csv_remarks){ 0 };
	parse->plan = plan;
	parse->remarks = maker.remarks;
	parse->err = err;
	parse->mark = plan->mark;
	parse->dates.order = plan->time.order;
	parse->sink = sink;
	parse->maker = maker;
	ret = rs_csv_walk_ahead(&plan->file, plan->header.rows, read_line, parse, err);
	if (!ret && !sink)
		rs_row_maker_finish(&parse->maker);
	free(parse);
	return ret;
}

int rs_csv_parse(const struct rs_csv_plan *plan, struct rs_window window, rs_row_visitor *visit,
		 void *context, struct rs_csv_remarks *remarks, struct rs_error *err)
{
	return parse_lines((struct rs_row_maker){ .plan = plan,
						  .window = window,
						  .visit = visit,
						  .context = context,
						  .remarks = remarks },
			   NULL, err);
}

int rs_csv_parse_log(const struct rs_csv_plan *plan, const struct rs_log_sink *sink,
		     struct rs_csv_remarks *remarks, struct rs_error *err)
{
	return parse_lines((struct rs_row_maker){ .plan = plan, .remarks = remarks }, sink, err);
}
