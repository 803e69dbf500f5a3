#include "analysis/causes.h"

#include <string.h>

#include "base/text.h"

const struct rs_cause_info rs_causes[RS_CAUSE_COUNT] = {
	[RS_CAUSE_LINK_ERRORS] = { "link-errors", "the link has physical errors, or drops",
				   RS_DROPS_PACKETS | RS_CAUSES_RETRIES },
	[RS_CAUSE_RECEIVER_NOT_READY] = { "receiver-not-ready", "the receiver runs out of buffers",
					  RS_DROPS_PACKETS | RS_CAUSES_RETRIES |
						  RS_COUNTED_BY_QPS },
	[RS_CAUSE_PACKET_LOSS] = { "packet-loss", "packets are lost and sent again",
				   RS_DROPS_PACKETS | RS_CAUSES_RETRIES | RS_COUNTED_BY_QPS },
	[RS_CAUSE_PFC_BACKPRESSURE] = { "pfc-backpressure", "pause frames slow the sender down",
					RS_CAUSES_RETRIES },
	[RS_CAUSE_CLOCK_MISMATCH] = { "clock-mismatch",
				      "likely: the sender's clock is faster than the switch's", 0 },
	[RS_CAUSE_ECN_CONGESTION] = { "ecn-congestion",
				      "packets are marked, and CNPs make the sender slow down", 0 },
	[RS_CAUSE_HOST_STALL] = { "host-stall",
				  "rocescope itself stalled, so this is not the fabric", 0 },
	[RS_CAUSE_RATE_LIMIT] = { "rate-limit",
				  "a limit on the sender's traffic class caps the rate", 0 },
	[RS_CAUSE_HOST_LIMIT] = { "host-limit",
				  "PCIe or the send window caps the rate, not the fabric", 0 },
	[RS_CAUSE_UNEXPLAINED] = { "unexplained", "nothing that was recorded accounts for it", 0 },
	[RS_CAUSE_HEALTHY] = { "healthy", "nothing was found", 0 },
	[RS_CAUSE_INCONCLUSIVE] = { "inconclusive", NULL, 0 },
	[RS_CAUSE_RUN_FAILED] = { "run-failed", "the run ended early, and no finding explains that",
				  0 },
};

#define MICROSECOND_S 1e-6F
/* The longest pause at 25G, a go-back-N, or a cut by DCQCN that is made up before the next. */
#define EVENT_S 1e-3F
/* The usual ACK timeout is 67 ms. */
#define TIMEOUT_S 0.1F
/* mlx5 sends again after about 2 ms, and then starts slowly. */
#define RETRANSMIT_S 0.01F

#define LINK RS_CAUSE_LINK_ERRORS
#define RNR RS_CAUSE_RECEIVER_NOT_READY
#define LOSS RS_CAUSE_PACKET_LOSS
#define PFC RS_CAUSE_PFC_BACKPRESSURE
#define ECN RS_CAUSE_ECN_CONGESTION

/* A counter of one priority, such as "prio3_pause_rx", has the role of the name after "prio3_". */
static const struct rs_counter_role roles[] = {
	{ "phy_errors", LINK, RS_COUNTS_EVENTS, RS_AT_EITHER_END, EVENT_S, false },
	{ "symbol_errors", LINK, RS_COUNTS_EVENTS, RS_AT_EITHER_END, EVENT_S, true },
	{ "icrc_errors", LINK, RS_COUNTS_EVENTS, RS_AT_EITHER_END, EVENT_S, true },
	{ "link_down", LINK, RS_COUNTS_EVENTS, RS_AT_EITHER_END, 1, true },

	{ "rnr_nak", RNR, RS_COUNTS_EVENTS, RS_AT_SENDER, 2 * EVENT_S, false },
	{ "no_buffer", RNR, RS_COUNTS_EVENTS, RS_AT_RECEIVER, 2 * EVENT_S, false },
	{ "messages_lost_no_buffer", RNR, RS_COUNTS_MESSAGES, RS_AT_RECEIVER, 0, false },
	{ "capture_rnr_nak", RNR, RS_COUNTS_EVENTS, RS_AT_EITHER_END, 2 * EVENT_S, true },

	{ "out_of_seq", LOSS, RS_COUNTS_EVENTS, RS_AT_RECEIVER, EVENT_S, false },
	{ "seq_nak", LOSS, RS_COUNTS_EVENTS, RS_AT_SENDER, EVENT_S, false },
	{ "implied_nak", LOSS, RS_COUNTS_EVENTS, RS_AT_SENDER, EVENT_S, false },
	{ "ack_timeout", LOSS, RS_COUNTS_EVENTS, RS_AT_SENDER, TIMEOUT_S, false },
	{ "retransmit", LOSS, RS_COUNTS_EVENTS, RS_AT_SENDER, RETRANSMIT_S, false },
	{ "slow_restart_cnp", LOSS, RS_COUNTS_SLOW_RESTARTS, RS_AT_SENDER, RETRANSMIT_S, true },
	{ "port_rx_discards", LOSS, RS_COUNTS_DISCARDS, RS_AT_RECEIVER, EVENT_S, true },
	{ "discards", LOSS, RS_COUNTS_DISCARDS, RS_AT_RECEIVER, EVENT_S, true },
	{ "messages_lost_in_fabric", LOSS, RS_COUNTS_MESSAGES, RS_AT_RECEIVER, 0, false },
	{ "capture_nak", LOSS, RS_COUNTS_EVENTS, RS_AT_EITHER_END, EVENT_S, true },

	{ "pause_rx", PFC, RS_COUNTS_PAUSES, RS_AT_SENDER, EVENT_S, false },
	{ "pause_tx", PFC, RS_COUNTS_PAUSES, RS_AT_RECEIVER, EVENT_S, false },
	{ "pause_rx_us", PFC, RS_COUNTS_PAUSED_US, RS_AT_SENDER, MICROSECOND_S, false },
	{ "pause_tx_us", PFC, RS_COUNTS_PAUSED_US, RS_AT_RECEIVER, MICROSECOND_S, false },
	{ "capture_pfc", PFC, RS_COUNTS_PAUSES, RS_AT_EITHER_END, EVENT_S, true },
	{ "capture_pause", PFC, RS_COUNTS_PAUSES, RS_AT_EITHER_END, EVENT_S, true },

	{ "cnp_handled", ECN, RS_COUNTS_CNPS, RS_AT_SENDER, EVENT_S, false },
	{ "cnp_sent", ECN, RS_COUNTS_CNPS, RS_AT_RECEIVER, EVENT_S, false },
	{ "cnp_ignored", ECN, RS_COUNTS_CNPS, RS_AT_SENDER, 0, false },
	{ "ecn_marked", ECN, RS_COUNTS_MARKS, RS_AT_RECEIVER, EVENT_S, false },
	{ "capture_cnp", ECN, RS_COUNTS_CNPS, RS_AT_EITHER_END, EVENT_S, true },
	{ "capture_ce", ECN, RS_COUNTS_MARKS, RS_AT_EITHER_END, EVENT_S, true },
};

const char *rs_counter_of_column(const char *column)
{
	static const char *const hosts[] = { "local_", "remote_" };

	for (size_t i = 0; i < RS_COUNT_OF(hosts); i++)
		if (strncmp(column, hosts[i], strlen(hosts[i])) == 0)
			return column + strlen(hosts[i]);
	return NULL;
}

const struct rs_counter_role *rs_role_of(const char *column)
{
	static const struct rs_counter_role none = { "", .cause = RS_CAUSE_UNEXPLAINED };
	const char *counter = rs_counter_of_column(column);

	if (counter && strncmp(counter, "prio", strlen("prio")) == 0 && strchr(counter, '_'))
		counter = strchr(counter, '_') + 1;
	for (size_t i = 0; counter && i < RS_COUNT_OF(roles); i++)
		if (strcmp(counter, roles[i].counter) == 0)
			return &roles[i];
	return &none;
}

unsigned rs_cnp_rank(const char *column)
{
	static const char *const columns[] = {
		"local_cnp_handled", "remote_cnp_sent",	  "remote_cnp_handled",
		"local_cnp_sent",    "local_capture_cnp", "remote_capture_cnp",
	};

	for (unsigned i = 0; i < RS_COUNT_OF(columns); i++)
		if (strcmp(column, columns[i]) == 0)
			return i + 1;
	return 0;
}
