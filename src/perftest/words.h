/* A cleaned log as lines of words, for the tools whose rows are read by their columns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Twice the widest table. The rest of a line is ignored. */
enum { RS_MAX_WORDS = 64, RS_MAX_LINE_BYTES = 1024 };

struct rs_words {
	const char *items[RS_MAX_WORDS];
	size_t count;
};

/*
 * Words end at blanks, square brackets and @separators. A comma that is no separator groups
 * thousands, and is dropped. Stops at the first line for which @visit fails, and returns that.
 */
int rs_visit_lines(const char *text, const char *separators,
		   int (*visit)(void *context, const char *line, const struct rs_words *words),
		   void *context);

/* "" past the last. */
const char *rs_word(const struct rs_words *words, size_t index);
/* The first index of @word from @from on; the count if there is none. */
size_t rs_find_word(const struct rs_words *words, size_t from, const char *word);

/* NAN unless the whole word is a number without a sign. */
double rs_word_value(const struct rs_words *words, size_t index);
bool rs_is_count(const struct rs_words *words, size_t index);
bool rs_has_decimals(const struct rs_words *words, size_t index);
