/* Text from files, peers and command lines, made safe to show. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define RS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Copies as much of @text as fits. Every byte outside printable ASCII becomes '?', so the copy
 * cannot drive a terminal or break a line, and is valid in JSON. NULL counts as empty.
 */
void rs_copy_printable(char *out, size_t size, const char *text);

/* Whether @word is one of the space-separated @words. */
bool rs_has_word(const char *words, const char *word);

/* Adds to the string in @out, cutting at @size. */
void rs_append(char *out, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Wraps @text at 100 columns. The first line begins with @lead, the rest with @indent. */
void rs_print_wrapped(FILE *out, const char *lead, const char *indent, const char *text);

/* Wrapped with a hanging indent, and made printable whatever the arguments hold. */
void rs_print_paragraph(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes one CSV field that a spreadsheet will not take for a formula. */
void rs_write_csv_text(FILE *out, const char *text);
