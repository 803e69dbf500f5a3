/* The `ab` command: options, arms and report. */
#include <string.h>
#include <strings.h>

#include "ab/experiment.h"
#include "base/json.h"
#include "compare.h"
#include "load_options.h"

/* The correction for several arms costs power, which more rounds make up for: see docs/compare.md.
 */
enum { ROUNDS_OF_MANY_ARMS = 10 };

struct ab_config {
	struct rs_load_config load;
	struct rs_string_list limits, values, commands, undos;
	const char *limiter;
	struct rs_experiment_config experiment;
	bool dry_run;
};

#define AT(field) offsetof(struct ab_config, field)

static const struct rs_option options[] = {
	{ .heading = "Arms" },
	{ "vary", 0, RS_OPTION_TEXTS, AT(values), "NAME=V1,V2",
	  .help = "an arm for each value of tos, qp, size, mtu, ... or a DCQCN parameter" },
	{ "arm", 0, RS_OPTION_TEXTS, AT(commands), "NAME=COMMAND",
	  .help = "an arm that a shell command of yours sets before each of its rounds" },
	{ "undo", 0, RS_OPTION_TEXTS, AT(undos), "COMMAND",
	  .help = "reverses --arm after each round and on any exit; one, or one for each" },
	{ "command-timeout", 0, RS_OPTION_DURATION, AT(experiment.command_timeout_ns), "TIME",
	  "for each command, and then for the link to return", 100 * RS_MS, 3600 * RS_SECOND,
	  .preset = "60s" },
	{ "limit", 0, RS_OPTION_TEXTS, AT(limits), "GBPS",
	  .help = "a limit on the wire, or eight as for mlnx_qos -r; repeat for more" },
	{ "search", 0, RS_OPTION_FLAG, AT(experiment.search),
	  .help = "find the highest limit without dips or a queue, and test it" },
	{ "step", 0, RS_OPTION_RATE, AT(experiment.step_bps), "GBPS",
	  "step of the search [1, or less on a slow link]", .min = 1000, .max = RS_MAX_RATE_BPS },
	{ "limiter", 0, RS_OPTION_TEXT, AT(limiter), "WHICH",
	  "nic, pacer, or auto: the NIC if it supports the limit", .preset = "auto" },
	{ .heading = "Rounds" },
	{ "rounds", 0, RS_OPTION_INTEGER, AT(experiment.rounds), "N",
	  "rounds for each arm [6, or 10 with several arms]", .min = RS_MIN_ROUNDS,
	  .max = RS_MAX_ROUNDS_PER_ARM },
	{ "duration", 'D', RS_OPTION_DURATION, AT(load.session.duration_ns), "TIME",
	  "length of a round [five periods of the dips]", .min = 10 * RS_MS,
	  .max = 86400 * RS_SECOND },
	{ "settle", 0, RS_OPTION_DURATION, AT(experiment.settle_ns), "TIME",
	  "unmeasured load before each round", 0, 3600 * RS_SECOND, .preset = "500ms" },
	{ "dry-run", 0, RS_OPTION_FLAG, AT(dry_run),
	  .help = "say what would change, and change nothing" },
	RS_LOAD_OPTIONS,
	RS_SIMULATOR_OPTIONS,
	{ 0 },
};

static const struct rs_syntax syntax = {
	"ab",
	"rocescope ab HOST|--sim SCENARIO --limit GBPS|--vary NAME=V1,V2|--arm ...|--search "
	"[OPTIONS]",
	"Compare other settings with the current ones, in shuffled rounds. A rate limit or DCQCN "
	"parameter affects every program on the port while it is set, and is always restored.",
	options,
	.examples =
		"rocescope ab node2 --search # Find the highest limit without dips\n"
		"rocescope ab node2 --vary qp=2,4 --vary rpg_ai_rate=1000 # Try three settings\n"
		"rocescope ab node2 --arm pfc=./pfc-on --undo ./pfc-off # Try anything else\n"
		"rocescope ab --sim clock-mismatch --limit 399 # Try one limit on the simulator\n",
};

static int choose_limiter(struct ab_config *config, struct rs_error *err)
{
	enum rs_limiter *limiter = &config->experiment.limiter;

	if (strcasecmp(config->limiter, "nic") == 0)
		*limiter = RS_LIMITER_NIC;
	else if (strcasecmp(config->limiter, "pacer") == 0)
		*limiter = RS_LIMITER_PACER;
	else if (strcasecmp(config->limiter, "auto") != 0)
		return rs_misused(&syntax, err, "--limiter takes nic, pacer or auto, not \"%.32s\"",
				  config->limiter);
	if (*limiter == RS_LIMITER_PACER && config->load.scenario_name)
		return rs_misused(&syntax, err,
				  "the simulator has a limiter of its own, and no pacer");
	return 0;
}

static int add_commands(struct ab_config *config, struct rs_error *err)
{
	const struct rs_string_list *commands = &config->commands, *undos = &config->undos;

	if (undos->count != commands->count && !(undos->count == 1 && commands->count))
		return rs_misused(&syntax, err,
				  "--arm and --undo go together: give one --undo for all arms, or "
				  "one for each");
	for (size_t i = 0; i < commands->count; i++)
		if (rs_experiment_add_command(&config->experiment, commands->items[i],
					      undos->items[undos->count > 1 ? i : 0], err))
			return -err->code;
	return 0;
}

static int take_arms(struct ab_config *config, struct rs_error *err)
{
	struct rs_experiment_config *experiment = &config->experiment;

	if (experiment->step_bps && !experiment->search)
		return rs_misused(&syntax, err, "--step is for --search only");
	if (experiment->settle_ns % RS_US)
		return rs_misused(&syntax, err, "--settle takes whole microseconds");
	for (size_t i = 0; i < config->values.count; i++)
		if (rs_experiment_add_values(experiment, config->values.items[i], err))
			return -err->code;
	for (size_t i = 0; i < config->limits.count; i++)
		if (rs_experiment_add_limit(experiment, config->limits.items[i], err))
			return -err->code;
	if (add_commands(config, err))
		return -err->code;
	if (experiment->search == (experiment->request_count > 0))
		return rs_misused(
			&syntax, err,
			"ab needs either --search, or arms from --limit, --vary or --arm");
	if (!experiment->rounds)
		experiment->rounds =
			experiment->request_count > 1 ? ROUNDS_OF_MANY_ARMS : RS_MIN_ROUNDS;
	return choose_limiter(config, err);
}

static int show_plan(const struct ab_config *config, struct rs_error *err)
{
	json_t *plan = rs_experiment_plan(&config->experiment, err);

	if (!plan)
		return -err->code;
	if (config->load.json)
		rs_json_print(stdout, plan);
	else
		puts("Dry run: nothing was changed, and no load was sent. A NIC shows whether it "
		     "takes a limit or a value only when that is set.");
	json_decref(plan);
	return 0;
}

static int report_on(const struct ab_config *config, struct rs_error *err)
{
	const char *folder = config->experiment.session.folder;
	json_t *comparison = rs_comparison_of_ab(folder, err);
	int ret;

	if (!comparison) {
		err->bad_input = false;
		return -err->code;
	}
	ret = rs_show_comparison(comparison, folder, config->load.json, err);
	fflush(stdout);
	if (!ret)
		rs_notify(&rs_to_stderr, "saved in %s", folder);
	return ret;
}

static int run_and_report(struct ab_config *config, struct rs_error *err)
{
	struct rs_session_config *session = &config->experiment.session;
	struct rs_error later;
	bool recorded = false;
	int ret;

	session->folder = rs_folder_or_default(session->folder);
	/* Before the server is tried: a change must not stay on because that is down. */
	if (!config->experiment.simulation)
		rs_restore_leftovers(session->sysfs);
	ret = rs_experiment_run(&config->experiment, &recorded, err);
	if (!recorded)
		return ret;
	if (!ret)
		return report_on(config, err);
	rs_print_error(err);
	report_on(config, &later);
	return ret;
}

int rs_command_ab(int argc, char **argv, struct rs_error *err)
{
	struct ab_config config = { .load = RS_LOAD_CONFIG_INIT };
	struct rs_experiment_config *experiment = &config.experiment;
	struct rs_simulation simulation;
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (rs_finish_load_config(&syntax, &arguments, &config.load, err) ||
	    take_arms(&config, err))
		return -err->code;
	config.load.session.stop = rs_catch_stop_signals();
	rs_never_pause();
	simulation = rs_simulation_of(&config.load);
	experiment->session = config.load.session;
	experiment->simulation = config.load.scenario_name ? &simulation : NULL;
	experiment->seed = config.load.seed;
	experiment->notifier = rs_to_stderr;
	return config.dry_run ? show_plan(&config, err) : run_and_report(&config, err);
}
