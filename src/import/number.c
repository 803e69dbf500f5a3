#include "number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define DIGITS "0123456789"

static bool means_missing(const char *text)
{
	static const char *const marks[] = { "", "-", "na", "n/a", "#n/a", "nan", "null", "none" };

	for (size_t i = 0; i < RS_COUNT_OF(marks); i++)
		if (strcasecmp(text, marks[i]) == 0)
			return true;
	return false;
}

static bool parse_plain(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && !end[strspn(end, " ")] && isfinite(*value);
}

static bool could_be_thousands(const char *text, const char *mark)
{
	size_t before = strspn(text, DIGITS);

	return text + before == mark && before >= 1 && before <= 3 && text[0] != '0' &&
	       strspn(mark + 1, DIGITS) == 3 && !mark[4];
}

static enum rs_number_result weigh_point(const char *text, struct rs_decimal_mark *mark)
{
	const char *point = strchr(text, '.');

	if (point && mark->comma_seen && could_be_thousands(text, point))
		return RS_NUMBER_AMBIGUOUS;
	mark->point_seen |= point != NULL;
	return RS_NUMBER_OK;
}

enum rs_number_result rs_parse_cell(const char *text, struct rs_decimal_mark *mark, double *value)
{
	const char *comma;
	char copy[64];

	/* Most cells of a long run are one of these two. */
	if (!text[0] || (text[0] == '0' && !text[1])) {
		*value = text[0] ? 0 : NAN;
		return RS_NUMBER_OK;
	}
	text += strspn(text, " ");
	if (parse_plain(text, value))
		return weigh_point(text, mark);
	*value = NAN;
	if (means_missing(text))
		return RS_NUMBER_OK;
	comma = strchr(text, ',');
	if (!comma || strlen(text) >= sizeof(copy))
		return RS_NUMBER_BAD;
	rs_copy_printable(copy, sizeof(copy), text);
	copy[comma - text] = '.';
	if (!parse_plain(copy, value))
		return RS_NUMBER_BAD;
	if (could_be_thousands(text, comma) &&
	    (mark->point_seen || !(mark->comma_expected || mark->comma_seen)))
		return RS_NUMBER_AMBIGUOUS;
	mark->comma_seen = true;
	return RS_NUMBER_OK;
}
