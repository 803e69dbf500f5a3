/* perftest's programs and flags, and how each is handled. docs/switching.md has the same. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { RS_MAX_FLAGS = 96 };

enum rs_flag_handling {
	RS_FLAG_HANDLING_SAME,	     /* `run` has an option of this name. */
	RS_FLAG_HANDLING_TRANSLATED, /* It sets another, or qualifies a flag that does. */
	RS_FLAG_HANDLING_ACCEPTED,   /* It no longer matters. */
	RS_FLAG_HANDLING_OURS, /* Not perftest's, but a server's line may repeat it all the same. */
};

struct rs_flag {
	const char *name;
	char letter; /* 0 for none. */
	bool takes_value;
	enum rs_flag_handling handling;
	const char *option; /* The one that a translated flag sets. */
	const char *notice; /* Why an accepted flag has no effect, if the user may expect one. */
};

/* Flags that are refused, whatever their values. */
struct rs_refused_flag {
	const char *flags; /* As typed, separated by spaces. */
	const char *reason, *remedy;
};

struct rs_program {
	const char *name;
	const char *client; /* The command for a line with a HOST. NULL if we lack the test. */
	const char *op;	    /* NULL leaves it to the line. */
};

/* Each ends with an empty row. The first program is rocescope itself, with no command. */
extern const struct rs_flag rs_flags[];
extern const struct rs_refused_flag rs_refused_flags[];
extern const struct rs_program rs_programs[];

/* NULL if there is none. */
const struct rs_flag *rs_flag_named(const char *name);
const struct rs_refused_flag *rs_refused_flag_of(const char *flag);
const struct rs_program *rs_program_named(const char *name);

/* The flags found on one command line. */
struct rs_translation {
	const struct rs_syntax *syntax;
	const struct rs_program *program; /* NULL after a command's name. */
	/* By the rows of rs_flags. A flag that takes no value has "", one not given has NULL. */
	const char *values[RS_MAX_FLAGS];
	bool by_letter[RS_MAX_FLAGS];
	char numbers[RS_MAX_FLAGS][32]; /* For the values that were worked out. */
};

/* @name is that of a row of rs_flags. */
size_t rs_flag_row(const char *name);
const char *rs_translation_value(const struct rs_translation *translation, const char *name);
/* The same, and the flag is then gone from the line. */
const char *rs_translation_take(struct rs_translation *translation, const char *name);
void rs_translation_put(struct rs_translation *translation, const char *name, const char *value);
void rs_translation_put_number(struct rs_translation *translation, const char *name, double value);
