/*
 * NVIDIA's mlnx_perf. For each interval it prints how fast the counters of `ethtool -S` rose, a
 * second, and then a rule. It leaves out the counters that did not rise, and prints no times.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/units.h"
#include "formats.h"
#include "log_lines.h"
#include "sources/counter_names.h"
#include "sources/sample.h"

#define STARTED "Sampling started."
#define RULE "--------"
#define ONE_RUN "give one run of mlnx_perf for each port, under its command line or its host's name"

enum { MAX_PORTS = 16384 };

struct port {
	char host[RS_LOG_NAME_SIZE], device[RS_LOG_NAME_SIZE];
	json_t *counters; /* The last block that had each counter which we know. */
	int64_t block, interval_ns;
	struct rs_log_time time;
	bool in_block, began_whole;
};

struct log {
	const struct rs_input_file *file;
	const struct rs_input *input;
	const struct rs_log_sink *sink; /* NULL in the first pass, which finds the counters. */
	json_t *port_index;
	struct rs_queue ports;
	char device[RS_LOG_NAME_SIZE]; /* These two are from the latest command line. */
	int64_t interval_ns;
	bool assumed_interval;
};

/* "NAME: 12,200,226,765.5 Bps = 97,601.81 Mbps", or "NAME: 2,936,982" */
static bool parse_rate(const char *text, char name[RS_LOG_NAME_SIZE], double *rate, bool *is_bytes)
{
	int length = 0, decimals = 0, hundredths = 0;

	if (sscanf(text, "%127[a-z0-9_.]: %n", name, &length) != 1 || !length ||
	    !strchr(name, '_') || text[length] < '0' || text[length] > '9')
		return false;
	*rate = 0;
	for (text += length; (*text >= '0' && *text <= '9') ||
			     (*text == ',' && strspn(text + 1, "0123456789") == 3);
	     text++)
		*rate = *text == ',' ? *rate : 10 * *rate + (*text - '0');
	/* It prints the hundredths without a leading zero: 0.05 is "0.5", and 0.5 is "0.50". */
	if (*text == '.')
		for (text++; decimals < 2 && *text >= '0' && *text <= '9'; decimals++)
			hundredths = 10 * hundredths + *text++ - '0';
	*rate += hundredths / 100.0;
	*is_bytes = strncmp(text + strspn(text, " "), "Bps", 3) == 0;
	return isfinite(*rate) && (*is_bytes || !*text);
}

static bool is_signature(const char *text)
{
	char name[RS_LOG_NAME_SIZE];
	bool is_bytes;
	double rate;

	return parse_rate(text, name, &rate, &is_bytes) && is_bytes && strstr(text, " Mbps");
}

static bool recognizes(const char *head, size_t size)
{
	(void)size;
	return strstr(head, "Initializing mlnx_perf") ||
	       (strstr(head, "Bps") && rs_log_lines_count(head, is_signature));
}

static bool is_data(const char *text)
{
	char name[RS_LOG_NAME_SIZE];
	int length = 0;

	return strcmp(text, RULE) == 0 || strcmp(text, STARTED) == 0 ||
	       (sscanf(text, "%127[a-z0-9_.]:%n", name, &length) == 1 && length &&
		strchr(name, '_'));
}

static struct port *port_of(struct log *log, const char *host)
{
	struct port port = { .interval_ns = log->interval_ns };
	char key[2 * RS_LOG_NAME_SIZE];
	json_t *place;

	snprintf(key, sizeof(key), "%s %s", host, log->device);
	place = json_object_get(log->port_index, key);
	if (place)
		return rs_queue_at(&log->ports, (size_t)json_integer_value(place));
	rs_copy_printable(port.host, sizeof(port.host), host);
	memcpy(port.device, log->device, sizeof(port.device));
	if (log->ports.count == MAX_PORTS ||
	    json_object_set_new(log->port_index, key, json_integer((json_int_t)log->ports.count)) ||
	    !rs_queue_push(&log->ports, &port))
		return NULL;
	return rs_queue_at(&log->ports, log->ports.count - 1);
}

static int yield(const struct log *log, const struct port *port, const char *name, double rate,
		 struct rs_error *err)
{
	struct rs_log_reading reading = { .time.clock = port->time.clock,
					  .host = port->host[0] ? port->host : NULL,
					  .device = port->device[0] ? port->device : NULL,
					  .counter = name,
					  .source = RS_SOURCE_ETHTOOL,
					  .kind = RS_LOG_RATE,
					  .value = rate };

	if (!log->sink)
		return 0;
	/* A rate is since the reading before, and our own count of time begins at 0. */
	if (port->block == 1 && !port->time.resolution_ns &&
	    log->sink->add(log->sink->context, &reading, err))
		return -err->code;
	reading.time = port->time;
	return log->sink->add(log->sink->context, &reading, err);
}

/* A counter is known to have stood still only if the whole block is there. */
static int end_block(const struct log *log, struct port *port, bool ends_whole,
		     struct rs_error *err)
{
	bool whole = port->in_block && ends_whole && (port->block > 1 || port->began_whole);
	const char *name;
	json_t *block;
	int ret = 0;

	json_object_foreach(port->counters, name, block)
		if (!ret && whole && json_integer_value(block) != port->block)
			ret = yield(log, port, name, 0, err);
	port->in_block = false;
	return ret;
}

static void begin_block(struct log *log, struct port *port, const struct rs_log_line *line)
{
	int64_t interval_ns = log->input->interval_ns ? log->input->interval_ns : port->interval_ns;

	log->assumed_interval |= !interval_ns && !line->has_time;
	interval_ns = interval_ns ? interval_ns : RS_SECOND;
	port->in_block = true;
	port->block++;
	if (line->has_time)
		port->time = line->time;
	else if (port->time.ns < INT64_MAX - interval_ns)
		port->time =
			(struct rs_log_time){ port->time.clock ? port->time.clock : RS_LOG_RELATIVE,
					      port->time.ns + interval_ns, 0 };
}

static int read_rate(struct log *log, struct port *port, const struct rs_log_line *line,
		     struct rs_error *err)
{
	const struct rs_counter_name *known;
	char name[RS_LOG_NAME_SIZE];
	bool is_bytes;
	double rate;
	int ret = 0;

	if (line->cut && !is_signature(line->text))
		return 0;
	/* mlnx_perf gives every counter of bytes a unit; `ethtool -S` gives totals without one. */
	if (!parse_rate(line->text, name, &rate, &is_bytes) ||
	    is_bytes != (strstr(name, "bytes") && (is_bytes || !strstr(name, "_to_"))))
		return rs_log_refuse_line(log->file, line, "is not as mlnx_perf prints a rate",
					  "give the output of mlnx_perf alone, unedited", err);
	known = rs_counter_lookup(RS_SOURCE_ETHTOOL, name);
	/* A gauge's rise means nothing. The sink names the counters that it does not know. */
	if (known->gauge || !known->ours)
		return known->gauge ? 0 : yield(log, port, name, rate, err);
	/* grep may have taken the rules out. */
	if (port->in_block &&
	    json_integer_value(json_object_get(port->counters, name)) == port->block)
		ret = end_block(log, port, true, err);
	if (!port->in_block)
		begin_block(log, port, line);
	if (!port->counters)
		port->counters = json_object();
	if (json_object_set_new(port->counters, name, json_integer(port->block)))
		return rs_out_of_memory(err);
	return ret ? ret : yield(log, port, name, rate, err);
}

static void read_command(struct log *log, const char *command)
{
	char interval[RS_LOG_NAME_SIZE];

	if (!rs_log_option_value(command, " -i", log->device) &&
	    !rs_log_option_value(command, " --interface", log->device))
		return;
	if (!rs_log_option_value(command, " -t", interval) &&
	    !rs_log_option_value(command, " --interval", interval))
		log->interval_ns = RS_SECOND;
	else if (!rs_parse_duration(interval, &log->interval_ns))
		log->interval_ns = 0;
}

static int read_line(void *context, const struct rs_log_line *line, struct rs_error *err)
{
	struct log *log = context;
	struct port *port;

	if (!line->is_data) {
		if (strstr(line->text, "mlnx_perf "))
			read_command(log, strstr(line->text, "mlnx_perf "));
		return 0;
	}
	port = port_of(log, line->host);
	if (!port)
		return rs_refuse(err, "keep fewer with grep", "%s has more than %d ports",
				 log->file->path, MAX_PORTS);
	if (strcmp(line->text, RULE) == 0)
		return end_block(log, port, true, err);
	if (strcmp(line->text, STARTED) != 0)
		return read_rate(log, port, line, err);
	port->began_whole = true;
	return port->block
		       ? rs_log_refuse_line(log->file, line, "begins a second run", ONE_RUN, err)
		       : 0;
}

static int read_log(const struct rs_input_file *file, const struct rs_input *input,
		    const struct rs_log_sink *sink, struct rs_error *err)
{
	struct log log = { file, input, .port_index = json_object(),
			   .ports = RS_QUEUE_OF(struct port) };
	const struct rs_log_lines lines = { file, is_data, read_line, &log };
	int ret = rs_log_lines_visit(&lines, err);
	bool any = false;
	struct port *port;

	for (size_t i = 0; (port = rs_queue_at(&log.ports, i)); i++) {
		const char *name;
		json_t *block;

		json_object_foreach(port->counters, name, block)
			json_integer_set(block, 0);
		any |= port->block > 0;
		port->block = 0;
		port->in_block = false;
		port->time = (struct rs_log_time){ 0 };
	}
	if (!ret && !any)
		ret = rs_refuse(err, "run it again while there is traffic",
				"%s is output of mlnx_perf in which no counter of traffic rose",
				file->path);
	if (!ret && log.assumed_interval)
		rs_notify(&input->notifier,
			  "%s does not show mlnx_perf's -t, so blocks are taken to be 1 s apart; "
			  "--interval corrects times and counts, and rates do not depend on it",
			  file->path);
	log.sink = sink;
	log.device[0] = '\0';
	ret = ret ? ret : rs_log_lines_visit(&lines, err);
	for (size_t i = 0; (port = rs_queue_at(&log.ports, i)); i++)
		json_decref(port->counters);
	rs_queue_free(&log.ports);
	json_decref(log.port_index);
	return ret;
}

const struct rs_log_format rs_mlnx_perf_format = { .name = "the output of mlnx_perf",
						   .recognizes = recognizes,
						   .read = read_log };
