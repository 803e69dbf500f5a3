#include "report/pages.h"

#include <arpa/inet.h>
#include <sys/param.h>

#include "report/gnuplot_script.h"
#include "report/summary.h"

#define PAGE_WIDTH_PT 595.0
#define PAGE_HEIGHT_PT 842.0
#define MARGIN_PT 42.0
#define WIDTH_PT (PAGE_WIDTH_PT - 2 * MARGIN_PT)
#define BOTTOM_PT (PAGE_HEIGHT_PT - MARGIN_PT - 8)
#define LINE_SPACING 1.35
/* A picture shrinks to this share of its size rather than begin a new page. */
#define MIN_PICTURE_SCALE 0.75
/* gnuplot takes about 100 bytes for each. */
#define MAX_PIXELS 16e6

enum { MAX_COLUMNS = 16, COLUMN_GAP = 2, FIXED_CHARACTERS = 121, CONTINUATION_INDENT = 4 };

static const struct style {
	const char *font;
	double size_pt, space_before_pt;
	double keep_pt;	   /* What must fit on the page with it, so that no heading ends one. */
	size_t characters; /* In a line. */
} styles[] = {
	[RS_TITLE] = { "Sans Bold", 16, 0, 0, 48 },
	[RS_HEADING] = { "Sans Bold", 12, 16, 110, 66 },
	[RS_SUBHEADING] = { "Sans Bold", 9, 9, 45, 88 },
	[RS_BODY] = { "Sans", 9, 3, 0, 100 },
	[RS_FIXED_WIDTH] = { "Monospace", 7, 3, 0, FIXED_CHARACTERS },
};

/* @y_pt is the middle of the text, from the top. @more is further options of gnuplot's label. */
static void put_label(const struct rs_pages *pages, const struct style *style, double x_pt,
		      double y_pt, const char *text, const char *more)
{
	rs_script_text(pages->out, "words", rs_printable(text).text);
	fprintf(pages->out, "set label words at screen %.4f, %.4f font '%s,%g' %s\n",
		x_pt / PAGE_WIDTH_PT, 1 - y_pt / PAGE_HEIGHT_PT, style->font, style->size_pt, more);
}

static void begin_page(struct rs_pages *pages)
{
	const struct style small = { "Sans", .size_pt = 7 };
	struct rs_line number = { "" };

	RS_SAY(number, "page %d", ++pages->number);
	pages->used_pt = MARGIN_PT;
	fputs("\nset multiplot\n", pages->out);
	put_label(pages, &styles[RS_SUBHEADING], MARGIN_PT, MARGIN_PT / 2 + 4, pages->warning,
		  "textcolor rgb '#d55e00'");
	put_label(pages, &small, MARGIN_PT, PAGE_HEIGHT_PT - MARGIN_PT / 2 - 6, pages->footer,
		  "textcolor rgb grey");
	put_label(pages, &small, PAGE_WIDTH_PT - MARGIN_PT, PAGE_HEIGHT_PT - MARGIN_PT / 2 - 6,
		  number.text, "right textcolor rgb grey");
}

void rs_pages_end(struct rs_pages *pages)
{
	/* Labels appear only with a plot, so this plots a line outside its range. */
	fputs("plot [0:1][0:1] 2\nunset label; unset arrow; unset multiplot\n", pages->out);
}

/* Whether it had to begin a new page. */
static bool make_room(struct rs_pages *pages, double height_pt)
{
	if (pages->used_pt + height_pt <= BOTTOM_PT || pages->used_pt <= MARGIN_PT)
		return false;
	rs_pages_end(pages);
	begin_page(pages);
	return true;
}

struct rs_pages rs_pages_begin(FILE *out, const struct rs_picture *pdf, const char *folder,
			       const char *footer, const char *warning)
{
	struct rs_pages pages = { out, folder, footer, warning, 0, 0 };

	rs_script_begin(out, pdf);
	/* With this scale, a font's size is in points. */
	fprintf(out,
		"set terminal pdfcairo size %g,%g fontscale 0.75 noenhanced\n"
		"if (!exists('piped')) { set output picture_path }\n"
		"unset border; unset tics; unset grid; unset key\n",
		PAGE_WIDTH_PT / 72, PAGE_HEIGHT_PT / 72);
	begin_page(&pages);
	return pages;
}

/* How much of the @length characters of @text goes in a line of @width: whole words, if it can. */
static size_t fitting(const char *text, size_t length, size_t width)
{
	if (length <= width)
		return length;
	for (size_t end = width; end > width / 2; end--)
		if (text[end] == ' ' || text[end - 1] == ',')
			return end;
	return width;
}

void rs_pages_text(struct rs_pages *pages, enum rs_text_style which, const char *text)
{
	const struct style *style = &styles[which];
	const double line_pt = LINE_SPACING * style->size_pt;
	size_t indent = 0;

	if (pages->used_pt > MARGIN_PT)
		pages->used_pt += style->space_before_pt;
	while (*text) {
		size_t length = fitting(text, strcspn(text, "\n"), style->characters - indent);
		struct rs_line line = { "" };

		make_room(pages, line_pt + style->keep_pt);
		RS_SAY(line, "%*s%.*s", (int)indent, "", (int)length, text);
		put_label(pages, style, MARGIN_PT, pages->used_pt + line_pt / 2, line.text, "");
		pages->used_pt += line_pt;
		text += length;
		indent = which == RS_FIXED_WIDTH && *text != '\n' ? CONTINUATION_INDENT : 0;
		text += *text == '\n' || *text == ' ';
	}
}

static const char *cell_at(const json_t *row, size_t column)
{
	const char *text = json_string_value(json_array_get(row, column));

	return text ? text : "";
}

/* Narrows the widest columns until all fit. */
static void choose_widths(const json_t *rows, size_t columns, size_t *widths)
{
	for (size_t i = 0; i < json_array_size(rows); i++)
		for (size_t column = 0; column < columns; column++) {
			size_t length =
				strnlen(cell_at(json_array_get(rows, i), column), FIXED_CHARACTERS);

			widths[column] = MAX(widths[column], length);
		}
	for (;;) {
		size_t widest = 0, total = 0;

		for (size_t column = 0; column < columns; column++) {
			total += widths[column] + COLUMN_GAP;
			widest = widths[column] > widths[widest] ? column : widest;
		}
		if (total <= FIXED_CHARACTERS + COLUMN_GAP)
			return;
		widths[widest]--;
	}
}

/* Takes the next line's part from each of @cells. False if nothing was left. */
static bool next_table_line(const char **cells, size_t columns, const size_t *widths,
			    struct rs_line *line)
{
	bool any = false;

	*line = (struct rs_line){ "" };
	for (size_t column = 0; column < columns; column++) {
		size_t length = fitting(cells[column], strlen(cells[column]), widths[column]);

		RS_SAY(*line, "%-*.*s", (int)(widths[column] + COLUMN_GAP), (int)length,
		       cells[column]);
		cells[column] += length + (cells[column][length] == ' ');
		any |= length > 0;
	}
	return any;
}

static void put_row(struct rs_pages *pages, const json_t *row, size_t columns, const size_t *widths,
		    bool is_header)
{
	struct style style = styles[RS_FIXED_WIDTH];
	const double line_pt = LINE_SPACING * style.size_pt;
	const char *cells[MAX_COLUMNS];
	struct rs_line line;

	if (is_header)
		style.font = "Monospace Bold";
	for (size_t column = 0; column < columns; column++)
		cells[column] = cell_at(row, column);
	while (next_table_line(cells, columns, widths, &line)) {
		make_room(pages, line_pt);
		put_label(pages, &style, MARGIN_PT, pages->used_pt + line_pt / 2 + 1, line.text,
			  "");
		pages->used_pt += line_pt;
	}
	pages->used_pt += 1.5;
	fprintf(pages->out,
		"set arrow from screen %.4f, %.4f rto screen %.4f, 0 nohead linewidth 0.5 "
		"linecolor rgb '%s'\n",
		MARGIN_PT / PAGE_WIDTH_PT, 1 - pages->used_pt / PAGE_HEIGHT_PT,
		WIDTH_PT / PAGE_WIDTH_PT, is_header ? "#202020" : "#d8d8d8");
}

void rs_pages_table(struct rs_pages *pages, const json_t *rows)
{
	const double two_rows_pt = 3 * styles[RS_FIXED_WIDTH].size_pt + 3;
	const json_t *header = json_array_get(rows, 0);
	size_t columns = MIN(json_array_size(header), MAX_COLUMNS), widths[MAX_COLUMNS] = { 0 };

	choose_widths(rows, columns, widths);
	pages->used_pt += styles[RS_FIXED_WIDTH].space_before_pt;
	for (size_t i = 1; i < json_array_size(rows); i++) {
		if (make_room(pages, two_rows_pt) || i == 1)
			put_row(pages, header, columns, widths, true);
		put_row(pages, json_array_get(rows, i), columns, widths, false);
	}
}

static bool read_png_size(const char *path, double *width, double *height)
{
	struct {
		char signature[16];
		uint32_t width, height;
	} start;
	FILE *in = fopen(path, "re");
	bool read = in && fread(&start, sizeof(start), 1, in) == 1;

	if (in)
		fclose(in);
	if (!read || memcmp(start.signature, "\x89PNG", 4) != 0)
		return false;
	*width = ntohl(start.width);
	*height = ntohl(start.height);
	return *width > 1 && *height > 1 && *width * *height <= MAX_PIXELS;
}

bool rs_pages_picture(struct rs_pages *pages, const char *png)
{
	double width, height, scale;

	if (!read_png_size(rs_path("%s/%s", pages->folder, png).text, &width, &height))
		return false;
	pages->used_pt += styles[RS_SUBHEADING].space_before_pt;
	make_room(pages, MIN_PICTURE_SCALE * height * WIDTH_PT / width);
	scale = fmin(WIDTH_PT / width, (BOTTOM_PT - pages->used_pt) / height);
	rs_script_text(pages->out, "words", png);
	fprintf(pages->out,
		"set margins at screen %.5f, at screen %.5f, at screen %.5f, at screen %.5f\n"
		"plot [-0.5:%g][-0.5:%g] (folder[1:1] eq '/' ? '' : './').folder.words "
		"binary filetype=png with rgbimage\nunset label; unset arrow\n",
		MARGIN_PT / PAGE_WIDTH_PT, (MARGIN_PT + scale * width) / PAGE_WIDTH_PT,
		1 - (pages->used_pt + scale * height) / PAGE_HEIGHT_PT,
		1 - pages->used_pt / PAGE_HEIGHT_PT, width - 0.5, height - 0.5);
	pages->used_pt += scale * height;
	return true;
}
