#include "compare.h"

#include "record/manifest.h"
#include "run_kinds.h"

static const struct rs_option options[] = {
	RS_INPUT_OPTIONS(struct rs_show_options),
	{ .heading = "Output" },
	{ "json", 0, RS_OPTION_FLAG, offsetof(struct rs_show_options, json),
	  .help = "print the comparison as JSON" },
	{ "out", 0, RS_OPTION_TEXT, offsetof(struct rs_show_options, out), "DIR",
	  .help = "also write the report, its CSV files and the picture there" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"compare",
	"rocescope compare RUN RUN... [OPTIONS]",
	"Compare finished runs with the first, and list the settings that differ. Runs with the "
	"same settings are rounds of one arm; a significance test needs three in each arm. "
	"Nothing is written without --out.",
	options,
	.examples = "rocescope run --sim incast -D 3 --out incast # Make a run to try it on\n"
		    "rocescope run --sim healthy -D 3 --out healthy # And another\n"
		    "rocescope compare healthy incast # Show what changed\n",
};

/* Refuses a window, because the rounds have their own settling time. */
static json_t *open_ab(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	if (!rs_has_window(&read) && !read.input.link_bps)
		return rs_comparison_of_ab(folder, err);
	rs_refuse(err, "give one round's folder, below it, or several to `rocescope compare`",
		  "%s holds an A/B run, and --link-rate, --from and --to take a series", folder);
	return NULL;
}

int rs_show_comparison(json_t *comparison, const char *folder, bool json, struct rs_error *err)
{
	int ret;

	if (!comparison)
		return -err->code;
	/* Saved first: if the terminal has gone, the files are all that there will be. */
	ret = folder ? rs_comparison_save(comparison, folder, &rs_to_stderr, err) : 0;
	if (json)
		rs_json_print(stdout, comparison);
	else
		rs_comparison_print(stdout, comparison);
	json_decref(comparison);
	return ret;
}

static int show_ab(const char *folder, const struct rs_show_options *show, struct rs_error *err)
{
	if (rs_has_thresholds(show->thresholds))
		return rs_refuse(err, "give one round's folder, below it",
				 "%s holds an A/B run, and --fail-* take a series", folder);
	return rs_show_comparison(open_ab(folder, show->read, err), show->out, show->json, err);
}

static int write_script(const char *folder, const json_t *comparison,
			const struct rs_picture *picture, struct rs_error *err)
{
	(void)folder;
	return rs_comparison_write_script(comparison, picture, err);
}

const struct rs_kind rs_ab_kind = {
	.name = RS_AB_KIND,
	.stem = RS_COMPARISON_STEM,
	.open = open_ab,
	.write_script = write_script,
	.show = show_ab,
};

int rs_command_compare(int argc, char **argv, struct rs_error *err)
{
	struct rs_show_options config = { .read = RS_WHOLE_INPUT };
	struct rs_arguments arguments;
	struct rs_string_list runs = { 0 };
	int ret = rs_options_parse_many(&syntax, argc, argv, &config, &arguments, &runs, err);

	if (ret || arguments.help)
		return ret;
	if (runs.count < 2 && !(runs.count && rs_folder_is_kind(runs.items[0], RS_AB_KIND)))
		return rs_misused(&syntax, err, "compare needs two runs or more");
	if (config.out && rs_has_manifest(config.out))
		return rs_folder_is_taken(config.out, RS_RUN_FILE, err);
	if (rs_finish_input_options(&config.read, err))
		return -err->code;
	return rs_show_comparison(
		rs_comparison_of_runs(runs.items, runs.count, &config.read.input, err), config.out,
		config.json, err);
}
