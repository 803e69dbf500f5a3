/* The tables of a ticket: both hosts side by side, and what their counters did. */
#include <inttypes.h>
#include <stdlib.h>

#include "draft.h"
#include "import/table_file.h"
#include "sources/counter_names.h"

static const char *const ends[] = { "local", "remote" };

/* A vendor asks for these, so their rows are there even if they were not recorded. */
static const struct {
	const char *key, *label;
} facts[] = {
	{ "hostname", "Host" },
	{ "model", "NIC" },
	{ "firmware", "Firmware" },
	{ "psid", "PSID" },
	{ "driver", "Driver" },
	{ "kernel", "Kernel" },
	{ "device", "RDMA device" },
	{ "port", "Port" },
	{ "netdev", "Interface" },
	{ "link_gbps", "Link, Gb/s" },
	{ "gid", "GID" },
	{ "pci_address", "PCI address" },
	{ "pcie_gts", "PCIe, GT/s" },
	{ "pcie_lanes", "PCIe lanes" },
};

static void say_scalar(struct rs_line *line, const json_t *value)
{
	if (json_is_number(value))
		RS_SAY(*line, "%.12g", json_number_value(value));
	else if (json_is_boolean(value))
		RS_SAY(*line, json_is_true(value) ? "yes" : "no");
	else
		RS_SAY(*line, "%s", json_is_string(value) ? json_string_value(value) : "-");
}

/* In a long list, such as the priority of each DSCP, equal neighbours are joined: "8-15:1". */
static struct rs_line say_value(const json_t *value)
{
	size_t count = json_array_size(value);
	struct rs_line line = { "" };

	if (!json_is_array(value))
		say_scalar(&line, value);
	else if (!count)
		RS_SAY(line, "none");
	for (size_t i = 0, last; i < count; i = last + 1) {
		for (last = i; count > 16 && json_equal(json_array_get(value, i),
							json_array_get(value, last + 1));)
			last++;
		RS_SAY(line, "%s", !i ? "" : count > 16 ? " " : ",");
		if (count > 16)
			RS_SAY(line, last > i ? "%zu-%zu:" : "%zu:", i, last);
		say_scalar(&line, json_array_get(value, i));
	}
	return line;
}

/* @objects has one for each of the table's hosts. */
static void add_row(json_t *rows, const char *label, json_t *const *objects, const char *key)
{
	json_t *row = json_pack("[o]", rs_json_text(label));

	for (size_t i = 0;
	     i < RS_COUNT_OF(ends) && i + 1 < json_array_size(json_array_get(rows, 0)); i++)
		json_array_append_new(
			row, rs_json_text(say_value(json_object_get(objects[i], key)).text));
	json_array_append_new(rows, row);
}

/* A row for each value that either host has, but for those in the object @done. */
static void add_rows(json_t *rows, const char *prefix, json_t *const *objects, json_t *done)
{
	const char *key;
	json_t *value;

	for (size_t i = 0; i < RS_COUNT_OF(ends); i++)
		json_object_foreach(objects[i], key, value) {
			struct rs_path label = rs_path("%s%s", prefix, key);

			if (json_is_null(value) || json_is_object(value) ||
			    json_is_object(json_array_get(value, 0)) ||
			    json_object_get(done, label.text))
				continue;
			json_object_set_new(done, label.text, json_true());
			add_row(rows, label.text, objects, key);
		}
}

static void add_part(json_t *rows, const char *prefix, json_t *const *objects, const char *key,
		     json_t *done)
{
	add_rows(rows, prefix,
		 (json_t *[]){ json_object_get(objects[0], key), json_object_get(objects[1], key) },
		 done);
}

json_t *rs_host_table(const json_t *manifest, bool qos)
{
	const json_t *both = json_object_get(manifest, "hosts");
	json_t *hosts[] = { json_object_get(both, ends[0]), json_object_get(both, ends[1]) };
	json_t *settings[] = { json_object_get(hosts[0], "qos"), json_object_get(hosts[1], "qos") };
	json_t *rows = json_pack("[[s s s*]]", "", ends[0], hosts[1] ? ends[1] : NULL);
	json_t *done = json_object();

	for (size_t i = 0; !qos && hosts[0] && i < RS_COUNT_OF(facts); i++) {
		add_row(rows, facts[i].label, hosts, facts[i].key);
		json_object_set_new(done, facts[i].key, json_true());
	}
	if (qos) {
		add_part(rows, "flow: ", hosts, "path", done);
		add_rows(rows, "", settings, done);
		add_part(rows, "", settings, "parameters", done);
		add_part(rows, "not seen: ", settings, "unseen", done);
	} else {
		add_rows(rows, "", hosts, done);
	}
	json_decref(done);
	return rows;
}

enum reading_column { TIME, HOST, COUNTER, VALUE, SOURCE, READING_COLUMNS };
enum { MAX_COUNTERS = 65536 };

struct counter {
	char cells[READING_COLUMNS][96]; /* Of its latest reading. */
	const struct rs_counter_name *name;
	uint64_t first, rise;
	bool changed, is_lower_bound;
};

struct readings {
	struct rs_queue counters;
	json_t *indexes; /* By host, source and name. */
	struct counter now;
	size_t column;
};

static void on_field(void *field, size_t length, void *context)
{
	struct readings *readings = context;

	if (readings->column < READING_COLUMNS)
		rs_copy_printable(readings->now.cells[readings->column],
				  sizeof(readings->now.cells[0]), length ? field : "");
	readings->column++;
}

static uint64_t value_of(const struct counter *counter)
{
	return strtoull(counter->cells[VALUE], NULL, 10);
}

static void advance(struct counter *counter, const struct counter *now)
{
	double elapsed_s = strtod(now->cells[TIME], NULL) - strtod(counter->cells[TIME], NULL);
	struct rs_counter_name raw = *counter->name;
	uint64_t rise = 0;

	/* In the vendor's own unit. */
	raw.unit = 1;
	counter->is_lower_bound |= rs_counter_step(&raw, value_of(counter), value_of(now),
						   (int64_t)(1e9 * fmin(fmax(elapsed_s, 0), 1e9)),
						   &rise) != RS_STEP_RISE;
	counter->rise += rise;
	counter->changed |= value_of(now) != value_of(counter);
	memcpy(counter->cells, now->cells, sizeof(now->cells));
}

static void on_line_end(int terminator, void *context)
{
	struct readings *readings = context;
	struct counter *now = &readings->now;
	struct rs_line key = { "" };
	bool is_reading =
		readings->column >= READING_COLUMNS && strcmp(now->cells[TIME], "time_s") != 0;
	struct counter *known = NULL;
	const json_t *index;

	(void)terminator;
	readings->column = 0;
	if (!is_reading)
		return;
	RS_SAY(key, "%s %s %s", now->cells[HOST], now->cells[SOURCE], now->cells[COUNTER]);
	index = json_object_get(readings->indexes, key.text);
	if (index)
		known = rs_queue_at(&readings->counters, (size_t)json_integer_value(index));
	if (known) {
		advance(known, now);
		return;
	}
	now->name = rs_counter_lookup(now->cells[SOURCE], now->cells[COUNTER]);
	now->first = value_of(now);
	if (readings->counters.count < MAX_COUNTERS && rs_queue_push(&readings->counters, now))
		json_object_set_new(readings->indexes, key.text,
				    json_integer((json_int_t)readings->counters.count - 1));
}

static json_t *counter_row(const struct counter *counter)
{
	struct rs_line first = { "" }, change = { "" };

	RS_SAY(first, "%" PRIu64, counter->first);
	if (counter->name->gauge)
		RS_SAY(change, "a level");
	else
		RS_SAY(change, "+%" PRIu64 "%s", counter->rise,
		       counter->is_lower_bound ? " or more (reset or saturated)" : "");
	return json_pack("[ssssss]", counter->cells[HOST], counter->cells[COUNTER],
			 counter->cells[SOURCE], first.text, counter->cells[VALUE], change.text);
}

json_t *rs_counter_table(const char *path, size_t *unchanged)
{
	struct readings readings = { RS_QUEUE_OF(struct counter), .indexes = json_object() };
	const struct counter *counter;
	json_t *rows = NULL;

	*unchanged = 0;
	if (!rs_read_table(path, on_field, on_line_end, &readings, &(struct rs_error){ 0 }))
		rows = json_pack("[[ssssss]]", "host", "counter", "source", "first", "last",
				 "change");
	for (size_t end = 0; rows && end < RS_COUNT_OF(ends); end++)
		for (size_t i = 0; (counter = rs_queue_at(&readings.counters, i)); i++) {
			if (strcmp(counter->cells[HOST], ends[end]) != 0)
				continue;
			if (counter->changed)
				json_array_append_new(rows, counter_row(counter));
			else
				++*unchanged;
		}
	rs_queue_free(&readings.counters);
	json_decref(readings.indexes);
	return rows;
}
