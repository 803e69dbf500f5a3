/* The counters of RDMA devices, of our own messages, and of a capture. */
#include "name_tables.h"

/* The data counters count 4-byte words, whatever the link's width. */
enum { WORD_BYTES = 4 };

#define DRIVER(vendor, ours, its_rank) NAME(RS_SOURCE_DRIVER, vendor, ours, .rank = (its_rank))
#define PORT(vendor, ours, its_rank, its_unit, bits)                                               \
	NAME(RS_SOURCE_PORT, vendor, ours, .rank = (its_rank), .unit = (its_unit),                 \
	     .stop_bits = (bits))
#define MESSAGES(source, name) NAME(source, name, "messages_" name, .wide = true)
#define CAPTURE(name) NAME(RS_SOURCE_CAPTURE, name, "capture_" name, .wide = true)

static const struct rs_name_row rows[] = {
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

	DRIVER("link_downed", "link_down", 1), /* rxe */
	PORT("link_downed", "link_down", 3, 1, 8),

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

	MESSAGES(RS_SOURCE_MESSAGES, "sent"),
	MESSAGES(RS_SOURCE_MESSAGES, "received"),
	MESSAGES(RS_SOURCE_LOSSES, "lost"),
	MESSAGES(RS_SOURCE_LOSSES, "lost_in_fabric"),
	MESSAGES(RS_SOURCE_LOSSES, "lost_no_buffer"),
	MESSAGES(RS_SOURCE_MESSAGES, "reordered"),
	MESSAGES(RS_SOURCE_MESSAGES, "duplicated"),

	CAPTURE("packets"),
	CAPTURE("cnp"),
	CAPTURE("ce"),
	CAPTURE("nak"),
	CAPTURE("rnr_nak"),
	CAPTURE("pfc"),
	CAPTURE("pause"),
};

const struct rs_name_table rs_rdma_names = { rows, RS_COUNT_OF(rows) };
