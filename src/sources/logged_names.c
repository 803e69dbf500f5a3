#include "sources/logged_names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "name_tables.h"

/* Where node_exporter's infiniband collector differs from sysfs. Its data counters are in bytes. */
static const char *const node_names[][2] = {
	{ "duplicate_requests_packets", "duplicate_request" },
	{ "implied_nak_seq_errors", "implied_nak_seq_err" },
	{ "local_ack_timeout_errors", "local_ack_timeout_err" },
	{ "np_cnp_packets_sent", "np_cnp_sent" },
	{ "np_ecn_marked_roce_packets_received", "np_ecn_marked_roce_packets" },
	{ "out_of_buffer_drops", "out_of_buffer" },
	{ "out_of_sequence_packets_received", "out_of_sequence" },
	{ "packet_sequence_errors", "packet_seq_err" },
	{ "port_discards_transmitted", "port_xmit_discards" },
	{ "port_errors_received", "port_rcv_errors" },
	{ "port_packets_received", "port_rcv_packets" },
	{ "port_packets_transmitted", "port_xmit_packets" },
	{ "port_transmit_wait", "port_xmit_wait" },
	{ "rnr_nak_retry_packets_received", "rnr_nak_retry_err" },
	{ "roce_adp_retransmits", "roce_adp_retrans" },
	{ "rp_cnp_ignored_packets_received", "rp_cnp_ignored" },
	{ "rp_cnp_packets_handled", "rp_cnp_handled" },
	{ "rx_icrc_encapsulated_errors", "rx_icrc_encapsulated" },
};

/* Its ethtool and netdev collectors spell the directions out. */
static const char *const direction_words[][2] = {
	{ "received_", "rx_" }, { "transmitted_", "tx_" }, { "receive_", "rx_" }, { "transmit_", "tx_" },
};

static const struct {
	const char *prefix, *source;
} exporters[] = {
	{ "node_infiniband_", NULL },
	{ "node_ethtool_", RS_SOURCE_ETHTOOL },
	{ "node_network_", RS_SOURCE_NETDEV },
	{ "rdma_", NULL },
};

static bool take_prefix(const char **text, const char *prefix)
{
	bool has = strncmp(*text, prefix, strlen(prefix)) == 0;

	*text += has ? strlen(prefix) : 0;
	return has;
}

/* A bare tx_bytes may be any of three counters, so it is taken as the least trusted. */
static struct rs_logged_name look_up(const char *source, const char *vendor)
{
	static const char *const sources[] = { RS_SOURCE_LOG, RS_SOURCE_DRIVER, RS_SOURCE_PORT,
					       RS_SOURCE_ETHTOOL };
	const struct rs_counter_name *name = source ? rs_counter_lookup(source, vendor) : NULL;

	for (size_t i = 0; !(name && name->ours) && i < RS_COUNT_OF(sources); i++) {
		source = sources[i];
		name = rs_counter_lookup(source, vendor);
	}
	return (struct rs_logged_name){ .name = name->ours ? name : NULL, .source = source };
}

static struct rs_logged_name look_up_metric(const char *source, const char *metric)
{
	char vendor[RS_METRIC_PART_SIZE] = "";
	size_t length;

	for (size_t i = 0; i < RS_COUNT_OF(direction_words); i++)
		if (take_prefix(&metric, direction_words[i][0]))
			rs_append(vendor, sizeof(vendor), "%s", direction_words[i][1]);
	length = strlen(metric);
	if (length > strlen("_total") && strcmp(metric + length - strlen("_total"), "_total") == 0)
		length -= strlen("_total");
	rs_append(vendor, sizeof(vendor), "%.*s", (int)length, metric);
	for (size_t i = 0; i < RS_COUNT_OF(node_names); i++)
		if (strcmp(vendor, node_names[i][0]) == 0)
			return look_up(source, node_names[i][1]);
	return look_up(source, vendor);
}

struct rs_logged_name rs_logged_name(const char *source, const char *logged)
{
	bool remote = take_prefix(&logged, "remote_");
	struct rs_logged_name found = look_up(source, logged);
	const struct rs_name_row *row;

	if (!found.name && take_prefix(&logged, "local_"))
		found = look_up(source, logged);
	for (size_t i = 0; !found.name && i < RS_COUNT_OF(exporters); i++)
		if (take_prefix(&logged, exporters[i].prefix))
			found = look_up_metric(exporters[i].source, logged);
	row = found.name ? NULL : rs_counter_row_for(logged);
	if (row)
		found = (struct rs_logged_name){ &row->name, row->source, .is_ours = true };
	found.host = remote ? RS_REMOTE : RS_LOCAL;
	return found;
}

struct rs_metric rs_metric_of(const char *(*label)(void *labels, const char *name), void *labels)
{
	static const char *const pauses[][2] = {
		{ "rdma_roce_pfc_pause_frames_total", "pause" },
		{ "rdma_roce_pfc_pause_duration_total", "pause_duration" },
	};
	struct rs_metric metric = { 0 };
	char *port;

	rs_copy_printable(metric.counter, sizeof(metric.counter), label(labels, "__name__"));
	rs_copy_printable(metric.device, sizeof(metric.device), label(labels, "device"));
	rs_copy_printable(metric.host, sizeof(metric.host), label(labels, "instance"));
	/* A host's exporters listen on different ports. */
	port = strrchr(metric.host, ':');
	if (port && !port[1 + strspn(port + 1, "0123456789")])
		*port = '\0';
	if (isdigit(*label(labels, "port")) && strcmp(label(labels, "port"), "1") != 0)
		rs_append(metric.device, sizeof(metric.device), "/%c", *label(labels, "port"));
	for (size_t i = 0; i < RS_COUNT_OF(pauses); i++) {
		if (strcmp(metric.counter, pauses[i][0]) != 0)
			continue;
		snprintf(metric.counter, sizeof(metric.counter), "%s_prio",
			 strcmp(label(labels, "direction"), "tx") == 0 ? "tx" : "rx");
		rs_append(metric.counter, sizeof(metric.counter), "%c_%s",
			  isdigit(*label(labels, "priority")) ? *label(labels, "priority") : '?',
			  pauses[i][1]);
	}
	return metric;
}

struct metric_text {
	const char *text, *brace;
	char value[RS_METRIC_PART_SIZE];
};

static const char *label_in_text(void *labels, const char *name)
{
	struct metric_text *metric = labels;
	const char *at = metric->brace, *value = "";
	size_t length = 0;

	if (strcmp(name, "__name__") == 0) {
		value = metric->text;
		length = strcspn(value, " {");
	}
	while ((at = strstr(at + 1, name))) {
		if (strchr("{, ", at[-1]) && at[strlen(name)] == '=') {
			value = at + strlen(name) + 1;
			value += *value == '"';
			length = strcspn(value, "\",}");
		}
	}
	snprintf(metric->value, sizeof(metric->value), "%.*s", (int)length, value);
	return metric->value;
}

bool rs_parse_metric(const char *text, struct rs_metric *metric)
{
	struct metric_text labels = { .text = text, .brace = strchr(text, '{') };

	/* An expression, such as rate(name{...}[1m]) * 8, has another unit than its metric. */
	if (!labels.brace || !strchr(labels.brace, '=') || text[strlen(text) - 1] != '}' ||
	    strcspn(text, "(") < (size_t)(labels.brace - text))
		return false;
	*metric = rs_metric_of(label_in_text, &labels);
	return true;
}
