#include "analysis/causes.h"

#include <string.h>

#include "base/text.h"

static const char *const cause_names[RS_CAUSE_COUNT] = {
	[RS_CAUSE_LINK_ERRORS] = "link-errors",
	[RS_CAUSE_RECEIVER_NOT_READY] = "receiver-not-ready",
	[RS_CAUSE_PACKET_LOSS] = "packet-loss",
	[RS_CAUSE_PFC_BACKPRESSURE] = "pfc-backpressure",
	[RS_CAUSE_ECN_CONGESTION] = "ecn-congestion",
	[RS_CAUSE_HOST_STALL] = "host-stall",
	[RS_CAUSE_UNEXPLAINED] = "unexplained",
	[RS_CAUSE_HEALTHY] = "healthy",
};

static const struct {
	const char *counter;
	enum rs_cause cause;
} witnesses[] = {
	{ "phy_errors", RS_CAUSE_LINK_ERRORS },	      { "link_down", RS_CAUSE_LINK_ERRORS },
	{ "rnr_nak", RS_CAUSE_RECEIVER_NOT_READY },   { "no_buffer", RS_CAUSE_RECEIVER_NOT_READY },
	{ "out_of_seq", RS_CAUSE_PACKET_LOSS },	      { "seq_nak", RS_CAUSE_PACKET_LOSS },
	{ "implied_nak", RS_CAUSE_PACKET_LOSS },      { "ack_timeout", RS_CAUSE_PACKET_LOSS },
	{ "pause_rx", RS_CAUSE_PFC_BACKPRESSURE },    { "pause_tx", RS_CAUSE_PFC_BACKPRESSURE },
	{ "pause_rx_us", RS_CAUSE_PFC_BACKPRESSURE }, { "pause_tx_us", RS_CAUSE_PFC_BACKPRESSURE },
	{ "cnp_handled", RS_CAUSE_ECN_CONGESTION },   { "cnp_sent", RS_CAUSE_ECN_CONGESTION },
	{ "cnp_ignored", RS_CAUSE_ECN_CONGESTION },   { "ecn_marked", RS_CAUSE_ECN_CONGESTION },
};

const char *rs_cause_name(enum rs_cause cause)
{
	return cause_names[cause];
}

const char *rs_counter_of_column(const char *column)
{
	static const char *const hosts[] = { "local_", "remote_" };

	for (size_t i = 0; i < RS_COUNT_OF(hosts); i++)
		if (strncmp(column, hosts[i], strlen(hosts[i])) == 0)
			return column + strlen(hosts[i]);
	return NULL;
}

enum rs_cause rs_cause_of_counter(const char *column)
{
	const char *counter = rs_counter_of_column(column);

	for (size_t i = 0; counter && i < RS_COUNT_OF(witnesses); i++)
		if (strcmp(counter, witnesses[i].counter) == 0)
			return witnesses[i].cause;
	return RS_CAUSE_UNEXPLAINED;
}

unsigned rs_cnp_rank(const char *column)
{
	static const char *const columns[] = {
		"local_cnp_handled",
		"remote_cnp_sent",
		"remote_cnp_handled",
		"local_cnp_sent",
	};

	for (unsigned i = 0; i < RS_COUNT_OF(columns); i++)
		if (strcmp(column, columns[i]) == 0)
			return i + 1;
	return 0;
}
