/* A PDF of text, tables and pictures on A4 pages, written as a gnuplot script that draws it. */
#pragma once

#include "report/dashboard.h"

/* Content flows from page to page. Text may hold any bytes: those outside ASCII become '?'. */
struct rs_pages {
	FILE *out;
	const char *folder; /* Of the script. */
	const char *footer, *warning;
	int number;
	double used_pt; /* From the top of the page. */
};

/*
 * @out is the script of @pdf, for rs_dashboard_draw(). Every page has @footer and, in red unless it
 * is empty, @warning. Both and @folder are borrowed until rs_pages_end().
 */
struct rs_pages rs_pages_begin(FILE *out, const struct rs_picture *pdf, const char *folder,
			       const char *footer, const char *warning);
void rs_pages_end(struct rs_pages *pages);

enum rs_text_style { RS_TITLE, RS_HEADING, RS_SUBHEADING, RS_BODY, RS_FIXED_WIDTH };

/* Keeps the lines of @text, and wraps those that are too long. */
void rs_pages_text(struct rs_pages *pages, enum rs_text_style style, const char *text);

/* @rows is a list of lists of strings. The first is the header, which each page repeats. */
void rs_pages_table(struct rs_pages *pages, const json_t *rows);

/* @png is relative to the script's folder. False if it is no PNG, or over 16 million pixels. */
bool rs_pages_picture(struct rs_pages *pages, const char *png);
