/* Recognises a mistyped command name. */
#pragma once

#include <stdbool.h>

/* Whether @word is more likely a typo of @name than the name of a host. */
bool rs_is_typo(const char *word, const char *name);
