/* The `doctor` command: options, self-test and exit status. */
#include "doctor/doctor.h"

#include <errno.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"
#include "commands.h"
#include "control/protocol.h"
#include "control/token.h"
#include "doctor/text.h"
#include "record/format.h"
#include "selftest/selftest.h"

struct doctor_options {
	struct rs_doctor_config config;
	const char *remote_dev, *fail_on;
	struct rs_token_options token;
	bool json, self_test;
	struct rs_session_config session; /* Of the self-test. */

	char remote_device[RS_DEVICE_NAME_SIZE];
	size_t failing; /* How many severities, from the most severe, give status 3. */
};

#define AT(field) offsetof(struct doctor_options, field)

static const struct rs_option options[] = {
	{ .heading = "Devices and connection" },
	{ "ib-dev", 'd', RS_OPTION_TEXT, AT(config.local.device), "DEVICE",
	  .help = "this host's RDMA device [all]" },
	{ "ib-port", 'i', RS_OPTION_INTEGER, AT(config.local.port), "N", "the device's port",
	  .min = 1, .max = UINT8_MAX },
	{ "gid-index", 'x', RS_OPTION_INTEGER, AT(config.local.gid_index), "N",
	  "the port's GID [the one that `run` would use]", .min = 0, .max = UINT8_MAX },
	{ "remote-dev", 0, RS_OPTION_TEXT, AT(remote_dev), "DEV[/N]",
	  .help = "the remote device [paired by subnet, then by name]" },
	{ "port", 'p', RS_OPTION_INTEGER, AT(config.tcp_port), "N", "the server's TCP port", 1,
	  UINT16_MAX, .preset = RS_DEFAULT_PORT },
	{ "token-file", 0, RS_OPTION_TEXT, AT(token.file), "FILE",
	  .help = "the server's token [$" RS_TOKEN_VARIABLE ", or ~/.config/rocescope/token]" },
	{ "no-token", 0, RS_OPTION_FLAG, AT(token.none), .help = "use no token" },
	{ "sysfs", 0, RS_OPTION_TEXT, AT(config.sysfs), "ROOT",
	  .help = "check this copy of /sys, not this machine" },
	{ .heading = "Output" },
	{ "fail-on", 0, RS_OPTION_TEXT, AT(fail_on), "LEVEL",
	  .help = "exit with 3 on a finding this severe: error, warning or note" },
	{ "json", 0, RS_OPTION_FLAG, AT(json), .help = "print JSON" },
	{ .heading = "Self-test" },
	{ "self-test", 0, RS_OPTION_FLAG, AT(self_test),
	  .help = "then load the link to HOST, and check rocescope against the NICs" },
	{ "duration", 'D', RS_OPTION_DURATION, AT(session.duration_ns), "TIME",
	  "length of the whole self-test", RS_SECOND, 3600 * RS_SECOND, .preset = "60" },
	{ "out", 0, RS_OPTION_TEXT, AT(session.folder), "DIR",
	  .help = "where to save the self-test [rocescope-DATE-TIME]" },
	{ "tos", 0, RS_OPTION_INTEGER, AT(session.flow.tos), "N",
	  "the self-test's ToS byte [the host's own]", .min = 0, .max = RS_MAX_TOS },
	{ "qp-timeout", 'u', RS_OPTION_INTEGER, AT(session.flow.ack_timeout), "N",
	  "the self-test's ACK timeout, 4.096 us x 2^N; 0 is none", 0, RS_MAX_ACK_TIMEOUT,
	  .preset = "14" },
	{ "force", 0, RS_OPTION_FLAG, AT(session.force),
	  .help = "load a port even if others use it" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"doctor",
	"rocescope doctor [HOST] [OPTIONS]",
	"Find what will break or slow a run, and print the command that fixes it. Nothing is "
	"changed. With a HOST that runs `rocescope serve`, check it and the path to it too.",
	options,
	.examples = "rocescope doctor # Check this host\n"
		    "rocescope doctor node2 --fail-on warning # Check both hosts, in a script\n",
};

static int check_self_test(const struct doctor_options *chosen,
			   const struct rs_arguments *arguments, struct rs_error *err)
{
	static const char *const own[] = { "duration", "out", "tos", "qp-timeout", "force" };

	for (size_t i = 0; !chosen->self_test && i < RS_COUNT_OF(own); i++)
		if (rs_option_given(&syntax, arguments, own[i]))
			return rs_misused(&syntax, err, "--%s is for --self-test only", own[i]);
	if (chosen->self_test && !chosen->config.host)
		return rs_misused(&syntax, err, "--self-test needs a HOST");
	return chosen->session.folder ? rs_check_folder_is_free(chosen->session.folder, err) : 0;
}

static int complete_config(struct doctor_options *chosen, struct rs_error *err)
{
	chosen->config.local.device = rs_device_unless_all(chosen->config.local.device);
	for (enum rs_severity level = RS_ERROR; chosen->fail_on && level < RS_SEVERITIES; level++)
		if (strcasecmp(chosen->fail_on, rs_severity_name(level)) == 0)
			chosen->failing = level + 1;
	if (chosen->fail_on && !chosen->failing)
		return rs_misused(&syntax, err,
				  "--fail-on takes error, warning or note, not \"%.64s\"",
				  chosen->fail_on);
	if (chosen->remote_dev && !chosen->config.host)
		return rs_misused(&syntax, err, "--remote-dev needs a HOST");
	if ((chosen->remote_dev &&
	     rs_parse_remote_dev(&syntax, chosen->remote_dev, chosen->remote_device,
				 &chosen->config.remote, err)) ||
	    (chosen->config.host && rs_token_load(&chosen->token, err)))
		return -err->code;
	rs_token_warn(&rs_to_stderr);
	return rs_check_sysfs(chosen->config.sysfs, err);
}

static void print_text(FILE *out, const void *report)
{
	rs_print_doctor(out, report);
}

/* Adds to @report, and saves it. */
static int self_test(const struct doctor_options *chosen, json_t *report, struct rs_error *err)
{
	const char *folder = rs_folder_or_default(chosen->session.folder);
	struct rs_steps_config config = { chosen->session, NULL, rs_to_stderr };
	struct rs_session_config *session = &config.session;
	json_t *result;
	int ret;

	session->folder = folder;
	session->host = chosen->config.host;
	session->tcp_port = chosen->config.tcp_port;
	session->token_file = chosen->token.file;
	session->local = chosen->config.local;
	session->remote = chosen->config.remote;
	session->sysfs = chosen->config.sysfs;
	ret = rs_self_test(&config, &result, err);
	if (!result)
		return ret;
	json_object_set_new(report, "self_test", result);
	if (rs_json_save(rs_path("%s/" RS_REPORT_FILE, folder).text, report, err) ||
	    rs_replace_file(rs_path("%s/" RS_REPORT_TEXT_FILE, folder).text, print_text, report,
			    err))
		return -err->code;
	rs_notify(&rs_to_stderr, "saved in %s; the report to share is " RS_REPORT_TEXT_FILE,
		  folder);
	return ret;
}

static int conclude(const json_t *report, size_t failing, struct rs_error *err)
{
	const json_t *test = json_object_get(report, "self_test");
	const json_t *server = json_object_get(report, "server");
	size_t count = 0;

	if (json_object_get(server, "why"))
		return rs_fail(err, EHOSTUNREACH, rs_json_get_text(server, "remedy"), "%s",
			       rs_json_get_text(server, "why"));
	if (rs_has_finding(report, "local", "no-device"))
		return rs_fail(err, ENODEV,
			       "load the NIC's RDMA driver. With no NIC, try `rocescope run --sim "
			       "clock-mismatch`",
			       "no RDMA device found");
	for (enum rs_severity level = RS_ERROR; level < failing; level++)
		count += rs_count_findings(report, level);
	count += failing > RS_ERROR ? rs_count_checks(test, "failed") : 0;
	count += failing > RS_NOTE ? rs_count_checks(test, "note") : 0;
	return count ? rs_cross_threshold(err, "--fail-on: %zu finding%s that severe", count,
					  count == 1 ? " is" : "s are")
		     : 0;
}

int rs_command_doctor(int argc, char **argv, struct rs_error *err)
{
	const struct rs_port_filter any = { .port = RS_ANY, .gid_index = RS_ANY };
	struct doctor_options chosen = {
		.config = { .local = any, .remote = any },
		.session.flow = { .qps = 1,
				  .depth = RS_MAX_DEPTH,
				  .auto_depth = true,
				  .tos = RS_ANY,
				  .probe = true },
	};
	struct rs_arguments arguments;
	json_t *report;
	int ret = rs_options_parse(&syntax, argc, argv, &chosen, &arguments, err);

	if (ret || arguments.help)
		return ret;
	chosen.config.host = arguments.operand;
	if (check_self_test(&chosen, &arguments, err) || complete_config(&chosen, err))
		return -err->code;
	if (chosen.self_test)
		chosen.session.stop = rs_catch_stop_signals();
	report = rs_examine(&chosen.config, err);
	if (!report)
		return -err->code;
	rs_judge(report);
	if (chosen.self_test)
		ret = self_test(&chosen, report, err);
	if (chosen.json)
		rs_json_print(stdout, report);
	else
		rs_print_doctor(stdout, report);
	if (!ret)
		ret = conclude(report, chosen.failing, err);
	json_decref(report);
	return ret;
}
