/* perftest's programs and flags, and what becomes of each. docs/switching.md has the same. */
#ifndef RS_CLI_PERFTEST_FLAGS_H
#define RS_CLI_PERFTEST_FLAGS_H

#include <stdbool.h>

enum { RS_MAX_FLAGS = 64 };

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
	const char *notice; /* For an accepted flag of which the user may expect an effect. */
};

/* Flags that are refused, whatever their values. */
struct rs_refused_flag {
	const char *flags; /* As typed, between blanks. */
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

#endif
