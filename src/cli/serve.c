#include "base/clock.h"
#include "commands.h"
#include "control/protocol.h"
#include "control/server.h"

#define AT(field) offsetof(struct rs_server_config, field)

static const struct rs_option options[] = {
	{ "port", 'p', RS_OPTION_INTEGER, AT(tcp_port), "N", "TCP port; 0 takes any that is free",
	  0, UINT16_MAX, RS_DEFAULT_PORT },
	{ "bind", 0, RS_OPTION_TEXT, AT(bind), "ADDRESS", .help = "listen on this address only" },
	{ "ib-dev", 'd', RS_OPTION_TEXT, AT(filter.device), "DEVICE",
	  .help = "offer this device only" },
	{ "ib-port", 'i', RS_OPTION_INTEGER, AT(filter.port), "N", "offer this port of it only", 1,
	  UINT8_MAX, NULL },
	{ "gid-index", 'x', RS_OPTION_INTEGER, AT(filter.gid_index), "N", "offer this GID only", 0,
	  UINT8_MAX, NULL },
	{ "sysfs", 0, RS_OPTION_TEXT, AT(sysfs), "ROOT",
	  .help = "read counters from this tree, not from /sys and netlink" },
	{ "no-counters", 0, RS_OPTION_FLAG, AT(no_counters), .help = "read no counters" },
	{ "capture", 0, RS_OPTION_MAYBE_TEXT, AT(capture), "DEVICE",
	  .help = "count the packets of each run here too; nothing is saved" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"serve",
	"rocescope serve [OPTIONS]",
	"Be the far end of `rocescope run`, for any number of runs, until Ctrl-C.\n"
	"Each client sends its own settings, and gets this host's counters back.",
	options,
};

static void log_line(void *context, const char *text)
{
	(void)context;
	fprintf(stderr, "%.19sZ %s\n", rs_format_utc(rs_utc_now_ns()).text, text);
}

int rs_command_serve(int argc, char **argv, struct rs_error *err)
{
	struct rs_server_config config = {
		.filter = { .port = RS_ANY, .gid_index = RS_ANY },
		.notifier = { .say = log_line },
	};
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (arguments.operand)
		return rs_misused(&syntax, err, "serve takes no host: that is for `rocescope run`");
	config.stop = rs_catch_stop_signals();
	ret = rs_check_sysfs(config.sysfs, err);
	return ret ? ret : rs_serve(&config, err);
}
