/* The `watch` command: chooses the ports, records them and reports. */
#include <stdlib.h>

#include "commands.h"
#include "live/metrics_file.h"
#include "live/status_line.h"
#include "watch_ports.h"

struct watch_config {
	struct rs_watch_config watch;
	struct rs_port_filter filter;
	const char *folder, *prometheus;
	bool json;
};

/* Each port takes about a dozen files, and a process may usually open 1024. */
enum { MAX_PORTS = 64 };

#define AT(field) offsetof(struct watch_config, field)

static const struct rs_option options[] = {
	{ .heading = "Recording" },
	{ "duration", 'D', RS_OPTION_DURATION, AT(watch.duration_ns), "TIME",
	  "how long to watch [until Ctrl-C]", .min = RS_MS, .max = RS_YEAR_NS },
	{ "interval", 0, RS_OPTION_DURATION, AT(watch.interval_ns), "TIME",
	  "length of a row [100ms; 250ms for over 16 ports]", .min = RS_MS,
	  .max = 3600 * RS_SECOND },
	{ "out", 0, RS_OPTION_TEXT, AT(folder), "DIR",
	  .help = "the run folder [rocescope-DATE-TIME]" },
	{ "json", 0, RS_OPTION_FLAG, AT(json), .help = "print the report as JSON" },
	{ .heading = "Devices" },
	{ "ib-dev", 'd', RS_OPTION_TEXT, AT(filter.device), "DEVICE",
	  .help = "the RDMA device [all that have an active port]" },
	{ "ib-port", 'i', RS_OPTION_INTEGER, AT(filter.port), "N",
	  "the device's port [all that are active]", .min = 1, .max = UINT8_MAX },
	{ .heading = "Recording" },
	{ "max-size", 0, RS_OPTION_SIZE, AT(watch.max_bytes), "BYTES",
	  "end before the folder outgrows this, such as 2G", .min = RS_MIN_MAX_BYTES,
	  .max = INT64_MAX },
	{ "prometheus", 0, RS_OPTION_TEXT, AT(prometheus), "FILE",
	  .help = "keep this file current for node_exporter's textfile collector" },
	{ "sysfs", 0, RS_OPTION_TEXT, AT(watch.sysfs), "ROOT",
	  .help = "read ports and counters from this tree, not from /sys and netlink" },
	{ 0 },
};

static const struct rs_syntax syntax = {
	"watch",
	"rocescope watch [OPTIONS]",
	"Record this host's RDMA ports while a job runs, then report on each and rank them. It "
	"sends nothing, changes nothing, and needs no peer and no privileges.",
	options,
	.examples =
		"rocescope watch -D 10min # Record all active ports\n"
		"rocescope watch -d mlx5_0 --interval 10ms # Record one in detail, until Ctrl-C\n",
};

struct watch {
	const struct watch_config *config;
	size_t count;
	struct rs_watch_target *targets;
	struct rs_live *lives[MAX_PORTS];
	struct rs_metrics *metrics;
};

static int add_target(struct watch *watch, size_t index, const struct rs_listed_port *port,
		      struct rs_error *err)
{
	const char *parent = watch->config->folder;
	struct rs_watch_target *target = &watch->targets[index];
	struct rs_path name = rs_path("%s/%u", port->device, port->number);
	struct rs_live *live = rs_live_create(stderr, watch->config->watch.duration_ns, false);

	if (!live)
		return rs_out_of_memory(err);
	watch->lives[index] = live;
	if (watch->count > 1)
		rs_live_set_name(live, name.text, index ? watch->lives[index - 1] : NULL);
	target->port = *port;
	target->folder = watch->count > 1 ? rs_port_folder(parent, port) : rs_path("%s", parent);
	target->listener = rs_live_listener(live);
	if (rs_check_folder_is_free(target->folder.text, err))
		return -err->code;
	rs_notify(&rs_to_stderr, "watching %s", name.text);
	return rs_metrics_wrap(watch->metrics, &target->listener, err);
}

static int prepare(struct watch *watch, const struct rs_queue *ports, struct rs_error *err)
{
	const struct watch_config *config = watch->config;

	if (rs_check_folder_is_free(config->folder, err) ||
	    (config->prometheus && !(watch->metrics = rs_metrics_open(config->prometheus, err))))
		return -err->code;
	for (size_t i = 0; i < watch->count; i++)
		if (add_target(watch, i, rs_queue_at(ports, i), err))
			return -err->code;
	return watch->count > 1
		       ? rs_save_port_list(config->folder, watch->targets, watch->count, err)
		       : 0;
}

static int record(const struct watch_config *config, const struct rs_queue *ports, bool *recorded,
		  struct rs_error *err)
{
	struct watch watch = { config, ports->count,
			       .targets = calloc(ports->count, sizeof(*watch.targets)) };
	struct rs_error later;
	int ret;

	if (!watch.targets)
		return rs_out_of_memory(err);
	ret = prepare(&watch, ports, err);
	if (!ret)
		ret = rs_watch_run(&config->watch, watch.targets, watch.count, recorded, err);
	for (size_t i = 0; i < watch.count && watch.lives[i]; i++)
		rs_live_destroy(watch.lives[i]);
	if (rs_metrics_close(watch.metrics, ret ? &later : err))
		ret = -err->code;
	free(watch.targets);
	return ret;
}

static int report_on_port(const struct watch_config *config, struct rs_error *err)
{
	struct rs_report report;
	int ret = rs_open_report(config->folder, RS_WHOLE_INPUT, NULL, &report, err);

	if (ret)
		return ret;
	ret = rs_save_results(&report, config->folder, err);
	rs_print_report(&report, config->json);
	rs_report_close(&report);
	return ret;
}

static int record_and_report(const struct watch_config *config, const struct rs_queue *ports,
			     struct rs_error *err)
{
	bool recorded = false;
	struct rs_error later;
	int ret = record(config, ports, &recorded, err), reported;

	if (!recorded)
		return ret;
	reported = ports->count > 1
			   ? rs_save_and_report_on_ports(config->folder, config->json, &later)
			   : report_on_port(config, &later);
	fflush(stdout);
	if (ret || reported)
		rs_notify(&rs_to_stderr, "the rows are in %s", config->folder);
	else if (ports->count == 1)
		rs_notify(&rs_to_stderr, "saved in %s", config->folder);
	if (ret || !reported)
		return ret;
	*err = later;
	err->bad_input = false;
	return reported;
}

static int choose_ports(const struct watch_config *config, struct rs_queue *ports,
			struct rs_error *err)
{
	int ret = rs_check_sysfs(config->watch.sysfs, err);

	if (!ret)
		ret = rs_list_active_ports(config->watch.sysfs, &config->filter, ports, err);
	if (!ret && ports->count > MAX_PORTS)
		return rs_refuse(err, "pick a device with -d",
				 "this host has %zu active ports, and one watch takes %d",
				 ports->count, MAX_PORTS);
	if (!ret && config->watch.max_bytes &&
	    config->watch.max_bytes / (int64_t)ports->count < RS_MIN_MAX_BYTES)
		return rs_refuse(err, "raise it, or pick a device with -d",
				 "--max-size needs 4M for each of the %zu ports", ports->count);
	return ret;
}

int rs_command_watch(int argc, char **argv, struct rs_error *err)
{
	struct watch_config config = { .filter.port = RS_ANY };
	struct rs_queue ports = RS_QUEUE_OF(struct rs_listed_port);
	struct rs_arguments arguments;
	int ret = rs_options_parse(&syntax, argc, argv, &config, &arguments, err);

	if (ret || arguments.help)
		return ret;
	if (arguments.operand)
		return rs_misused(&syntax, err,
				  "watch takes no HOST such as \"%.64s\"; -d picks a device",
				  arguments.operand);
	if (config.watch.interval_ns % RS_US || config.watch.duration_ns % RS_US)
		return rs_misused(&syntax, err, "--interval and -D take whole microseconds");
	ret = choose_ports(&config, &ports, err);
	if (!config.watch.interval_ns)
		config.watch.interval_ns = rs_default_watch_interval_ns(ports.count);
	if (!ret)
		config.folder = rs_folder_or_default(config.folder);
	config.watch.stop = rs_catch_stop_signals();
	if (!ret)
		ret = record_and_report(&config, &ports, err);
	rs_queue_free(&ports);
	return ret;
}
