/* The `ticket` command. */
#include "ticket/ticket.h"

#include "commands.h"

enum { MAX_FOLDERS_GIVEN = 16 };

struct ticket_config {
	const char *out;
	bool redact;
	struct rs_string_list names;
};

static const struct rs_option options[] = {
	{ .heading = "Output" },
	{ "out", 0, RS_OPTION_TEXT, offsetof(struct ticket_config, out), "DIR",
	  .help = "where both files go [the first FOLDER]" },
	{ .heading = "Privacy" },
	{ "redact", 0, RS_OPTION_FLAG, offsetof(struct ticket_config, redact),
	  .help = "replace host names, addresses and serial numbers" },
	{ "redact-name", 0, RS_OPTION_TEXTS, offsetof(struct ticket_config, names), "NAME",
	  .help = "--redact, and replace this name too; may be repeated" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"ticket",
	"rocescope ticket FOLDER... [OPTIONS]",
	"Write " RS_TICKET_PDF " and " RS_TICKET_TARBALL
	" for a vendor's support, and print their paths. "
	"They have the finding, the pictures, both hosts' NICs and settings, and the counters that "
	"changed. Nothing is overwritten or sent.",
	options,
	.examples =
		"rocescope run --sim incast -D 3 --out incast # Make a run to try it on\n"
		"rocescope ticket incast --redact # Write its ticket, without the hosts' names\n",
};

int rs_command_ticket(int argc, char **argv, struct rs_error *err)
{
	struct ticket_config config = { 0 };
	struct rs_string_list folders = { 0 };
	struct rs_arguments arguments;
	struct rs_ticket_files files;
	int ret = rs_options_parse_many(&syntax, argc, argv, &config, &arguments, &folders, err);

	if (ret || arguments.help)
		return ret;
	if (!folders.count || folders.count > MAX_FOLDERS_GIVEN)
		return rs_misused(&syntax, err, "ticket takes 1 to %d folders", MAX_FOLDERS_GIVEN);
	ret = rs_ticket_write(
		&(struct rs_ticket_request){
			.folders = folders.items,
			.folder_count = folders.count,
			.out = config.out ? config.out : folders.items[0],
			.redact = config.redact || config.names.count,
			.notifier = &rs_to_stderr,
			.more_names = config.names.items,
			.more_name_count = config.names.count,
			.stop = rs_catch_stop_signals(),
		},
		&files, err);
	if (!ret)
		printf("%s%s%s\n", files.pdf.text, files.pdf.text[0] ? "\n" : "",
		       files.tarball.text);
	return ret;
}
