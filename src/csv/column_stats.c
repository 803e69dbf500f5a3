#include "column_stats.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A counter that was reset has since risen by at most this many of its largest steps. */
#define RESET_STEPS 4

struct pass {
	const struct rs_header *header;
	struct rs_column_stats *columns;
	size_t rows_left;
};

static void keep_step(struct rs_column_stats *column, double size)
{
	size_t at = column->step_count;

	if (at == RS_COLUMN_STATS_STEPS)
		return;
	for (; at && column->steps[at - 1] > size; at--)
		column->steps[at] = column->steps[at - 1];
	column->steps[at] = size;
	column->step_count++;
}

static void add_step(struct rs_column_stats *column, const struct rs_timestamp *timestamp)
{
	double step = rs_number_minus(&timestamp->at, &column->last);
	double before = column->last.value, now = timestamp->at.value;

	if (timestamp->cycle_s > 0)
		step = remainder(step, timestamp->cycle_s);
	if (step != 0)
		keep_step(column, fabs(step));
	column->largest_rise = fmax(column->largest_rise, step);
	column->rises += step > 0;
	column->falls += step < 0;
	if (before < 0x1p32 && step < -0x1p31)
		column->wraps++;
	else if (now < before / 2 && now <= RESET_STEPS * column->largest_rise)
		column->resets++;
}

static bool read_value(struct rs_column_stats *column, const char *text,
		       struct rs_timestamp *timestamp)
{
	enum rs_number_result result =
		rs_parse_timestamp(text, &column->reader, &column->mark, timestamp);
	struct rs_decimal_mark mark = column->mark;
	struct rs_data_unit unit;
	const char *suffix;

	if (result == RS_NUMBER_OK)
		return timestamp->form != RS_TIMESTAMP_EMPTY;
	/* Later cells may decide the decimal mark; until then either reading shows a number. */
	if (result == RS_NUMBER_AMBIGUOUS)
		mark = (struct rs_decimal_mark){ .comma_expected = true };
	*timestamp = (struct rs_timestamp){ .form = RS_TIMESTAMP_NUMBER, .orders = ~0U };
	if (rs_parse_cell(text, &mark, &timestamp->at, &suffix) != RS_NUMBER_OK)
		return false;
	if (!*suffix)
		return true;
	unit = rs_cell_data_unit(suffix);
	if (!(unit.bits > 0))
		return false;
	if (!column->unit.text[0])
		column->unit = rs_label_of(suffix);
	timestamp->at = (struct rs_number){ timestamp->at.value * unit.bits, 0,
					    timestamp->at.value * unit.bits };
	return true;
}

static void count_returns(struct rs_column_stats *column, const char *text)
{
	bool was_away = column->away;

	if (!column->first_text.text[0])
		snprintf(column->first_text.text, RS_LABEL_SIZE, "%s", text);
	column->away = *text && strcmp(text, column->first_text.text) != 0;
	column->leaves += !was_away && column->away;
	column->returns += was_away && !column->away;
}

static bool is_of_other_series(const struct pass *pass, const struct rs_csv_line *line)
{
	for (size_t i = 0; i < pass->header->column_count; i++) {
		const char *first = pass->columns[i].first_text.text;

		if (pass->header->columns[i].names_series && *first &&
		    strncmp(rs_csv_cell(line, i), first, RS_LABEL_SIZE - 1) != 0)
			return true;
	}
	return false;
}

static int add_line(void *context, const struct rs_csv_line *line)
{
	struct pass *pass = context;
	const struct rs_header *header = pass->header;

	if ((line->unended && line->count < header->column_count) ||
	    is_of_other_series(pass, line) || rs_header_is_repeated(header, line) ||
	    rs_label_names_totals(rs_label_of(rs_csv_cell(line, header->first_column)).text))
		return 0;
	for (size_t i = 0; i < header->column_count; i++) {
		struct rs_column_stats *column = &pass->columns[i];
		const char *text = rs_csv_cell(line, i);
		struct rs_timestamp timestamp;

		count_returns(column, text);
		if (!read_value(column, text, &timestamp))
			continue;
		if (column->values++)
			add_step(column, &timestamp);
		else
			column->first = timestamp;
		column->last = timestamp.at;
		column->orders &= timestamp.orders;
		if (timestamp.orders == 1U << RS_MONTH_FIRST)
			column->reader.order = RS_MONTH_FIRST;
		column->has_decimal_point |= rs_has_decimal_point(text);
	}
	return --pass->rows_left ? 0 : RS_CSV_STOP;
}

void rs_column_stats_share_mark(const struct rs_column_stats *column, struct rs_decimal_mark *mark)
{
	mark->comma_expected |= column->mark.comma_expected;
	mark->comma_seen |= column->mark.comma_seen;
	mark->commas_group |= column->mark.commas_group;
	mark->points_group |= column->mark.points_group;
}

static int gather_with(const struct rs_csv_file *file, struct pass pass,
		       struct rs_decimal_mark mark, struct rs_error *err)
{
	for (size_t i = 0; i < pass.header->column_count; i++)
		pass.columns[i] = (struct rs_column_stats){ .orders = ~0U, .mark = mark };
	return rs_csv_walk(file, pass.header->rows, add_line, &pass, err);
}

int rs_gather_column_stats(const struct rs_csv_file *file, const struct rs_header *header,
			   size_t rows, struct rs_column_stats *columns, struct rs_error *err)
{
	const struct pass pass = { header, columns, rows };
	/* Spreadsheets turn to semicolons because the comma is their decimal mark. */
	struct rs_decimal_mark mark = { .comma_expected = header->rows.separator == ';' };

	if (gather_with(file, pass, mark, err))
		return -err->code;
	/* Not from any column: an address such as 192.168.100.200 reads as thousands too. */
	for (size_t i = 0; i < header->column_count; i++)
		if (!header->named || rs_label_is_known(header->columns[i].name.text))
			rs_column_stats_share_mark(&columns[i], &mark);
	return mark.commas_group || mark.points_group ? gather_with(file, pass, mark, err) : 0;
}
