/* perftest's flags on a command line, and how they become the options of one of our commands. */
#ifndef RS_CLI_PERFTEST_TRANSLATE_H
#define RS_CLI_PERFTEST_TRANSLATE_H

#include "options.h"
#include "perftest_flags.h"

struct rs_translation {
	const struct rs_syntax *syntax;
	const struct rs_program *program; /* NULL after a command's name. */
	/* By the rows of rs_flags. A flag that takes no value has "", one not given has NULL. */
	const char *values[RS_MAX_FLAGS];
	bool by_letter[RS_MAX_FLAGS];
	char numbers[RS_MAX_FLAGS][32]; /* For the values that were worked out. */
};

bool rs_takes_perftest_flags(const struct rs_syntax *syntax);

/* Sets the command's options from @translation, once the whole line has been read. */
int rs_translation_apply(struct rs_translation *translation, const struct rs_option_parser *parse,
			 struct rs_error *err);

/* The rest is for the translations. @name is that of a row of rs_flags. */
const char *rs_translation_value(const struct rs_translation *translation, const char *name);
/* The same, and the flag is then gone from the line. */
const char *rs_translation_take(struct rs_translation *translation, const char *name);
void rs_translation_put(struct rs_translation *translation, const char *name, const char *value);
void rs_translation_put_number(struct rs_translation *translation, const char *name, double value);

/* --rate_limit and --limit_bw into Gb/s, and --cq-mod into the length of a list. */
int rs_translation_amounts(struct rs_translation *translation, struct rs_error *err);
/* --ipv6 and a client's --bind_source_ip, into a device and a GID of this host. */
int rs_translation_addresses(struct rs_translation *translation, struct rs_error *err);

#endif
