#include <errno.h>

#include "commands.h"

static const struct rs_option options[] = { { 0 } };

static const struct rs_syntax syntax = {
	"compare",
	"rocescope compare RUN RUN... [OPTIONS]",
	"Put finished runs side by side.",
	options,
};

int rs_command_compare(int argc, char **argv, struct rs_error *err)
{
	struct rs_arguments arguments;
	struct rs_words runs = { 0 };
	int ret = rs_options_parse_many(&syntax, argc, argv, NULL, &arguments, &runs, err);

	if (ret || arguments.help)
		return ret;
	return rs_fail(err, ENOSYS, "run `rocescope analyze` on each", "compare is not built yet");
}
