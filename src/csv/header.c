#include "header.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "csv/timestamp.h"

/* A title and notes may stand above the header, within this much of the file. */
enum { HEAD_BYTES = 2 * RS_MAX_LINE_BYTES };
/* This many lines of values show the separator; this many in a row are surely the table. */
enum { TRIAL_LINES = 64, TABLE_LINES = 3 };
/* How well a line would do as the header. */
enum { FITS = 1, KNOWN_NAME = 2 };

#define UTF8_BOM "\xef\xbb\xbf"
/* Of two that do as well, the earlier wins: a comma may be a decimal mark. */
#define SEPARATORS "\t;|,"

struct search {
	const struct rs_csv_file *file;
	struct rs_header *header;
	struct rs_error *err;
	struct rs_csv_span head;

	struct trial {
		size_t lines, values;
		size_t max_values, width; /* Of the line with the most values. */
	} trial;

	int score;
	bool ours, commented, below_names;
	size_t run;
	long run_offset;
};

static bool is_value(const char *text)
{
	struct rs_decimal_mark mark = { 0 };
	struct rs_timestamp_reader reader = { 0 };
	struct rs_timestamp timestamp;
	const char *unit;

	if (!strpbrk(text, "0123456789"))
		return false;
	return rs_parse_timestamp(text, &reader, &mark, &timestamp) != RS_NUMBER_BAD ||
	       (rs_parse_cell(text, &mark, &timestamp.at, &unit) == RS_NUMBER_OK &&
		rs_cell_data_unit(unit).bits > 0);
}

static bool is_unit_or_dash(const char *text)
{
	return strcmp(text, "-") == 0 || rs_label_is_unit(rs_label_of(text).text);
}

static bool has_text(const char *text)
{
	return *text;
}

static bool is_known_name(const char *text)
{
	return rs_label_is_known(rs_label_of(text).text);
}

static bool is_our_time(const char *text)
{
	return strcmp(rs_label_key(text).text, RS_TIME_COLUMN) == 0;
}

static bool is_our_rate(const char *text)
{
	return strcmp(rs_label_key(text).text, RS_RATE_COLUMN) == 0;
}

static size_t count_cells(const struct rs_csv_line *line, bool (*counts)(const char *text))
{
	size_t count = 0;

	for (size_t i = 0; i < line->filled && i < RS_MAX_COLUMNS; i++)
		count += counts(rs_csv_cell(line, i));
	return count;
}

static bool holds_units(const struct rs_csv_line *line)
{
	return count_cells(line, is_unit_or_dash) && !count_cells(line, is_value);
}

bool rs_header_is_repeated(const struct rs_header *header, const struct rs_csv_line *line)
{
	bool names = header->named, units = header->named;

	for (size_t i = 0; (names || units) && i < header->column_count; i++) {
		const char *cell = rs_csv_cell(line, i);

		/* Files that were joined each bring their byte order mark. */
		cell += strncmp(cell, UTF8_BOM, 3) == 0 ? 3 : 0;
		/* iperf leaves the last names out above its totals. */
		names &= (i > 1 && i >= line->count) ||
			 strcmp(rs_label_key(cell).text, header->columns[i].key.text) == 0;
		units &= strcmp(rs_label_of(cell).text, header->columns[i].unit.text) == 0;
	}
	return names || units;
}

/* Of a metric's labels only the host and the device stay: the others would pass for units. */
static struct rs_column column_named(const char *text)
{
	struct rs_column column = { .name = rs_label_of(text), .key = rs_label_key(text) };
	const struct rs_column_counter *metric = &column.metric;
	char name[2 * sizeof(*metric)];

	if (!rs_parse_metric_column(text, &column.metric) || !strchr(text, '{'))
		return column;
	snprintf(name, sizeof(name), "%.*s %s%s%s", (int)strcspn(text, "{"), text, metric->host,
		 metric->host[0] ? " " : "", metric->device);
	column.name = rs_label_of(name);
	return column;
}

static void take_names(struct search *search, const struct rs_csv_line *line)
{
	struct rs_header *header = search->header;

	header->named = true;
	header->column_count = line->filled;
	header->rows.from = line->next_offset;
	for (size_t i = 0; i < line->filled && i < RS_MAX_COLUMNS; i++)
		header->columns[i] = column_named(rs_csv_cell(line, i));
	search->commented = line->comment;
	search->below_names = true;
}

static void take_units(struct search *search, const struct rs_csv_line *line)
{
	struct rs_header *header = search->header;

	header->rows.from = line->next_offset;
	for (size_t i = 0; i < header->column_count && i < RS_MAX_COLUMNS; i++)
		header->columns[i].unit = rs_label_of(rs_csv_cell(line, i));
}

static int find_our_names(void *context, const struct rs_csv_line *line)
{
	struct search *search = context;

	if (search->ours) {
		if (holds_units(line))
			take_units(search, line);
		return RS_CSV_STOP;
	}
	search->ours =
		line->count > 1 && count_cells(line, is_our_time) && count_cells(line, is_our_rate);
	if (search->ours)
		take_names(search, line);
	return 0;
}

static int try_separator(void *context, const struct rs_csv_line *line)
{
	struct search *search = context;
	struct trial *trial = &search->trial;
	size_t values = line->comment ? 0 : count_cells(line, is_value);

	if (!values)
		return 0;
	trial->values += line->count > 1 ? values : 0;
	/* Among spaces all rows are as wide, and a later line may be one of totals. */
	if (values >= trial->max_values + (search->head.separator == ' ')) {
		trial->max_values = values;
		trial->width = line->filled;
	}
	return ++trial->lines == TRIAL_LINES ? RS_CSV_STOP : 0;
}

static int walk_head(struct search *search, char separator, rs_csv_visitor *visit)
{
	search->head.separator = search->header->rows.separator = separator;
	return rs_csv_walk(search->file, search->head, visit, search, search->err);
}

/* It is the one that separates the most values. Spaces are tried last: dates have them too. */
static int choose_separator(struct search *search, char *chosen)
{
	struct trial best = { 0 };

	for (const char *separator = SEPARATORS " "; *separator; separator++) {
		const struct trial *trial = &search->trial;
		bool better;

		search->trial = (struct trial){ 0 };
		if (walk_head(search, *separator, try_separator))
			return -search->err->code;
		if (*separator == ' ')
			better = best.values <= trial->lines / 2 && trial->values > trial->lines &&
				 best.lines < trial->lines;
		else
			better = trial->values > best.values || (*separator == ',' && !best.values);
		if (better) {
			best = *trial;
			*chosen = *separator;
		}
	}
	search->trial = best;
	return 0;
}

static void score_names(struct search *search, const struct rs_csv_line *line)
{
	size_t width = search->trial.width;
	bool fits = line->filled >= width && 2 * count_cells(line, has_text) >= width;
	int score = (fits ? FITS : 0) + (count_cells(line, is_known_name) ? KNOWN_NAME : 0);

	if (search->below_names && search->score > KNOWN_NAME && holds_units(line)) {
		take_units(search, line);
		search->below_names = false;
		return;
	}
	search->below_names = false;
	/* A title is neither as wide as the table nor split like it. */
	if (!fits && line->filled < 2)
		return;
	if (score > search->score ||
	    (score && score == search->score && (search->commented || !line->comment))) {
		search->score = score;
		take_names(search, line);
	}
}

/* The header is the likeliest line without values above the first rows, and the last of those. */
static int find_any_names(void *context, const struct rs_csv_line *line)
{
	struct search *search = context;
	size_t values = count_cells(line, is_value);

	if (!values)
		score_names(search, line);
	if (line->comment || !values)
		return 0;
	search->below_names = false;
	/* A title may hold a number, and a sentence split at its spaces several. */
	if ((values < 2 && search->trial.max_values >= 2) ||
	    (search->head.separator == ' ' && line->filled > search->trial.width &&
	     2 * values < line->filled)) {
		search->run = 0;
		return 0;
	}
	if (!search->run++)
		search->run_offset = line->offset;
	return search->run == TABLE_LINES || search->score > KNOWN_NAME ? RS_CSV_STOP : 0;
}

static void number_columns(struct search *search)
{
	struct rs_header *header = search->header;

	if (!header->named) {
		memset(header->columns, 0, sizeof(header->columns));
		header->rows.from = search->run_offset;
		header->column_count = search->trial.width;
	}
	header->first_column =
		header->named && header->rows.separator == '|' && !header->columns[0].name.text[0];
	for (size_t i = header->first_column; i < header->column_count && i < RS_MAX_COLUMNS; i++)
		if (!header->columns[i].name.text[0])
			snprintf(header->columns[i].name.text, RS_LABEL_SIZE, "column %zu",
				 i + 1 - header->first_column);
}

static int search_head(struct search *search)
{
	char separator = ',';

	for (const char *tried = SEPARATORS; *tried; tried++) {
		if (walk_head(search, *tried, find_our_names))
			return -search->err->code;
		if (search->ours)
			return 0;
	}
	if (choose_separator(search, &separator) || walk_head(search, separator, find_any_names))
		return -search->err->code;
	/* Text below the first rows is a footer. */
	search->header->named &= search->header->rows.from <= search->run_offset;
	if (search->run)
		return 0;
	return rs_refuse(search->err,
			 "give a table with a column of times and one of rates or bytes, such as "
			 "time_s,gbps; a run folder; a perftest log; or a capture",
			 "%s has no rows of numbers", search->file->path);
}

int rs_header_find(const struct rs_csv_file *file, struct rs_header *header, struct rs_error *err)
{
	struct search search = { file, header, err, .head.loose = true };
	char start[256] = "";
	ssize_t size = pread(file->fd, start, sizeof(start) - 1, 0);
	int ret;

	if (!file->size)
		return rs_refuse(err, "if a run wrote it, that run ended before its first row",
				 "%s is empty", file->path);
	search.head.from = strncmp(start, UTF8_BOM, 3) == 0 ? 3 : 0;
	search.head.to = file->size < HEAD_BYTES ? file->size : HEAD_BYTES;
	header->rows.to = file->size;
	ret = search_head(&search);
	if ((ret || !header->named) && (ssize_t)strlen(start) < size)
		return rs_refuse(err, "unpack it unless gzip packed it, or save it as CSV in UTF-8",
				 "%s is not plain text: it is binary, or in UTF-16", file->path);
	if (ret)
		return ret;
	number_columns(&search);
	if (header->rows.separator == ' ' && search.trial.width != header->column_count)
		return rs_refuse(
			err,
			"give each cell a name without spaces, such as \"date time gbps\", "
			"or put commas between cells",
			"%s has %zu names above rows of %zu cells", file->path,
			header->column_count, search.trial.width);
	if (header->column_count > RS_MAX_COLUMNS)
		return rs_refuse(err, "remove the columns that you do not need",
				 "%s has more than %d columns", file->path, RS_MAX_COLUMNS);
	return 0;
}
