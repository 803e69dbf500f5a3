/* The `latency` command: options, recording and report. */

#include "latency/ping_thread.h"
#include "latency/report.h"
#include "latency/slice.h"
#include "load_options.h"
#include "perftest_output.h"
#include "perftest_translate.h"
#include "run_kinds.h"

#define DEFAULT_DURATION_NS (5 * RS_SECOND)
#define DEFAULT_DURATION_PER_SIZE_NS (500 * RS_MS)

struct latency_config {
	struct rs_load_config load;
	int64_t timeout_ns;
	struct rs_perftest_output extras;
};

enum { DEFAULT_SIZE_BYTES = 2 };

#define AT(field) offsetof(struct latency_config, field)

static const struct rs_option options[] = {
	{ .heading = "Traffic" },
	{ "op", 0, RS_OPTION_TEXT, AT(load.op), "send|write|read", .help = "the operation [send]" },
	{ "duration", 'D', RS_OPTION_DURATION, AT(load.session.duration_ns), "TIME",
	  "how long to run [5 s; with -a, 0.5 s a size; with -n, no limit]", .min = RS_MS,
	  .max = RS_YEAR_NS },
	{ "iters", 'n', RS_OPTION_INTEGER, AT(load.session.flow.messages), "N",
	  "end after this many pings from each host, not counting warm-up", .min = 1,
	  .max = RS_MAX_MESSAGES },
	{ "size", 's', RS_OPTION_SIZE, AT(load.session.flow.size_bytes), "BYTES",
	  "size of a ping, and of its answer [2]", .min = 1, .max = RS_MAX_SIZE_BYTES },
	{ "all", 'a', RS_OPTION_FLAG, AT(load.all_sizes),
	  .help = "sweep the sizes from 2 B to 8 MiB, or to -s; on UD, to the MTU" },
	{ "connection", 'c', RS_OPTION_TEXT, AT(load.transport), "RC|UC|UD",
	  .help = "the transport [RC]" },
	{ "interval", 0, RS_OPTION_DURATION, AT(load.session.interval_ns), "TIME",
	  "length of a row, and how often counters are read", RS_MIN_PING_INTERVAL_NS,
	  RS_MAX_PING_INTERVAL_NS, .preset = "100ms" },
	{ "ping-timeout", 0, RS_OPTION_DURATION, AT(timeout_ns), "TIME",
	  "on UC and UD, the time until a ping counts as lost [0.5 s, and more for a large one]",
	  .min = RS_MIN_PING_TIMEOUT_NS, .max = RS_MAX_PING_TIMEOUT_NS },
	RS_REQUEST_SETTINGS(RS_SETTING_OPTION) /* -I and -o */
	RS_LINK_OPTIONS,
	RS_PATH_OPTIONS,
	RS_EXTRA_OPTIONS(struct latency_config),
	{ 0 },
};

static const struct rs_syntax syntax = {
	"latency",
	"rocescope latency HOST [OPTIONS]",
	"Exchange pings with `rocescope serve` on HOST, starting from each host in turn, and "
	"attribute each outlier to a cause. As in perftest, the latency is half the round trip of "
	"a SEND or WRITE and its reply, and the whole round trip of a READ.",
	options,
	.examples = "rocescope latency node2 -D 60 # Measure for a minute\n"
		    "rocescope latency node2 -a # Measure every message size\n"
		    "rocescope latency node2 --op write # Measure what ib_write_lat does\n",
	.translate = rs_translate_latency,
};

static json_t *open_report(const char *folder, struct rs_input_options read, struct rs_error *err)
{
	if (!rs_has_window(&read))
		return rs_latency_report(folder, err);
	rs_refuse(err, "leave them out; " RS_LATENCY_FILE " has the figures of each interval",
		  "%s holds a latency run, whose percentiles cannot be cut by --from and --to",
		  folder);
	return NULL;
}

const struct rs_kind rs_latency_kind = {
	.name = RS_LATENCY_KIND,
	.stem = "latency",
	.open = open_report,
	.print = rs_latency_print,
	.write_script = rs_latency_write_script,
	.save_tables = rs_latency_save_tables,
};

static int complete_config(const struct rs_arguments *arguments, struct latency_config *config,
			   struct rs_error *err)
{
	struct rs_load_config *load = &config->load;
	struct rs_flow *flow = &load->session.flow;

	if (!arguments->operand)
		return rs_misused(&syntax, err, "latency needs a HOST that runs `rocescope serve`");
	load->no_probe = true;
	flow->op = RS_SEND;
	flow->auto_inline = !rs_option_given(&syntax, arguments, "inline-size");
	flow->qps = flow->depth = 1;
	if (!flow->size_bytes && !load->all_sizes)
		flow->size_bytes = DEFAULT_SIZE_BYTES;
	if (!load->session.duration_ns && !flow->messages)
		load->session.duration_ns =
			load->all_sizes ? DEFAULT_DURATION_PER_SIZE_NS : DEFAULT_DURATION_NS;
	if (rs_finish_load_config(&syntax, arguments, load, err) || rs_pinger_check(flow, err))
		return -err->code;
	if (flow->path == RS_ALL_PATHS)
		return rs_misused(&syntax, err, "pings take one path: give --dlid one LID");
	if (config->timeout_ns && !rs_flow_is_lossy(flow))
		return rs_misused(
			&syntax, err,
			"--ping-timeout is for UC and UD; on RC, -u sets the retry timeout");
	return 0;
}

static int record_and_report(struct latency_config *config, struct rs_error *err)
{
	const struct rs_load_config *load = &config->load;
	const struct rs_latency_config run = { load->session, config->timeout_ns };
	const char *folder = load->session.folder;
	const struct rs_show_options show = { RS_WHOLE_INPUT, folder, .json = load->json,
					      .extras = load->extras };
	struct rs_latency_live live;
	const struct rs_latency_listener listener = rs_latency_live_start(&live, stderr);
	struct rs_latency_outcome outcome;
	struct rs_error later;
	int ret = rs_check_folder_is_free(folder, err);

	if (ret)
		return ret;
	ret = (load->all_sizes ? rs_latency_sweep : rs_latency_run)(&run, &listener, &outcome, err);
	rs_latency_live_end(&live);
	config->extras.cpu_after = rs_read_cpu();
	if (!outcome.recorded)
		return ret;
	if (rs_show_kind(&rs_latency_kind, folder, &show, ret ? &later : err) && !ret) {
		err->bad_input = false;
		return -err->code;
	}
	return ret;
}

int rs_command_latency(int argc, char **argv, struct rs_error *err)
{
	struct latency_config config = { .load = RS_LOAD_CONFIG_INIT };
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	config.load.extras = &config.extras;
	config.extras.timed = config.load.session.duration_ns != 0;
	if (complete_config(&arguments, &config, err) ||
	    rs_perftest_output_begin_client(&config.extras, "latency", arguments.as_perftest,
					    &config.load, err))
		return -err->code;
	ret = record_and_report(&config, err);
	return rs_perftest_output_finish(&config.extras, &config.load, ret, err);
}
