#include "typo.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MIN_PREFIX = 3, LONG_NAME = 6 };

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == b;
}

/* An edit is a letter dropped, added, changed, or swapped with the next. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than @edits. */
static bool is_within(const char *word, const char *name, int edits)
{
	while (*word && same_letter(*word, *name))
		word++, name++;
	if (!*word || !*name)
		return strlen(word) + strlen(name) <= (size_t)edits;
	if (edits-- == 0)
		return false;
	return is_within(word + 1, name, edits) || is_within(word, name + 1, edits) ||
	       is_within(word + 1, name + 1, edits) ||
	       (same_letter(word[0], name[1]) && same_letter(word[1], name[0]) &&
		is_within(word + 2, name + 2, edits));
}

bool rs_is_typo(const char *word, const char *name)
{
	size_t length = strlen(word), name_length = strlen(name);

	/* server1, run.example and ::1 are hosts. */
	if (strpbrk(word, "0123456789.:"))
		return false;
	if (length >= MIN_PREFIX && strncasecmp(word, name, length) == 0)
		return true;
	/* Most short names are one edit from "ab". */
	if (name_length < MIN_PREFIX)
		return is_within(word, name, 0);
	return is_within(word, name, name_length < LONG_NAME ? 1 : 2);
}
