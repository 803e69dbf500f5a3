#include "tokens.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define CURLY_APOSTROPHE "\xe2\x80\x99"
/* Beyond any count or rate, and still exact. */
#define MAX_NUMBER 1e15

/* Returns the last byte of the control sequence that starts at @at. */
static const char *end_of_escape(const char *at)
{
	if (at[1] != '[')
		return at;
	at += 2 + strspn(at + 2, DIGITS ";?");
	return isalpha((unsigned char)*at) ? at : at - 1;
}

static char *add_blank(const char *text, char *out)
{
	if (out > text && out[-1] != ' ')
		*out++ = ' ';
	return out;
}

void rs_perftest_clean(char *text, size_t size)
{
	char *out = text, last = '\0';

	text[size] = '\0';
	for (const char *at = text; at < text + size; at++) {
		char byte = *at;

		if (byte == '\033') {
			at = end_of_escape(at);
		} else if (byte == '\r' || byte == '\n') {
			if (last != '\r')
				*out++ = '\n';
		} else if (strncmp(at, CURLY_APOSTROPHE, strlen(CURLY_APOSTROPHE)) == 0) {
			at += strlen(CURLY_APOSTROPHE) - 1;
			*out++ = '\'';
		} else if (byte == '\\' && (at[1] == 'n' || at[1] == 't')) {
			/* A log inside a string, as Ansible shows one. */
			at++;
			out = add_blank(text, out);
		} else if (byte == ' ' || byte == '\t' || byte == '|' ||
			   (unsigned char)byte > '~') {
			out = add_blank(text, out);
		} else if (byte > ' ' && !strchr("\\*`\"", byte)) {
			*out++ = byte;
		}
		last = byte;
	}
	*out = '\0';
}

const char *rs_skip_blanks(const char *at)
{
	return at + strspn(at, " ");
}

const char *rs_skip_phrase(const char *at, const char *phrase)
{
	for (; *phrase; phrase++) {
		size_t length;

		if (*phrase == ' ')
			length = strspn(at, " _");
		else if (*phrase == '@')
			length = strspn(at, DIGITS);
		else if (*phrase == '~')
			length = strcspn(at, " :\n");
		else
			length = tolower(*at) == tolower(*phrase);
		if (!length)
			return NULL;
		at += length;
	}
	return isalnum(at[-1]) && isalnum(*at) ? NULL : at;
}

const char *rs_skip_any(const char *at, const char *const *phrases, const char **which)
{
	for (; *phrases; phrases++) {
		/* Nearly every word of a log is rejected by its first letter. */
		const char *end =
			(*at ^ **phrases) & ~('a' ^ 'A') ? NULL : rs_skip_phrase(at, *phrases);

		if (end && which)
			*which = *phrases;
		if (end)
			return end;
	}
	return NULL;
}

const char *rs_skip_key(const char *at, const char *key)
{
	at = rs_skip_phrase(at, key);
	at = at ? rs_skip_blanks(at) : "";
	return *at == ':' ? rs_skip_blanks(at + 1) : NULL;
}

bool rs_read_printed_number(const char *at, struct rs_printed_number *number)
{
	const char *mark = at + strspn(at, DIGITS);
	char *end;

	if (mark == at) {
		at += *at == '-';
		*number = (struct rs_printed_number){ NAN, 2, rs_skip_phrase(at, "nan") };
		if (!number->end)
			number->end = rs_skip_phrase(at, "inf");
		return number->end != NULL;
	}
	if (tolower(*mark) == 'x')
		return false;
	number->value = strtod(at, &end);
	number->decimals = *mark == '.' ? strspn(mark + 1, DIGITS) : 0;
	number->end = end;
	/* Or it is the start of an address, a time, or a number with a comma in it. */
	return number->value < MAX_NUMBER && !(*end && strchr(".,:", *end) && isdigit(end[1]));
}

bool rs_may_start_row(const char *at)
{
	/* The size, perhaps the service level, and the iterations; then a figure, or "nan". */
	for (int counts = 0; counts <= 3; counts++) {
		const char *mark = at + strspn(at, DIGITS);

		if (mark == at || (*mark != ' ' && *mark != '\n'))
			return counts >= 2;
		at = mark + strspn(mark, " \n");
	}
	return false;
}

bool rs_is_lone_number(const char *text)
{
	struct rs_printed_number number;

	return rs_read_printed_number(text + strspn(text, " \n"), &number) &&
	       number.decimals == RS_FINE_DECIMALS && !number.end[strspn(number.end, " \n")];
}

/* Moves @end back to the end of the last word before it, and returns where that word starts. */
static const char *last_word(const char *start, const char **end)
{
	const char *word;

	while (*end > start && (*end)[-1] == ' ')
		(*end)--;
	for (word = *end; word > start && word[-1] != ' ';)
		word--;
	return word;
}

static bool is_plain_number(const char *word, const char *end)
{
	return word < end && word + strspn(word, DIGITS ".,") >= end && isdigit(*word) &&
	       !(word[0] == '0' && isdigit(word[1]));
}

bool rs_line_resembles_row(const char *start, const char *end)
{
	size_t numbers = 0;
	bool has_mark = false;

	for (const char *word; word = last_word(start, &end), is_plain_number(word, end);
	     end = word) {
		numbers++;
		has_mark |= word + strspn(word, DIGITS) < end;
	}
	return numbers >= 3 && has_mark;
}

/* Not "12:00:01,250", which is how Python's logging writes a time. */
static bool joins_cells(const char *word, const char *end)
{
	const char *mark = word + strcspn(word, ",; \n");

	if (mark + 1 >= end)
		return false;
	if (mark - word >= 3 && mark[-3] == ':' && strspn(mark + 1, DIGITS) == 3 &&
	    !strchr(",;.", mark[4] ? mark[4] : ' '))
		return false;
	return isdigit(*word);
}

bool rs_line_is_tabular(const char *start, const char *end)
{
	const char *word = last_word(start, &end);
	bool all_numbers = is_plain_number(word, end);
	size_t words = 0;

	for (; word < end; end = word, word = last_word(start, &end)) {
		if (joins_cells(word, end))
			return true;
		all_numbers &= isdigit(*word) != 0;
		words++;
	}
	return all_numbers && words >= 2;
}
