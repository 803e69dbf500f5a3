#include <errno.h>

#include "base/files.h"
#include "compare.h"
#include "record/format.h"
#include "run_kinds.h"

struct analyze_config {
	struct rs_input_options read;
	const char *folder;
	struct rs_thresholds thresholds;
	bool json;
};

static const struct rs_option options[] = {
	RS_INPUT_OPTIONS(struct analyze_config),
	RS_THRESHOLD_OPTIONS(struct analyze_config),
	{ .heading = "Output" },
	{ "json", 0, RS_OPTION_FLAG, offsetof(struct analyze_config, json),
	  .help = "print the report as JSON" },
	{ "out", 0, RS_OPTION_TEXT, offsetof(struct analyze_config, folder), "DIR",
	  .help = "also write the report, dips.csv and the dashboard there" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"analyze",
	"rocescope analyze PATH [OPTIONS]",
	"Report on a run or A/B folder, a CSV file, a perftest log, or a pcap or pcapng capture. "
	"Nothing is written without --out.",
	options,
	.examples =
		"rocescope run --sim incast -D 3 --out incast # Make a run to try it on\n"
		"rocescope analyze incast --from 1 --json # Report on it without its first second\n"
		"rocescope analyze incast/series.csv --link-rate 400 # Report on a CSV file\n",
};

/* A run's folder takes only the report that its own run did not live to write. */
static int check_out(const char *path, const struct analyze_config *config, struct rs_error *err)
{
	const char *folder = config->folder;
	bool whole = config->read.from_ns < 0 && config->read.to_ns < 0;

	if (folder && rs_is_same_file(path, rs_path("%s/" RS_DIPS_FILE, folder).text))
		return rs_fail(err, EEXIST, "give --out another folder",
			       "%s would be overwritten by its own results", path);
	if (!folder || !rs_exists(rs_path("%s/" RS_RUN_FILE, folder).text))
		return 0;
	if (whole && rs_is_same_file(path, folder) &&
	    !rs_exists(rs_path("%s/" RS_REPORT_FILE, folder).text))
		return 0;
	return rs_fail(err, EEXIST, "a run is never overwritten: give --out a new folder",
		       "%s already holds a run", folder);
}

static int report_on_ab(const char *folder, const struct analyze_config *config,
			struct rs_error *err)
{
	if (rs_has_thresholds(config->thresholds))
		return rs_refuse(err, "give one round's folder, below it",
				 "%s holds an A/B run, and --fail-* take a series", folder);
	if (check_out(folder, config, err))
		return -err->code;
	return rs_show_comparison(rs_open_ab(folder, &config->read, err), config->folder,
				  config->json, err);
}

int rs_command_analyze(int argc, char **argv, struct rs_error *err)
{
	struct analyze_config config = { .read = RS_WHOLE_INPUT };
	struct rs_arguments arguments;
	const struct rs_kind *kind;
	struct rs_report report;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (!arguments.operand)
		return rs_misused(&syntax, err, "analyze needs a run folder or a file");
	kind = rs_kind_of(arguments.operand);
	if (kind && check_out(arguments.operand, &config, err))
		return -err->code;
	if (kind)
		return rs_show_kind(kind, arguments.operand,
				    &(struct rs_show_options){ config.read, config.folder,
							       config.thresholds, config.json },
				    err);
	if (rs_holds_ab(arguments.operand))
		return report_on_ab(arguments.operand, &config, err);
	if (rs_holds_ports(arguments.operand) &&
	    (config.folder || rs_has_thresholds(config.thresholds)))
		return rs_refuse(err, "give one port's folder, below it",
				 "%s holds several ports, and --out and --fail-* take one",
				 arguments.operand);
	if (rs_holds_ports(arguments.operand))
		return rs_report_on_ports(arguments.operand, config.read, config.json, err);
	if (check_out(arguments.operand, &config, err) ||
	    rs_open_report(arguments.operand, config.read, config.folder, &report, err))
		return -err->code;
	if (config.folder)
		ret = rs_save_results(&report, config.folder, err);
	rs_print_report(&report, config.json);
	if (!ret)
		ret = rs_check_thresholds(&report, config.thresholds, err);
	rs_report_close(&report);
	return ret;
}
