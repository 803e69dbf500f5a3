#include "options.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "argv.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"

int rs_misused(const struct rs_syntax *syntax, struct rs_error *err, const char *format, ...)
{
	char cause[512], remedy[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	snprintf(remedy, sizeof(remedy), "see `rocescope %s --help`", syntax->command);
	return rs_refuse(err, remedy, "%s", cause);
}

static int bad_number(const struct rs_syntax *syntax, const struct rs_option *option,
		      const char *text, struct rs_error *err)
{
	char flag[48] = "", range[128];

	if (option->letter)
		rs_append(flag, sizeof(flag), "-%c or ", option->letter);
	rs_append(flag, sizeof(flag), "--%s", option->name);
	if (option->kind == RS_OPTION_DURATION)
		snprintf(range, sizeof(range),
			 "a time such as 500ms, 10 (seconds) or 2h, from %.20s to %.20s",
			 rs_format_seconds(rs_seconds(option->min)).text,
			 rs_format_seconds(rs_seconds(option->max)).text);
	else if (option->kind == RS_OPTION_RATE_OR_SHARE)
		snprintf(
			range, sizeof(range),
			"a rate such as 391.9 (Gb/s) or 10M, or a share such as 95%%, up to 100%%");
	else if (option->kind == RS_OPTION_RATE)
		snprintf(range, sizeof(range),
			 "a rate such as 391.9 (Gb/s) or 10M, from %.20s to %.20s",
			 rs_format_rate((double)option->min / 1e9).text,
			 rs_format_rate((double)option->max / 1e9).text);
	else
		snprintf(range, sizeof(range), "%s from %" PRId64 " to %" PRId64,
			 option->kind == RS_OPTION_SIZE ? "a size such as 4096 or 64K, in bytes"
							: "a whole number",
			 option->min, option->max);
	return rs_misused(syntax, err, "%s takes %s, not \"%.64s\"", flag, range, text);
}

static int add_word(const struct rs_syntax *syntax, struct rs_string_list *words, const char *word,
		    struct rs_error *err)
{
	if (words->count == RS_MAX_STRINGS)
		return rs_misused(syntax, err, "\"%.64s\" is one too many: %s takes up to %d", word,
				  syntax->command, RS_MAX_STRINGS);
	words->items[words->count++] = word;
	return 0;
}

static bool parse_rate_or_share(const struct rs_option *option, const char *text,
				struct rs_rate_or_share *value)
{
	char *end;
	double percent = strtod(text, &end);

	*value = (struct rs_rate_or_share){ 0 };
	if (strcmp(end + strspn(end, " "), "%") != 0)
		return rs_parse_rate(text, &value->bps) && value->bps >= option->min &&
		       value->bps <= option->max;
	value->share = percent / 100;
	return percent > 0 && percent <= 100;
}

static int set_option(const struct rs_syntax *syntax, const struct rs_option *option,
		      const char *text, void *config, struct rs_error *err)
{
	static bool (*const parsers[])(const char *, int64_t *) = {
		[RS_OPTION_INTEGER] = rs_parse_integer,
		[RS_OPTION_SIZE] = rs_parse_size,
		[RS_OPTION_DURATION] = rs_parse_duration,
		[RS_OPTION_RATE] = rs_parse_rate,
	};
	void *field = (char *)config + option->offset;
	int64_t value;

	if (option->kind == RS_OPTION_FLAG) {
		*(bool *)field = true;
	} else if (option->kind == RS_OPTION_MAYBE_TEXT) {
		*(const char **)field = text ? text : "";
	} else if (option->kind == RS_OPTION_TEXT || option->kind == RS_OPTION_TEXTS) {
		/* Most often a shell variable that was not set, or a value that was forgotten. */
		if (!text[0] || strncmp(text, "--", 2) == 0)
			return rs_misused(syntax, err, "--%s needs a value", option->name);
		if (option->kind == RS_OPTION_TEXTS)
			return add_word(syntax, field, text, err);
		*(const char **)field = text;
	} else if (option->kind == RS_OPTION_RATE_OR_SHARE) {
		if (!parse_rate_or_share(option, text, field))
			return bad_number(syntax, option, text, err);
	} else {
		if (!parsers[option->kind](text, &value) || value < option->min ||
		    value > option->max)
			return bad_number(syntax, option, text, err);
		*(int64_t *)field = value;
	}
	return 0;
}

int rs_option_set(const struct rs_option_parser *parse, const struct rs_option *option,
		  const char *name, char letter, const char *text, struct rs_error *err)
{
	struct rs_option typed = *option;

	typed.name = name;
	typed.letter = letter;
	parse->arguments->given[option - parse->syntax->options] = true;
	return set_option(parse->syntax, &typed, text, parse->config, err);
}

static int take_operand(const struct rs_option_parser *parse, const char *word,
			struct rs_error *err)
{
	if (parse->operands)
		return add_word(parse->syntax, parse->operands, word, err);
	if (parse->arguments->operand)
		return rs_misused(parse->syntax, err, "\"%.64s\" is one argument too many", word);
	parse->arguments->operand = word;
	return 0;
}

static int refuse_option(const struct rs_translation *translation, const struct rs_token *token,
			 struct rs_error *err)
{
	const struct rs_syntax *syntax = translation->syntax;
	const struct rs_refused_flag *refused =
		syntax->translate ? rs_refused_flag_of(token->name) : NULL;
	char who[64] = "there is";

	if (!translation->program)
		snprintf(who, sizeof(who), "%s has", syntax->command);
	if (refused)
		return rs_refuse(err, refused->remedy, "%s no option %s: %s", who, token->name,
				 refused->reason);
	if (token->kind == RS_TOKEN_NO_VALUE)
		return rs_misused(syntax, err, "%.64s needs a value", token->word);
	if (translation->program && syntax->client &&
	    rs_option_named(syntax->client, token->name + 2))
		return rs_refuse(err, "add the HOST, or leave the option out",
				 "a line with no HOST is a server's, and %s is for the client",
				 token->name);
	rs_misused(syntax, err, "%s no option %.64s", who, token->word);
	if (token->meant)
		snprintf(err->remedy, sizeof(err->remedy),
			 "long options are never abbreviated: did you mean --%s?", token->meant);
	return -err->code;
}

static int take_token(const struct rs_option_parser *parse, struct rs_translation *translation,
		      const struct rs_token *token, struct rs_error *err)
{
	switch (token->kind) {
	case RS_TOKEN_OPERAND:
		return take_operand(parse, token->value, err);
	case RS_TOKEN_OPTION:
		return rs_option_set(parse, token->option, token->option->name,
				     token->option->letter, token->value, err);
	case RS_TOKEN_FLAG:
		/* The value was forgotten, and must not swallow a flag that we would refuse. */
		if (token->value && strncmp(token->value, "--", 2) == 0)
			return rs_misused(parse->syntax, err, "--%s needs a value",
					  token->flag->name);
		translation->values[token->flag - rs_flags] = token->value ? token->value : "";
		translation->by_letter[token->flag - rs_flags] = token->by_letter;
		return 0;
	case RS_TOKEN_HELP:
		rs_print_help(parse->syntax);
		break;
	case RS_TOKEN_VERSION:
		puts("rocescope " RS_VERSION);
		break;
	default:
		return refuse_option(translation, token, err);
	}
	parse->arguments->help = true;
	return 0;
}

int rs_options_parse(const struct rs_syntax *syntax, int argc, char **argv, void *config,
		     struct rs_arguments *arguments, struct rs_error *err)
{
	return rs_options_parse_many(syntax, argc, argv, config, arguments, NULL, err);
}

int rs_options_parse_many(const struct rs_syntax *syntax, int argc, char **argv, void *config,
			  struct rs_arguments *arguments, struct rs_string_list *operands,
			  struct rs_error *err)
{
	const struct rs_option_parser parse = { syntax, config, arguments, operands };
	struct rs_translation translation = { .syntax = syntax,
					      .program = rs_program_named(argv[0]) };
	struct rs_tokens tokens;
	struct rs_token token;
	int ret = 0;

	*arguments = (struct rs_arguments){ .as_perftest = translation.program != NULL };
	rs_for_each_option(option, syntax)
		if (!ret && option->preset)
			ret = set_option(syntax, option, option->preset, config, err);
	rs_tokens_start(&tokens, syntax, argc, argv);
	while (!ret && !arguments->help && rs_tokens_next(&tokens, &token))
		ret = take_token(&parse, &translation, &token, err);
	if (ret || arguments->help || !syntax->translate)
		return ret;
	return syntax->translate(&translation, &parse, err);
}

struct rs_line_preview rs_options_preview(const struct rs_syntax *syntax, int argc, char **argv)
{
	struct rs_line_preview preview = { 0 };
	bool may_be_value = false;
	struct rs_tokens tokens;
	struct rs_token token;

	rs_tokens_start(&tokens, syntax, argc, argv);
	while (rs_tokens_next(&tokens, &token)) {
		if (token.kind == RS_TOKEN_OPERAND && !may_be_value && !preview.operand)
			preview.operand = token.value;
		if (token.kind == RS_TOKEN_HELP ||
		    (token.kind == RS_TOKEN_OPTION && strcmp(token.option->name, "sim") == 0))
			preview.for_client = true;
		may_be_value =
			token.kind == RS_TOKEN_UNKNOWN && !token.value && !strchr(token.word, '=');
	}
	return preview;
}

const struct rs_option *rs_option_named(const struct rs_syntax *syntax, const char *name)
{
	rs_for_each_option(option, syntax)
		if (strcmp(option->name, name) == 0)
			return option;
	return NULL;
}

bool rs_option_given(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
		     const char *name)
{
	const struct rs_option *option = rs_option_named(syntax, name);

	return option && arguments->given[option - syntax->options];
}
