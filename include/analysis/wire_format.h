/* What headers and line codes take of an Ethernet or PCIe link. */
#pragma once

#include <math.h>

/* Preamble 8, gap 12, Ethernet 14, FCS 4, IPv4 20, UDP 8, BTH 12, ICRC 4. */
#define RS_PACKET_OVERHEAD_BYTES 82.0
/* The RETH, once for each WRITE. */
#define RS_MESSAGE_OVERHEAD_BYTES 16.0

static inline double rs_packets_per_message(double size_bytes, double mtu_bytes)
{
	return ceil(size_bytes / mtu_bytes);
}

/* What one RDMA WRITE takes of the wire, over RoCE v2 on IPv4 without a VLAN tag. */
static inline double rs_wire_bytes_per_message(double size_bytes, double mtu_bytes)
{
	return size_bytes + RS_MESSAGE_OVERHEAD_BYTES +
	       RS_PACKET_OVERHEAD_BYTES * rs_packets_per_message(size_bytes, mtu_bytes);
}

/* What is left of a PCIe link after its own headers, at best. */
#define RS_PCIE_EFFICIENCY 0.9

/* A PCIe link's rate less its line code, which changed at 8 GT/s and again at 64. */
static inline double rs_pcie_gbps(double gts, double lanes)
{
	return gts * lanes * (gts <= 5 ? 8.0 / 10 : gts < 64 ? 128.0 / 130 : 242.0 / 256);
}
