/* The `serve` command: options and log lines. */
#include "base/clock.h"
#include "commands.h"
#include "control/protocol.h"
#include "control/token.h"
#include "flow/flow.h"
#include "memory/gpu.h"
#include "perftest_output.h"
#include "perftest_translate.h"
#include "serve/server.h"

struct request {
	struct rs_server_config config;
	struct rs_token_options token;
	struct rs_perftest_output extras;
	const char *gpu;
};

#define AT(field) offsetof(struct request, config.field)
/* Far beyond any host. */
#define MAX_BYTES (INT64_C(1) << 50)

enum { MAX_CLIENTS = 65536, MAX_QPS = 1 << 24, MAX_THREADS = 65536 };

static const struct rs_option options[] = {
	{ .heading = "Devices and connection" },
	{ "port", 'p', RS_OPTION_INTEGER, AT(tcp_port), "N", "TCP port; 0 takes any that is free",
	  0, UINT16_MAX, .preset = RS_DEFAULT_PORT },
	{ "bind", 0, RS_OPTION_TEXT, AT(bind), "ADDRESS", .help = "listen on this address only" },
	{ "ib-dev", 'd', RS_OPTION_TEXT, AT(filter.device), "DEVICE",
	  .help = "offer this device only" },
	{ "ib-port", 'i', RS_OPTION_INTEGER, AT(filter.port), "N", "offer this port only", .min = 1,
	  .max = UINT8_MAX },
	{ "gid-index", 'x', RS_OPTION_INTEGER, AT(filter.gid_index), "N", "offer this GID only",
	  .min = 0, .max = UINT8_MAX },
	{ .heading = "Recording" },
	{ "sysfs", 0, RS_OPTION_TEXT, AT(sysfs), "ROOT",
	  .help = "read counters from this tree, not from /sys and netlink" },
	{ "no-counters", 0, RS_OPTION_FLAG, AT(no_counters), .help = "read no counters" },
	{ "capture", 0, RS_OPTION_MAYBE_TEXT, AT(capture), "DEVICE",
	  .help = "count the packets of each run here too; nothing is saved" },
	{ .heading = "Clients" },
	{ "once", 0, RS_OPTION_FLAG, AT(once), .help = "exit after one client command" },
	{ "wait-for-ports", 0, RS_OPTION_FLAG, AT(wait_for_ports),
	  .help = "start even if no port is up yet" },
	{ "patience", 0, RS_OPTION_DURATION, AT(timeout_ns), "TIME",
	  "timeout for a stalled client [60 s]", .min = RS_SECOND, .max = RS_YEAR_NS },
	{ "token-file", 0, RS_OPTION_TEXT, offsetof(struct request, token.file), "FILE",
	  .help = "the clients' token [$" RS_TOKEN_VARIABLE ", or ~/.config/rocescope/token]" },
	{ "no-token", 0, RS_OPTION_FLAG, offsetof(struct request, token.none),
	  .help = "serve anyone who reaches the TCP port" },
	{ "gpu", 0, RS_OPTION_TEXT, offsetof(struct request, gpu), "N|nearest",
	  .help = "let clients use this GPU's memory, or that of the one nearest their NIC" },
	{ "gpu-dmabuf", 0, RS_OPTION_FLAG, AT(gpu_dmabuf),
	  .help = "refuse a run if GPU memory cannot be registered by dma-buf" },
	{ .heading = "Resource limits" },
	{ "max-clients", 0, RS_OPTION_INTEGER, AT(caps.clients), "N", "clients at once [2048]",
	  .min = 1, .max = MAX_CLIENTS },
	{ "max-message", 0, RS_OPTION_SIZE, AT(caps.message_bytes), "SIZE",
	  "largest -s of a client [1G]", .min = 1, .max = RS_MAX_SIZE_BYTES },
	{ "max-qps", 0, RS_OPTION_INTEGER, AT(caps.total.qps), "N", "QPs of all clients [65536]",
	  .min = 1, .max = MAX_QPS },
	{ "max-memory", 0, RS_OPTION_SIZE, AT(caps.total.memory_bytes), "SIZE",
	  "memory registered for all clients [half of this host's]", .min = 1, .max = MAX_BYTES },
	{ "max-gpu-memory", 0, RS_OPTION_SIZE, AT(caps.total.gpu_bytes), "SIZE",
	  "GPU memory of all clients; each counts 512M more than its buffer [16G]", .min = 1,
	  .max = MAX_BYTES },
	{ "max-threads", 0, RS_OPTION_INTEGER, AT(caps.total.threads), "N",
	  "polling threads of all clients [256]", .min = 1, .max = MAX_THREADS },
	{ "max-client-qps", 0, RS_OPTION_INTEGER, AT(caps.each.qps), "N",
	  "QPs of one client [1024]", .min = 1, .max = RS_MAX_QPS },
	{ "max-client-memory", 0, RS_OPTION_SIZE, AT(caps.each.memory_bytes), "SIZE",
	  "memory registered for one client [16G]", .min = 1, .max = MAX_BYTES },
	{ "max-client-threads", 0, RS_OPTION_INTEGER, AT(caps.each.threads), "N",
	  "polling threads of one client [64]", .min = 1, .max = RS_MAX_THREADS },
	RS_EXTRA_OPTIONS(struct request),
	RS_EXTRA_RATE_OPTIONS(struct request),
	{ 0 },
};

static const struct rs_syntax syntax = {
	"serve",
	"rocescope serve [OPTIONS]",
	"Accept tests from other hosts until Ctrl-C. Each client sends its own settings, and gets "
	"this host's counters back.",
	options,
	"rocescope serve # Offer all devices\n"
	"rocescope serve -d mlx5_0 --once # Offer one device to one client\n",
	rs_translate_server,
	&rs_run_syntax,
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
	request.extras.style.full = arguments.as_perftest;
	if (rs_check_sysfs(config->sysfs, err) ||
	    rs_parse_gpu_options(&syntax, request.gpu, config->gpu_dmabuf, &config->gpu, err) ||
	    (config->gpu && rs_gpu_check(config->gpu, config->sysfs, err)) ||
	    rs_token_load(&request.token, err) ||
	    rs_perftest_output_begin(&request.extras, "bandwidth message_rate latency", err))
		return -err->code;
	config->table_printer = rs_perftest_output_printer(&request.extras);
	config->gpu_unasked = arguments.as_perftest;
	config->load_without_token =
		arguments.as_perftest && !request.token.none && !rs_token_is_required();
	config->filter.device = rs_device_unless_all(config->filter.device);
	config->stop = rs_catch_stop_signals();
	return rs_serve(config, err);
}
