/* Splits a command line by a command's options and, where it takes them, perftest's flags. */
#pragma once

#include <getopt.h>

#include "options.h"

enum rs_token_kind {
	RS_TOKEN_OPERAND,
	RS_TOKEN_OPTION,
	RS_TOKEN_FLAG, /* perftest's, whether or not the command has an option of that name. */
	RS_TOKEN_HELP,
	RS_TOKEN_VERSION,
	RS_TOKEN_NO_VALUE,
	RS_TOKEN_UNKNOWN,
};

struct rs_token {
	enum rs_token_kind kind;
	const char *word, *value;
	const struct rs_option *option;
	const struct rs_flag *flag;
	bool by_letter;
	/* For the last two kinds: "-Z" or "--odp", and the name that it abbreviates or NULL. */
	char name[64];
	const char *meant;
};

enum { RS_MAX_NAMES = RS_MAX_FLAGS + RS_MAX_OPTIONS + 2 };

struct rs_tokens {
	int argc;
	char **argv;
	bool only_operands;
	size_t flag_count, count;
	struct option longs[RS_MAX_NAMES + 1];	       /* The flags, then the options. */
	const struct rs_option *options[RS_MAX_NAMES]; /* Indexed like longs. */
	char letters[RS_MAX_NAMES], shorts[2 * RS_MAX_NAMES + 3];
};

/* getopt keeps its place in globals, so only one line can be read at a time. */
void rs_tokens_start(struct rs_tokens *tokens, const struct rs_syntax *syntax, int argc,
		     char **argv);
bool rs_tokens_next(struct rs_tokens *tokens, struct rs_token *token);
