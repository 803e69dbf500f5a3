#include <string.h>
#include <unistd.h>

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

#define AT(field) offsetof(struct fleet_request, field)

static const struct rs_option options[] = {
	{ "pattern", 0, RS_OPTION_TEXT, AT(pattern), "NAME",
	  .help = "incast, pairs, ring or watch" },
	{ "duration", 'D', RS_OPTION_DURATION, AT(load.session.duration_ns), "TIME",
	  "how long to run; without it, until Ctrl-C", RS_MS, RS_YEAR_NS, NULL },
	{ "leader", 0, RS_OPTION_TEXT, AT(leader), "HOST",
	  .help = "rank 0's host, if the launcher does not show it" },
	{ "leader-port", 0, RS_OPTION_INTEGER, AT(leader_port), "N",
	  "rank 0's TCP port; without it, one from 19000 to 19999", 1, UINT16_MAX, NULL },
	{ "bind", 0, RS_OPTION_TEXT, AT(bind), "INTERFACE",
	  .help = "each rank listens only on its address there; or give an address" },
	{ "wait", 0, RS_OPTION_DURATION, AT(fleet.wait_ns), "TIME",
	  "for ranks to join, to get ready, and to finish", RS_SECOND, RS_YEAR_NS, "60" },
	{ "silence", 0, RS_OPTION_DURATION, AT(fleet.silence_ns), "TIME",
	  "a rank that says nothing for so long has hung", RS_SECOND, RS_YEAR_NS, "10" },
	RS_THRESHOLD_OPTIONS(struct fleet_request),
	{ "rate", 0, RS_OPTION_RATE, AT(load.session.flow.rate_bps), "GBPS",
	  "pace each flow at this rate of payload", 1000, RS_MAX_RATE_BPS, NULL },
	RS_LOAD_OPTIONS,
	RS_FLOW_OPTIONS,
	{ 0 },
};

static const struct rs_syntax syntax = {
	"fleet",
	"rocescope fleet --pattern incast|pairs|ring|watch [OPTIONS]\n"
	"       rocescope fleet --pattern incast HOST [OPTIONS]",
	"Load or watch many hosts at once. Start it under mpirun or srun; rank 0 reports on all.\n"
	"An incast goes into rank 0, or into `rocescope serve` on HOST. For several rails, start "
	"a\n"
	"rank for each and give -d all, or a list. Without a HOST, -p is the receivers' first "
	"port.",
	options,
};

static bool applies(const char *option, enum rs_pattern pattern)
{
	static const char *const to_a_watch[] = {
		"pattern",  "duration", "leader",     "leader-port",
		"wait",	    "silence",	"fail-below", "interval",
		"out",	    "json",	"token-file", "fail-on-dips",
		"ib-dev",   "ib-port",	"sysfs",      "fail-unless-healthy",
		"no-token", "bind",
	};

	for (size_t i = 0; i < RS_COUNT_OF(to_a_watch); i++)
		if (strcmp(option, to_a_watch[i]) == 0)
			return true;
	return pattern != RS_WATCH;
}

static int check_usage(struct fleet_request *request, const struct rs_arguments *arguments,
		       struct rs_error *err)
{
	const char *name = request->pattern;
	int64_t interval_ns = request->load.session.interval_ns;
	enum rs_pattern pattern = 0;

	if (!name)
		return rs_misused(&syntax, err,
				  "fleet needs --pattern incast, pairs, ring or watch");
	while (pattern < RS_PATTERNS && strcasecmp(name, rs_pattern_name(pattern)) != 0)
		pattern++;
	if (pattern == RS_PATTERNS)
		return rs_misused(&syntax, err,
				  "--pattern takes incast, pairs, ring or watch, not \"%.64s\"",
				  name);
	request->fleet.pattern = pattern;
	if (arguments->operand && pattern != RS_INCAST)
		return rs_misused(&syntax, err,
				  "only an incast takes a HOST such as \"%.64s\"; the launcher "
				  "places the ranks",
				  arguments->operand);
	for (const struct rs_option *option = options; option->name; option++)
		if (rs_option_given(&syntax, arguments, option->name) &&
		    !applies(option->name, pattern))
			return rs_misused(&syntax, err, "--%s is not for fleet --pattern %s",
					  option->name, name);
	if (pattern == RS_WATCH && interval_ns && interval_ns < RS_MS)
		return rs_misused(&syntax, err, "a watch takes an --interval of 1ms or more");
	return 0;
}

static int settle(struct fleet_request *request, const struct rs_arguments *arguments,
		  struct rs_error *err)
{
	struct rs_fleet_config *fleet = &request->fleet;
	/* The checks of a load want a host, and rank 0 has yet to name it. */
	struct rs_arguments with_host = *arguments;

	with_host.operand = "a rank";
	if (check_usage(request, arguments, err) ||
	    rs_settle_load_config(&syntax, &with_host, &request->load, err) ||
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
	return rs_settle_input(&read, err) ? NULL : rs_fleet_open(&read.input, err);
}

/* Names the first flow that fails, and counts the others. A lost rank crosses the gates too. */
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
					      request->load.json };
	struct rs_leader *leader = rs_leader_open(&request->fleet, err);
	bool recorded = false;
	struct rs_error later;
	int ret;

	if (!leader)
		return -err->code;
	ret = rs_leader_run(leader, &recorded, err);
	if (recorded && rs_show_kind(&rs_fleet_kind, folder, &show, &later)) {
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
	struct rs_path folder = { "" };
	int ret = rs_options_parse(&syntax, argc, argv, &request, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (settle(&request, &arguments, err))
		return -err->code;
	session->stop = rs_catch_stop_signals();
	if (request.fleet.launch.rank)
		return rs_fleet_follow(&request.fleet, err);
	if (!session->folder) {
		folder = rs_make_default_folder();
		session->folder = folder.text;
	}
	ret = lead(&request, err);
	/* Removes it only if it is still empty, because the run never began. */
	if (ret && folder.text[0])
		rmdir(folder.text);
	return ret;
}
