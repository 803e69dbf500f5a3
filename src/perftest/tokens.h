/* The words and numbers of a perftest log, however it was pasted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Leaves printable ASCII and '\n' in @text, without colour codes, quotation marks, Markdown or
 * repeated blanks, and ends it with a NUL. There must be room for one after @size bytes.
 */
void rs_perftest_clean(char *text, size_t size);

const char *rs_skip_blanks(const char *at);

/*
 * Where @phrase ends if @at starts with it, in any case; else NULL. In @phrase a blank stands for
 * any blanks or underscores, '@' for digits, and '~' for a word without a colon.
 */
const char *rs_skip_phrase(const char *at, const char *phrase);

/* The same for the first that fits of @phrases, which end with NULL. @which may be NULL. */
/* No phrase may start with a blank, @ or ~. */
const char *rs_skip_any(const char *at, const char *const *phrases, const char **which);

/* The same for "@key: ", which gives the start of the value. */
const char *rs_skip_key(const char *at, const char *key);

/* perftest prints a number with none, or one of these. */
enum { RS_DECIMALS = 2, RS_FINE_DECIMALS = 6 };

struct rs_printed_number {
	double value; /* At least 0; NAN for "nan" and "inf", which count as having decimals. */
	size_t decimals;
	const char *end;
};

bool rs_read_printed_number(const char *at, struct rs_printed_number *number);

/* A quick check, which avoids reading a long run of numbers once for each layout. */
bool rs_may_start_row(const char *at);

/* Whether @text is what one test prints with --output. */
bool rs_is_lone_number(const char *text);

/* For the line from @start to @end, in which no row was read. */
bool rs_line_resembles_row(const char *start, const char *end);
bool rs_line_is_tabular(const char *start, const char *end);
