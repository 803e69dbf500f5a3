#include "prometheus.h"

#include <string.h>

#include "analysis/causes.h"
#include "base/json.h"
#include "base/text.h"

#define GAUGE_PREFIX "gauge_"
#define MICROSECONDS_SUFFIX "_us"

bool rs_port_metrics_init(struct rs_port_metrics *port)
{
	*port = (struct rs_port_metrics){
		.directions = { { .bytes_per_s = NAN }, { .bytes_per_s = NAN } },
		.rtt_us = NAN,
		.counters = RS_QUEUE_OF(struct rs_cell),
	};
	return rs_live_stats_init(&port->stats);
}

void rs_port_metrics_release(struct rs_port_metrics *port)
{
	rs_live_stats_release(&port->stats);
	rs_queue_free(&port->counters);
}

static void add_label(char *labels, size_t size, const char *name, const char *value)
{
	char clean[RS_NAME_SIZE];

	rs_copy_printable(clean, sizeof(clean), value);
	rs_append(labels, size, "%s%s=\"", labels[0] ? "," : "", name);
	for (const char *at = clean; *at; at++)
		rs_append(labels, size, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
	rs_append(labels, size, "\"");
}

void rs_port_metrics_start(struct rs_port_metrics *port, const json_t *manifest)
{
	const json_t *host = json_object_get(json_object_get(manifest, "hosts"), "local");

	add_label(port->labels, sizeof(port->labels), "device", rs_json_get_text(host, "device"));
	if (json_object_get(host, "port"))
		rs_append(port->labels, sizeof(port->labels), ",port=\"%lld\"",
			  rs_json_get_integer(host, "port"));
	if (rs_json_get_flag(manifest, "simulated"))
		add_label(port->labels, sizeof(port->labels), "simulated", "true");
	rs_parse_utc(rs_json_get_text(manifest, "start_utc"), &port->origin_utc_ns);
	port->stats.watching = rs_is_watch(manifest);
}

static bool is_gauge(const char *counter)
{
	return strncmp(counter, GAUGE_PREFIX, strlen(GAUGE_PREFIX)) == 0;
}

static void add_cells(struct rs_port_metrics *port, const struct rs_recorded_row *row)
{
	for (size_t i = 0; i < row->cell_count; i++) {
		const struct rs_cell *cell = &row->cells[i];
		struct rs_cell *sum = rs_queue_at(&port->counters, i);

		if (!sum && !rs_queue_push(&port->counters, cell))
			return;
		if (!sum || !cell->read)
			continue;
		if (!sum->read)
			*sum = *cell;
		else
			sum->rise = cell->rise +
				    (is_gauge(rs_counter_of_column(cell->column)) ? 0 : sum->rise);
	}
}

void rs_port_metrics_add(struct rs_port_metrics *port, const struct rs_recorded_row *row)
{
	bool new_second = row->end_ns / RS_SECOND != row->start_ns / RS_SECOND;

	for (enum rs_direction i = 0; i < (port->stats.watching ? RS_DIRECTIONS : 1); i++) {
		struct rs_direction_metrics *direction = &port->directions[i];

		direction->known |= !row->unmeasured[i];
		direction->bytes += rs_row_bytes(row, i);
		direction->new_bytes += row->unmeasured[i] ? 0 : rs_row_bytes(row, i);
		direction->new_ns += row->unmeasured[i] ? 0 : row->end_ns - row->start_ns;
		if (!new_second)
			continue;
		direction->bytes_per_s = direction->new_ns ? (double)direction->new_bytes /
								     rs_seconds(direction->new_ns)
							   : NAN;
		direction->new_bytes = 0;
		direction->new_ns = 0;
	}
	if (!isnan(row->rtt_us))
		port->rtt_us = row->rtt_us;
	port->end_ns = row->end_ns;
	rs_live_stats_add(&port->stats, row);
	add_cells(port, row);
}

struct collection {
	const struct rs_port_metrics *port;
	json_t *families;
};

/* What is unknown gets no sample. A name that ends in _total is a counter's. */
static void put(const struct collection *to, const char *name, const char *help, const char *labels,
		double value)
{
	json_t *lines = json_object_get(to->families, name);

	if (isnan(value))
		return;
	if (!lines) {
		lines = json_pack("[oo]",
				  json_sprintf("# HELP " RS_METRIC_PREFIX "%s %s", name, help),
				  json_sprintf("# TYPE " RS_METRIC_PREFIX "%s %s", name,
					       strstr(name, "_total") ? "counter" : "gauge"));
		if (json_object_set_new(to->families, name, lines) != 0)
			return;
	}
	json_array_append_new(lines,
			      json_sprintf(RS_METRIC_PREFIX "%s{%s%s%s} %.15g", name,
					   to->port->labels, labels[0] ? "," : "", labels, value));
}

/* These have a metric each. Dashboards depend on which they are, so the list is fixed. */
static const char own_metrics[] =
	"phy_errors link_down rnr_nak no_buffer messages_lost_no_buffer "
	"capture_rnr_nak out_of_seq seq_nak implied_nak messages_lost_in_fabric "
	"capture_nak ack_timeout pause_rx pause_tx capture_pfc capture_pause "
	"pause_rx_us pause_tx_us cnp_handled cnp_sent cnp_ignored ecn_marked "
	"capture_cnp capture_ce";

static void put_counter(const struct collection *to, const struct rs_cell *sum)
{
	const char *counter = rs_counter_of_column(sum->column);
	const char *unit = strrchr(counter, '_');
	bool timed = unit && strcmp(unit, MICROSECONDS_SUFFIX) == 0;
	char labels[192] = "", name[2 * RS_NAME_SIZE] = "", help[2 * RS_NAME_SIZE] = "";

	rs_append(labels, sizeof(labels), "host=\"%.*s\"", (int)(counter - 1 - sum->column),
		  sum->column);
	if (is_gauge(counter)) {
		add_label(labels, sizeof(labels), "name", counter + strlen(GAUGE_PREFIX));
		put(to, "nic_level", "The latest reading of one of the NIC's gauges.", labels,
		    (double)sum->rise);
	} else if (!rs_has_word(own_metrics, counter)) {
		add_label(labels, sizeof(labels), "name", counter);
		put(to, "nic_total", "The rise of one of the NIC's other counters.", labels,
		    (double)sum->rise);
	} else {
		rs_append(name, sizeof(name), "%.*s%s_total",
			  timed ? (int)(unit - counter) : RS_NAME_SIZE, counter,
			  timed ? "_seconds" : "");
		rs_append(help, sizeof(help), "The rise of %s since the recording began.", counter);
		put(to, name, help, labels, (double)sum->rise / (timed ? 1e6 : 1));
	}
}

void rs_port_metrics_collect(const struct rs_port_metrics *port, json_t *families)
{
	static const char *const directions[RS_DIRECTIONS] = { "direction=\"sent\"",
							       "direction=\"received\"" };
	const struct collection to = { port, families };
	const struct rs_cell *sum;

	if (!port->stats.rows)
		return;
	put(&to, "recording", "1 while the port is being recorded, 0 once that has ended.", "",
	    !port->ended);
	put(&to, "last_row_timestamp_seconds", "When the latest row ended.", "",
	    rs_seconds(port->origin_utc_ns + port->end_ns));
	for (enum rs_direction i = 0; i < RS_DIRECTIONS; i++) {
		const struct rs_direction_metrics *direction = &port->directions[i];

		put(&to, "bytes_total",
		    "Bytes since the recording began: a run's payload, or a watched port's.",
		    directions[i], direction->known ? (double)direction->bytes : NAN);
		put(&to, "throughput_bytes_per_second", "The mean over the last second of rows.",
		    directions[i], port->ended ? NAN : direction->bytes_per_s);
	}
	put(&to, "dips_total", "Dips so far, as the live view counts them.", "",
	    port->stats.watching ? NAN : (double)port->stats.dips);
	put(&to, "round_trip_seconds", "The probe's median round trip in the latest row.", "",
	    port->ended ? NAN : port->rtt_us / 1e6);
	for (size_t i = 0; (sum = rs_queue_at(&port->counters, i)); i++)
		if (sum->read)
			put_counter(&to, sum);
}

void rs_write_families(FILE *out, const void *families)
{
	const char *name;
	json_t *lines;

	json_object_foreach((json_t *)families, name, lines)
		for (size_t i = 0; i < json_array_size(lines); i++)
			fprintf(out, "%s\n", json_string_value(json_array_get(lines, i)));
}
