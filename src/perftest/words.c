#include "words.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tokens.h"

static bool groups_thousands(const char *line, const char *comma)
{
	return comma > line && isdigit(comma[-1]) && strspn(comma + 1, "0123456789") == 3;
}

static void split(const char *line, const char *separators, char *out, struct rs_words *words)
{
	bool in_word = false;

	for (const char *at = line; *at; at++) {
		if (strchr(" []", *at) || strchr(separators, *at)) {
			*out++ = '\0';
			in_word = false;
		} else if (*at != ',' || !groups_thousands(line, at)) {
			if (!in_word && words->count < RS_MAX_WORDS)
				words->items[words->count++] = out;
			in_word = true;
			*out++ = *at;
		}
	}
	*out = '\0';
}

int rs_visit_lines(const char *text, const char *separators,
		   int (*visit)(void *context, const char *line, const struct rs_words *words),
		   void *context)
{
	int ret = 0;

	while (*text && !ret) {
		char line[RS_MAX_LINE_BYTES], cut[RS_MAX_LINE_BYTES];
		size_t length = strcspn(text, "\n"), kept = MIN(length, sizeof(line) - 1);
		struct rs_words words = { .count = 0 };

		while (kept && text[kept - 1] == ' ')
			kept--;
		memcpy(line, text, kept);
		line[kept] = '\0';
		split(line, separators, cut, &words);
		ret = visit(context, line, &words);
		text += length + (text[length] == '\n');
	}
	return ret;
}

const char *rs_word(const struct rs_words *words, size_t index)
{
	return index < words->count ? words->items[index] : "";
}

size_t rs_find_word(const struct rs_words *words, size_t from, const char *word)
{
	while (from < words->count && strcasecmp(words->items[from], word) != 0)
		from++;
	return MIN(from, words->count);
}

double rs_word_value(const struct rs_words *words, size_t index)
{
	struct rs_printed_number number;

	return rs_read_printed_number(rs_word(words, index), &number) && !*number.end ? number.value
										      : NAN;
}

bool rs_is_count(const struct rs_words *words, size_t index)
{
	return !isnan(rs_word_value(words, index)) && !strpbrk(rs_word(words, index), ".eE");
}

bool rs_has_decimals(const struct rs_words *words, size_t index)
{
	return !isnan(rs_word_value(words, index)) && strchr(rs_word(words, index), '.');
}
