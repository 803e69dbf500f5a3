#include "csv/timestamp.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { MINUTE_S = 60, HOUR_S = 3600, DAY_S = 86400, NO_DAY = -1, MAX_DAY_DIGITS = 5 };
/* As struct tm counts them: 1971 to 2200. */
enum { FIRST_YEAR = 71, LAST_YEAR = 300 };

static int64_t read_day(const char *text, const char *const *formats)
{
	for (; *formats; formats++) {
		struct tm fields = { 0 };
		const char *rest = strptime(text, *formats, &fields);
		int day = fields.tm_mday;
		int64_t day_s;

		if (!rest || *rest || fields.tm_year < FIRST_YEAR || fields.tm_year > LAST_YEAR)
			continue;
		day_s = timegm(&fields);
		/* The 31st of April has become the 1st of May. */
		if (fields.tm_mday == day)
			return day_s;
	}
	return NO_DAY;
}

static void learn_date(const char *date, struct rs_timestamp_reader *reader)
{
	static const char *const plain[] = {
		"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d",    "%d.%m.%Y",    "%d.%m.%y", "%d %b %Y",
		"%d-%b-%Y", "%d-%b-%y", "%a %d %b %Y", "%a %b %d %Y", "%b %d %Y", NULL,
	};
	static const char *const ordered[RS_DATE_ORDERS][4] = {
		[RS_DAY_FIRST] = { "%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y" },
		[RS_MONTH_FIRST] = { "%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y" },
	};
	int64_t day_s = read_day(date, plain);

	rs_copy_printable(reader->date, sizeof(reader->date), date);
	for (size_t i = 0; i < RS_DATE_ORDERS; i++)
		reader->day_s[i] = day_s != NO_DAY ? day_s : read_day(date, ordered[i]);
}

static bool add_date(const char *date, struct rs_timestamp_reader *reader,
		     struct rs_timestamp *timestamp, int64_t *seconds)
{
	const int64_t *day_s = reader->day_s;

	if (strcmp(date, reader->date) != 0)
		learn_date(date, reader);
	timestamp->orders = 0;
	for (unsigned i = 0; i < RS_DATE_ORDERS; i++)
		timestamp->orders |= (unsigned)(day_s[i] != NO_DAY) << i;
	timestamp->two_ways = day_s[0] != NO_DAY && day_s[1] != NO_DAY && day_s[0] != day_s[1];
	*seconds += day_s[day_s[reader->order] != NO_DAY ? reader->order : !reader->order];
	return timestamp->orders != 0;
}

/* Reads exactly two digits that make less than @limit, or gives -1. */
static int64_t take_two(const char **at, int limit)
{
	const char *text = *at;
	int value =
		isdigit(text[0]) && isdigit(text[1]) ? 10 * (text[0] - '0') + text[1] - '0' : limit;

	if (value >= limit)
		return -1;
	*at += 2;
	return value;
}

static bool take(const char **at, const char *word)
{
	const char *text = *at + strspn(*at, " ");
	size_t length = strlen(word);

	if (strncasecmp(text, word, length) != 0 || (isalpha(*word) && isalpha(text[length])))
		return false;
	*at = text + length;
	return true;
}

static double take_fraction(const char **at)
{
	double fraction = 0, scale = 1;

	for (++*at; isdigit(**at); ++*at) {
		fraction = 10 * fraction + (**at - '0');
		scale *= 10;
	}
	return fraction / scale;
}

/* A zone that has only a name, such as IST, stays unknown: the names are not unique. */
static bool take_zone(const char **at, struct rs_timestamp *timestamp, int64_t *seconds)
{
	int64_t sign, hours, minutes = 0;

	timestamp->zoned = take(at, "Z") || take(at, "UTC") || take(at, "GMT");
	sign = take(at, "+") ? 1 : -(int64_t)take(at, "-");
	if (sign) {
		hours = take_two(at, 15);
		if (take(at, ":") || isdigit(**at))
			minutes = take_two(at, MINUTE_S);
		if (hours < 0 || minutes < 0)
			return false;
		*seconds -= sign * (hours * HOUR_S + minutes * MINUTE_S);
		timestamp->zoned = true;
	}
	*at += strspn(*at, " ");
	if (strspn(*at, CAPITALS) >= 3)
		*at += strspn(*at, CAPITALS);
	return true;
}

static bool take_clock(const char **at, struct rs_timestamp *timestamp, int64_t *seconds)
{
	int64_t hours = 0, minutes, rest_s = 0;
	bool has_seconds, has_fraction, pm;

	while (isdigit(**at) && hours < DAY_S)
		hours = 10 * hours + *(*at)++ - '0';
	minutes = take(at, ":") ? take_two(at, MINUTE_S) : -1;
	has_seconds = take(at, ":");
	if (has_seconds)
		rest_s = take_two(at, MINUTE_S + 1);
	has_fraction = (**at == '.' || **at == ',') && isdigit((*at)[1]);
	if (has_fraction)
		timestamp->at.rest = take_fraction(at);
	pm = take(at, "PM");
	if (pm || take(at, "AM"))
		hours = hours % 12 + (pm ? 12 : 0);
	timestamp->form = has_seconds || has_fraction ? RS_TIMESTAMP_CLOCK : RS_TIMESTAMP_PAIR;
	timestamp->cycle_s = DAY_S;
	*seconds = hours * HOUR_S + minutes * MINUTE_S + rest_s;
	if (has_fraction && !has_seconds) {
		*seconds /= MINUTE_S;
		timestamp->cycle_s = HOUR_S;
	}
	return minutes >= 0 && rest_s >= 0 && take_zone(at, timestamp, seconds);
}

/* What stands before and after the clock, with single spaces and no commas. */
static void join_date(char *date, const char *text, const char *clock, const char *after)
{
	char *end = date;

	if (clock > text + 1 && isdigit(clock[-2]) && strchr("Tt_-", clock[-1]))
		clock--;
	for (const char *at = text; *at; at++) {
		if (at >= clock && at < after)
			continue;
		if (*at != ' ' && *at != ',')
			*end++ = *at;
		else if (end > date && end[-1] != ' ')
			*end++ = ' ';
	}
	end -= end > date && end[-1] == ' ';
	*end = '\0';
}

/* Empties a @date such as "2 days", which is how pandas and Python write a length of time. */
static void take_days(char *date, int64_t *seconds)
{
	size_t digits = strspn(date, DIGITS);

	if (!digits || digits > MAX_DAY_DIGITS ||
	    (strcmp(date + digits, " days") != 0 && strcmp(date + digits, " day") != 0))
		return;
	*seconds += strtol(date, NULL, 10) * DAY_S;
	*date = '\0';
}

static bool parse_calendar(const char *cell, struct rs_timestamp_reader *reader,
			   struct rs_timestamp *timestamp)
{
	char text[RS_LABEL_SIZE], date[RS_LABEL_SIZE];
	const char *clock, *after;
	int64_t seconds = 0;

	rs_copy_printable(text, sizeof(text), cell);
	/* Spreadsheets put a no-break space before AM and PM. */
	for (char *odd = text; (odd = strchr(odd, '?'));)
		*odd = ' ';
	clock = text + strcspn(text, ":");
	*timestamp =
		(struct rs_timestamp){ .form = RS_TIMESTAMP_DATE, .unit_ns = 1e9, .orders = ~0U };
	while (*clock && clock > text && isdigit(clock[-1]))
		clock--;
	after = clock;
	if (*clock && (!isdigit(*clock) || !take_clock(&after, timestamp, &seconds)))
		return false;
	join_date(date, text, clock, after);
	take_days(date, &seconds);
	if (*date && (timestamp->cycle_s == HOUR_S || !add_date(date, reader, timestamp, &seconds)))
		return false;
	if (*date && *clock)
		timestamp->form = RS_TIMESTAMP_DATE_TIME;
	if (*date)
		timestamp->cycle_s = 0;
	else if (seconds < 0)
		seconds += DAY_S;
	timestamp->at.whole = (uint64_t)seconds;
	timestamp->at.value = (double)seconds + timestamp->at.rest;
	return *date || *clock;
}

static enum rs_number_result parse_numbers(const char *text, struct rs_decimal_mark *mark,
					   struct rs_timestamp *timestamp)
{
	const char *rest;
	enum rs_number_result result = rs_parse_cell(text, mark, &timestamp->at, &rest);

	if (result != RS_NUMBER_OK || isnan(timestamp->at.value))
		return result;
	timestamp->form = RS_TIMESTAMP_NUMBER;
	if (*rest == '-') {
		timestamp->form = RS_TIMESTAMP_SPAN;
		timestamp->start = timestamp->at;
		result = rs_parse_cell(rest + 1, mark, &timestamp->at, &rest);
		if (result == RS_NUMBER_OK && !(timestamp->at.value >= timestamp->start.value))
			return RS_NUMBER_BAD;
	}
	if (result != RS_NUMBER_OK || !*rest)
		return result;
	timestamp->unit_ns = rs_label_unit_ns(rs_label_of(rest).text, true);
	return timestamp->unit_ns > 0 ? RS_NUMBER_OK : RS_NUMBER_BAD;
}

enum rs_number_result rs_parse_timestamp(const char *text, struct rs_timestamp_reader *reader,
					 struct rs_decimal_mark *mark,
					 struct rs_timestamp *timestamp)
{
	struct rs_decimal_mark shown = *mark;
	enum rs_number_result result = RS_NUMBER_BAD;

	*timestamp = (struct rs_timestamp){ .orders = ~0U };
	if (!strchr(text, ':'))
		result = parse_numbers(text, &shown, timestamp);
	if (result == RS_NUMBER_OK)
		*mark = shown;
	else if (strpbrk(text, DIGITS) && parse_calendar(text, reader, timestamp))
		return RS_NUMBER_OK;
	return result;
}
