#include "watch_port.h"

#include <stdarg.h>
#include <sys/param.h>

#include "base/units.h"
#include "ports/ports.h"
#include "sources/host_info.h"
#include "sources/netdev.h"

/* Asking for a port's state is a firmware command on some NICs. */
#define CHECK_NS RS_SECOND
/* Each read holds up every change to the host's network. */
#define ETHTOOL_PACE_NS RS_SECOND
/* The rows reach the kernel at every poll. Syncs are rare, as the job uses the disk too. */
#define SYNC_NS (10 * RS_SECOND)

static json_t *describe_host(const struct rs_source_port *source)
{
	struct rs_netdevs netdevs = rs_physical_netdevs(source);
	json_t *host_info = rs_host_facts(source);

	json_object_update_new(host_info,
			       json_pack("{ss si so*}", "device", source->device, "port",
					 source->port, "netdev",
					 netdevs.count ? rs_json_text(netdevs.names[0]) : NULL));
	return host_info;
}

int rs_watch_port_open(struct rs_watch_port *port, const struct rs_watch_config *config,
		       const struct rs_watch_target *target, struct rs_error *err)
{
	json_t *manifest;

	*port = (struct rs_watch_port){
		.config = config,
		.target = target,
		.source = { .sysfs = config->sysfs,
			    .device = target->port.device,
			    .port = target->port.number },
		.sample_queue = RS_SAMPLE_QUEUE_INIT,
	};
	port->host_info = describe_host(&port->source);
	manifest = json_pack(
		"{ss ss sb s{sb sf so} s{so}}", "kind", "watch", "bytes_are", "port", "simulated",
		false, "settings", "polled", false, "interval_s", rs_seconds(config->interval_ns),
		"duration_s",
		rs_json_number(config->duration_ns ? rs_seconds(config->duration_ns) : NAN),
		"hosts", "local", port->host_info);
	if (!manifest)
		return rs_out_of_memory(err);
	port->writer = rs_run_writer_open(target->folder.text, manifest, &target->listener, err);
	json_decref(manifest);
	if (!port->writer)
		return -err->code;
	rs_port_rate_init(&port->rate, rs_run_writer_recorder(port->writer), !config->sysfs);
	port->rate.bytes.policy = (struct rs_byte_policy){
		.whole_port = rs_has_other_functions(port->host_info),
		/* A switchdev uplink's statistics are the physical port's. */
		.netdev_lacks_rdma = json_object_get(port->host_info, "driver") &&
				     !rs_is_soft_roce(port->source.device) &&
				     !json_object_get(port->host_info, "switchdev"),
	};
	return 0;
}

static int64_t pace_ns(const struct rs_watch_port *port)
{
	int64_t interval_ns = port->config->interval_ns;

	if (port->interval_ns && rs_port_rate_is_live(&port->rate))
		return rs_pace_for_interval(interval_ns);
	return rs_pace_for_interval(MIN(interval_ns, port->detection_pace_ns));
}

int rs_watch_port_start_reading(struct rs_watch_port *port, int64_t detection_pace_ns,
				struct rs_error *err)
{
	const struct rs_notifier *notifier = &port->target->listener.notifier;
	struct rs_qos qos;

	port->qos = rs_qos_monitor_start(&port->source, &qos);
	json_object_set_new(port->host_info, "qos", rs_qos_to_json(&qos));
	port->detection_pace_ns = detection_pace_ns;
	port->pace_ns = pace_ns(port);
	port->samplers = rs_samplers_start_paced(&port->source, port->pace_ns, ETHTOOL_PACE_NS,
						 &port->sample_queue, notifier, err);
	json_object_set_new(port->host_info, "counters",
			    json_string(rs_samplers_describe(port->samplers)));
	return port->samplers ? 0 : -err->code;
}

void rs_watch_port_set_origin(struct rs_watch_port *port, int64_t origin_ns, int64_t utc_ns)
{
	port->origin_ns = origin_ns;
	rs_run_writer_set_origin(port->writer, utc_ns);
}

__attribute__((format(printf, 4, 5))) static void
add_event(struct rs_watch_port *port, int64_t time_ns, const char *kind, const char *format, ...)
{
	va_list arguments;
	char detail[RS_QOS_TEXT_SIZE];

	va_start(arguments, format);
	vsnprintf(detail, sizeof(detail), format, arguments);
	va_end(arguments);
	rs_run_writer_add_event(port->writer,
				&(struct rs_event){ time_ns, RS_LOCAL, kind, detail });
}

static void take_samples(struct rs_watch_port *port)
{
	struct rs_sample *samples = rs_sample_queue_take(&port->sample_queue);
	struct rs_host_event change;

	while (rs_qos_monitor_next(port->qos, &change))
		add_event(port, change.time_ns - port->origin_ns, "qos-changed", "%s", change.text);
	for (struct rs_sample *sample = samples; sample; sample = sample->next) {
		sample->time_ns -= port->origin_ns;
		rs_recorder_add_sample(rs_run_writer_recorder(port->writer), RS_LOCAL, sample);
		rs_port_rate_add(&port->rate, sample);
	}
	rs_sample_destroy(samples);
}

static int start_rows(struct rs_watch_port *port, struct rs_error *err)
{
	const struct rs_notifier *notifier = &port->target->listener.notifier;
	const struct rs_port_bytes *bytes = &port->rate.bytes;

	port->interval_ns = rs_port_rate_interval_ns(&port->rate, port->config->interval_ns);
	if (port->interval_ns != port->config->interval_ns)
		rs_notify(notifier, "rows of %s, because the byte counters show nothing finer",
			  rs_format_seconds(rs_seconds(port->interval_ns)).text);
	if (bytes->all_traffic)
		rs_notify(notifier, "the rates are those of all the port's traffic, not only RDMA");
	if (bytes->policy.whole_port)
		rs_notify(notifier,
			  "other functions use this port, and their loss and RNR NAKs are not "
			  "counted here: watch them too");
	if (bytes->readings)
		rs_run_writer_note(port->writer, "byte_counters",
				   json_pack("{ss sb}", "source", bytes->source, "all_traffic",
					     bytes->all_traffic));
	return rs_run_writer_start(port->writer, port->interval_ns, err);
}

static void log_counter_state(struct rs_watch_port *port, int64_t now_ns)
{
	const struct rs_port_rate *rate = &port->rate;
	int64_t refresh_ns = rs_port_rate_refresh_ns(rate);

	if (rate->silent && !port->logged_silence)
		add_event(port, now_ns, "rate-unknown", "%s, so the rates are left empty",
			  rate->bytes.readings ? "the byte counters can no longer be read"
					       : "the port has no byte counter that works");
	port->logged_silence = rate->silent;
	if (!refresh_ns || !port->interval_ns || port->logged_refresh)
		return;
	port->logged_refresh = true;
	add_event(
		port, now_ns, "slow-counters",
		"the byte counters are refreshed only every %s, so rates are means over that time",
		rs_format_seconds(rs_seconds(refresh_ns)).text);
}

/* A port that goes down is logged, and is no reason to stop. */
static void check_state(struct rs_watch_port *port, int64_t now_ns)
{
	port->next_check_ns = now_ns + CHECK_NS;
	if (rs_port_is_active(&port->source) != port->down)
		return;
	port->down = !port->down;
	add_event(port, now_ns, port->down ? "port-down" : "port-up", "port %s/%u is %s",
		  port->source.device, port->source.port, port->down ? "down" : "up again");
}

int rs_watch_port_poll(struct rs_watch_port *port, int64_t end_ns, struct rs_error *err)
{
	int64_t now_ns = rs_now_ns() - port->origin_ns;
	bool sync = now_ns >= port->next_sync_ns;

	rs_run_writer_check_clock(port->writer, port->origin_ns);
	take_samples(port);
	rs_port_rate_pass_time(&port->rate, now_ns);
	if (!port->interval_ns && rs_port_rate_is_classified(&port->rate, now_ns) &&
	    start_rows(port, err))
		return -err->code;
	if (port->pace_ns != pace_ns(port)) {
		port->pace_ns = pace_ns(port);
		rs_samplers_set_pace(port->samplers, port->pace_ns);
	}
	rs_samplers_poll(port->samplers, &port->target->listener.notifier);
	log_counter_state(port, now_ns);
	if (now_ns >= port->next_check_ns)
		check_state(port, now_ns);
	if (sync)
		port->next_sync_ns = now_ns + SYNC_NS;
	if (rs_run_writer_advance(port->writer, end_ns, err))
		return -err->code;
	return rs_run_writer_flush(port->writer, sync, err);
}

void rs_watch_port_stop_reading(struct rs_watch_port *port)
{
	json_object_set_new(port->host_info, "sources", rs_samplers_to_json(port->samplers));
	rs_samplers_stop(port->samplers);
	take_samples(port);
	rs_qos_monitor_stop(port->qos);
	rs_port_rate_finish(&port->rate);
}

int rs_watch_port_close(struct rs_watch_port *port, struct rs_ending ending, struct rs_error *err)
{
	struct rs_error later;

	if (!port->interval_ns && start_rows(port, ending.failed ? &later : err))
		ending.failed = true;
	return rs_run_writer_close(port->writer, &ending, err);
}
