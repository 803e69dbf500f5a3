#include "sources/metric_names.h"

#include "base/json.h"
#include "base/text.h"
#include "sources/counter_names.h"
#include "sources/sample.h"

#define NODE(metric, vendor)                                                                       \
	{                                                                                          \
		"node_infiniband_" metric "_total", vendor, NULL                                   \
	}
#define ETHTOOL(metric, vendor)                                                                    \
	{                                                                                          \
		"rdma_" metric "_total", vendor, RS_SOURCE_ETHTOOL                                 \
	}

/* Those that are more than a prefix and a suffix away from the counter. {X} is the label X. */
static const struct renamed {
	const char *metric, *counter, *source;
} renamed[] = {
	/* node_exporter has already multiplied these by four. */
	{ "node_infiniband_port_data_transmitted_bytes_total", "tx_bytes", RS_SOURCE_DRIVER },
	{ "node_infiniband_port_data_received_bytes_total", "rx_bytes", RS_SOURCE_DRIVER },
	NODE("port_packets_transmitted", "port_xmit_packets"),
	NODE("port_packets_received", "port_rcv_packets"),
	NODE("port_discards_transmitted", "port_xmit_discards"),
	NODE("port_errors_received", "port_rcv_errors"),
	NODE("port_transmit_wait", "port_xmit_wait"),
	NODE("duplicate_requests_packets", "duplicate_request"),
	NODE("implied_nak_seq_errors", "implied_nak_seq_err"),
	NODE("local_ack_timeout_errors", "local_ack_timeout_err"),
	NODE("np_cnp_packets_sent", "np_cnp_sent"),
	NODE("np_ecn_marked_roce_packets_received", "np_ecn_marked_roce_packets"),
	NODE("out_of_buffer_drops", "out_of_buffer"),
	NODE("out_of_sequence_packets_received", "out_of_sequence"),
	NODE("packet_sequence_errors", "packet_seq_err"),
	NODE("rnr_nak_retry_packets_received", "rnr_nak_retry_err"),
	NODE("roce_adp_retransmits", "roce_adp_retrans"),
	NODE("rp_cnp_packets_handled", "rp_cnp_handled"),
	NODE("rp_cnp_ignored_packets_received", "rp_cnp_ignored"),
	NODE("rx_icrc_encapsulated_errors", "rx_icrc_encapsulated"),
	{ "node_network_transmit_bytes_total", "tx_bytes", RS_SOURCE_NETDEV },
	{ "node_network_receive_bytes_total", "rx_bytes", RS_SOURCE_NETDEV },

	ETHTOOL("roce_pfc_pause_frames", "{direction}_prio{priority}_pause"),
	ETHTOOL("roce_pfc_pause_duration", "{direction}_prio{priority}_pause_duration"),
	ETHTOOL("netdev_global_pause_frames", "{direction}_global_pause"),
	ETHTOOL("netdev_global_pause_duration", "{direction}_global_pause_duration"),
	ETHTOOL("netdev_pause_storm_events", "tx_pause_storm_{severity}_events"),
	ETHTOOL("netdev_vport_rdma_bytes", "{direction}_vport_rdma_{traffic}_bytes"),
	ETHTOOL("netdev_prio_discards", "rx_prio{priority}_discards"),
	ETHTOOL("netdev_prio_buf_discard", "rx_prio{priority}_buf_discard"),
	ETHTOOL("netdev_prio_cong_discard", "rx_prio{priority}_cong_discard"),
	ETHTOOL("netdev_rx_discards_phy", "rx_discards_phy"),
	ETHTOOL("pcie_outbound_buffer_overflow", "outbound_pci_buffer_overflow"),
	ETHTOOL("pcie_signal_integrity", "{direction}_pci_signal_integrity"),
	ETHTOOL("phy_rx_corrected_bits", "rx_corrected_bits_phy"),
	ETHTOOL("phy_rx_pcs_symbol_err", "rx_pcs_symbol_err_phy"),
	ETHTOOL("phy_rx_crc_errors", "rx_crc_errors_phy"),
	ETHTOOL("phy_link_down_events", "link_down_events_phy"),
};

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), cut = strlen(suffix);

	if (length <= cut || strcmp(text + length - cut, suffix) != 0)
		return false;
	text[length - cut] = '\0';
	return true;
}

static const char *use_label(struct rs_metric *metric, const json_t *labels, const char *label)
{
	rs_append(metric->used_labels, sizeof(metric->used_labels), "%s ", label);
	return rs_json_get_text(labels, label);
}

static void fill_in(struct rs_metric *metric, const char *pattern, const json_t *labels)
{
	while (*pattern) {
		int length = (int)strcspn(pattern, "{");
		char label[16];

		rs_append(metric->counter, sizeof(metric->counter), "%.*s", length, pattern);
		pattern += length;
		if (sscanf(pattern, "{%15[a-z]}%n", label, &length) != 1)
			break;
		rs_append(metric->counter, sizeof(metric->counter), "%s",
			  use_label(metric, labels, label));
		pattern += length;
	}
}

/* node_exporter spells "rx" and "tx" out, and turns the dots of ice and i40e into underscores. */
static void name_ethtool(struct rs_metric *metric, const char *name)
{
	char *counter = metric->counter;

	for (const char *word = name; *word; word += *word == '_') {
		int length = (int)strcspn(word, "_");
		const char *rest = word + length;
		const char *brief = after(word, "received") == rest	 ? "rx"
				    : after(word, "transmitted") == rest ? "tx"
									 : NULL;
		bool dot = (word == name && after(word, "port_")) || strcmp(rest, "_nic") == 0;

		rs_append(counter, sizeof(metric->counter), "%.*s%s", brief ? 2 : length,
			  brief ? brief : word,
			  dot	  ? "."
			  : *rest ? "_"
				  : "");
		word = rest;
	}
	if (!rs_counter_lookup(RS_SOURCE_ETHTOOL, counter)->ours)
		cut_suffix(counter, "_total");
	metric->source = RS_SOURCE_ETHTOOL;
}

static void name_ours(struct rs_metric *metric, const char *name, const json_t *labels)
{
	char *counter = metric->counter;
	bool rate = strcmp(name, "throughput_bytes_per_second") == 0;

	if (rate || strcmp(name, "bytes_total") == 0) {
		snprintf(counter, sizeof(metric->counter), "%s",
			 strcmp(use_label(metric, labels, "direction"), "received") == 0
				 ? "rx_bytes"
				 : "tx_bytes");
		metric->source = RS_SOURCE_DRIVER;
		metric->kind = rate ? RS_LOG_RATE : RS_LOG_TOTAL;
		return;
	}
	rs_append(counter, sizeof(metric->counter), "%s%s%s",
		  strcmp(use_label(metric, labels, "host"), "remote") == 0 ? "remote_" : "",
		  strcmp(name, "nic_level") == 0 ? "gauge_" : "",
		  after(name, "nic_") ? use_label(metric, labels, "name") : name);
	if (!strstr(name, "_total"))
		metric->kind = RS_LOG_LEVEL;
	if (cut_suffix(counter, "_total") && cut_suffix(counter, "_seconds")) {
		rs_append(counter, sizeof(metric->counter), "_us");
		metric->scale = 1e6;
	}
}

/* The source that has @counter, or NULL. */
static const char *rdma_source_of(const char *counter)
{
	if (rs_counter_lookup(RS_SOURCE_PORT, counter)->ours)
		return RS_SOURCE_PORT;
	return rs_counter_lookup(RS_SOURCE_DRIVER, counter)->ours ? RS_SOURCE_DRIVER : NULL;
}

struct rs_metric rs_metric_of(const char *name, const json_t *labels)
{
	struct rs_metric metric = { .kind = RS_LOG_TOTAL, .scale = 1 };
	const char *rest;

	for (const struct renamed *row = renamed; row < renamed + RS_COUNT_OF(renamed); row++)
		if (strcmp(name, row->metric) == 0) {
			fill_in(&metric, row->counter, labels);
			metric.source = row->source ? row->source : rdma_source_of(metric.counter);
			return metric;
		}
	if ((rest = after(name, "node_ethtool_"))) {
		name_ethtool(&metric, rest);
	} else if ((rest = after(name, "rocescope_"))) {
		name_ours(&metric, rest, labels);
	} else {
		if ((rest = after(name, "node_infiniband_")) || (rest = after(name, "rdma_"))) {
			rs_copy_printable(metric.counter, sizeof(metric.counter), rest);
			cut_suffix(metric.counter, "_total");
			metric.source = rdma_source_of(metric.counter);
		}
		if (!metric.source)
			rs_copy_printable(metric.counter, sizeof(metric.counter), name);
	}
	return metric;
}
