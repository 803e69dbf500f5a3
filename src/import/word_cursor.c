#include "word_cursor.h"

#include <ctype.h>
#include <string.h>

static bool is_letter(char c)
{
	return isascii(c) && (isalnum(c) || c == '_');
}

/* A log of a terminal holds control sequences, such as "\e[1;32m", which end in a letter. */
static const char *past_separator(const char *at)
{
	if (strncmp(at, "\033[", 2) != 0)
		return at + 1;
	at += 2 + strspn(at + 2, "0123456789;?");
	return *at ? at + 1 : at;
}

void rs_words_next(struct rs_word_cursor *words)
{
	const char *at = words->at;
	size_t length = 0;

	while (*at && !is_letter(*at))
		at = past_separator(at);
	for (; is_letter(*at) || (*at == '.' && isdigit((unsigned char)at[1])); at++)
		if (length + 1 < sizeof(words->word))
			words->word[length++] = (char)tolower(*at);
	words->word[length] = '\0';
	words->at = at;
}

bool rs_words_take(struct rs_word_cursor *words, const char *phrase)
{
	struct rs_word_cursor ahead = *words, wanted = { .at = phrase };

	for (rs_words_next(&wanted); wanted.word[0]; rs_words_next(&wanted), rs_words_next(&ahead))
		if (strcmp(wanted.word, ahead.word) != 0)
			return false;
	*words = ahead;
	return true;
}

bool rs_words_at_number(const struct rs_word_cursor *words)
{
	return words->word[0] && !words->word[strspn(words->word, "0123456789")];
}
