#include "compare.h"

#include "record/manifest.h"
#include "run_kinds.h"

enum { MAX_ARM_NAME = 40 };

struct compare_config {
	struct rs_input_options read;
	struct rs_string_list arms;
	const char *out;
	bool json;
};

static const struct rs_option options[] = {
	{ .heading = "Arms" },
	{ "arm", 0, RS_OPTION_TEXTS, offsetof(struct compare_config, arms), "NAME",
	  .help = "the runs that follow are one arm, whatever their settings" },
	RS_INPUT_OPTIONS(struct compare_config),
	{ .heading = "Output" },
	{ "json", 0, RS_OPTION_FLAG, offsetof(struct compare_config, json),
	  .help = "print the comparison as JSON" },
	{ "out", 0, RS_OPTION_TEXT, offsetof(struct compare_config, out), "DIR",
	  .help = "also write the report, its CSV files and the picture there" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"compare",
	"rocescope compare RUN RUN... [OPTIONS]",
	"Compare finished runs with the first, and list the settings that differ. Runs with the "
	"same settings are rounds of one arm, unless --arm groups them; a significance test needs "
	"three in each arm. "
	"Nothing is written without --out.",
	options,
	.examples = "rocescope run --sim incast -D 3 --out incast # Make a run to try it on\n"
		    "rocescope run --sim healthy -D 3 --out healthy # And another\n"
		    "rocescope compare healthy incast # Show what changed\n"
		    "rocescope compare --arm before healthy --arm after incast # Name the arms\n",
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

/* The index of the argument that holds @word, which may be the end of --arm=NAME. */
static int position_of(const char *word, int argc, char **argv)
{
	int position = 0;

	while (position < argc && word + strlen(word) != argv[position] + strlen(argv[position]))
		position++;
	return position;
}

/* Gives each of @runs the name of the --arm before it. */
static int assign_arms(const struct rs_string_list *arms, const struct rs_string_list *runs,
		       int argc, char **argv, const char **names, struct rs_error *err)
{
	bool several = false;
	size_t run = 0;

	if (runs->count &&
	    position_of(runs->items[0], argc, argv) < position_of(arms->items[0], argc, argv))
		return rs_misused(&syntax, err,
				  "%.200s comes before the first --arm, so it is in none",
				  runs->items[0]);
	for (size_t i = 0; i < arms->count; i++) {
		int end = i + 1 < arms->count ? position_of(arms->items[i + 1], argc, argv) : argc;
		size_t first = run;

		while (run < runs->count && position_of(runs->items[run], argc, argv) < end)
			names[run++] = arms->items[i];
		if (run == first)
			return rs_misused(&syntax, err,
					  "--arm takes a name and then its runs, and no run "
					  "follows \"%.64s\"",
					  arms->items[i]);
		if (strlen(arms->items[i]) > MAX_ARM_NAME)
			return rs_misused(&syntax, err, "an arm's name has up to %d characters",
					  MAX_ARM_NAME);
		several |= strcmp(arms->items[i], arms->items[0]) != 0;
	}
	return several ? 0 : rs_misused(&syntax, err, "compare needs two arms or more");
}

int rs_command_compare(int argc, char **argv, struct rs_error *err)
{
	struct compare_config config = { .read = RS_WHOLE_INPUT };
	struct rs_arguments arguments;
	struct rs_string_list runs = { 0 };
	const char *names[RS_MAX_STRINGS];
	int ret = rs_options_parse_many(&syntax, argc, argv, &config, &arguments, &runs, err);

	if (ret || arguments.help)
		return ret;
	if (config.arms.count && assign_arms(&config.arms, &runs, argc, argv, names, err))
		return -err->code;
	if (runs.count < 2 && !(runs.count && rs_folder_is_kind(runs.items[0], RS_AB_KIND)))
		return rs_misused(&syntax, err, "compare needs two runs or more");
	if (config.out && rs_has_manifest(config.out))
		return rs_folder_is_taken(config.out, RS_RUN_FILE, err);
	if (rs_finish_input_options(&config.read, err))
		return -err->code;
	return rs_show_comparison(rs_comparison_of_runs(runs.items,
							config.arms.count ? names : NULL,
							runs.count, &config.read.input, err),
				  config.out, config.json, err);
}
