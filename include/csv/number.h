/* Numbers in cells, as people and spreadsheets write them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum rs_number_result { RS_NUMBER_OK, RS_NUMBER_BAD, RS_NUMBER_AMBIGUOUS };

/* What a file's cells have shown of its decimal mark so far. */
struct rs_decimal_mark {
	bool comma_expected, comma_seen, point_seen;
	bool commas_group, points_group; /* As in 1,234,567 and 1.234,5. */
};

/* A double alone drops the last digits of a 64-bit counter, or of nanoseconds since 1970. */
struct rs_number {
	double value;
	uint64_t whole;
	double rest; /* The value less @whole. */
};

static inline double rs_number_minus(const struct rs_number *a, const struct rs_number *b)
{
	double wholes = a->whole >= b->whole ? (double)(a->whole - b->whole)
					     : -(double)(b->whole - a->whole);

	return wholes + (a->rest - b->rest);
}

/*
 * Reads the digits at @text, as many as surely fit in 64 bits, and returns what follows them.
 * Inline, since most cells are nothing else.
 */
static inline const char *rs_parse_digits(const char *text, uint64_t *whole)
{
	const char *at = text;
	uint64_t sum = 0;

#pragma GCC unroll 19
	for (int digits = 0; digits < 19; digits++, at++) {
		uint64_t digit = (unsigned char)*at - (uint64_t)'0';

		if (digit > 9)
			break;
		sum = sum * 10 + digit;
	}
	*whole = sum;
	return at;
}

/* Whether @text is digits with a point that cannot stand between thousands. */
bool rs_has_decimal_point(const char *text);

/*
 * An empty cell, or a mark such as "N/A", gives NAN. "1,234" and "1.234" are ambiguous where the
 * file gives reason to think that the mark in them is not its decimal one. With @suffix, text may
 * follow the number, and @suffix is set to it.
 */
enum rs_number_result rs_parse_cell(const char *text, struct rs_decimal_mark *mark,
				    struct rs_number *number, const char **suffix);
