#include "base/clock.h"
#include "commands.h"
#include "control/protocol.h"
#include "control/token.h"
#include "flow/flow.h"
#include "serve/server.h"

struct request {
	struct rs_server_config config;
	struct rs_token_options token;
};

#define AT(field) offsetof(struct request, config.field)
/* Far beyond any host. */
#define MAX_BYTES (INT64_C(1) << 50)

enum { MAX_CLIENTS = 65536, MAX_QPS = 1 << 24, MAX_THREADS = 65536 };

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
	{ "once", 0, RS_OPTION_FLAG, AT(once), .help = "exit after one client command" },
	{ "wait-for-ports", 0, RS_OPTION_FLAG, AT(wait_for_ports),
	  .help = "start even if no port is up yet" },
	{ "patience", 0, RS_OPTION_DURATION, AT(timeout_ns), "TIME",
	  "with a client that stalls; 60 s by default", RS_SECOND, RS_YEAR_NS, NULL },
	{ "token-file", 0, RS_OPTION_TEXT, offsetof(struct request, token.file), "FILE",
	  .help = "the token that clients need; without it $" RS_TOKEN_VARIABLE
		  ", or one made in ~/.config/rocescope" },
	{ "no-token", 0, RS_OPTION_FLAG, offsetof(struct request, token.none),
	  .help = "serve anyone who reaches the TCP port" },
	{ "max-clients", 0, RS_OPTION_INTEGER, AT(caps.clients), "N", "at once; 2048 by default", 1,
	  MAX_CLIENTS, NULL },
	{ "max-message", 0, RS_OPTION_SIZE, AT(caps.message_bytes), "SIZE",
	  "a client's -s; 1G by default", 1, RS_MAX_SIZE_BYTES, NULL },
	{ "max-qps", 0, RS_OPTION_INTEGER, AT(caps.total.qps), "N",
	  "of all clients; 65536 by default", 1, MAX_QPS, NULL },
	{ "max-memory", 0, RS_OPTION_SIZE, AT(caps.total.memory_bytes), "SIZE",
	  "registered for all clients; half of this host's by default", 1, MAX_BYTES, NULL },
	{ "max-threads", 0, RS_OPTION_INTEGER, AT(caps.total.threads), "N",
	  "spinning for all clients; 256 by default", 1, MAX_THREADS, NULL },
	{ "max-client-qps", 0, RS_OPTION_INTEGER, AT(caps.each.qps), "N",
	  "of one client; 1024 by default", 1, RS_MAX_QPS, NULL },
	{ "max-client-memory", 0, RS_OPTION_SIZE, AT(caps.each.memory_bytes), "SIZE",
	  "registered for one client; 16G by default", 1, MAX_BYTES, NULL },
	{ "max-client-threads", 0, RS_OPTION_INTEGER, AT(caps.each.threads), "N",
	  "spinning for one client; 64 by default", 1, RS_MAX_THREADS, NULL },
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
	struct request request = {
		.config.filter = { .port = RS_ANY, .gid_index = RS_ANY },
		.config.notifier = { .say = log_line },
	};
	struct rs_server_config *config = &request.config;
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &request, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (arguments.operand)
		return rs_misused(&syntax, err, "serve takes no host: that is for `rocescope run`");
	if (rs_check_sysfs(config->sysfs, err) || rs_token_load(&request.token, err))
		return -err->code;
	config->load_without_token =
		arguments.as_perftest && !request.token.none && !rs_token_is_required();
	config->filter.device = rs_device_unless_all(config->filter.device);
	config->stop = rs_catch_stop_signals();
	return rs_serve(config, err);
}
