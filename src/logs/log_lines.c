#include "log_lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"
#define NOT_HOSTS "time Time TIME date Date timestamp Timestamp ts Before before After after"
#define DAY_NS (86400 * RS_SECOND)

/* "Wed 30 Dec 2026 02:16:40 AM UTC" has seven words. */
enum { TIME_WORDS = 8, WORDS_BESIDE_CLOCK = 4, TITLE_WORDS = 32, TITLE_BYTES = 400 };
/* Seconds since 1970 have ten digits, from 2001 on. */
enum { EPOCH_DIGITS = 10 };

struct scan {
	bool (*is_data)(const char *text);
	bool prefixed; /* Most data has a host in front, so other lines may too. */
	char host[RS_LOG_NAME_SIZE];
	struct rs_timestamp_reader dates;
	int64_t last_clock_ns;		  /* Of the latest time without a date. */
	char unclear_date[RS_LABEL_SIZE]; /* The first, if it is like 01/02/2026. */
	bool seen_date, unclear_day_changed;
};

/* Drops colours and the byte order mark, and makes every kind of space a plain one. */
static char *clean(char *line)
{
	char *out = line;

	for (const char *at = line; *at; at++) {
		if (at[0] == '\033' && at[1] == '[') {
			at += 1 + strspn(at + 2, DIGITS ";?");
			at += at[1] != '\0';
		} else if (strncmp(at, "\xef\xbb\xbf", 3) == 0) {
			at += 2;
		} else if (strncmp(at, "\xc2\xa0", 2) == 0) {
			*out++ = ' ';
			at++;
		} else {
			*out++ = (char)(isspace((unsigned char)*at) ? ' ' : *at);
		}
	}
	while (out > line && out[-1] == ' ')
		out--;
	*out = '\0';
	return line + strspn(line, " ");
}

/* The length of "node1: " from pdsh or clush, "3: " from srun, or mpirun's "[1,3]<stdout>:". */
static size_t host_prefix(const char *text, char *host)
{
	int length = 0;

	if (text[0] == '[' && sscanf(text, "[%*20[0-9],%20[0-9]]<stdout>:%n", host, &length) == 1 &&
	    length)
		return (size_t)length + strspn(text + length, " ");
	length = (int)strspn(text, HOST_LETTERS);
	if (!length || length >= RS_LOG_NAME_SIZE || text[length] != ':' ||
	    (text[length + 1] && text[length + 1] != ' '))
		return 0;
	snprintf(host, RS_LOG_NAME_SIZE, "%.*s", length, text);
	return (size_t)length + 1 + strspn(text + length + 1, " ");
}

static bool is_clock(const char *word)
{
	const char *colon = strchr(word, ':');

	return colon && colon > word && isdigit((unsigned char)colon[-1]) &&
	       strspn(colon + 1, DIGITS) == 2 && colon[3] == ':' && strspn(colon + 4, DIGITS) >= 2;
}

/* Seconds, milliseconds, microseconds or nanoseconds since 1970. */
static bool parse_epoch(const char *word, struct rs_log_time *time)
{
	size_t digits = strspn(word, DIGITS);
	const char *at = word;

	if (digits < EPOCH_DIGITS || digits > EPOCH_DIGITS + 9 || (digits - EPOCH_DIGITS) % 3 ||
	    *word < '1' || *word > '3')
		return false;
	*time = (struct rs_log_time){ RS_LOG_UTC, 0, RS_SECOND };
	for (size_t i = 0; i < EPOCH_DIGITS; i++)
		time->ns = 10 * time->ns + (*at++ - '0') * RS_SECOND;
	for (; isdigit((unsigned char)*at) || (at == word + digits && (*at == '.' || *at == ','));
	     at++)
		if (isdigit((unsigned char)*at) && time->resolution_ns > 1) {
			time->resolution_ns /= 10;
			time->ns += (*at - '0') * time->resolution_ns;
		}
	return !*at;
}

static bool parse_calendar(struct scan *scan, const char *text, const char *clock,
			   struct rs_log_time *time)
{
	const char *fraction = strchr(clock, ':') + strlen(":00:00");
	struct rs_decimal_mark mark = { 0 };
	struct rs_timestamp stamp;

	if (rs_parse_timestamp(text, &scan->dates, &mark, &stamp) != RS_NUMBER_OK ||
	    stamp.at.whole > INT64_MAX / RS_SECOND / 2)
		return false;
	*time = (struct rs_log_time){ stamp.zoned ? RS_LOG_UTC : RS_LOG_LOCAL,
				      (int64_t)stamp.at.whole * RS_SECOND +
					      (int64_t)(stamp.at.rest * 1e9 + 0.5),
				      RS_SECOND };
	for (size_t i = *fraction == '.' || *fraction == ',' ? strspn(fraction + 1, DIGITS) : 0;
	     i && time->resolution_ns > 1; i--)
		time->resolution_ns /= 10;
	if (stamp.form != RS_TIMESTAMP_DATE_TIME) {
		/* Half a day back is taken for the other half on, past midnight. */
		time->clock = RS_LOG_RELATIVE;
		time->ns = time->ns % DAY_NS + scan->last_clock_ns / DAY_NS * DAY_NS;
		time->ns += time->ns < scan->last_clock_ns - DAY_NS / 2 && time->ns < INT64_MAX / 2
				    ? DAY_NS
				    : 0;
		time->ns -= time->ns > scan->last_clock_ns + DAY_NS / 2 && time->ns >= DAY_NS
				    ? DAY_NS
				    : 0;
		scan->last_clock_ns = time->ns;
		return true;
	}
	/* Which day it was does not matter while it stays the same. */
	if (!scan->seen_date && stamp.two_ways)
		memcpy(scan->unclear_date, scan->dates.date, sizeof(scan->unclear_date));
	scan->seen_date = true;
	if (scan->unclear_date[0] || stamp.two_ways) {
		scan->unclear_day_changed = strcmp(scan->unclear_date, scan->dates.date) != 0;
		*time = (struct rs_log_time){ RS_LOG_RELATIVE, time->ns % DAY_NS,
					      time->resolution_ns };
	}
	return true;
}

/* Takes the longest run of @words around the one at @clock that is a time. */
static bool parse_around_clock(struct scan *scan, char *const *words, int count, int clock,
			       struct rs_log_time *time)
{
	for (int size = count < TIME_WORDS ? count : TIME_WORDS; size; size--)
		for (int first = clock;
		     first >= 0 && first + size > clock && clock - first <= WORDS_BESIDE_CLOCK;
		     first--) {
			char joined[TITLE_BYTES] = "";

			if (first + size > count)
				continue;
			for (int i = first; i < first + size; i++)
				rs_append(joined, sizeof(joined), i > first ? " %s" : "%s",
					  words[i]);
			if (parse_calendar(scan, joined, words[clock], time))
				return true;
		}
	return false;
}

/* A time anywhere in the first @length bytes of @text. */
static bool find_time(struct scan *scan, const char *text, size_t length, struct rs_log_time *time)
{
	char copy[TITLE_BYTES], *words[TITLE_WORDS], *state;
	int count = 0, clock = -1;

	snprintf(copy, sizeof(copy), "%.*s", (int)length, text);
	for (char *word = strtok_r(copy, " []()=#*|\"", &state); word && count < TITLE_WORDS;
	     word = strtok_r(NULL, " []()=#*|\"", &state)) {
		size_t end;

		/* After the clock, a dash may be the sign of a zone. */
		word += clock >= 0 && word[0] == '-' && isdigit((unsigned char)word[1])
				? 0
				: strspn(word, "-@");
		for (end = strlen(word); end && strchr(":-,;", word[end - 1]);)
			word[--end] = '\0';
		if (clock < 0 &&
		    parse_epoch(strchr(word, ':') ? strrchr(word, ':') + 1 : word, time))
			return true;
		clock = clock < 0 && is_clock(word) ? count : clock;
		words[count] = word;
		count += word[0] != '\0';
	}
	return clock >= 0 && parse_around_clock(scan, words, count, clock, time);
}

/* Whether @text is data, with or without a host in front. */
static bool split_data(struct scan *scan, char *text, struct rs_log_line *line)
{
	char host[RS_LOG_NAME_SIZE];
	size_t skip = host_prefix(text, host);
	struct rs_log_time unused;

	line->host = "";
	if (skip && !parse_epoch(host, &unused) && scan->is_data(text + skip)) {
		line->host = memcpy(scan->host, host, sizeof(host));
		line->text = text + skip;
		return true;
	}
	line->text = text;
	return scan->is_data(text);
}

/* Data may have a time, a host, or both in either order in front. */
static void split(struct scan *scan, char *text, struct rs_log_line *line)
{
	char host[RS_LOG_NAME_SIZE], *at = text;
	size_t skip = host_prefix(text, host);
	struct rs_log_time unused;

	line->host = "";
	line->is_data = !(scan->prefixed && skip && parse_epoch(text + skip, &unused)) &&
			split_data(scan, text, line);
	if (line->is_data)
		return;
	if (skip && (parse_epoch(host, &unused) || rs_has_word(NOT_HOSTS, host)))
		skip = 0;
	for (int words = 0; !line->is_data && words < TIME_WORDS && (at = strchr(at, ' '));
	     words++) {
		at += strspn(at, " ");
		line->is_data =
			at > text + skip && split_data(scan, at, line) &&
			(line->has_time = find_time(scan, text + skip, (size_t)(at - text) - skip,
						    &line->time));
	}
	if (!line->is_data) {
		line->host = "";
		line->text = text;
		line->has_time = find_time(scan, text + skip, strlen(text + skip), &line->time);
	}
	if (skip && (line->is_data ? !line->host[0] : scan->prefixed)) {
		line->host = memcpy(scan->host, host, sizeof(host));
		line->text += line->is_data ? 0 : skip;
	}
}

static size_t count_data(struct scan *scan, const char *head)
{
	char *copy = strdup(head), *rest = copy;
	size_t count = 0, with_host = 0, without = 0;

	while (rest) {
		struct rs_log_line line = { 0 };

		split(scan, clean(strsep(&rest, "\r\n")), &line);
		count += line.is_data;
		with_host += line.is_data && line.host[0];
		/* "node1: 1798597000" may be either. */
		without +=
			line.is_data && !line.host[0] &&
			!parse_epoch(line.text + strcspn(line.text, " ") + !!strchr(line.text, ' '),
				     &line.time);
	}
	scan->prefixed = with_host > without;
	free(copy);
	return count;
}

size_t rs_log_lines_count(const char *head, bool (*is_data)(const char *text))
{
	return count_data(&(struct scan){ .is_data = is_data }, head);
}

/* False at the end of the file. Lines end in LF, CR LF or CR. */
static bool read_line(FILE *stream, char *buffer, size_t *length, struct rs_log_line *line)
{
	int c;

	*length = 0;
	while ((c = getc_unlocked(stream)) != EOF && c != '\n' && c != '\r' &&
	       *length < RS_LOG_LINE_BYTES)
		buffer[(*length)++] = (char)(c ? c : ' ');
	if (c == '\r' && (c = getc_unlocked(stream)) != '\n')
		c = ungetc(c, stream) == EOF ? '\r' : c;
	buffer[*length] = '\0';
	*line = (struct rs_log_line){ .number = line->number + 1, .cut = c == EOF };
	return c != EOF || *length;
}

int rs_log_lines_visit(const struct rs_log_lines *lines, struct rs_error *err)
{
	struct scan ahead = { .is_data = lines->is_data }, scan = ahead;
	char *buffer = malloc(RS_LOG_LINE_BYTES + 1);
	struct rs_log_line line = { 0 };
	int ret = 0;

	if (!buffer)
		return rs_out_of_memory(err);
	count_data(&ahead, lines->file->head);
	scan.prefixed = ahead.prefixed;
	rewind(lines->file->stream);
	for (size_t length; !ret && read_line(lines->file->stream, buffer, &length, &line);) {
		split(&scan, clean(buffer), &line);
		if (length == RS_LOG_LINE_BYTES)
			ret = rs_log_refuse_line(lines->file, &line, "is longer than 1 MiB",
						 "give the log as it was printed", err);
		else if (scan.unclear_day_changed)
			ret = rs_log_refuse_line(
				lines->file, &line,
				"has a date that may begin with the day or the month",
				"write the dates as 2026-01-31, as `date -Ins` does", err);
		else if (line.text[0])
			ret = lines->visit(lines->context, &line, err);
	}
	free(buffer);
	return ret;
}

bool rs_log_option_value(const char *text, const char *option, char value[RS_LOG_NAME_SIZE])
{
	const char *at = strstr(text, option);
	size_t length;

	if (!at)
		return false;
	at += strlen(option) + strspn(at + strlen(option), " =\"'");
	length = strspn(at, HOST_LETTERS);
	if (length && *at != '-')
		snprintf(value, RS_LOG_NAME_SIZE, "%.*s", (int)length, at);
	return length && *at != '-';
}

int rs_log_refuse_line(const struct rs_input_file *file, const struct rs_log_line *line,
		       const char *what, const char *remedy, struct rs_error *err)
{
	char shown[80];

	rs_copy_printable(shown, sizeof(shown), line->text);
	return rs_refuse(err, remedy, "line %zu of %s, \"%s\", %s", line->number, file->path, shown,
			 what);
}
