/* The `analyze` command. */
#include <errno.h>

#include "record/manifest.h"
#include "run_kinds.h"

static const struct rs_option options[] = {
	RS_INPUT_OPTIONS(struct rs_show_options),
	RS_SWITCH_OPTIONS(struct rs_show_options),
	RS_THRESHOLD_OPTIONS(struct rs_show_options),
	{ .heading = "Output" },
	RS_EVERY_OPTION(struct rs_show_options, "add a row of figures for each such stretch"),
	{ "json", 0, RS_OPTION_FLAG, offsetof(struct rs_show_options, json),
	  .help = "print the report as JSON" },
	{ "out", 0, RS_OPTION_TEXT, offsetof(struct rs_show_options, out), "DIR",
	  .help = "also write the report, dips.csv and the dashboard there" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"analyze",
	"rocescope analyze PATH [OPTIONS]",
	"Report on a folder that rocescope wrote, a CSV file, a counter log, a Prometheus reply, a "
	"log of perftest, nccl-tests or ucx_perftest, or a pcap or pcapng capture. Nothing is "
	"written without --out.",
	options,
	.examples =
		"rocescope run --sim incast -D 3 --out incast # Make a run to try it on\n"
		"rocescope analyze incast --from 1 --json # Report on it without its first second\n"
		"rocescope analyze incast --every 1s # Add a row of figures for each second\n"
		"rocescope analyze incast/series.csv --link-rate 400 # Report on a CSV file\n",
};

/* A run's folder may only receive the report that its run ended without writing. */
static int check_out(const char *path, const struct rs_show_options *config, struct rs_error *err)
{
	const char *folder = config->out;
	bool whole = !rs_has_window(&config->read) && !config->read.input.with;

	if (folder && (rs_is_same_file(path, rs_path("%s/" RS_DIPS_FILE, folder).text) ||
		       rs_is_same_file(path, rs_path("%s/" RS_EVERY_FILE, folder).text)))
		return rs_fail(err, EEXIST, "give --out another folder",
			       "%s would be overwritten by its own results", path);
	if (!folder || !rs_has_manifest(folder))
		return 0;
	if (whole && rs_is_same_file(path, folder) &&
	    !rs_exists(rs_path("%s/" RS_REPORT_FILE, folder).text))
		return 0;
	return rs_folder_is_taken(folder, RS_RUN_FILE, err);
}

int rs_command_analyze(int argc, char **argv, struct rs_error *err)
{
	struct rs_show_options config = { .read = RS_WHOLE_INPUT };
	struct rs_arguments arguments;
	const struct rs_kind *kind;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (!arguments.operand)
		return rs_misused(&syntax, err, "analyze needs a run folder or a file");
	kind = rs_kind_of(arguments.operand);
	if (kind->stem && check_out(arguments.operand, &config, err))
		return -err->code;
	return rs_show_kind(kind, arguments.operand, &config, err);
}
