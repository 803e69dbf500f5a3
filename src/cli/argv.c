#include "argv.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"

enum { OPERAND = 1, FIRST_LONG = 256 };

static void add_name(struct rs_tokens *tokens, const char *name, char letter, int takes_value)
{
	size_t at = tokens->count++;

	tokens->longs[at] = (struct option){ name, takes_value, NULL, FIRST_LONG + (int)at };
	tokens->letters[at] = letter;
	if (letter)
		rs_append(tokens->shorts, sizeof(tokens->shorts), "%c%s", letter,
			  takes_value ? ":" : "");
}

void rs_tokens_start(struct rs_tokens *tokens, const struct rs_syntax *syntax, int argc,
		     char **argv)
{
	/* '-' keeps operands in their place, and ':' keeps getopt from printing. */
	*tokens = (struct rs_tokens){ .argc = argc, .argv = argv, .shorts = "-:" };
	for (const struct rs_flag *flag = rs_flags; syntax->translate && flag->name; flag++)
		add_name(tokens, flag->name, flag->letter, flag->takes_value);
	tokens->flag_count = tokens->count;
	rs_for_each_option(option, syntax) {
		assert(option - syntax->options < RS_MAX_OPTIONS);
		tokens->options[tokens->count] = option;
		add_name(tokens, option->name, option->letter,
			 option->kind == RS_OPTION_MAYBE_TEXT ? optional_argument
							      : option->kind != RS_OPTION_FLAG);
	}
	add_name(tokens, "help", 'h', no_argument);
	if (syntax->translate)
		add_name(tokens, "version", 'V', no_argument);
	optind = 0;
}

static void name_unknown_option(const struct rs_tokens *tokens, struct rs_token *token)
{
	size_t length = strcspn(token->word, "=");

	if (strncmp(token->word, "--", 2) != 0) {
		snprintf(token->name, sizeof(token->name), "-%c", optopt);
		return;
	}
	snprintf(token->name, sizeof(token->name), "%.*s", (int)length, token->word);
	for (const struct option *known = tokens->longs; known->name && length > 2; known++) {
		if (strncmp(known->name, token->word + 2, length - 2) != 0)
			continue;
		token->meant = known->name[length - 2] ? known->name : NULL;
		if (!token->meant)
			return;
	}
}

static void identify(const struct rs_tokens *tokens, size_t at, struct rs_token *token)
{
	if (at < tokens->flag_count) {
		token->kind = RS_TOKEN_FLAG;
		token->flag = &rs_flags[at];
	} else if (tokens->letters[at] == 'h') {
		token->kind = RS_TOKEN_HELP;
	} else if (tokens->letters[at] == 'V') {
		token->kind = RS_TOKEN_VERSION;
	} else {
		token->kind = RS_TOKEN_OPTION;
		token->option = tokens->options[at];
	}
}

/* A long name must be spelt in full: an abbreviation would break when an option is added. */
static void classify(const struct rs_tokens *tokens, int code, struct rs_token *token)
{
	const char *letter =
		code < FIRST_LONG ? memchr(tokens->letters, code, tokens->count) : NULL;

	token->by_letter = letter != NULL;
	if (letter) {
		identify(tokens, (size_t)(letter - tokens->letters), token);
	} else if (code >= FIRST_LONG &&
		   strcspn(token->word + 2, "=") == strlen(tokens->longs[code - FIRST_LONG].name)) {
		identify(tokens, (size_t)(code - FIRST_LONG), token);
	} else {
		token->kind = code == ':' ? RS_TOKEN_NO_VALUE : RS_TOKEN_UNKNOWN;
		name_unknown_option(tokens, token);
	}
}

bool rs_tokens_next(struct rs_tokens *tokens, struct rs_token *token)
{
	int at = optind ? optind : 1, code = -1;

	if (!tokens->only_operands)
		code = getopt_long(tokens->argc, tokens->argv, tokens->shorts, tokens->longs, NULL);
	*token = (struct rs_token){ .kind = RS_TOKEN_OPERAND, .value = optarg };
	if (code == -1) {
		tokens->only_operands = true;
		token->value = optind < tokens->argc ? tokens->argv[optind++] : NULL;
		return token->value != NULL;
	}
	token->word = tokens->argv[at];
	if (code != OPERAND)
		classify(tokens, code, token);
	return true;
}
