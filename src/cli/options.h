/* An option is declared once: its row drives parsing, the default and --help. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "perftest_flags.h"

enum rs_option_kind {
	RS_OPTION_FLAG,	      /* bool */
	RS_OPTION_TEXT,	      /* const char * */
	RS_OPTION_MAYBE_TEXT, /* The same, after "="; "" if the option stands alone. */
	RS_OPTION_TEXTS,      /* struct rs_string_list: it may be repeated. */
	RS_OPTION_INTEGER,    /* int64_t, as the next three are */
	RS_OPTION_SIZE,
	RS_OPTION_DURATION,	 /* In nanoseconds. */
	RS_OPTION_RATE,		 /* In bits a second; typed in Gb/s. */
	RS_OPTION_RATE_OR_SHARE, /* struct rs_rate_or_share: a rate, or a percentage. */
};

/* The one that was not given is 0. */
struct rs_rate_or_share {
	int64_t bps;
	double share;
};

enum { RS_MAX_STRINGS = 1024, RS_MAX_OPTIONS = 128 };

/* In the order given. Starts as all zeros. */
struct rs_string_list {
	size_t count;
	const char *items[RS_MAX_STRINGS];
};

#define RS_YEAR_NS (365 * INT64_C(86400000000000))
/* Far above any link. */
#define RS_MAX_RATE_BPS INT64_C(100000000000000)

struct rs_option {
	const char *name;
	char letter; /* 0 for none. */
	enum rs_option_kind kind;
	size_t offset;
	const char *argument, *help;
	int64_t min, max;
	const char *preset;  /* The default, parsed like user input. NULL leaves the field alone. */
	const char *heading; /* Alone in its row: the group, in --help, of the rows that follow. */
};

struct rs_option_parser;

/* Sets the command's options from perftest's flags, once the whole line has been read. */
typedef int rs_translate(struct rs_translation *translation, const struct rs_option_parser *parse,
			 struct rs_error *err);

struct rs_syntax {
	const char *command, *usage, *summary;
	const struct rs_option *options; /* Ends with an empty row. */
	const char *examples;		 /* Lines of "COMMAND # what it does". */
	rs_translate *translate;	 /* NULL if it takes none of perftest's flags. */
	const struct rs_syntax *client;	 /* A server's: to name an option meant for the client. */
};

/* The first option from @row on, skipping headings. NULL at the end of the table. */
static inline const struct rs_option *rs_option_from(const struct rs_option *row)
{
	while (row->heading)
		row++;
	return row->name ? row : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): @option is a name that it declares. */
#define rs_for_each_option(option, syntax)                                                         \
	for (const struct rs_option *option = rs_option_from((syntax)->options); option;           \
	     option = rs_option_from(option + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

struct rs_arguments {
	const char *operand;	    /* NULL if there is none. */
	bool help;		    /* The help was asked for, and has been printed. */
	bool as_perftest;	    /* Called like perftest, without a command name. */
	bool given[RS_MAX_OPTIONS]; /* By row. */
};

/*
 * @argv starts with the command's name, or with that of the perftest program that it stands in for.
 * At most one operand is taken.
 */
int rs_options_parse(const struct rs_syntax *syntax, int argc, char **argv, void *config,
		     struct rs_arguments *arguments, struct rs_error *err);

/* The same for a command that takes several operands, which go to @operands. */
int rs_options_parse_many(const struct rs_syntax *syntax, int argc, char **argv, void *config,
			  struct rs_arguments *arguments, struct rs_string_list *operands,
			  struct rs_error *err);

bool rs_option_given(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
		     const char *name);

/* What a command line shows before its command is known. */
struct rs_line_preview {
	const char *operand; /* The first; NULL if there is none. */
	bool for_client;     /* Even with no operand: it has --sim, or --help. */
};

/* A word after an option that @syntax lacks counts as its value: another command may have it. */
struct rs_line_preview rs_options_preview(const struct rs_syntax *syntax, int argc, char **argv);

/* NULL if there is none. */
const struct rs_option *rs_option_named(const struct rs_syntax *syntax, const char *name);

struct rs_option_parser {
	const struct rs_syntax *syntax;
	void *config;
	struct rs_arguments *arguments;
	struct rs_string_list *operands; /* NULL if only one is taken. */
};

/* As if @option had been given. An error calls it @name and @letter. */
int rs_option_set(const struct rs_option_parser *parse, const struct rs_option *option,
		  const char *name, char letter, const char *text, struct rs_error *err);

void rs_print_help(const struct rs_syntax *syntax);
void rs_print_examples(FILE *out, const char *examples);

/* Wrong usage whose remedy is to read the command's help. */
int rs_misused(const struct rs_syntax *syntax, struct rs_error *err, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
