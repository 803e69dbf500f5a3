/* The counters of the Ethernet port under an RDMA device. "*.nic" is ice's, and "port.*" i40e's. */
#include "name_tables.h"

#define ROW(source, vendor, ours, ...) NAME(source, vendor, ours, .wide = true, __VA_ARGS__)
#define ETHTOOL(vendor, ours, its_rank) ROW(RS_SOURCE_ETHTOOL, vendor, ours, .rank = (its_rank))
#define BNXT(vendor, ours) ROW(RS_SOURCE_ETHTOOL, vendor, ours, .copied = true)
#define GAUGE(vendor, ours) ROW(RS_SOURCE_ETHTOOL, vendor, "gauge_" ours, .gauge = true)
#define STANDARD(vendor, ours, its_rank) ROW(RS_SOURCE_STANDARD, vendor, ours, .rank = (its_rank))
#define PFC(vendor, p, ours)                                                                       \
	ROW(RS_SOURCE_ETHTOOL, vendor, "prio" #p "_" ours, .of_flow = (ours), .priority = (p))

/* clang-format off */

/*
 * Frames for the whole link; those for one priority join them at rank 0. The MAC's totals are a
 * last resort, since they may hold the PFC frames of every priority. XON frames have no column.
 */
#define LINK_PAUSES(direction) \
	ETHTOOL(direction "_global_pause", "pause_" direction, 0), /* mlx5 */ \
	ETHTOOL(direction "_pause_frames", "pause_" direction, 0), /* bnxt_en */ \
	ETHTOOL("link_xoff_" direction ".nic", "pause_" direction, 0), \
	ETHTOOL("port.link_xoff_" direction, "pause_" direction, 0), \
	ETHTOOL("mac_" direction "_mac_pause_num", "pause_" direction, 0), /* hns3 */ \
	ETHTOOL("frames_" direction "_pause", "pause_" direction, 1), /* ionic, with the next */ \
	ETHTOOL("frames_" direction "_pripause", "pause_" direction, 1), \
	ETHTOOL(direction "_pause_ctrl_phy", "pause_" direction, 1), /* mlx5 */ \
	STANDARD(direction "_pause_frames", "pause_" direction, 2), \
	ETHTOOL(direction "_global_pause_duration", "pause_" direction "_us", 0) /* mlx5 */

/* A plain "rx_bytes" is the port's on bnxt_en, but leaves RoCE out on mlx5. */
#define PORT_BYTES(direction) \
	ETHTOOL(direction "_bytes_phy", "port_" direction "_bytes", 0), /* mlx5 */ \
	ETHTOOL(direction "_bytes.nic", "port_" direction "_bytes", 0), \
	ETHTOOL("port." direction "_bytes", "port_" direction "_bytes", 0), \
	ETHTOOL("mac_" direction "_total_oct_num", "port_" direction "_bytes", 0), /* hns3 */ \
	ETHTOOL(direction "_vport_unicast_bytes", "port_" direction "_bytes", 1), /* an mlx5 VF */ \
	ETHTOOL(direction "_vport_multicast_bytes", "port_" direction "_bytes", 1), \
	ETHTOOL(direction "_vport_broadcast_bytes", "port_" direction "_bytes", 1), \
	ETHTOOL(direction "_vport_rdma_unicast_bytes", "port_" direction "_bytes", 1), \
	ETHTOOL(direction "_vport_rdma_multicast_bytes", "port_" direction "_bytes", 1), \
	ETHTOOL(direction "_bytes", "port_" direction "_bytes", 2), \
	NAME(RS_SOURCE_NETDEV, direction "_bytes", "port_" direction "_bytes", .rank = 3, .wide = true), \
	NAME(RS_SOURCE_LOG, direction "_bytes", "port_" direction "_bytes", .rank = 4)

#define ONE_DIRECTION(p, direction) \
	ETHTOOL(direction "_prio" #p "_bytes", "prio" #p "_" direction "_bytes", 0), /* mlx5 */ \
	BNXT(direction "_bytes_pri" #p, "prio" #p "_" direction "_bytes"), \
	PFC(direction "_prio" #p "_pause", p, "pause_" direction), /* mlx5 */ \
	PFC(direction "_pfc_ena_frames_pri" #p, p, "pause_" direction), /* bnxt_en */ \
	PFC(direction "_priority_" #p "_xoff.nic", p, "pause_" direction), \
	PFC("port." direction "_priority_" #p "_xoff_" direction, p, "pause_" direction), \
	PFC("port." direction "_priority_" #p "_xoff", p, "pause_" direction), /* older i40e */ \
	PFC("mac_" direction "_pfc_pri" #p "_pkt_num", p, "pause_" direction), /* hns3 */ \
	PFC(direction "_pripause_" #p "_1us_count", p, "pause_" direction "_us"), /* ionic */ \
	PFC(direction "_prio" #p "_pause_duration", p, "pause_" direction "_us"), /* mlx5 */ \
	PFC("pfc_pri" #p "_" direction "_duration_us", p, "pause_" direction "_us") /* bnxt_en */

/* Only mlx5 has discards by priority: bnxt_en counts them by queue. */
#define PRIORITY(p) \
	ONE_DIRECTION(p, "tx"), \
	ONE_DIRECTION(p, "rx"), \
	ETHTOOL("rx_prio" #p "_discards", "prio" #p "_discards", 0), \
	ETHTOOL("rx_prio" #p "_buf_discard", "prio" #p "_discards", 1), \
	ETHTOOL("rx_prio" #p "_cong_discard", "prio" #p "_discards", 1)

/* clang-format on */

static const struct rs_name_row rows[] = {
	LINK_PAUSES("rx"),
	ETHTOOL("rx_pause_1us_count", "pause_rx_us", 0), /* ionic */
	LINK_PAUSES("tx"),

	ETHTOOL("tx_pause_storm_warning_events", "pause_storm_warnings", 0), /* mlx5 */
	ETHTOOL("tx_pause_storm_error_events", "pause_storms", 0),	     /* mlx5 */
	BNXT("continuous_pause_events", "pause_storms"),
	BNXT("continuous_roce_pause_events", "pause_storms"),

	ETHTOOL("rx_crc_errors_phy", "phy_errors", 0),	   /* mlx5 */
	ETHTOOL("rx_pcs_symbol_err_phy", "phy_errors", 0), /* mlx5 */
	BNXT("rx_fcs_err_frames", "phy_errors"),
	BNXT("rx_pcs_symbol_err", "phy_errors"),
	BNXT("rx_fec_uncorrectable_blocks", "phy_errors"),
	ETHTOOL("rx_crc_errors.nic", "phy_errors", 0),
	ETHTOOL("illegal_bytes.nic", "phy_errors", 0),
	ETHTOOL("port.rx_crc_errors", "phy_errors", 0),
	ETHTOOL("port.illegal_bytes", "phy_errors", 0),
	ETHTOOL("mac_rx_fcs_err_pkt_num", "phy_errors", 0), /* hns3 */
	ETHTOOL("frames_rx_bad_fcs", "phy_errors", 0),	    /* ionic */
	STANDARD("fec_uncorrectable_blocks", "phy_errors", 1),

	ETHTOOL("rx_corrected_bits_phy", "fec_corrected_bits", 0), /* mlx5 */
	BNXT("rx_corrected_bits", "fec_corrected_bits"),
	STANDARD("fec_corrected_bits", "fec_corrected_bits", 1),
	BNXT("rx_fec_corrected_blocks", "fec_corrected_blocks"),
	STANDARD("fec_corrected_blocks", "fec_corrected_blocks", 1),

	ETHTOOL("link_down_events_phy", "link_down", 0), /* mlx5 */
	ETHTOOL("link_down_events", "link_down", 0),	 /* bnxt_en */
	STANDARD("link_down_events", "link_down", 2),

	ETHTOOL("rx_discards_phy", "port_rx_discards", 0), /* mlx5 */
	BNXT("rx_stat_discard", "port_rx_discards"),
	ETHTOOL("rx_dropped.nic", "port_rx_discards", 0),
	ETHTOOL("port.rx_dropped", "port_rx_discards", 0),
	ETHTOOL("port.rx_discards", "port_rx_discards", 1),
	ETHTOOL("tx_discards_phy", "port_tx_discards", 0), /* mlx5 */
	BNXT("tx_stat_discard", "port_tx_discards"),

	ETHTOOL("rx_buffer_passed_thres_phy", "buffer_nearly_full", 0), /* mlx5 */
	BNXT("rx_buffer_passed_threshold", "buffer_nearly_full"),

	/* mlx5 */
	GAUGE("outbound_pci_stalled_rd", "pcie_stalled_rd_percent"),
	GAUGE("outbound_pci_stalled_wr", "pcie_stalled_wr_percent"),
	ETHTOOL("outbound_pci_stalled_rd_events", "pcie_stalls_rd", 0),
	ETHTOOL("outbound_pci_stalled_wr_events", "pcie_stalls_wr", 0),
	ETHTOOL("outbound_pci_buffer_overflow", "pcie_discards", 0),
	ETHTOOL("rx_pci_signal_integrity", "pcie_errors", 0),
	ETHTOOL("tx_pci_signal_integrity", "pcie_errors", 0),

	PORT_BYTES("tx"),
	ETHTOOL("octets_tx_total", "port_tx_bytes", 0), /* ionic */
	PORT_BYTES("rx"),
	ETHTOOL("octets_rx_all", "port_rx_bytes", 0), /* ionic */

	PRIORITY(0),
	PRIORITY(1),
	PRIORITY(2),
	PRIORITY(3),
	PRIORITY(4),
	PRIORITY(5),
	PRIORITY(6),
	PRIORITY(7),
};

const struct rs_name_table rs_ethernet_names = { rows, RS_COUNT_OF(rows) };
