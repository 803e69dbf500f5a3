/*
 * Snapshots of counters, one after another: a loop, or a pair from before and after a test. The
 * output of ethtool, rdma and grep may be mixed, as people's scripts mix it.
 */
#include <ctype.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/queue.h"
#include "base/text.h"
#include "formats.h"
#include "snapshot_line.h"
#include "sources/counter_names.h"
#include "sources/sample.h"

#define LOOP "`while sleep 1; do date +%s.%N; echo eth2; ethtool -S eth2; rdma statistic; done`"
#define NAME_THE_PORTS "print the time, then each port's name, then its counters: " LOOP

#define TIME_LABELS                                                                                \
	"t ts time date timestamp epoch now at before after start end sample snapshot iteration "  \
	"time_s time_ms time_ns timestamp_ms timestamp_ns"

enum { LEAST_EPOCH_S = 1000000000 };
enum { MAX_COUNTERS = 1000000, MAX_HOSTS = 16384, MAX_JSON_BYTES = 4 << 20 };

struct host {
	char name[RS_LOG_NAME_SIZE];
	char device[RS_LOG_NAME_SIZE];	 /* From the latest command or title. */
	char link[RS_LOG_NAME_SIZE];	 /* Of the `rdma statistic` whose lines are being read. */
	char path[2 * RS_LOG_NAME_SIZE]; /* From `head`'s "==> PATH <==", until its value comes. */
	bool in_qp;			 /* The lines are one QP's counters, not the port's. */
	struct rs_queue json;		 /* Of char: a reply of `rdma -j` that has not ended yet. */
	struct rs_queue times;		 /* Of its time lines, from the first pass. */
	size_t times_passed;
	int64_t sample; /* Rises when a counter comes again. */
	bool starts_with_data, ends_with_time;
	bool starts_unnamed; /* Its snapshots begin with counters that no title names. */
};

struct counter {
	int64_t sample;
	size_t time_index;
	uint64_t value;
	size_t readings, falls;
};

struct log {
	const struct rs_input_file *file;
	const struct rs_log_sink *sink;
	json_t *host_index, *counter_index;
	struct rs_queue hosts, counters;
	char section_host[RS_LOG_NAME_SIZE], last_title[RS_LOG_NAME_SIZE]; /* For dshbak. */
	bool after_rule, has_line_times, has_clock;
	enum rs_log_clock clock;
	size_t most_readings;
};

static bool is_link(const char *text)
{
	size_t length = strncmp(text, "link ", 5) == 0 ? 5 + strcspn(text + 5, "/ ") : 0;

	return length && text[length] == '/' && isdigit((unsigned char)text[length + 1]);
}

static bool is_signature(const char *text)
{
	struct rs_snapshot_counter counter;

	if (is_link(text))
		return !strstr(text, " state ");
	if (strcmp(text, "NIC statistics:") == 0 || (text[0] == '=' && strstr(text, "counters/")))
		return true;
	if (text[0] == '"' || text[0] == '[')
		return strstr(text, "\"ifname\"") != NULL;
	/* "tx_bytes 5" could as well be a row of a table. */
	return rs_parse_snapshot_counter(text, &counter) && counter.source && counter.has_value &&
	       (counter.has_colon || strchr(text, '=') || !strstr(counter.name, "bytes"));
}

static bool recognizes(const char *head, size_t size)
{
	(void)size;
	return rs_log_lines_count(head, is_signature) >=
	       (strstr(head, "link ") || strstr(head, "\"ifname\"") ? 1U : 2U);
}

/* A count can look like seconds since 1970. Its name tells it from a time, a port and a host. */
static bool is_unknown_counter(struct rs_snapshot_counter *counter)
{
	char *name = counter->name, *end = name;

	for (; *end; end++)
		*end = (char)tolower((unsigned char)*end);
	if (!counter->has_value || end == name || strchr(name, ' ') ||
	    rs_has_word(TIME_LABELS, name))
		return false;
	if (counter->has_colon && !counter->next)
		return true;
	/* Not "UTC 2026", "eth0 1798597000" or "node1: 1798597000 tx_bytes: 5". */
	return !isdigit((unsigned char)end[-1]) &&
	       (strchr(name, '_') || (!counter->next && counter->value >= LEAST_EPOCH_S));
}

static bool is_data(const char *text)
{
	struct rs_snapshot_counter counter;

	if (is_link(text) || strncmp(text, "==> ", 4) == 0 || strcmp(text, "[") == 0 ||
	    strncmp(text, "[{", 2) == 0 || strncmp(text, "[ {", 3) == 0 || text[0] == '"')
		return true;
	if (!rs_parse_snapshot_counter(text, &counter))
		return false;
	return counter.source || text[0] == '[' || is_unknown_counter(&counter);
}

/* The item under @key, which is new and zero the first time. NULL past @limit items. */
static void *item_of(json_t *index, struct rs_queue *items, const char *key, size_t limit)
{
	static const struct host zeros;
	json_t *place = json_object_get(index, key);

	if (place)
		return rs_queue_at(items, (size_t)json_integer_value(place));
	if (items->count >= limit || !rs_queue_push(items, &zeros) ||
	    json_object_set_new_nocheck(index, key, json_integer((json_int_t)items->count - 1)))
		return NULL;
	return rs_queue_at(items, items->count - 1);
}

static int too_many(const struct log *log, struct rs_error *err)
{
	return rs_refuse(err, "keep fewer with grep", "%s has more than %d hosts or %d counters",
			 log->file->path, MAX_HOSTS, MAX_COUNTERS);
}

/* dshbak and `clush -b` put the host's name between two rules. */
static struct host *host_of(struct log *log, const struct rs_log_line *line)
{
	bool rule = strncmp(line->text, "--------", 8) == 0 && !line->text[strspn(line->text, "-")];
	const char *name = line->host[0] ? line->host : log->section_host;
	struct host *host;

	if (rule && log->last_title[0])
		memcpy(log->section_host, log->last_title, sizeof(log->section_host));
	rs_copy_printable(log->last_title, sizeof(log->last_title),
			  log->after_rule && !rule && !line->is_data && !line->has_time &&
					  !strpbrk(line->text, " :") &&
					  !strcasestr(line->text, "before") &&
					  !strcasestr(line->text, "after")
				  ? line->text
				  : "");
	log->after_rule = rule;
	host = item_of(log->host_index, &log->hosts, name, MAX_HOSTS);
	if (host && !host->times.item_size) {
		rs_copy_printable(host->name, sizeof(host->name), name);
		host->times = RS_QUEUE_OF(struct rs_log_time);
		host->json = RS_QUEUE_OF(char);
	}
	return host;
}

static bool is_time_line(const struct host *host, const struct rs_log_line *line)
{
	return line->has_time && !line->is_data && !host->path[0] &&
	       strncmp(line->text, "Script ", 7) != 0 && strncmp(line->text, "Last login", 10) != 0;
}

/* Whose time lines count for @host: its own, or those of the loop around pdsh. */
static struct host *timekeeper(const struct log *log, struct host *host)
{
	return host->times.count ? host : rs_queue_at(&log->hosts, 0);
}

static void note_path(struct host *host, const struct rs_log_line *line)
{
	bool is_path = strncmp(line->text, "==> ", 4) == 0 && strstr(line->text, " <==");

	snprintf(host->path, sizeof(host->path), "%.*s",
		 is_path ? (int)strcspn(line->text + 4, "<") : 0, line->text + (is_path ? 4 : 0));
}

static int collect_times(void *context, const struct rs_log_line *line, struct rs_error *err)
{
	struct log *log = context;
	struct host *host = host_of(log, line);

	if (!host)
		return too_many(log, err);
	if (is_time_line(host, line)) {
		host->ends_with_time = true;
		if (!rs_queue_push(&host->times, &line->time))
			return rs_out_of_memory(err);
	} else if (line->is_data) {
		log->has_line_times |= line->has_time && is_signature(line->text);
		if (!timekeeper(log, host)->times.count && is_signature(line->text))
			host->starts_with_data = timekeeper(log, host)->starts_with_data = true;
		timekeeper(log, host)->ends_with_time = false;
	}
	note_path(host, line);
	return 0;
}

/* NULL if @line has none. @index differs from one time line to the next. */
static const struct rs_log_time *time_of(const struct log *log, struct host *host,
					 const struct rs_log_line *line, size_t *index)
{
	const struct host *keeper = timekeeper(log, host);

	if (log->has_line_times) {
		*index = line->number;
		return line->has_time ? &line->time : NULL;
	}
	/* Some loops print the time after the counters. */
	*index = keeper->times_passed + (keeper->starts_with_data && keeper->ends_with_time);
	return rs_queue_at(&keeper->times, *index - 1);
}

static int yield(struct log *log, struct host *host, const struct rs_log_line *line,
		 const struct rs_snapshot_counter *read, struct rs_error *err)
{
	size_t time_index;
	const struct rs_log_time *time = time_of(log, host, line, &time_index);
	const char *device = read->device[0] ? read->device : host->device;
	struct rs_log_reading reading = { .host = host->name[0] ? host->name : NULL,
					  .device = device[0] ? device : NULL,
					  .counter = read->name,
					  .source = read->source,
					  .value = (double)read->value,
					  .exact = read->value };
	const struct rs_counter_name *known =
		rs_counter_lookup(read->source ? read->source : "", read->name);
	char key[4 * RS_LOG_NAME_SIZE];
	struct counter *counter;

	/* The start of the log was cut off. */
	if (log->has_clock && !time)
		return 0;
	snprintf(key, sizeof(key), "%s%s%s%s%s (%s)", host->name, host->name[0] ? " " : "", device,
		 device[0] ? " " : "", read->name, read->source ? read->source : "");
	counter = item_of(log->counter_index, &log->counters, key, MAX_COUNTERS);
	if (!counter)
		return too_many(log, err);
	/* A number may be cut short, and drivers list some of their other counters twice. */
	if ((line->cut && read->value < counter->value) ||
	    (!known->ours && counter->readings &&
	     (log->has_clock ? counter->time_index == time_index
			     : counter->sample == host->sample)))
		return 0;
	host->sample += !log->has_clock && counter->readings && counter->sample == host->sample;
	reading.time = log->has_clock ? *time : (struct rs_log_time){ .ns = host->sample };
	if (log->clock && reading.time.clock != log->clock)
		return rs_log_refuse_line(
			log->file, line, "is under a time of another form than the lines before",
			"print every time in one form, such as `date +%s.%N`", err);
	if (log->has_clock && counter->readings && counter->time_index == time_index)
		return rs_log_refuse_line(
			log->file, line,
			"gives a counter again, with no new time or port's name before it",
			NAME_THE_PORTS, err);
	log->clock = reading.time.clock;
	reading.kind = known->gauge ? RS_LOG_LEVEL : RS_LOG_TOTAL;
	*counter = (struct counter){ host->sample, time_index, read->value, counter->readings + 1,
				     counter->falls + (known->ours && !known->gauge &&
						       read->value < counter->value) };
	if (counter->readings > log->most_readings)
		log->most_readings = counter->readings;
	return log->sink->add(log->sink->context, &reading, err);
}

static int read_link(struct log *log, struct host *host, const struct rs_log_line *line,
		     struct rs_error *err)
{
	struct rs_snapshot_counter counter = { 0 };
	const char *at = line->text;
	int ret = 0;

	if (is_link(at)) {
		const char *slash = strchr(at, '/');

		rs_name_rdma_port(host->link, at + 5, (size_t)(slash - at - 5),
				  strtol(slash + 1, NULL, 10));
		at = slash + strcspn(slash, " ");
		host->in_qp = strstr(at, " cntn ") || strstr(at, " state ");
	}
	memcpy(counter.device, host->link, sizeof(counter.device));
	while (!ret && !host->in_qp && rs_take_rdma_counter(&at, &counter))
		ret = yield(log, host, line, &counter, err);
	return ret;
}

static int read_json(struct log *log, struct host *host, const struct rs_log_line *line,
		     struct rs_error *err)
{
	size_t length = strlen(line->text), i;
	json_t *ports, *port, *value;
	const char *name;
	int ret = 0;

	for (i = 0; i < length; i++)
		if (host->json.count >= MAX_JSON_BYTES ||
		    !rs_queue_push(&host->json, &line->text[i]))
			return rs_log_refuse_line(log->file, line, "is in JSON of more than 4 MiB",
						  "give the output of `rdma -j statistic`", err);
	if (line->text[length - 1] != ']')
		return 0;
	ports = json_loadb(rs_queue_at(&host->json, 0), host->json.count, JSON_DECODE_INT_AS_REAL,
			   NULL);
	host->json.count = 0;
	if (!ports)
		return rs_log_refuse_line(log->file, line, "ends JSON that is damaged",
					  "give the output of `rdma -j statistic`, unedited", err);
	json_array_foreach(ports, i, port) {
		struct rs_snapshot_counter counter = { .source = RS_SOURCE_DRIVER };
		const char *device = rs_json_get_text(port, "ifname");

		rs_name_rdma_port(counter.device, device, strlen(device),
				  lround(rs_json_get_number(port, "port")));
		json_object_foreach(port, name, value) {
			double count = json_number_value(value);

			if (ret || !json_is_number(value) || count < 0 || count >= 0x1p64 ||
			    json_object_get(port, "cntn") || rs_has_word("port ifindex", name))
				continue;
			rs_copy_printable(counter.name, sizeof(counter.name), name);
			counter.value = (uint64_t)count;
			ret = yield(log, host, line, &counter, err);
		}
	}
	json_decref(ports);
	return ret;
}

/* A command or a title may name the port whose counters follow. */
static void read_title(struct host *host, const char *text)
{
	static const char *const stems[] = { "eth", "en",      "ib",	"bond",	 "rdma", "roce",
					     "mlx", "bnxt_re", "irdma", "ionic", "hns",	 "rxe" };

	if (strstr(text, "ethtool") && (rs_log_option_value(text, " -S ", host->device) ||
					rs_log_option_value(text, " --statistics ", host->device)))
		return;
	for (const char *word = text; *word; word += *word != '\0') {
		size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyzP0123456789_.");

		for (size_t i = 0; length && i < RS_COUNT_OF(stems); i++)
			if (strncmp(word, stems[i], strlen(stems[i])) == 0 &&
			    strcspn(word, "0123456789") < length &&
			    (word == text || word[-1] != '@'))
				snprintf(host->device, sizeof(host->device), "%.*s", (int)length,
					 word);
		word += length;
	}
}

static int read_counters(struct log *log, struct host *host, const struct rs_log_line *line,
			 const char *text, struct rs_error *err)
{
	struct rs_snapshot_counter counter;
	int ret = 0;

	for (; !ret && text && rs_parse_snapshot_counter(text, &counter); text = counter.next) {
		host->starts_unnamed |= counter.source && !counter.device[0] && !host->device[0];
		if (counter.has_value)
			ret = yield(log, host, line, &counter, err);
		else if (counter.source && !line->cut &&
			 rs_counter_lookup(counter.source, counter.name)->ours)
			ret = rs_log_refuse_line(log->file, line,
						 "has no whole number for its counter",
						 "give the counters as they were printed", err);
	}
	return ret;
}

static int read_line(void *context, const struct rs_log_line *line, struct rs_error *err)
{
	struct log *log = context;
	struct host *host = host_of(log, line);
	char joined[4 * RS_LOG_NAME_SIZE];
	bool is_time = is_time_line(host, line), is_value = host->path[0];

	if (is_value)
		snprintf(joined, sizeof(joined), "%s:%.*s", host->path, RS_LOG_NAME_SIZE,
			 line->text);
	note_path(host, line);
	host->times_passed += is_time;
	if (!is_time && (host->json.count || (line->is_data && line->text[0] == '[' &&
					      !isdigit((unsigned char)line->text[1]))))
		return read_json(log, host, line, err);
	host->json.count = 0;
	if (is_link(line->text) || (host->link[0] && !is_time && !strpbrk(line->text, ":=$#") &&
				    strchr(line->text, ' ') && line->is_data))
		return read_link(log, host, line, err);
	if (line->is_data || is_time)
		host->link[0] = '\0';
	if (is_time && host->starts_unnamed)
		host->device[0] = '\0';
	if (line->is_data || is_value)
		return read_counters(log, host, line, is_value ? joined : line->text, err);
	read_title(host, line->text);
	return 0;
}

/* A reset is one fall. Two ports that pass for one fall at every other step. */
static int check_rises(const struct log *log, struct rs_error *err)
{
	const char *key;
	json_t *place;

	if (log->most_readings < 2)
		return rs_refuse(err,
				 "add a second snapshot to the file, taken after the test, or log "
				 "them: " LOOP,
				 "%s is a single snapshot of counters: totals since the driver was "
				 "loaded, which show nothing of one test",
				 log->file->path);
	json_object_foreach(log->counter_index, key, place) {
		const struct counter *counter =
			rs_queue_at(&log->counters, (size_t)json_integer_value(place));
		char shown[4 * RS_LOG_NAME_SIZE];

		if (!counter->falls ||
		    (counter->readings > 2 &&
		     (counter->falls < 2 || 10 * counter->falls < counter->readings)))
			continue;
		rs_copy_printable(shown, sizeof(shown), key);
		return rs_refuse(err, NAME_THE_PORTS,
				 "in %s, %s falls in %zu of %zu steps: the snapshots are not "
				 "running totals of one port, oldest first",
				 log->file->path, shown, counter->falls, counter->readings - 1);
	}
	return 0;
}

static int read_snapshots(const struct rs_input_file *file, const struct rs_input *input,
			  const struct rs_log_sink *sink, struct rs_error *err)
{
	struct log log = { file,
			   sink,
			   json_object(),
			   json_object(),
			   RS_QUEUE_OF(struct host),
			   RS_QUEUE_OF(struct counter),
			   .clock = RS_LOG_NO_CLOCK };
	struct rs_log_lines lines = { file, is_data, collect_times, &log };
	struct host *host =
		host_of(&log, &(struct rs_log_line){ .host = "", .text = (char[]){ "" } });
	int ret = host ? rs_log_lines_visit(&lines, err) : rs_out_of_memory(err);

	(void)input;
	/* One time alone is a title. */
	for (size_t i = 0; (host = rs_queue_at(&log.hosts, i)); i++) {
		log.has_clock |= log.has_line_times || host->times.count > 1;
		host->path[0] = '\0';
	}
	log.section_host[0] = log.last_title[0] = '\0';
	log.after_rule = false;
	lines.visit = read_line;
	ret = ret ? ret : rs_log_lines_visit(&lines, err);
	ret = ret ? ret : check_rises(&log, err);
	for (size_t i = 0; (host = rs_queue_at(&log.hosts, i)); i++) {
		rs_queue_free(&host->times);
		rs_queue_free(&host->json);
	}
	rs_queue_free(&log.hosts);
	rs_queue_free(&log.counters);
	json_decref(log.host_index);
	json_decref(log.counter_index);
	return ret;
}

const struct rs_log_format rs_snapshots_format = {
	.name = "a log of ethtool -S, rdma statistic or sysfs",
	.recognizes = recognizes,
	.read = read_snapshots
};
