#include "lines.h"

#include <csv.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "csv/column_name.h"

enum { WINDOW_BYTES = 4 * RS_MAX_LINE_BYTES };

#define CLOSE_QUOTATION "look there for a quotation mark that is never closed"

struct walk {
	const struct rs_csv_file *file;
	struct rs_csv_span left;
	struct rs_error *err;
	struct csv_parser parser;
	bool in_quotation;
	struct rs_csv_line line;
	uint32_t starts[RS_MAX_COLUMNS];
	char text[RS_MAX_LINE_TEXT_BYTES];
	long window_from, window_to;
	char window[]; /* Of WINDOW_BYTES, or the whole span if that is less; and a NUL. */
};

/* Counted only for a message, so that reading costs nothing for it in either direction. */
static unsigned long line_number(const struct rs_csv_file *file, long offset)
{
	unsigned long number = 1;
	char block[BUFSIZ], before = 0;
	ssize_t size;

	for (long at = 0; at < offset && (size = pread(file->fd, block, sizeof(block), at)) > 0;)
		for (ssize_t i = 0; i < size && at < offset; before = block[i++], at++)
			number += block[i] == '\r' || (block[i] == '\n' && before != '\r');
	return number;
}

int rs_csv_refuse(const struct rs_csv_file *file, long offset, struct rs_error *err,
		  const char *remedy, const char *format, ...)
{
	char what[512], shown[sizeof(what)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	rs_copy_printable(shown, sizeof(shown), what);
	return rs_refuse(err, remedy, "%s, line %lu: %s", file->path, line_number(file, offset),
			 shown);
}

/* Makes the window hold more than the longest line, or all that is left. */
static int slide_window(struct walk *walk)
{
	const struct rs_csv_span *left = &walk->left;
	long rest = left->to - left->from;
	long min = rest > RS_MAX_LINE_BYTES ? RS_MAX_LINE_BYTES + 1 : rest;
	long size = rest > WINDOW_BYTES ? WINDOW_BYTES : rest;
	long first = left->backward ? left->to - min : left->from;

	if (first >= walk->window_from && first + min <= walk->window_to)
		return 0;
	walk->window_from = left->backward ? left->to - size : left->from;
	walk->window_to = walk->window_from + size;
	walk->window[size] = '\0';
	if (pread(walk->file->fd, walk->window, (size_t)size, walk->window_from) == size)
		return 0;
	return rs_csv_refuse(walk->file, first, walk->err,
			     "check the disk, and that nothing else is changing the file",
			     "the rest cannot be read");
}

/* Takes the next line off what is left, and returns its offset. */
static long take_line(struct walk *walk, long *length)
{
	const char *window = walk->window;
	long base = walk->window_from, start = walk->left.from, end = start;

	if (walk->left.backward) {
		start = end = walk->left.to;
		while (start > base && window[start - base - 1] != '\n' &&
		       window[start - base - 1] != '\r')
			start--;
		walk->left.to = start - 1;
	} else {
		end += (long)strcspn(window + (end - base), "\r\n");
		while (end < walk->window_to && !window[end - base])
			end += 1 + (long)strcspn(window + (end - base) + 1, "\r\n");
		walk->left.from = end + 1;
	}
	*length = end - start;
	return start;
}

/* Among spaces, "Time (s)", "9.4 Gbits/sec" and iperf's "[  5]" are each one cell. */
static bool continues_cell(const char *before, const char *word)
{
	if (isdigit(*before))
		return isalpha(*word) && (word[1] || *word == 's') &&
		       rs_label_is_unit(rs_label_of(word).text);
	if (isalpha(*before))
		return strchr("([", *word) && rs_label_is_unit(rs_label_of(word).text);
	return strcmp(before, "[") == 0;
}

static void on_cell(void *text, size_t length, void *context)
{
	struct walk *walk = context;
	struct rs_csv_line *line = &walk->line;
	char *cell = walk->text + line->size;
	size_t count = line->count;

	if (count < RS_MAX_COLUMNS)
		walk->starts[count] = (uint32_t)line->size;
	line->count = count + 1;
	line->size += length + 1;
	if (length)
		line->filled = count + 1;
	/* Cells are too short to repay a call to memcpy(). */
	for (size_t i = 0; i < length; i++)
		cell[i] = ((const char *)text)[i];
	cell[length] = '\0';
}

/* As on_cell(), where spaces separate the cells. */
static void on_word(void *text, size_t length, void *context)
{
	struct walk *walk = context;
	struct rs_csv_line *line = &walk->line;
	char *word = walk->text + line->size;

	if (!length)
		return;
	on_cell(text, length, context);
	if (line->count > 1 && line->count - 1 <= RS_MAX_COLUMNS &&
	    continues_cell(rs_csv_cell(line, line->count - 2), word)) {
		word[-1] = ' ';
		line->filled = --line->count;
	}
}

static void on_line_end(int terminator, void *context)
{
	(void)terminator;
	((struct walk *)context)->in_quotation = false;
}

static bool is_comment(const char *text)
{
	static const char *const sheet_errors[] = { "#N/A",  "#DIV/", "#VALUE!",
						    "#REF!", "#NUM!", "#NAME?" };

	if (*text != '#')
		return false;
	for (size_t i = 0; i < RS_COUNT_OF(sheet_errors); i++)
		if (strncasecmp(text, sheet_errors[i], strlen(sheet_errors[i])) == 0)
			return false;
	return true;
}

/* A code fence, or the rule under a table's header. A lone dash is a missing value. */
static bool is_decoration(const char *text, size_t length)
{
	if (*text != '`' && *text != '-' && *text != '|' && *text != '=' && *text != ':' &&
	    *text != '+')
		return false;
	return strncmp(text, "```", 3) == 0 ||
	       (strspn(text, "-=+:|,; \t") >= length &&
		(memmem(text, length, "--", 2) || memmem(text, length, "==", 2) ||
		 memmem(text, length, "|-|", 3) || memchr(text, ':', length)));
}

/* False if the line holds nothing for the visitor. */
static bool begin_line(struct walk *walk, long offset, const char **text, long *length)
{
	struct rs_csv_line *line = &walk->line;
	const char *first = *text;

	while (*first == ' ')
		first++;
	line->offset = offset;
	line->count = line->filled = line->size = 0;
	line->comment = is_comment(first);
	if (!line->comment)
		return *length && !is_decoration(first, (size_t)(*length - (first - *text)));
	first += strspn(first, "#");
	*length -= first - *text;
	*text = first;
	return walk->left.loose;
}

static int read_line(struct walk *walk, rs_csv_visitor *visit, void *context)
{
	struct rs_csv_line *line = &walk->line;
	long length, offset = take_line(walk, &length), end = offset + length;
	const char *text = walk->window + (offset - walk->window_from);
	void (*add)(void *, size_t, void *) = walk->left.separator == ' ' ? on_word : on_cell;

	if (end - (walk->in_quotation ? line->offset : offset) > RS_MAX_LINE_BYTES)
		return rs_csv_refuse(walk->file, walk->in_quotation ? line->offset : offset,
				     walk->err, CLOSE_QUOTATION, "the line is longer than %d bytes",
				     RS_MAX_LINE_BYTES);
	if (!walk->in_quotation && !begin_line(walk, offset, &text, &length))
		return 0;
	walk->in_quotation = true;
	if (csv_parse(&walk->parser, text, (size_t)length, add, NULL, walk) != (size_t)length ||
	    csv_parse(&walk->parser, "\n", 1, add, on_line_end, walk) != 1)
		return rs_out_of_memory(walk->err);
	if (walk->in_quotation && walk->left.loose)
		csv_fini(&walk->parser, add, on_line_end, walk);
	if (walk->in_quotation && walk->left.backward)
		return rs_csv_refuse(walk->file, offset, walk->err,
				     "sort the rows with the oldest first",
				     "a quotation runs past the end of the line");
	line->next_offset = end + 1;
	line->unended = end == walk->file->size;
	return walk->in_quotation || !line->filled ? 0 : visit(context, line);
}

int rs_csv_walk(const struct rs_csv_file *file, struct rs_csv_span span, rs_csv_visitor *visit,
		void *context, struct rs_error *err)
{
	long size = span.to > span.from ? span.to - span.from : 0;
	struct walk *walk =
		malloc(sizeof(*walk) + (size_t)(size < WINDOW_BYTES ? size : WINDOW_BYTES) + 1);
	int ret = 0;

	if (!walk)
		return rs_out_of_memory(err);
	walk->file = file;
	walk->left = span;
	walk->err = err;
	walk->in_quotation = false;
	walk->line.text = walk->text;
	walk->line.starts = walk->starts;
	walk->window_from = walk->window_to = 0;
	csv_init(&walk->parser, CSV_REPALL_NL);
	csv_set_delim(&walk->parser, (unsigned char)span.separator);
	while (!ret && walk->left.from < walk->left.to) {
		ret = slide_window(walk);
		if (!ret)
			ret = read_line(walk, visit, context);
	}
	if (!ret && walk->in_quotation)
		ret = rs_csv_refuse(file, walk->line.offset, err, "close it, or remove it",
				    "a quotation mark is never closed");
	csv_free(&walk->parser);
	free(walk);
	return ret < 0 ? ret : 0;
}
