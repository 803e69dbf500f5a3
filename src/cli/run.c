/* The `run` command: options, recording and report. */
#include <math.h>
#include <string.h>

#include "live/metrics_file.h"
#include "live/status_line.h"
#include "load_options.h"
#include "perftest_output.h"
#include "perftest_translate.h"
#include "record/format.h"
#include "stdio_guard.h"

#define DEFAULT_LINE_NS (5 * RS_SECOND)

struct run_config {
	struct rs_load_config load;
	const char *prometheus;
	struct rs_thresholds thresholds;
	struct rs_perftest_output extras;
	int64_t line_ns; /* Of --run_infinitely. */
};

#define AT(field) offsetof(struct run_config, field)

static const struct rs_option options[] = {
	{ .heading = "Traffic" },
	{ "duration", 'D', RS_OPTION_DURATION, AT(load.session.duration_ns), "TIME",
	  "how long to run [until Ctrl-C]", .min = RS_MS, .max = RS_YEAR_NS },
	{ "all", 'a', RS_OPTION_FLAG, AT(load.all_sizes),
	  .help = "sweep the sizes from 2 B to 8 MiB, or to -s; -D is the time for each" },
	RS_LOAD_OPTIONS,
	RS_SIMULATOR_OPTIONS,
	RS_FLOW_OPTIONS,
	RS_THRESHOLD_OPTIONS(struct run_config),
	{ .heading = "Traffic" },
	RS_PACING_OPTIONS,
	{ .heading = "Recording" },
	{ "capture", 0, RS_OPTION_MAYBE_TEXT, AT(load.session.capture), "DEVICE",
	  .help = "count this host's packets, and save their headers" },
	{ "max-size", 0, RS_OPTION_SIZE, AT(load.session.max_bytes), "BYTES",
	  "end before the folder outgrows this, such as 2G", .min = RS_MIN_MAX_BYTES,
	  .max = INT64_MAX },
	{ "prometheus", 0, RS_OPTION_TEXT, AT(prometheus), "FILE",
	  .help = "keep metrics there, for node_exporter's textfile collector" },
	RS_EXTRA_OPTIONS(struct run_config),
	RS_EXTRA_RATE_OPTIONS(struct run_config),
	RS_EXTRA_LOAD_OPTIONS(struct run_config),
	{ 0 },
};

const struct rs_syntax rs_run_syntax = {
	"run",
	"rocescope run HOST|--sim SCENARIO [OPTIONS]",
	"Load the link to `rocescope serve` on HOST, record throughput and both hosts' counters, "
	"then report and draw the dips. HOST is only the address of the TCP control connection.",
	options,
	.examples = "rocescope run node2 -d mlx5_0 -D 60 # Load the link for a minute\n"
		    "rocescope run node2 -d all --fail-below 95% # Check the rate of every rail\n"
		    "rocescope run --sim incast -D 5 # Simulate a fault, with no RDMA NIC\n",
	.translate = rs_translate_client,
};

static int record(struct run_config *config, bool *recorded, struct rs_error *err)
{
	const struct rs_load_config *load = &config->load;
	const struct rs_simulation simulation = rs_simulation_of(load);
	struct rs_live *live =
		rs_live_create(stderr, load->session.duration_ns, load->scenario_name != NULL);
	const struct rs_table_style *style = &config->extras.style;
	bool stdout_is_taken = load->json || style->full || style->output;
	struct rs_metrics *metrics = NULL;
	struct rs_row_listener listener;
	struct rs_error later;
	int ret;

	if (!live)
		return rs_out_of_memory(err);
	if (config->line_ns)
		rs_live_set_lines(live, stdout_is_taken ? stderr : rs_output_progress(),
				  config->line_ns, rs_perftest_output_lines(&config->extras));
	listener = rs_live_listener(live);
	if (config->prometheus)
		metrics = rs_metrics_open(config->prometheus, err);
	if ((config->prometheus && !metrics) || rs_metrics_wrap(metrics, &listener, err))
		ret = -err->code;
	else if (load->scenario_name)
		ret = rs_simulate(&simulation, &listener, recorded, err);
	else
		ret = rs_session_run(&load->session, &listener, recorded, err);
	if (rs_metrics_close(metrics, ret ? &later : err))
		ret = -err->code;
	rs_live_destroy(live);
	return ret;
}

/* Reads the folder back, so that `analyze` gives later exactly what is said now. */
static int report_on(struct run_config *config, struct rs_error *err)
{
	const char *folder = config->load.session.folder;
	struct rs_report report;
	FILE *text_out;
	int ret = rs_open_report(folder, rs_perftest_output_window(&config->extras, folder), NULL,
				 &report, err);

	if (ret) {
		err->bad_input = false;
		return ret;
	}
	/* Saved first: if the terminal has gone, the files are all that there will be. */
	ret = rs_save_results(&report, folder, err);
	text_out = rs_perftest_output_print(&config->extras, folder);
	if (config->load.json)
		rs_report_print_json(stdout, &report);
	else if (text_out)
		rs_report_print(text_out, &report);
	fflush(stdout);
	if (!ret && !rs_run_folder_is_temporary())
		fprintf(stderr, "rocescope: saved in %s%s\n", folder,
			rs_exists(rs_path("%s/" RS_DASHBOARD_STEM ".png", folder).text)
				? "; the picture is " RS_DASHBOARD_STEM ".png"
				: "");
	if (!ret)
		ret = rs_check_thresholds(&report, config->thresholds, err);
	rs_report_close(&report);
	return ret;
}

static int record_and_report(struct run_config *config, struct rs_error *err)
{
	bool recorded = false;
	struct rs_error later;
	int ret = rs_check_folder_is_free(config->load.session.folder, err);

	if (!ret)
		ret = record(config, &recorded, err);
	config->extras.cpu_after = rs_read_cpu();
	if (!recorded)
		return ret;
	if (!ret)
		return report_on(config, err);
	/* Said now, since the report on a long run takes a while. */
	rs_print_error(err);
	if (report_on(config, &later) && !later.threshold_crossed && !rs_run_folder_is_temporary())
		fprintf(stderr, "rocescope: the rows so far are in %s\n",
			config->load.session.folder);
	return ret;
}

static bool names_rails(const char *device)
{
	return device && (strcasecmp(device, "all") == 0 || strpbrk(device, ", "));
}

/* -w judges each rail, and --fail-below takes one direction at a time. */
static int run_rails(struct run_config *config, struct rs_error *err)
{
	double directions = config->load.session.flow.both_ways ? 2 : 1;

	if (config->extras.limit)
		config->thresholds.min = (struct rs_rate_or_share){
			.bps = llround(
				fmin(config->extras.limit_gbps * 1e9 / directions, RS_MAX_RATE_BPS))
		};
	return rs_run_rails(&config->load, config->thresholds, err);
}

static int check_perftest_output(struct run_config *config, bool many, struct rs_error *err)
{
	struct rs_perftest_output *extras = &config->extras;
	int64_t *duration_ns = &config->load.session.duration_ns;

	if (many && extras->endless)
		return rs_refuse(err, "leave it out",
				 "--run_infinitely is for one size on one device");
	if (!config->load.extras && extras->style.output)
		return rs_refuse(err, "leave it out; --json has every figure",
				 "--output is for one device");
	if (many && (config->prometheus || config->load.session.max_bytes))
		return rs_refuse(err, "leave it out", "--%s is for one size on one device",
				 config->prometheus ? "prometheus" : "max-size");
	if (many && extras->margin_ns)
		rs_notify(&rs_to_stderr, "-f has no effect on a sweep, or on several devices");
	if (extras->endless) {
		config->line_ns = *duration_ns ? *duration_ns : DEFAULT_LINE_NS;
		*duration_ns = 0;
	}
	if (!many && *duration_ns && *duration_ns <= 2 * extras->margin_ns)
		return rs_refuse(err, "raise -D, or lower -f",
				 "-f leaves nothing: the run must be over twice as long");
	return 0;
}

int rs_command_run(int argc, char **argv, struct rs_error *err)
{
	struct run_config config = { .load = RS_LOAD_CONFIG_INIT };
	struct rs_load_config *load = &config.load;
	struct rs_arguments arguments;
	int ret = rs_options_parse(&rs_run_syntax, argc, argv, &config, &arguments, err);
	bool rails, many;

	if (ret || arguments.help)
		return ret;
	if (arguments.operand && rs_option_given(&rs_run_syntax, &arguments, "seed"))
		return rs_misused(&rs_run_syntax, err, "--seed is for --sim only");
	rails = names_rails(load->session.local.device);
	many = load->all_sizes || rails;
	load->extras = rails ? NULL : &config.extras;
	if (rs_finish_load_config(&rs_run_syntax, &arguments, load, err) ||
	    check_perftest_output(&config, many, err) ||
	    rs_perftest_output_begin_client(&config.extras, "bandwidth message_rate",
					    arguments.as_perftest, load, err))
		return -err->code;
	if (load->scenario_name && !load->session.duration_ns && !many)
		load->session.duration_ns = llround(load->scenario.duration_s * 1e6) * RS_US;
	if (load->scenario_name)
		load->scenario.duration_s = rs_seconds(load->session.duration_ns);
	if (rails)
		ret = run_rails(&config, err);
	else if (load->all_sizes)
		ret = rs_run_sweep(load, config.thresholds, err);
	else
		ret = record_and_report(&config, err);
	return rs_perftest_output_finish(&config.extras, load, ret, err);
}
