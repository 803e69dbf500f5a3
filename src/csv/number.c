#include "csv/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"

/* These many digits fit in a double. */
enum { EXACT_DIGITS = 15, NUMERAL_SIZE = 400 };

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

static bool could_be_thousands(const char *text, const char *mark)
{
	size_t before = strspn(text, DIGITS);

	return text + before == mark && before >= 1 && before <= 3 && text[0] != '0' &&
	       strspn(mark + 1, DIGITS) == 3 && !mark[4];
}

bool rs_has_decimal_point(const char *text)
{
	const char *point = text + strspn(text, DIGITS);

	return *point == '.' && !point[1 + strspn(point + 1, DIGITS)] &&
	       !could_be_thousands(text, point);
}

/* Digits with at most a point, as nearly every cell is. The value is the one strtod() gives. */
static bool parse_simple(const char *text, struct rs_decimal_mark *mark, struct rs_number *number)
{
	uint64_t whole, fraction = 0, scale = 1;
	const char *at = rs_parse_digits(text, &whole), *point;

	if (!*at) {
		*number = (struct rs_number){ at == text ? NAN : (double)whole, whole, 0 };
		return true;
	}
	if (*at != '.' || at == text || mark->comma_seen)
		return false;
	for (point = at++; is_digit(*at) && at - point <= EXACT_DIGITS; at++, scale *= 10)
		fraction = fraction * 10 + (uint64_t)(*at - '0');
	if (*at)
		return false;
	mark->point_seen = true;
	number->whole = whole;
	number->rest = (double)fraction / (double)scale;
	number->value = at - text <= EXACT_DIGITS + 1
				? (double)(whole * scale + fraction) / (double)scale
				: strtod(text, NULL);
	return true;
}

static bool means_missing(const char *text)
{
	static const char *const marks[] = { "",     "-",	"na",	  "n/a",  "<na>",
					     "nan",  "-nan",	"null",	  "none", "undefined",
					     "#n/a", "#div/0!", "#value!" };

	for (size_t i = 0; i < RS_COUNT_OF(marks); i++)
		if (strcasecmp(text, marks[i]) == 0)
			return true;
	return false;
}

/* The length of the space at @text, if there is one: plain, no-break or narrow. */
static size_t space_at(const char *text)
{
	if (strncmp(text, "\xc2\xa0", 2) == 0)
		return 2;
	return strncmp(text, "\xe2\x80\xaf", 3) == 0 ? 3 : *text == ' ';
}

static const char *skip_spaces(const char *text)
{
	while (space_at(text))
		text += space_at(text);
	return text;
}

/* Copies the digits and marks that @text starts with, any space between digits as an apostrophe. */
static const char *copy_numeral(const char *text, char *numeral)
{
	size_t used = 0;

	while (used + 1 < NUMERAL_SIZE && *text) {
		size_t space = space_at(text);

		if (space && is_digit(text[space])) {
			numeral[used++] = '\'';
			text += space;
		} else if (strchr(DIGITS ".,'", *text)) {
			numeral[used++] = *text++;
		} else {
			break;
		}
	}
	numeral[used] = '\0';
	return text;
}

/* Sets @group to the mark that stands between thousands, or to 0. */
static enum rs_number_result find_group_mark(const char *numeral, struct rs_decimal_mark *mark,
					     char *group)
{
	const char *first = numeral + strspn(numeral, DIGITS);
	bool comma = *first == ',';

	*group = '\0';
	if (!*first)
		return RS_NUMBER_OK;
	if (*first == '\'' || strpbrk(first + 1, ".,'")) {
		*group = *first;
		return RS_NUMBER_OK;
	}
	if (!could_be_thousands(numeral, first))
		return RS_NUMBER_OK;
	if (comma ? mark->commas_group && !mark->comma_seen
		  : mark->points_group && !mark->point_seen) {
		*group = *first;
		return RS_NUMBER_OK;
	}
	if (comma ? mark->point_seen || !(mark->comma_expected || mark->comma_seen)
		  : mark->comma_seen)
		return RS_NUMBER_AMBIGUOUS;
	return RS_NUMBER_OK;
}

/* Leaves digits and at most a decimal point. False unless the groups are of three. */
static bool make_plain(char *numeral, char group, struct rs_decimal_mark *mark)
{
	size_t lead = strspn(numeral, DIGITS);
	char *at = numeral + lead;

	if (group && (!lead || lead > 3 || *numeral == '0'))
		return false;
	for (; group && *at == group; at += 3) {
		if (strspn(at + 1, DIGITS) != 3)
			return false;
		memmove(at, at + 1, strlen(at));
	}
	if (*at && (*at == '\'' || at[1 + strspn(at + 1, DIGITS)]))
		return false;
	mark->comma_seen |= *at == ',' || group == '.';
	mark->point_seen |= *at == '.' || group == ',';
	mark->commas_group |= group == ',';
	mark->points_group |= group == '.';
	if (*at)
		*at = '.';
	return true;
}

static enum rs_number_result parse_any(const char *text, struct rs_decimal_mark *mark,
				       struct rs_number *number, const char **end)
{
	bool has_sign = *text == '-' || *text == '+';
	char plain[2 * NUMERAL_SIZE] = { *text }, *numeral = plain + has_sign, *stop, group;
	const char *tail = copy_numeral(text + has_sign, numeral);
	bool has_exponent = *tail == 'e' || *tail == 'E';
	enum rs_number_result result = find_group_mark(numeral, mark, &group);
	size_t length;
	long double exact;

	if (result != RS_NUMBER_OK && !has_exponent)
		return result;
	if (has_exponent)
		group = '\0';
	if (!strpbrk(numeral, DIGITS) || !make_plain(numeral, group, mark))
		return RS_NUMBER_BAD;
	length = strlen(plain);
	rs_append(plain, sizeof(plain), "%s", tail);
	number->value = strtod(plain, &stop);
	if (!isfinite(number->value))
		return RS_NUMBER_BAD;
	exact = strtold(plain, NULL);
	number->whole = exact >= 0 && exact < 0x1p64L ? (uint64_t)exact : 0;
	number->rest = (double)(exact - (long double)number->whole);
	*end = skip_spaces(tail + (stop - plain - (long)length));
	return RS_NUMBER_OK;
}

enum rs_number_result rs_parse_cell(const char *text, struct rs_decimal_mark *mark,
				    struct rs_number *number, const char **suffix)
{
	struct rs_decimal_mark shown;
	enum rs_number_result result;
	const char *end = "";

	if (suffix)
		*suffix = end;
	if (parse_simple(text, mark, number))
		return RS_NUMBER_OK;
	text = skip_spaces(text);
	*number = (struct rs_number){ .value = NAN };
	if (means_missing(text))
		return RS_NUMBER_OK;
	shown = *mark;
	result = parse_any(text, &shown, number, &end);
	if (result != RS_NUMBER_OK)
		return result;
	if (*end && !suffix)
		return RS_NUMBER_BAD;
	if (suffix)
		*suffix = end;
	*mark = shown;
	return RS_NUMBER_OK;
}
