#include "import/series.h"

#include <csv.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "header.h"
#include "number.h"
#include "record/format.h"

/* Far beyond any link or run; they keep a wrong column from passing as a rate or a time. */
#define MAX_GBPS 1e6
#define MAX_VALUE 1e20
#define MAX_TIME_S 1e11
/* A row this many times as long as those before stands after rows that are missing. */
#define HOLE_FACTOR 4.5

struct rs_series {
	struct rs_path path;
	FILE *file;
	long size;
	struct rs_window window;
	bool own, simulated, cut, has_holes;
	struct rs_header header;
	struct rs_rows rows;
};

struct scan {
	struct rs_series *series;
	bool with_rises;
	struct rs_decimal_mark mark;
	rs_row_visitor *visit;
	void *context;

	unsigned long line;
	int last_terminator;
	size_t line_bytes; /* A lower bound, kept per block. */
	size_t fields;
	bool any_text, surplus, repeats_header;
	struct rs_row row;
	double rises[RS_MAX_COUNTERS];
	/* A fault waits for the row's end: if there is none, the file was cut there. */
	struct rs_error *err;
	bool faulty, stopped;

	/* The first row waits for the second, which tells how long it was. */
	uint64_t rows;
	struct rs_row first;
	double first_rises[RS_MAX_COUNTERS];
	double last_s, last_length_s;
};

__attribute__((format(printf, 3, 4))) static void fault(struct scan *scan, const char *remedy,
							const char *format, ...)
{
	va_list arguments;
	char what[256];

	if (scan->faulty)
		return;
	scan->faulty = true;
	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	rs_refuse(scan->err, remedy, "%s, line %lu: %s", scan->series->path.text, scan->line, what);
}

static double read_cell(struct scan *scan, const struct rs_column *column, const char *text)
{
	double limit = column->role == RS_GBPS ? MAX_GBPS : MAX_VALUE, value;
	enum rs_number_result result = rs_parse_cell(text, &scan->mark, &value);
	bool in_range = column->role == RS_TIME ? !(fabs(value) > MAX_TIME_S)
						: !(value < 0 || value > limit);
	char shown[48];

	if (result == RS_NUMBER_OK && in_range)
		return value;
	rs_copy_printable(shown, sizeof(shown), text);
	if (column->role == RS_TIME && strcasecmp(text, column->name) == 0)
		scan->repeats_header = true;
	else if (result == RS_NUMBER_AMBIGUOUS)
		fault(scan, "save the file with a decimal point and no thousands separator",
		      "%s is \"%s\", where the mark may be for decimals or thousands", column->name,
		      shown);
	else if (result == RS_NUMBER_BAD)
		fault(scan, "write a plain number such as 1234.5, or leave the cell empty",
		      "%s is \"%s\", which is not a number", column->name, shown);
	else
		fault(scan,
		      "time_s is in seconds, gbps in 10^9 bits a second, and a counter's cell "
		      "is its rise since the last reading",
		      "%s is %s, which is out of range", column->name, shown);
	return NAN;
}

static void on_field(void *field, size_t length, void *context)
{
	struct scan *scan = context;
	const struct rs_header *header = &scan->series->header;
	const char *text = length ? field : "";
	const struct rs_column *column;
	size_t index = scan->fields++;

	if (scan->stopped)
		return;
	scan->any_text |= length > 0;
	if (index >= header->column_count) {
		scan->surplus |= length > 0;
		return;
	}
	column = &header->columns[index];
	if (column->role == RS_TIME)
		scan->row.end_s = read_cell(scan, column, text);
	else if (column->role == RS_GBPS)
		scan->row.gbps = read_cell(scan, column, text);
	else if (column->role == RS_STALL)
		scan->row.stall_us = read_cell(scan, column, text);
	else if (column->role == RS_RTT)
		scan->row.rtt_us = read_cell(scan, column, text);
	else if (column->role == RS_REVERSE)
		scan->row.reverse_gbps = read_cell(scan, column, text);
	else if (column->role == RS_COUNTER && scan->with_rises)
		scan->rises[column->counter] = read_cell(scan, column, text);
	else if (column->role == RS_FLAGS && length && !scan->series->simulated)
		scan->series->simulated = strcasestr(text, RS_SIMULATED_FLAG) != NULL;
}

static void deliver(struct scan *scan, const struct rs_row *row)
{
	const struct rs_window *window = &scan->series->window;

	if (row->end_s > window->to_s)
		scan->stopped = true;
	else if (row->end_s > window->from_s)
		scan->visit(scan->context, row);
}

static void deliver_first(struct scan *scan, double length_s)
{
	bool from_zero = scan->series->own && scan->first.end_s > 0;

	scan->first.start_s = from_zero ? 0 : scan->first.end_s - length_s;
	scan->first.rises = scan->first_rises;
	deliver(scan, &scan->first);
}

static void deliver_next(struct scan *scan)
{
	struct rs_row *row = &scan->row;
	double length_s = row->end_s - scan->last_s;

	row->start_s = scan->last_s;
	if (scan->rows == 2) {
		deliver_first(scan, length_s);
	} else if (length_s > HOLE_FACTOR * scan->last_length_s &&
		   length_s > HOLE_FACTOR * (scan->last_s - scan->first.end_s) /
				      (double)(scan->rows - 2)) {
		double unread[RS_MAX_COUNTERS];

		for (size_t i = 0; i < RS_MAX_COUNTERS; i++)
			unread[i] = NAN;
		row->start_s = row->end_s - scan->last_length_s;
		scan->series->has_holes = true;
		deliver(scan,
			&(struct rs_row){ scan->last_s, row->start_s, NAN, NAN, unread, NAN, NAN });
	}
	scan->last_length_s = length_s;
	deliver(scan, row);
}

static void accept_row(struct scan *scan)
{
	struct rs_row *row = &scan->row;

	if (scan->surplus)
		fault(scan,
		      "if the decimal mark is a comma, save the file with semicolons between cells",
		      "there are more cells than the header has names");
	else if (isnan(row->end_s))
		fault(scan, "fill it in, or remove the row", "time_s is empty");
	else if (scan->rows && row->end_s <= scan->last_s)
		fault(scan, "sort the rows by time, and keep one run to a file",
		      "time_s goes from %.9g to %.9g, and must rise", scan->last_s, row->end_s);
	if (scan->faulty)
		return;
	if (!scan->rows++) {
		scan->first = *row;
		memcpy(scan->first_rises, scan->rises, sizeof(scan->rises));
	} else {
		deliver_next(scan);
	}
	scan->last_s = row->end_s;
}

static void clear_row(struct scan *scan)
{
	scan->fields = scan->line_bytes = 0;
	scan->any_text = scan->surplus = scan->repeats_header = false;
	scan->row = (struct rs_row){ .end_s = NAN,
				     .gbps = NAN,
				     .stall_us = NAN,
				     .rises = scan->rises,
				     .rtt_us = NAN,
				     .reverse_gbps = NAN };
	for (size_t i = 0; scan->with_rises && i < scan->series->header.counter_count; i++)
		scan->rises[i] = NAN;
}

/* @terminator is -1 where the file ends without one. */
static void on_line_end(int terminator, void *context)
{
	struct scan *scan = context;
	struct rs_series *series = scan->series;

	if (scan->stopped)
		return;
	if (scan->any_text && terminator == -1 &&
	    (series->own || scan->fields < series->header.column_count)) {
		series->cut = true;
		scan->faulty = false;
	} else if (scan->repeats_header) {
		scan->faulty = false;
	} else if (scan->any_text) {
		accept_row(scan);
	}
	scan->stopped |= scan->faulty;
	scan->line += terminator != '\n' || scan->last_terminator != '\r' || scan->fields;
	scan->last_terminator = terminator;
	clear_row(scan);
}

static void parse_file(struct scan *scan, struct csv_parser *parser)
{
	struct rs_series *series = scan->series;
	long left = series->size - series->header.end_offset;
	char block[RS_MAX_LINE_BYTES / 2];

	while (left > 0 && !scan->stopped) {
		size_t size =
			fread(block, 1, left < (long)sizeof(block) ? (size_t)left : sizeof(block),
			      series->file);

		left -= (long)size;
		scan->line_bytes += size;
		if (!size || csv_parse(parser, block, size, on_field, on_line_end, scan) != size) {
			fault(scan, "check the disk, and that nothing else is changing the file",
			      "the rest cannot be read");
			return;
		}
		if (scan->line_bytes > RS_MAX_LINE_BYTES) {
			scan->faulty = false;
			fault(scan, "look there for a quotation mark that is never closed",
			      "the line is longer than %d bytes", RS_MAX_LINE_BYTES);
			return;
		}
	}
	/* Or an open quotation would swallow the rest of the file without a word. */
	csv_set_opts(parser, CSV_APPEND_NULL | CSV_STRICT | CSV_STRICT_FINI);
	if (!scan->stopped && csv_fini(parser, on_field, on_line_end, scan) != 0)
		fault(scan, "close it, or remove it", "a quotation mark is never closed");
}

static int scan_series(void *state, bool with_rises, rs_row_visitor *visit, void *context,
		       struct rs_error *err)
{
	struct rs_series *series = state;
	struct scan scan = {
		.series = series,
		.with_rises = with_rises,
		/* Spreadsheets turn to semicolons because the comma is their decimal mark. */
		.mark.comma_expected = series->header.separator == ';',
		.visit = visit,
		.context = context,
		.line = series->header.line + 1,
		.err = err,
	};
	struct csv_parser parser;

	clear_row(&scan);
	fseek(series->file, series->header.end_offset, SEEK_SET);
	csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL);
	csv_set_delim(&parser, series->header.separator);
	parse_file(&scan, &parser);
	csv_free(&parser);
	if (scan.faulty)
		return -err->code;
	if (scan.rows == 1)
		deliver_first(&scan, scan.first.end_s > 0 ? scan.first.end_s : 1);
	return 0;
}

static int open_file(struct rs_series *series, struct rs_error *err)
{
	const char *path = series->path.text;
	struct stat status;

	/* Checked before opening, because opening a pipe waits for its writer. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return rs_refuse(err, "a series is read more than once: save it to a file first",
				 "%s is not a regular file", path);
	series->file = fopen(path, "re");
	if (!series->file || fstat(fileno(series->file), &status) != 0)
		return rs_refuse(err, "give a run folder or a CSV file that you may read",
				 "cannot open %s: %s", path, strerror(errno));
	series->size = status.st_size;
	return rs_header_find(series->file, path, &series->header, err);
}

struct rs_series *rs_series_open(const struct rs_input *input, bool own, struct rs_error *err)
{
	struct rs_series *series = calloc(1, sizeof(*series));

	if (!series) {
		rs_out_of_memory(err);
		return NULL;
	}
	series->path = rs_path("%s", input->path);
	series->window = input->window;
	series->own = own;
	if (open_file(series, err)) {
		rs_series_close(series);
		return NULL;
	}
	series->rows = (struct rs_rows){
		.counter_count = series->header.counter_count,
		.counter_names = series->header.counter_names,
		.state = series,
		.scan = scan_series,
	};
	return series;
}

void rs_series_close(struct rs_series *series)
{
	if (series && series->file)
		fclose(series->file);
	free(series);
}

const struct rs_rows *rs_series_rows(const struct rs_series *series)
{
	return &series->rows;
}

bool rs_series_is_simulated(const struct rs_series *series)
{
	return series->simulated;
}

bool rs_series_has_holes(const struct rs_series *series)
{
	return series->has_holes;
}

bool rs_series_was_cut(const struct rs_series *series)
{
	return series->cut;
}
