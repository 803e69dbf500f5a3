#include "load_options.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "base/units.h"

static void warn_if_given(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
			  const char *option)
{
	if (rs_option_given(syntax, arguments, option))
		fprintf(stderr, "rocescope: --%s has no effect on the simulator\n", option);
}

static void warn_of_unsimulated(const struct rs_syntax *syntax,
				const struct rs_arguments *arguments)
{
	static const char *const options[] = { "ib-dev", "ib-port",  "gid-index", "remote-dev",
					       "port",	 "sysfs",    "capture",	  "force",
					       "dlid",	 "reconnect" };

	for (size_t i = 0; i < RS_COUNT_OF(options); i++)
		warn_if_given(syntax, arguments, options[i]);
	for (const struct rs_flow_setting *setting = rs_flow_settings; setting->key; setting++)
		if (setting->option && !setting->simulated)
			warn_if_given(syntax, arguments, setting->option);
}

static int check_usage(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
		       const struct rs_load_config *config, struct rs_error *err)
{
	const struct rs_session_config *session = &config->session;

	if (!session->host == !config->scenario_name)
		return rs_misused(syntax, err, "%s needs either a HOST or --sim SCENARIO",
				  syntax->command);
	if (session->host && config->changes)
		return rs_misused(syntax, err, "--set is for --sim only");
	if (session->flow.mtu_bytes && !rs_is_mtu(session->flow.mtu_bytes))
		return rs_misused(syntax, err,
				  "-m takes 256, 512, 1024, 2048 or 4096, not %" PRId64,
				  session->flow.mtu_bytes);
	if (session->reconnect && (session->flow.messages || session->capture || config->all_sizes))
		return rs_misused(syntax, err, "--reconnect does not go with -n, -a or --capture");
	if (session->interval_ns % RS_US || session->duration_ns % RS_US)
		return rs_misused(syntax, err, "--interval and -D take whole microseconds");
	if (config->scenario_name)
		warn_of_unsimulated(syntax, arguments);
	return rs_check_sysfs(session->sysfs, err);
}

static int parse_flow(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
		      struct rs_load_config *config, struct rs_error *err)
{
	struct rs_session_config *session = &config->session;
	struct rs_flow *flow = &session->flow;

	if (config->transport && !rs_parse_transport(config->transport, &flow->transport))
		return rs_misused(syntax, err, "-c takes RC, UC or UD, not \"%.64s\"",
				  config->transport);
	if (flow->transport == RS_UD)
		flow->op = RS_SEND;
	if (config->op && !rs_parse_op(config->op, &flow->op))
		return rs_misused(syntax, err, "--op takes write, read or send, not \"%.64s\"",
				  config->op);
	if (config->dlid && strcasecmp(config->dlid, "all") == 0)
		flow->path = RS_ALL_PATHS;
	else if (config->dlid && (!rs_parse_integer(config->dlid, &session->dlid) ||
				  session->dlid < 1 || session->dlid > RS_MAX_UNICAST_LID))
		return rs_misused(syntax, err,
				  "--dlid takes all, or a LID from 1 to %d, not \"%.64s\"",
				  RS_MAX_UNICAST_LID, config->dlid);
	if (flow->threads > 1 && !rs_option_given(syntax, arguments, "qp"))
		flow->qps = flow->threads;
	flow->auto_depth = !flow->depth && !arguments->as_perftest;
	if (!flow->depth)
		flow->depth =
			flow->auto_depth ? RS_MAX_DEPTH : MAX(RS_PERFTEST_DEPTH, flow->post_list);
	return rs_flow_check(flow, err);
}

int rs_finish_load_config(const struct rs_syntax *syntax, const struct rs_arguments *arguments,
			  struct rs_load_config *config, struct rs_error *err)
{
	struct rs_session_config *session = &config->session;

	session->host = arguments->operand;
	session->flow.probe = !config->no_probe;
	if (check_usage(syntax, arguments, config, err) ||
	    parse_flow(syntax, arguments, config, err) ||
	    (config->remote_dev && !strpbrk(config->remote_dev, ", ") &&
	     rs_parse_remote_dev(syntax, config->remote_dev, config->remote_device,
				 &session->remote, err)))
		return -err->code;
	/* A list is for rails, which read it themselves. For one port it must match no device. */
	if (config->remote_dev && !session->remote.device)
		session->remote.device = config->remote_dev;
	if (!config->scenario_name) {
		if (rs_token_load(&config->token, err))
			return -err->code;
		session->token_file = config->token.file;
		rs_token_warn(&rs_to_stderr);
		return 0;
	}
	if (session->flow.op != RS_WRITE || rs_flow_needs_server(&session->flow) ||
	    session->flow.messages)
		return rs_refuse(err, "leave out --op, -c, -b and -n, or give a HOST",
				 "the simulator has only RC WRITE, one way, for a set time");
	/* Its keys are all read even if they fit together only after --set. */
	rs_scenario_load(config->scenario_name, NULL, &config->named_scenario,
			 &(struct rs_error){ 0 });
	if (rs_scenario_load(config->scenario_name, config->changes, &config->scenario, err))
		return -err->code;
	if (rs_option_given(syntax, arguments, "size"))
		config->scenario.size_bytes = (double)session->flow.size_bytes;
	if (rs_option_given(syntax, arguments, "tx-depth"))
		config->scenario.depth = (double)session->flow.depth;
	if (rs_option_given(syntax, arguments, "qp"))
		config->scenario.qps = (double)session->flow.qps;
	if (rs_option_given(syntax, arguments, "tos"))
		config->scenario.tos = (double)session->flow.tos;
	if (session->flow.mtu_bytes)
		config->scenario.mtu_bytes = (double)session->flow.mtu_bytes;
	return 0;
}

struct rs_simulation rs_simulation_of(const struct rs_load_config *config)
{
	const struct rs_session_config *session = &config->session;

	return (struct rs_simulation){
		.folder = session->folder,
		.name = config->scenario_name,
		.scenario = &config->scenario,
		.named = &config->named_scenario,
		.flow = session->flow,
		.seed = config->seed,
		.interval_ns = rs_first_interval_ns(session),
		.duration_ns = session->duration_ns,
		.max_bytes = session->max_bytes,
		.no_counters = session->no_counters,
		.no_probe = config->no_probe,
		.stop = session->stop,
	};
}
