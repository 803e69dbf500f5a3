#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "commands.h"
#include "control/protocol.h"
#include "record/format.h"
#include "record/session.h"
#include "report/live.h"
#include "report/metrics.h"
#include "sim/simulate.h"

struct run_config {
	struct rs_session_config session;
	const char *remote_dev, *scenario, *changes, *prometheus;
	int64_t seed;
	struct rs_gates gates;
	bool json, no_probe;
};

#define AT(field) offsetof(struct run_config, field)
#define YEAR_NS (365 * INT64_C(86400) * RS_SECOND)

static const struct rs_option options[] = {
	{ "duration", 'D', RS_OPTION_DURATION, AT(session.duration_ns), "TIME",
	  "how long to run; without it, until Ctrl-C", RS_MS, YEAR_NS, NULL },
	{ "interval", 0, RS_OPTION_DURATION, AT(session.interval_ns), "TIME",
	  "length of a row; without it 10ms, or more on a slow link", 100 * RS_US, 3600 * RS_SECOND,
	  NULL },
	{ "out", 0, RS_OPTION_TEXT, AT(session.folder), "DIR",
	  .help = "the run folder; without it, rocescope-DATE-TIME" },
	{ "json", 0, RS_OPTION_FLAG, AT(json), .help = "print the report as JSON" },
	RS_GATE_OPTIONS(struct run_config),
	{ "ib-dev", 'd', RS_OPTION_TEXT, AT(session.local.device), "DEVICE",
	  .help = "this host's RDMA device; needed if it has several" },
	{ "ib-port", 'i', RS_OPTION_INTEGER, AT(session.local.port), "N", "its port", 1, UINT8_MAX,
	  NULL },
	{ "gid-index", 'x', RS_OPTION_INTEGER, AT(session.local.gid_index), "N",
	  "its GID; without it, the RoCE v2 GID that suits the far end", 0, UINT8_MAX, NULL },
	{ "remote-dev", 0, RS_OPTION_TEXT, AT(remote_dev), "DEV[/N]",
	  .help = "the far device; without it, paired by subnet, then by name" },
	{ "port", 'p', RS_OPTION_INTEGER, AT(session.tcp_port), "N", "the server's TCP port", 1,
	  UINT16_MAX, RS_DEFAULT_PORT },
	{ "size", 's', RS_OPTION_SIZE, AT(session.flow.size_bytes), "BYTES", "size of a message", 1,
	  RS_MAX_SIZE_BYTES, "65536" },
	{ "qp", 'q', RS_OPTION_INTEGER, AT(session.flow.qps), "N", "number of QPs", 1, RS_MAX_QPS,
	  "1" },
	{ "tx-depth", 't', RS_OPTION_INTEGER, AT(session.flow.depth), "N",
	  "messages kept posted on each QP", 1, RS_MAX_DEPTH, "128" },
	{ "qp-timeout", 'u', RS_OPTION_INTEGER, AT(session.flow.ack_timeout), "N",
	  "ACK timeout, 4.096 us x 2^N; 0 is none", 0, RS_MAX_ACK_TIMEOUT, "14" },
	{ "mtu", 'm', RS_OPTION_SIZE, AT(session.flow.mtu_bytes), "BYTES",
	  "RDMA MTU; without it, the largest that both ports have", RS_MIN_MTU_BYTES,
	  RS_MAX_MTU_BYTES, NULL },
	{ "tos", 0, RS_OPTION_INTEGER, AT(session.flow.tos), "N",
	  "ToS byte: DSCP x 4, plus 2 for ECN; without it, the host's own", 0, RS_MAX_TOS, NULL },
	{ "rate", 0, RS_OPTION_RATE, AT(session.flow.rate_bps), "GBPS",
	  "pace the load at this rate of payload", 1000, RS_MAX_RATE_BPS, NULL },
	{ "force", 0, RS_OPTION_FLAG, AT(session.force),
	  .help = "load a port even if others use it" },
	{ "capture", 0, RS_OPTION_MAYBE_TEXT, AT(session.capture), "DEVICE",
	  .help = "count this host's packets, and save their headers" },
	{ "prometheus", 0, RS_OPTION_TEXT, AT(prometheus), "FILE",
	  .help = "keep metrics there, for node_exporter's textfile collector" },
	{ "sysfs", 0, RS_OPTION_TEXT, AT(session.sysfs), "ROOT",
	  .help = "read counters from this tree, not from /sys and netlink" },
	{ "no-counters", 0, RS_OPTION_FLAG, AT(session.no_counters),
	  .help = "read no counters on either host" },
	{ "no-probe", 0, RS_OPTION_FLAG, AT(no_probe),
	  .help = "measure no round-trip time: send nothing but the load" },
	{ "sim", 0, RS_OPTION_TEXT, AT(scenario), "NAME|FILE",
	  .help = "run the simulator instead: a scenario such as clock-mismatch, or a file" },
	{ "set", 0, RS_OPTION_TEXT, AT(changes), "KEY=N,...",
	  .help = "change the scenario, as in sender_ppm=4" },
	{ "seed", 0, RS_OPTION_INTEGER, AT(seed), "N", "the simulator's seed", 0, INT64_MAX, "1" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"run",
	"rocescope run HOST [OPTIONS]\n       rocescope run --sim clock-mismatch [OPTIONS]",
	"Load the link to `rocescope serve` on HOST with RDMA WRITEs, record throughput and both\n"
	"hosts' counters, then report the dips and draw them. HOST is only the control address.",
	options,
};

static const char *const link_options[] = {
	"ib-dev",   "ib-port",	  "gid-index", "remote-dev", "port", "qp",
	"tx-depth", "qp-timeout", "tos",       "sysfs",	     "rate", "capture",
};

static int check_usage(const struct run_config *config, const struct rs_arguments *arguments,
		       struct rs_error *err)
{
	const struct rs_session_config *session = &config->session;

	if (!session->host == !config->scenario)
		return rs_misused(&syntax, err, "run needs either a HOST or --sim SCENARIO");
	if (session->host && (config->changes || rs_option_given(&syntax, arguments, "seed")))
		return rs_misused(&syntax, err, "--set and --seed are for --sim only");
	if (session->flow.mtu_bytes && !rs_is_mtu(session->flow.mtu_bytes))
		return rs_misused(&syntax, err,
				  "-m takes 256, 512, 1024, 2048 or 4096, not %" PRId64,
				  session->flow.mtu_bytes);
	if (session->interval_ns % RS_US || session->duration_ns % RS_US)
		return rs_misused(&syntax, err, "--interval and -D take whole microseconds");
	for (size_t i = 0; config->scenario && i < RS_COUNT_OF(link_options); i++)
		if (rs_option_given(&syntax, arguments, link_options[i]))
			fprintf(stderr, "rocescope: --%s has no effect on the simulator\n",
				link_options[i]);
	return rs_check_sysfs(session->sysfs, err);
}

/* Splits "mlx5_0/1", or "mlx5_0:1", into @device and the filter's port. */
static int parse_remote_dev(const char *text, char *device, size_t size,
			    struct rs_port_filter *filter, struct rs_error *err)
{
	size_t length = strcspn(text, "/:");

	rs_copy_printable(device, length < size ? length + 1 : size, text);
	filter->device = device;
	if (text[length] && (!rs_parse_integer(text + length + 1, &filter->port) ||
			     filter->port < 1 || filter->port > UINT8_MAX))
		return rs_misused(&syntax, err,
				  "--remote-dev takes DEVICE or DEVICE/PORT, not \"%.64s\"", text);
	return 0;
}

static int record(const struct run_config *config, const struct rs_arguments *arguments,
		  bool *recorded, struct rs_error *err)
{
	const struct rs_session_config *session = &config->session;
	struct rs_scenario scenario;
	struct rs_simulation simulation = {
		.folder = session->folder,
		.name = config->scenario,
		.scenario = &scenario,
		.seed = config->seed,
		.interval_ns = rs_first_interval_ns(session),
		.duration_ns = session->duration_ns,
		.no_counters = session->no_counters,
		.no_probe = config->no_probe,
		.stop = session->stop,
	};
	struct rs_watcher watcher;
	struct rs_metrics *metrics = NULL;
	struct rs_live *live;
	int ret;

	if (config->scenario) {
		if (rs_scenario_load(config->scenario, config->changes, &scenario, err))
			return -err->code;
		if (rs_option_given(&syntax, arguments, "size"))
			scenario.size_bytes = (double)session->flow.size_bytes;
		if (session->flow.mtu_bytes)
			scenario.mtu_bytes = (double)session->flow.mtu_bytes;
		if (!simulation.duration_ns)
			simulation.duration_ns = llround(scenario.duration_s * 1e6) * RS_US;
		scenario.duration_s = rs_seconds(simulation.duration_ns);
	}
	live = rs_live_create(stderr, simulation.duration_ns, config->scenario != NULL);
	if (!live)
		return rs_out_of_memory(err);
	watcher = rs_live_watcher(live);
	if (config->prometheus)
		metrics = rs_metrics_open(config->prometheus, err);
	if ((config->prometheus && !metrics) || rs_metrics_wrap(metrics, &watcher, err))
		ret = -err->code;
	else if (config->scenario)
		ret = rs_simulate(&simulation, &watcher, recorded, err);
	else
		ret = rs_session_run(session, &watcher, recorded, err);
	rs_metrics_close(metrics, &watcher.notifier);
	rs_live_destroy(live);
	return ret;
}

/* Reads the folder back, so that `analyze` gives later exactly what is said now. */
static int report_on(const struct run_config *config, struct rs_error *err)
{
	const char *folder = config->session.folder;
	struct rs_report report;
	int ret = rs_open_report(folder, RS_WHOLE_INPUT, NULL, &report, err);

	if (ret) {
		err->bad_input = false;
		return ret;
	}
	/* Saved first: if the terminal has gone, the files are all that there will be. */
	ret = rs_save_results(&report, folder, err);
	rs_print_report(&report, config->json);
	fflush(stdout);
	if (!ret)
		fprintf(stderr, "rocescope: saved in %s%s\n", folder,
			rs_exists(rs_path("%s/" RS_DASHBOARD_STEM ".png", folder).text)
				? "; the picture is " RS_DASHBOARD_STEM ".png"
				: "");
	if (!ret)
		ret = rs_check_gates(&report, config->gates, err);
	rs_report_close(&report);
	return ret;
}

static int record_and_report(const struct run_config *config, const struct rs_arguments *arguments,
			     struct rs_error *err)
{
	bool recorded = false;
	struct rs_error later;
	int ret = rs_check_folder_is_free(config->session.folder, err);

	if (!ret)
		ret = record(config, arguments, &recorded, err);
	if (!recorded)
		return ret;
	if (!ret)
		return report_on(config, err);
	/* Said now, and not again by main: the report on a long run takes a while. */
	rs_print_error(err);
	err->cause[0] = '\0';
	if (report_on(config, &later) && !later.gate_crossed)
		fprintf(stderr, "rocescope: the rows so far are in %s\n", config->session.folder);
	return ret;
}

int rs_command_run(int argc, char **argv, struct rs_error *err)
{
	const struct rs_port_filter any = { .port = RS_ANY, .gid_index = RS_ANY };
	struct run_config config = { .session = {
					     .local = any, .remote = any, .flow.tos = RS_ANY } };
	char remote_device[RS_DEVICE_NAME_SIZE];
	struct rs_arguments arguments;
	struct rs_path folder = { "" };
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	config.session.host = arguments.operand;
	config.session.flow.probe = !config.no_probe;
	if (check_usage(&config, &arguments, err) ||
	    (config.remote_dev &&
	     parse_remote_dev(config.remote_dev, remote_device, sizeof(remote_device),
			      &config.session.remote, err)))
		return -err->code;
	if (!config.session.folder) {
		folder = rs_make_default_folder();
		config.session.folder = folder.text;
	}
	config.session.stop = rs_catch_stop_signals();
	ret = record_and_report(&config, &arguments, err);
	/* Removes it only if it is still empty, because the run never began. */
	if (ret && folder.text[0])
		rmdir(folder.text);
	return ret;
}
