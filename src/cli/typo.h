/* Recognises a mistyped command name. */
#ifndef RS_CLI_TYPO_H
#define RS_CLI_TYPO_H

#include <stdbool.h>

/* Whether @word is more likely a typo of @name than the name of a host. */
bool rs_is_typo(const char *word, const char *name);

#endif
