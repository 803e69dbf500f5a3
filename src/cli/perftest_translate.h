/* perftest's flags on a command line, and how they become the options of one of our commands. */
#ifndef RS_CLI_PERFTEST_TRANSLATE_H
#define RS_CLI_PERFTEST_TRANSLATE_H

#include "options.h"
#include "perftest_flags.h"

struct rs_swap {
	const struct rs_syntax *syntax;
	const struct rs_program *program; /* NULL after a command's name. */
	/* By the rows of rs_flags. A flag that takes no value has "", one not given has NULL. */
	const char *values[RS_MAX_FLAGS];
	bool by_letter[RS_MAX_FLAGS];
	char numbers[RS_MAX_FLAGS][32]; /* For the values that were worked out. */
};

bool rs_takes_perftest_flags(const struct rs_syntax *syntax);

/* Sets the command's options from @swap, once the whole line has been read. */
int rs_swap_apply(struct rs_swap *swap, const struct rs_parse *parse, struct rs_error *err);

/* The rest is for the translations. @name is that of a row of rs_flags. */
const char *rs_swap_value(const struct rs_swap *swap, const char *name);
/* The same, and the flag is then gone from the line. */
const char *rs_swap_take(struct rs_swap *swap, const char *name);
void rs_swap_put(struct rs_swap *swap, const char *name, const char *value);
void rs_swap_put_number(struct rs_swap *swap, const char *name, double value);

/* --rate_limit and --limit_bw into Gb/s, and --cq-mod into the length of a list. */
int rs_swap_amounts(struct rs_swap *swap, struct rs_error *err);
/* --ipv6 and a client's --bind_source_ip, into a device and a GID of this host. */
int rs_swap_addresses(struct rs_swap *swap, struct rs_error *err);

#endif
