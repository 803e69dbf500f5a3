/* What --help prints. The man page and the completion parse it: see packaging/. */
#include <string.h>

#include "base/text.h"
#include "options.h"

enum { OPTION_COLUMNS = 24 };

void rs_print_examples(FILE *out, const char *examples)
{
	fputs("\nExamples:\n", out);
	for (const char *line = examples; *line; line = strchr(line, '\n') + 1) {
		const char *comment = strchr(line, '#');

		fprintf(out, "    %.*s\n    %.*s\n", (int)strcspn(comment, "\n"), comment,
			(int)(comment - 1 - line), line);
	}
}

static void print_option(const struct rs_option *option)
{
	char flags[64] = "    ";

	if (option->letter)
		snprintf(flags, sizeof(flags), "-%c, ", option->letter);
	rs_append(flags, sizeof(flags),
		  option->kind == RS_OPTION_MAYBE_TEXT ? "--%s[=%s]" : "--%s %s", option->name,
		  option->argument ? option->argument : "");
	printf("  %-*s %s", OPTION_COLUMNS, flags, option->help);
	if (option->preset)
		printf(" [%s]", option->preset);
	putchar('\n');
}

/* Tables are put together from shared parts, so a heading may repeat. Its first use prints all. */
static void print_group(const struct rs_option *row, const struct rs_option *group)
{
	bool inside = false;

	for (; row->name || row->heading; row++) {
		inside = row->heading ? strcmp(row->heading, group->heading) == 0 : inside;
		if (inside && row < group)
			return;
		if (row == group)
			printf("\n%s:\n", group->heading);
		else if (inside && row->name)
			print_option(row);
	}
}

void rs_print_help(const struct rs_syntax *syntax)
{
	printf("usage: %s\n\n", syntax->usage);
	rs_print_wrapped(stdout, "", "", syntax->summary);
	if (syntax->examples)
		rs_print_examples(stdout, syntax->examples);
	for (const struct rs_option *row = syntax->options; row->name || row->heading; row++)
		if (row->heading)
			print_group(syntax->options, row);
	if (syntax->translate)
		puts("\nperftest's flags work too: see docs/switching.md.");
}
