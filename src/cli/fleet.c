/* The `fleet` command: options, and rank 0's report. */
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "fleet/fleet.h"
#include "fleet/folder.h"
#include "fleet/report.h"
#include "load_options.h"
#include "record/format.h"
#include "run_kinds.h"

struct fleet_request {
	struct rs_load_config load;
	struct rs_fleet_config fleet;
	struct rs_thresholds thresholds;
	const char *pattern, *leader, *bind;
	int64_t leader_port;
};

#define PATTERNS "all-pairs, incast, pairs, ring or watch"
#define ROUND_NS (2 * RS_SECOND)

#define AT(field) offsetof(struct fleet_request, field)

static const struct rs_option options[] = {
	{ .heading = "Ranks" },
	{ "pattern", 0, RS_OPTION_TEXT, AT(pattern), "NAME", .help = PATTERNS },
	{ "duration", 'D', RS_OPTION_DURATION, AT(load.session.duration_ns), "TIME",
	  "how long to run [until Ctrl-C]; in all-pairs, each round [2]", .min = RS_MS,
	  .max = RS_YEAR_NS },
	{ "leader", 0, RS_OPTION_TEXT, AT(leader), "HOST",
	  .help = "rank 0's host, if the launcher does not show it" },
	{ "leader-port", 0, RS_OPTION_INTEGER, AT(leader_port), "N",
	  "rank 0's TCP port [one from 19000 to 19999]", .min = 1, .max = UINT16_MAX },
	{ "bind", 0, RS_OPTION_TEXT, AT(bind), "INTERFACE",
	  .help = "each rank listens only on its address there; or give an address" },
	{ "wait", 0, RS_OPTION_DURATION, AT(fleet.wait_ns), "TIME",
	  "timeout for ranks to join, to get ready, and to finish", RS_SECOND, RS_YEAR_NS,
	  .preset = "60" },
	{ "silence", 0, RS_OPTION_DURATION, AT(fleet.silence_ns), "TIME",
	  "a rank that is silent this long counts as hung", RS_SECOND, RS_YEAR_NS, .preset = "10" },
	{ .heading = "All pairs" },
	{ "rounds", 0, RS_OPTION_INTEGER, AT(fleet.rounds), "N",
	  "stop after so many rounds; 3 find a bad port [every pair]", .min = 1, .max = INT32_MAX },
	{ "cross-rail", 0, RS_OPTION_FLAG, AT(fleet.cross_rail),
	  .help = "also pair ports of different rails" },
	{ "expect-link", 0, RS_OPTION_RATE, AT(fleet.expect_link_bps), "GBPS",
	  "fail a port whose link is slower", .min = 1000, .max = RS_MAX_FLOW_BPS },
	RS_THRESHOLD_OPTIONS(struct fleet_request),
	{ .heading = "Traffic" },
	RS_PACING_OPTIONS,
	RS_LOAD_OPTIONS,
	RS_FLOW_OPTIONS,
	{ 0 },
};

static const struct rs_syntax syntax = {
	"fleet",
	"rocescope fleet --pattern all-pairs|incast|pairs|ring|watch [HOST] [OPTIONS]",
	"Load or watch many hosts at once, under mpirun, srun or torchrun; rank 0 reports on all. "
	"An incast "
	"goes to rank 0, or to `rocescope serve` on HOST. For several rails, start a rank for "
	"each and give -d all, or a list. Without a HOST, -p is the receivers' first port.",
	options,
	.examples = "srun -N 64 --ntasks-per-node 8 -c 4 rocescope fleet --pattern all-pairs -d "
		    "all # Accept a rack\n"
		    "mpirun -H a,b,c --bind-to none rocescope fleet --pattern incast -D 30 # Load "
		    "host a\n"
		    "srun -N 64 --overlap rocescope fleet --pattern watch -D 10min # Watch a "
		    "running job\n",
};

static const char watch_options[] =
	"pattern duration leader leader-port wait silence fail-below interval out "
	"json token-file fail-on-dips ib-dev ib-port sysfs fail-unless-healthy "
	"no-token bind";

static const char all_pairs_options[] = "rounds cross-rail expect-link";
/* A round loads both directions for a set time, and a port that drops out has failed. */
static const char not_for_all_pairs[] =
	"bidirectional iters reconnect remote-dev fail-below fail-on-dips fail-unless-healthy";

static bool takes_option(enum rs_pattern pattern, const char *name)
{
	if (pattern == RS_WATCH)
		return rs_has_word(watch_options, name);
	return !rs_has_word(pattern == RS_ALL_PAIRS ? not_for_all_pairs : all_pairs_options, name);
}

static int check_usage(struct fleet_request *request, const struct rs_arguments *arguments,
		       struct rs_error *err)
{
	const char *name = request->pattern;
	int64_t interval_ns = request->load.session.interval_ns;
	enum rs_pattern pattern = 0;

	if (!name)
		return rs_misused(&syntax, err, "fleet needs --pattern " PATTERNS);
	while (pattern < RS_PATTERNS && strcasecmp(name, rs_pattern_name(pattern)) != 0)
		pattern++;
	if (pattern == RS_PATTERNS)
		return rs_misused(&syntax, err, "--pattern takes " PATTERNS ", not \"%.64s\"",
				  name);
	request->fleet.pattern = pattern;
	if (arguments->operand && pattern != RS_INCAST)
		return rs_misused(&syntax, err,
				  "only an incast takes a HOST such as \"%.64s\"; the launcher "
				  "places the ranks",
				  arguments->operand);
	rs_for_each_option(option, &syntax)
		if (rs_option_given(&syntax, arguments, option->name) &&
		    !takes_option(pattern, option->name))
			return rs_misused(&syntax, err, "--%s is not for fleet --pattern %s",
					  option->name, name);
	if (pattern == RS_ALL_PAIRS && request->load.op &&
	    strcasecmp(request->load.op, "read") == 0)
		return rs_misused(
			&syntax, err,
			"all-pairs tells senders from receivers by --op write or send, not read");
	if (pattern == RS_ALL_PAIRS && !request->load.session.duration_ns)
		request->load.session.duration_ns = ROUND_NS;
	if (pattern == RS_WATCH && interval_ns && interval_ns < RS_MS)
		return rs_misused(&syntax, err, "a watch takes an --interval of 1ms or more");
	return 0;
}

static int complete_config(struct fleet_request *request, const struct rs_arguments *arguments,
			   struct rs_error *err)
{
	struct rs_fleet_config *fleet = &request->fleet;
	/* The load options are checked with a host, and rank 0 has yet to name it. */
	struct rs_arguments with_host = *arguments;

	with_host.operand = "a rank";
	if (check_usage(request, arguments, err) ||
	    rs_finish_load_config(&syntax, &with_host, &request->load, err) ||
	    rs_launch_read(request->leader, &fleet->launch, err) ||
	    (request->bind && rs_launch_set_bind(&fleet->launch, request->bind, err)) ||
	    rs_token_enter_fleet(fleet->launch.secret, err))
		return -err->code;
	fleet->session = request->load.session;
	fleet->session.host = arguments->operand;
	if (!arguments->operand && !rs_option_given(&syntax, arguments, "port"))
		fleet->session.tcp_port = 0;
	if (request->leader_port)
		fleet->launch.tcp_port = request->leader_port;
	fleet->notifier = rs_to_stderr;
	return rs_fleet_check_size(fleet, err);
}

static json_t *open_fleet(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	read.input.path = folder;
	return rs_finish_input_options(&read, err) ? NULL : rs_fleet_open(&read.input, err);
}

/* Names the first flow that fails, and counts the others. A lost rank fails the thresholds too. */
static int check_thresholds(const json_t *report, struct rs_thresholds thresholds,
			    struct rs_error *err)
{
	const json_t *flows = json_object_get(report, "flows"), *flow;
	const json_t *lost = rs_json_get_item(report, "lost_ranks", 0);
	size_t crossed = 0, i;

	json_array_foreach(flows, i, flow) {
		struct rs_error why = { 0 };

		if (!rs_check_figures(rs_json_get_text(flow, "name"), flow, "mean_gbps", thresholds,
				      &why))
			continue;
		if (!why.threshold_crossed || !crossed++)
			*err = why;
		if (!why.threshold_crossed)
			return -err->code;
	}
	if (crossed > 1)
		rs_append(err->cause, sizeof(err->cause), "; %zu of %zu fail", crossed,
			  json_array_size(flows));
	if (crossed)
		return -err->code;
	if (!json_array_size(flows))
		return rs_cross_threshold(err, "--fail-*: there is no flow");
	return lost ? rs_cross_threshold(err, "--fail-*: %s", rs_json_get_text(lost, "text")) : 0;
}

const struct rs_kind rs_fleet_kind = {
	.name = RS_FLEET_KIND,
	.stem = RS_DASHBOARD_STEM,
	.open = open_fleet,
	.print = rs_fleet_print,
	.write_script = rs_fleet_write_script,
	.save_tables = rs_fleet_save_tables,
	.check_thresholds = check_thresholds,
};

static int lead(const struct fleet_request *request, struct rs_error *err)
{
	const char *folder = request->fleet.session.folder;
	const struct rs_show_options show = { RS_WHOLE_INPUT, folder, request->thresholds,
					      request->load.json, NULL };
	struct rs_leader *leader = rs_leader_open(&request->fleet, err);
	bool recorded = false;
	struct rs_error later;
	int ret;

	if (!leader)
		return -err->code;
	ret = rs_leader_run(leader, &recorded, err);
	if (recorded && rs_show_kind(rs_kind_of(folder), folder, &show, &later)) {
		later.bad_input = false;
		if (ret)
			rs_print_error(&later);
		else
			*err = later;
		ret = -err->code;
	}
	rs_leader_close(leader);
	return ret;
}

int rs_command_fleet(int argc, char **argv, struct rs_error *err)
{
	struct fleet_request request = { .load = RS_LOAD_CONFIG_INIT };
	struct rs_session_config *session = &request.fleet.session;
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &request, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (complete_config(&request, &arguments, err))
		return -err->code;
	session->stop = rs_catch_stop_signals();
	if (request.fleet.launch.rank)
		return rs_fleet_follow(&request.fleet, err);
	session->folder = rs_folder_or_default(session->folder);
	return lead(&request, err);
}
