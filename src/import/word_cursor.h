/* A cursor over the words and numbers of a line, which skips whatever is between them. */
#pragma once

#include <stdbool.h>

/* Set @at, then call rs_words_next(). A copy can look ahead. */
struct rs_word_cursor {
	const char *at; /* The rest of the line. */
	char word[32];	/* The one under the cursor, in lower case; "" at the line's end. */
};

void rs_words_next(struct rs_word_cursor *words);
/* Moves past the words of @phrase, if they come next. */
bool rs_words_take(struct rs_word_cursor *words, const char *phrase);
/* Whether the word is all digits. */
bool rs_words_at_number(const struct rs_word_cursor *words);
