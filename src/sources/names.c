#include "sources/names.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "sources/sweep.h"

/* The data counters count 4-byte words, whatever the link's width. */
enum { WORD_BYTES = 4 };

/* No event comes faster than the smallest packets do at 800G, about 2^30 a second. */
#define MAX_EVENTS_PER_S 0x1p30
#define WRAP_32 (UINT64_C(1) << 32)

#define DRIVER(vendor_name, our_name, its_rank)                                                    \
	{                                                                                          \
		false,                                                                             \
		{                                                                                  \
			.vendor = (vendor_name), .ours = (our_name), .rank = (its_rank)            \
		}                                                                                  \
	}
#define PORT(vendor_name, our_name, its_rank, its_unit, bits)                                      \
	{                                                                                          \
		true,                                                                              \
		{                                                                                  \
			(vendor_name), (our_name), (its_rank), (its_unit), (bits)                  \
		}                                                                                  \
	}

/*
 * Grouped by our name, in the order of the columns. No driver uses another's name with a different
 * meaning, so the table needs no driver column, and out-of-tree drivers match too.
 */
static const struct entry {
	bool of_port; /* In counters/ or counters_ext/, not hw_counters/. */
	struct rs_counter_name name;
} table[] = {
	DRIVER("rp_cnp_handled", "cnp_handled", 0),   /* mlx5, bnxt_re */
	DRIVER("rx_cnp_pkts", "cnp_handled", 1),      /* older bnxt_re */
	DRIVER("cnpHandled", "cnp_handled", 0),	      /* irdma */
	DRIVER("rx_rdma_cnp_pkts", "cnp_handled", 0), /* ionic */
	DRIVER("rx_cnp_pkt", "cnp_handled", 0),	      /* hns */
	DRIVER("cc_rx_cnp_pkts", "cnp_handled", 2),   /* mlx5, optional */

	DRIVER("np_cnp_sent", "cnp_sent", 0),	   /* mlx5, out-of-tree bnxt_re */
	DRIVER("np_cnp_pkts", "cnp_sent", 1),	   /* bnxt_re */
	DRIVER("tx_cnp_pkts", "cnp_sent", 2),	   /* older bnxt_re */
	DRIVER("cnpSent", "cnp_sent", 0),	   /* irdma */
	DRIVER("tx_rdma_cnp_pkts", "cnp_sent", 0), /* ionic */
	DRIVER("tx_cnp_pkt", "cnp_sent", 0),	   /* hns */
	DRIVER("cc_tx_cnp_pkts", "cnp_sent", 3),   /* mlx5, optional */

	DRIVER("rp_cnp_ignored", "cnp_ignored", 0), /* mlx5 */
	DRIVER("cnpIgnored", "cnp_ignored", 0),	    /* irdma */

	DRIVER("np_ecn_marked_roce_packets", "ecn_marked", 0), /* mlx5, bnxt_re */
	DRIVER("rx_ecn_marked_pkts", "ecn_marked", 1),	       /* older bnxt_re */
	DRIVER("RxECNMrkd", "ecn_marked", 0),		       /* irdma */
	DRIVER("rx_rdma_ecn_pkts", "ecn_marked", 0),	       /* ionic */
	DRIVER("cc_rx_ce_pkts", "ecn_marked", 2),	       /* mlx5, optional */

	DRIVER("out_of_sequence", "out_of_seq", 0),	      /* mlx5, bnxt_re */
	DRIVER("oos_drop_count", "out_of_seq", 1),	      /* older bnxt_re */
	DRIVER("Rcvd Out of order packets", "out_of_seq", 0), /* irdma */
	DRIVER("resp_rx_outouf_seq", "out_of_seq", 0),	      /* ionic, which spells it so */
	DRIVER("out_of_seq_request", "out_of_seq", 0),	      /* rxe */

	DRIVER("packet_seq_err", "seq_nak", 0),	    /* mlx5, bnxt_re */
	DRIVER("seq_err_naks_rcvd", "seq_nak", 1),  /* older bnxt_re */
	DRIVER("Nak Sequence Error", "seq_nak", 0), /* irdma */
	DRIVER("req_rx_pkt_seq_err", "seq_nak", 0), /* ionic */
	DRIVER("rcvd_seq_err", "seq_nak", 0),	    /* rxe */

	DRIVER("implied_nak_seq_err", "implied_nak", 0),	/* mlx5, bnxt_re */
	DRIVER("missing_resp", "implied_nak", 1),		/* older bnxt_re */
	DRIVER("Nak Sequence Error Implied", "implied_nak", 0), /* irdma */
	DRIVER("req_rx_impl_nak_seq_err", "implied_nak", 0),	/* ionic */

	DRIVER("local_ack_timeout_err", "ack_timeout", 0), /* mlx5, bnxt_re */
	DRIVER("to_retransmits", "ack_timeout", 1),	   /* older bnxt_re */
	DRIVER("RTO", "ack_timeout", 0),		   /* irdma */
	DRIVER("tx_rdma_ack_timeout", "ack_timeout", 0),   /* ionic */

	DRIVER("roce_adp_retrans", "retransmit", 0),	/* mlx5 */
	DRIVER("RetransSegs", "retransmit", 0),		/* irdma */
	DRIVER("tcpRetransSegs", "retransmit", 1),	/* older irdma */
	DRIVER("tx_rdma_retx_pkts", "retransmit", 0),	/* ionic */
	DRIVER("completer_retry_err", "retransmit", 0), /* rxe */

	DRIVER("req_transport_retries_exceeded", "retry_exceeded", 0), /* mlx5 */
	DRIVER("max_retry_exceeded", "retry_exceeded", 1),	       /* bnxt_re */
	DRIVER("req_tx_retry_excd_err", "retry_exceeded", 0),	       /* ionic */
	DRIVER("retry_exceeded_err", "retry_exceeded", 0),	       /* rxe */

	DRIVER("duplicate_request", "duplicate", 0),   /* mlx5, bnxt_re, rxe */
	DRIVER("dup_req", "duplicate", 1),	       /* older bnxt_re */
	DRIVER("resp_rx_dup_request", "duplicate", 0), /* ionic */

	DRIVER("rnr_nak_retry_err", "rnr_nak", 0),    /* mlx5, bnxt_re */
	DRIVER("rnr_naks_rcvd", "rnr_nak", 1),	      /* older bnxt_re */
	DRIVER("RNR received", "rnr_nak", 0),	      /* irdma */
	DRIVER("req_rx_rnr_retry_err", "rnr_nak", 0), /* ionic */
	DRIVER("rcvd_rnr_err", "rnr_nak", 0),	      /* rxe */

	DRIVER("out_of_buffer", "no_buffer", 0),	 /* mlx5, bnxt_re */
	DRIVER("rx_out_of_buffer", "no_buffer", 1),	 /* older bnxt_re */
	DRIVER("RNR sent", "no_buffer", 0),		 /* irdma */
	DRIVER("resp_rx_outof_buf", "no_buffer", 0),	 /* ionic */
	DRIVER("resp_tx_rnr_retry_err", "no_buffer", 1), /* ionic */
	DRIVER("send_rnr_err", "no_buffer", 0),		 /* rxe */

	DRIVER("rx_icrc_encapsulated", "icrc_errors", 0), /* mlx5 */
	DRIVER("CRC errors", "icrc_errors", 0),		  /* irdma */

	DRIVER("roce_slow_restart_cnps", "slow_restart_cnp", 0), /* mlx5 */

	/* Not phy_errors: it is InfiniBand's, and RoCE drivers may leave it at 0 on a bad cable. */
	PORT("symbol_error", "symbol_errors", 0, 1, 16),
	PORT("port_rcv_errors", "rx_errors", 0, 1, 16),

	DRIVER("link_downed", "link_down", 0), /* rxe */
	PORT("link_downed", "link_down", 1, 1, 8),

	PORT("port_xmit_discards", "tx_discards", 0, 1, 16),
	PORT("port_xmit_wait", "tx_wait", 0, 1, 32),

	DRIVER("tx_roce_only_bytes", "tx_bytes", 0),  /* bnxt_re */
	DRIVER("tx_bytes", "tx_bytes", 1),	      /* bnxt_re */
	DRIVER("ip4OutOctets", "tx_bytes", 0),	      /* irdma */
	DRIVER("ip6OutOctets", "tx_bytes", 0),	      /* irdma */
	DRIVER("tx_rdma_ucast_bytes", "tx_bytes", 0), /* ionic */
	DRIVER("sent_bytes", "tx_bytes", 0),	      /* rxe */
	PORT("port_xmit_data_64", "tx_bytes", 2, WORD_BYTES, 0),
	/* 32 or 64 bits wide, and sysfs does not say which. */
	PORT("port_xmit_data", "tx_bytes", 3, WORD_BYTES, 32),

	DRIVER("rx_roce_only_bytes", "rx_bytes", 0),  /* bnxt_re */
	DRIVER("rx_bytes", "rx_bytes", 1),	      /* bnxt_re */
	DRIVER("ip4InOctets", "rx_bytes", 0),	      /* irdma */
	DRIVER("ip6InOctets", "rx_bytes", 0),	      /* irdma */
	DRIVER("rx_rdma_ucast_bytes", "rx_bytes", 0), /* ionic */
	DRIVER("rcvd_bytes", "rx_bytes", 0),	      /* rxe */
	PORT("port_rcv_data_64", "rx_bytes", 2, WORD_BYTES, 0),
	PORT("port_rcv_data", "rx_bytes", 3, WORD_BYTES, 32),

	DRIVER("tx_roce_only_pkts", "tx_packets", 0),  /* bnxt_re */
	DRIVER("tx_pkts", "tx_packets", 1),	       /* bnxt_re */
	DRIVER("ip4OutPkts", "tx_packets", 0),	       /* irdma */
	DRIVER("ip6OutPkts", "tx_packets", 0),	       /* irdma */
	DRIVER("tx_rdma_ucast_pkts", "tx_packets", 0), /* ionic */
	DRIVER("tx_pkt", "tx_packets", 0),	       /* hns */
	DRIVER("sent_pkts", "tx_packets", 0),	       /* rxe */
	PORT("port_xmit_packets_64", "tx_packets", 2, 1, 0),
	PORT("port_xmit_packets", "tx_packets", 3, 1, 32),

	DRIVER("rx_roce_only_pkts", "rx_packets", 0),  /* bnxt_re */
	DRIVER("rx_pkts", "rx_packets", 1),	       /* bnxt_re */
	DRIVER("ip4InPkts", "rx_packets", 0),	       /* irdma */
	DRIVER("ip6InPkts", "rx_packets", 0),	       /* irdma */
	DRIVER("rx_rdma_ucast_pkts", "rx_packets", 0), /* ionic */
	DRIVER("rx_pkt", "rx_packets", 0),	       /* hns */
	DRIVER("rcvd_pkts", "rx_packets", 0),	       /* rxe */
	PORT("port_rcv_packets_64", "rx_packets", 2, 1, 0),
	PORT("port_rcv_packets", "rx_packets", 3, 1, 32),
};

const struct rs_counter_name *rs_counter_lookup(const char *source, const char *vendor)
{
	static const struct rs_counter_name unnamed;
	bool of_port = strcmp(source, RS_SOURCE_PORT) == 0;

	if (!of_port && strcmp(source, RS_SOURCE_DRIVER) != 0)
		return &unnamed;
	for (size_t i = 0; i < RS_COUNT_OF(table); i++)
		if (table[i].of_port == of_port && strcmp(table[i].name.vendor, vendor) == 0)
			return &table[i].name;
	return &unnamed;
}

unsigned rs_counter_order(const struct rs_counter_name *name)
{
	unsigned order = 0;

	while (order < RS_COUNT_OF(table) && strcmp(table[order].name.ours, name->ours) != 0)
		order++;
	return order;
}

/*
 * Drivers print 32-bit counters as 64-bit ones, and widths vary with firmware. So a fall is a wrap
 * if the counter could have climbed over 2^32 in the time, and a reset otherwise.
 */
static bool wrapped(uint64_t before, uint64_t now, int64_t elapsed_ns)
{
	double reach = MAX_EVENTS_PER_S * fmin(fmax(rs_seconds(elapsed_ns), 0.01), 1);

	return before < WRAP_32 && (double)(now + WRAP_32 - before) <= reach;
}

enum rs_step rs_counter_step(const struct rs_counter_name *name, uint64_t before, uint64_t now,
			     int64_t elapsed_ns, uint64_t *rise)
{
	uint64_t stop = name->stop_bits ? (UINT64_C(1) << name->stop_bits) - 1 : UINT64_MAX;

	if (now == stop)
		return RS_STEP_SATURATED;
	if (now < before && (before == stop || !wrapped(before, now, elapsed_ns)))
		return RS_STEP_RESET;
	*rise = (now < before ? now + WRAP_32 - before : now - before) *
		(name->unit ? name->unit : 1);
	return RS_STEP_RISE;
}
