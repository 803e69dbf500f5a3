/* Saved replies of Prometheus's HTTP API: one matrix, or any number of replies in a row. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "csv/column_name.h"
#include "formats.h"
#include "sources/metric_names.h"
#include "sources/sample.h"

/* jansson holds about 200 bytes for each list or object, and a sample is one list. */
enum { MAX_MIB = 256, MAX_CONTAINERS = 4000000, MAX_VALUES = 3 * MAX_CONTAINERS, NAME_SIZE = 256 };

#define ASK_FOR_A_RANGE                                                                            \
	"save the reply to /api/v1/query?query=SELECTOR[1h], with a selector of counters and no "  \
	"function around it"
#define ROW_TIME "rocescope_last_row_timestamp_seconds"
/* The year 2255. Later times do not fit in nanoseconds. */
#define LAST_TIME_S 9e9

struct reply {
	const struct rs_input_file *file;
	const struct rs_input *input;
	const struct rs_log_sink *sink;
	json_t *series; /* By the text of their labels: {"metric": LABELS, "values": SAMPLES}. */
	json_t *separating; /* By metric: the labels that tell its series of one port apart. */
	json_t *row_times;  /* By host and device: the samples of ROW_TIME. */
	bool has_our_bytes;
};

/* Above the JSON there may be a pasted command, or the headers of `curl -i`. */
static const char *find_json(const char *head)
{
	for (const char *line = head; *line; line += strcspn(line, "\r\n")) {
		line += strspn(line, "\xef\xbb\xbf \t\r\n");
		if (*line == '{' || (*line == '[' && line[1 + strspn(line + 1, " \t\r\n")] == '{'))
			return line;
	}
	return NULL;
}

static bool recognizes(const char *head, size_t size)
{
	const char *json = find_json(head);

	(void)size;
	return json && (strstr(json, "\"resultType\"") || strstr(json, "\"errorType\"") ||
			(strstr(json, "\"metric\"") && strstr(json, "\"value")));
}

static bool is_within_limits(const struct rs_input_file *file)
{
	size_t containers = 0, values = 0;

	if (file->size > (long)MAX_MIB << 20)
		return false;
	for (int c; (c = getc_unlocked(file->stream)) != EOF;) {
		containers += c == '[' || c == '{';
		values += c == ',';
	}
	return containers <= MAX_CONTAINERS && values <= MAX_VALUES;
}

/* Replies in a row continue each other's series. */
static bool add_series(struct reply *reply, const json_t *one)
{
	json_t *labels = json_object_get(one, "metric"), *samples = json_object_get(one, "values");
	char *key = json_is_object(labels) ? json_dumps(labels, JSON_SORT_KEYS) : NULL;
	json_t *all;

	if (!key)
		return false;
	if (!json_object_get(reply->series, key))
		json_object_set_new(reply->series, key,
				    json_pack("{sO s[]}", "metric", labels, "values"));
	all = json_object_get(json_object_get(reply->series, key), "values");
	free(key);
	return (samples ? json_array_extend(all, samples)
			: json_array_append(all, json_object_get(one, "value"))) == 0;
}

static int add_reply(struct reply *reply, json_t *json, struct rs_error *err)
{
	/* promtool and jq print the inner parts alone. */
	json_t *data = json_object_get(json, "data") ? json_object_get(json, "data") : json;
	json_t *result = json_is_array(data) ? data : json_object_get(data, "result");
	json_t *warning = json_array_get(json_object_get(json, "warnings"), 0);
	char text[NAME_SIZE];
	bool fits = json_is_array(result);

	rs_copy_printable(text, sizeof(text),
			  warning ? json_string_value(warning) : rs_json_get_text(json, "error"));
	if (rs_json_text_is(json, "status", "error"))
		return rs_refuse(err, ASK_FOR_A_RANGE, "%s is an error from Prometheus: %s",
				 reply->file->path, text);
	if (warning)
		rs_notify(&reply->input->notifier, "Prometheus warned: %s", text);
	for (size_t i = 0; fits && i < json_array_size(result); i++)
		fits = add_series(reply, json_array_get(result, i));
	return fits ? 0
		    : rs_refuse(err, ASK_FOR_A_RANGE,
				"%s is a Prometheus reply, but no list of series with samples",
				reply->file->path);
}

/* Past lines that are not JSON, such as a prompt. False at the end of the file. */
static bool seek_reply(FILE *stream)
{
	for (char start[64]; fscanf(stream, " ") != EOF;) {
		long at = ftell(stream);

		start[fread(start, 1, sizeof(start) - 1, stream)] = '\0';
		fseek(stream, at, SEEK_SET);
		if (find_json(start) == start)
			return true;
		if (fscanf(stream, "%*[^\n]") == EOF)
			break;
	}
	return false;
}

static int load(struct reply *reply, struct rs_error *err)
{
	const struct rs_input_file *file = reply->file;
	int ret;

	if (!is_within_limits(file))
		return rs_refuse(
			err, "ask for a shorter range, or fewer series",
			"%s is too large: a Prometheus reply may have %d MiB and %d samples",
			file->path, MAX_MIB, MAX_CONTAINERS);
	fseek(file->stream, find_json(file->head) - file->head, SEEK_SET);
	do {
		json_error_t problem;
		json_t *json = json_loadf(
			file->stream, JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &problem);
		char why[JSON_ERROR_TEXT_LENGTH];

		rs_copy_printable(why, sizeof(why), json ? "" : problem.text);
		ret = json ? add_reply(reply, json, err)
			   : rs_refuse(err, "save the reply again, whole and unedited",
				       "%s is a damaged Prometheus reply: %s, before byte %ld",
				       file->path, why, ftell(file->stream));
		json_decref(json);
	} while (!ret && seek_reply(file->stream));
	return ret;
}

struct names {
	char host[NAME_SIZE], device[NAME_SIZE], port_key[2 * NAME_SIZE];
	struct rs_metric metric;
};

static const char *first_label(const json_t *labels, const char *const *keys)
{
	while (keys[1] && !json_object_get(labels, *keys))
		keys++;
	return *keys;
}

static struct names names_of(const struct reply *reply, json_t *labels)
{
	/* For a switch, "instance" is often the collector, and "source" the switch. */
	static const char *const hosts[] = { "source", "instance", "hostname", "node", NULL };
	static const char *const devices[] = { "ifName",
					       "interface_name",
					       "interface_interface_id",
					       "interface",
					       "device",
					       "ifDescr",
					       "ifIndex",
					       NULL };
	struct names names = { .metric =
				       rs_metric_of(rs_json_get_text(labels, "__name__"), labels) };
	const char *host_label = first_label(labels, hosts),
		   *port = rs_json_get_text(labels, "port"), *key;
	const json_t *separating =
		json_object_get(reply->separating, rs_json_get_text(labels, "__name__"));
	char raw[NAME_SIZE], *colon;
	json_t *value;

	rs_copy_printable(names.host, sizeof(names.host), rs_json_get_text(labels, host_label));
	/* Two exporters of one host differ in their TCP port. */
	colon = strrchr(names.host, ':');
	if (colon && !strchr(colon, ']') && !json_object_get(separating, host_label))
		*colon = '\0';
	rs_append(names.device, sizeof(names.device), "%s",
		  rs_json_get_text(labels, first_label(labels, devices)));
	if (port[0] && strcmp(port, "1") != 0)
		rs_append(names.device, sizeof(names.device), "%s%s", names.device[0] ? "/" : "",
			  port);
	json_object_foreach(labels, key, value) {
		bool queue = strstr(key, "queue") || strstr(key, "prio");

		if (strcmp(key, host_label) == 0 || rs_has_word(names.metric.used_labels, key) ||
		    !json_is_string(value))
			continue;
		if (queue || json_object_get(separating, key))
			rs_append(names.device, sizeof(names.device), "%s%s %s",
				  names.device[0] ? " " : "", strstr(key, "queue") ? "queue" : key,
				  json_string_value(value));
	}
	memcpy(raw, names.device, sizeof(raw));
	rs_copy_printable(names.device, sizeof(names.device), raw);
	snprintf(names.port_key, sizeof(names.port_key), "%s %s", names.host, names.device);
	return names;
}

static void note_differences(json_t *separating, json_t *labels, const json_t *others)
{
	const char *name = rs_json_get_text(labels, "__name__"), *key;
	json_t *value;

	if (!json_object_get(separating, name))
		json_object_set_new(separating, name, json_object());
	json_object_foreach(labels, key, value)
		if (!json_equal(value, json_object_get(others, key)))
			json_object_set_new(json_object_get(separating, name), key, json_true());
}

/* Two series must never be taken for one counter. Returns the most samples that any has. */
static size_t survey(struct reply *reply)
{
	json_t *first = json_object(), *separating = json_object(), *one;
	size_t longest = 0;
	const char *key;

	json_object_foreach(reply->series, key, one) {
		json_t *labels = json_object_get(one, "metric"), *others;
		struct names names = names_of(reply, labels);
		char id[4 * NAME_SIZE];

		snprintf(id, sizeof(id), "%s %s %s %d", names.port_key, names.metric.counter,
			 names.metric.source ? names.metric.source : "", names.metric.kind);
		others = json_object_get(first, id);
		if (others &&
		    !rs_json_text_is(others, "__name__", rs_json_get_text(labels, "__name__"))) {
			/* Two exporters have read the same counter. */
			json_array_clear(json_object_get(one, "values"));
			continue;
		}
		if (others) {
			note_differences(separating, labels, others);
			note_differences(separating, others, labels);
		}
		json_object_set(first, id, labels);
		reply->has_our_bytes |=
			rs_json_text_is(labels, "__name__", "rocescope_bytes_total");
		if (rs_json_get_length(one, "values") > longest)
			longest = rs_json_get_length(one, "values");
	}
	json_decref(first);
	reply->separating = separating;
	json_object_foreach(reply->series, key, one)
		if (rs_json_text_is(json_object_get(one, "metric"), "__name__", ROW_TIME))
			json_object_set(reply->row_times,
					names_of(reply, json_object_get(one, "metric")).port_key,
					json_object_get(one, "values"));
	return longest;
}

/* A function or a recording rule hides what was counted, and in which unit. */
static int take_as_rate(const struct reply *reply, const json_t *labels, struct rs_metric *metric,
			struct rs_error *err)
{
	const char *given = reply->input->rate_unit,
		   *direction = rs_json_get_text(labels, "direction");
	struct rs_data_unit unit = rs_label_data_unit(given ? given : "", true);

	if (reply->sink->every_column || !unit.per_second || unit.unclear)
		return rs_refuse(err,
				 reply->sink->every_column ? ASK_FOR_A_RANGE
							   : ASK_FOR_A_RANGE
					 ". Only if the query gave a throughput for each second, "
					 "--rate-unit can name its unit, such as bytes/s or Gb/s",
				 "%s is a Prometheus reply to an expression, such as rate() or "
				 "sum(), and does not say what it counts",
				 reply->file->path);
	*metric =
		(struct rs_metric){ "tx_bytes", RS_SOURCE_DRIVER, RS_LOG_RATE, unit.bits / 8, "" };
	if (rs_has_word("received rx", direction))
		metric->counter[0] = 'r';
	return 0;
}

static bool parse_sample(const json_t *sample, double *time_s, double *value)
{
	const char *text = json_string_value(json_array_get(sample, 1));
	char *end = NULL;

	*time_s = json_number_value(json_array_get(sample, 0));
	*value = text ? strtod(text, &end) : NAN;
	return text && end != text && !*end && json_is_number(json_array_get(sample, 0)) &&
	       *time_s >= 0 && *time_s < LAST_TIME_S;
}

/* When our file's figures were true, which is up to a second before they were scraped. */
static double row_time_at(const json_t *row_times, size_t *index, double scraped_s)
{
	double time_s, row_s;

	for (; parse_sample(json_array_get(row_times, *index), &time_s, &row_s) &&
	       time_s <= scraped_s;
	     ++*index)
		if (time_s == scraped_s && row_s >= 0 && row_s < LAST_TIME_S)
			return row_s;
	return NAN;
}

static int yield_series(const struct reply *reply, const json_t *one, struct rs_error *err)
{
	json_t *labels = json_object_get(one, "metric");
	const char *name = rs_json_get_text(labels, "__name__"),
		   *chosen = reply->input->rate_column;
	struct names names = names_of(reply, labels);
	bool ours = strncmp(name, "rocescope_", strlen("rocescope_")) == 0;
	const json_t *row_times = ours ? json_object_get(reply->row_times, names.port_key) : NULL;
	bool hidden = !name[0] || (strchr(name, ':') && !reply->sink->every_column &&
				   (!chosen || strcmp(chosen, name) == 0));
	int ret = hidden ? take_as_rate(reply, labels, &names.metric, err) : 0;
	size_t falls = 0;
	struct rs_log_reading reading = {
		.time = { RS_LOG_UTC, -1, ours && !row_times ? RS_SECOND : RS_MS },
		.host = names.host[0] ? names.host : NULL,
		.device = names.device[0] ? names.device : NULL,
		.counter = names.metric.counter,
		.source = names.metric.source,
		.kind = names.metric.kind,
	};

	if (ours &&
	    (strcmp(name, ROW_TIME) == 0 || (reading.kind == RS_LOG_RATE && reply->has_our_bytes)))
		return 0;
	for (size_t i = 0, row = 0; !ret && i < rs_json_get_length(one, "values"); i++) {
		double time_s, value;
		int64_t ns;

		if (!parse_sample(rs_json_get_item(one, "values", i), &time_s, &value))
			return rs_refuse(err, "save the reply again, whole and unedited",
					 "%s: sample %zu of %s on %s is not [TIME, \"VALUE\"]",
					 reply->file->path, i + 1, reading.counter, names.port_key);
		time_s = row_times ? row_time_at(row_times, &row, time_s) : time_s;
		ns = isnan(time_s) ? -1 : llround(time_s * 1e3) * RS_MS;
		/* Replies in a row may overlap. */
		if (ns <= reading.time.ns)
			continue;
		reading.time.ns = ns;
		falls += value * names.metric.scale < reading.value;
		reading.value = isfinite(value) ? value * names.metric.scale : NAN;
		ret = reply->sink->add(reply->sink->context, &reading, err);
	}
	/* label_replace() and VictoriaMetrics can leave a counter's name on its rate. */
	if (!ret && names.metric.source && reading.kind == RS_LOG_TOTAL && strstr(name, "_total") &&
	    falls > 1 && 10 * falls >= rs_json_get_length(one, "values"))
		return rs_refuse(err, ASK_FOR_A_RANGE,
				 "in %s, %s of %s falls %zu times, so it is no running total",
				 reply->file->path, reading.counter, names.port_key, falls);
	return ret;
}

static int read_reply(const struct rs_input_file *file, const struct rs_input *input,
		      const struct rs_log_sink *sink, struct rs_error *err)
{
	struct reply reply = { file, input, sink, .series = json_object(),
			       .row_times = json_object() };
	int ret = reply.series && reply.row_times ? load(&reply, err) : rs_out_of_memory(err);
	size_t longest = ret ? 0 : survey(&reply);
	const char *key;
	json_t *one;

	if (!ret && !longest)
		ret = rs_refuse(
			err, "check the metric's name, its labels and the time range",
			"%s is a Prometheus reply with no samples: the query matched nothing",
			file->path);
	if (!ret && longest == 1)
		ret = rs_refuse(err, ASK_FOR_A_RANGE,
				"%s is a Prometheus reply for one instant, which shows no rise",
				file->path);
	json_object_foreach(reply.series, key, one)
		ret = ret ? ret : yield_series(&reply, one, err);
	json_decref(reply.series);
	json_decref(reply.separating);
	json_decref(reply.row_times);
	return ret;
}

const struct rs_log_format rs_prometheus_format = { .name = "a Prometheus reply",
						    .recognizes = recognizes,
						    .read = read_reply };
