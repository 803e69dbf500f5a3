#include "options.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

enum { MAX_OPTIONS = 64, OPERAND = 1, FIRST_LONG = 256, HELP_COLUMN = 24 };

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

static void print_help(const struct rs_syntax *syntax)
{
	printf("usage: %s\n\n%s\n\n", syntax->usage, syntax->about);
	for (const struct rs_option *option = syntax->options; option->name; option++) {
		char words[64] = "    ";

		if (option->letter)
			snprintf(words, sizeof(words), "-%c, ", option->letter);
		rs_append(words, sizeof(words),
			  option->kind == RS_OPTION_MAYBE_TEXT ? "--%s[=%s]" : "--%s %s",
			  option->name, option->argument ? option->argument : "");
		printf("  %-*s %s", HELP_COLUMN, words, option->help);
		if (option->preset)
			printf(" [%s]", option->preset);
		putchar('\n');
	}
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
			 rs_format_seconds(rs_seconds(option->least)).text,
			 rs_format_seconds(rs_seconds(option->most)).text);
	else if (option->kind == RS_OPTION_RATE)
		snprintf(range, sizeof(range),
			 "a rate such as 391.9 (Gb/s) or 10M, from %.20s to %.20s",
			 rs_format_rate((double)option->least / 1e9).text,
			 rs_format_rate((double)option->most / 1e9).text);
	else
		snprintf(range, sizeof(range), "%s from %" PRId64 " to %" PRId64,
			 option->kind == RS_OPTION_SIZE ? "a size such as 4096 or 64K, in bytes"
							: "a whole number",
			 option->least, option->most);
	return rs_misused(syntax, err, "%s takes %s, not \"%.64s\"", flag, range, text);
}

static int add_word(const struct rs_syntax *syntax, struct rs_words *words, const char *word,
		    struct rs_error *err)
{
	if (words->count == RS_MAX_WORDS)
		return rs_misused(syntax, err, "\"%.64s\" is one too many: %s takes up to %d", word,
				  syntax->command, RS_MAX_WORDS);
	words->items[words->count++] = word;
	return 0;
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
	} else {
		if (!parsers[option->kind](text, &value) || value < option->least ||
		    value > option->most)
			return bad_number(syntax, option, text, err);
		*(int64_t *)field = value;
	}
	return 0;
}

struct getopt_tables {
	struct option longs[MAX_OPTIONS + 2];
	char shorts[2 * MAX_OPTIONS + 4];
};

static void build_tables(const struct rs_syntax *syntax, struct getopt_tables *tables)
{
	int count = 0;

	/* '-' keeps operands in their place, and ':' keeps getopt from printing. */
	*tables = (struct getopt_tables){ .shorts = "-:h" };
	for (const struct rs_option *option = syntax->options; option->name; option++, count++) {
		int takes_value = option->kind == RS_OPTION_MAYBE_TEXT
					  ? optional_argument
					  : option->kind != RS_OPTION_FLAG;

		tables->longs[count] =
			(struct option){ option->name, takes_value, NULL, FIRST_LONG + count };
		if (option->letter)
			rs_append(tables->shorts, sizeof(tables->shorts), "%c%s", option->letter,
				  takes_value ? ":" : "");
	}
	tables->longs[count] = (struct option){ "help", no_argument, NULL, 'h' };
}

/* NULL unless @word spells an option in full: an abbreviation would break when one is added. */
static const struct rs_option *find_option(const struct rs_syntax *syntax, int code,
					   const char *word)
{
	for (const struct rs_option *option = syntax->options; option->name; option++) {
		if (code == option->letter)
			return option;
		if (code == FIRST_LONG + (option - syntax->options))
			return strcspn(word + 2, "=") == strlen(option->name) ? option : NULL;
	}
	return NULL;
}

static int take_operand(const struct rs_syntax *syntax, const char *word,
			struct rs_arguments *arguments, struct rs_words *operands,
			struct rs_error *err)
{
	if (operands)
		return add_word(syntax, operands, word, err);
	if (arguments->operand)
		return rs_misused(syntax, err, "\"%.64s\" is one argument too many", word);
	arguments->operand = word;
	return 0;
}

int rs_options_parse(const struct rs_syntax *syntax, int argc, char **argv, void *config,
		     struct rs_arguments *arguments, struct rs_error *err)
{
	return rs_options_parse_many(syntax, argc, argv, config, arguments, NULL, err);
}

int rs_options_parse_many(const struct rs_syntax *syntax, int argc, char **argv, void *config,
			  struct rs_arguments *arguments, struct rs_words *operands,
			  struct rs_error *err)
{
	struct getopt_tables tables;
	int ret = 0, at = 1, code;

	*arguments = (struct rs_arguments){ 0 };
	for (const struct rs_option *option = syntax->options; !ret && option->name; option++)
		if (option->preset)
			ret = set_option(syntax, option, option->preset, config, err);
	build_tables(syntax, &tables);
	optind = 0;
	for (; !ret && (code = getopt_long(argc, argv, tables.shorts, tables.longs, NULL)) != -1;
	     at = optind) {
		const struct rs_option *option = find_option(syntax, code, argv[at]);

		if (code == 'h') {
			print_help(syntax);
			arguments->help = true;
			return 0;
		}
		if (code == OPERAND) {
			ret = take_operand(syntax, optarg, arguments, operands, err);
		} else if (code == ':') {
			ret = rs_misused(syntax, err, "%.64s needs a value", argv[at]);
		} else if (!option) {
			ret = rs_misused(syntax, err, "%s has no option %.64s", syntax->command,
					 argv[at]);
		} else {
			arguments->given |= UINT64_C(1) << (option - syntax->options);
			ret = set_option(syntax, option, optarg, config, err);
		}
	}
	for (; !ret && optind < argc; optind++)
		ret = take_operand(syntax, argv[optind], arguments, operands, err);
	return ret;
}

bool rs_option_given(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
		     const char *name)
{
	for (const struct rs_option *option = syntax->options; option->name; option++)
		if (strcmp(option->name, name) == 0)
			return arguments->given >> (option - syntax->options) & 1;
	return false;
}
