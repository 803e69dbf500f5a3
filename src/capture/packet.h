/* What one captured frame is. The decoder keeps no state, and trusts no length in the frame. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RS_ADDRESS_BYTES = 16, RS_MAC_BYTES = 6, RS_PAUSE_PRIORITIES = 8 };
enum { RS_IPV6_BYTES = 40, RS_UDP_BYTES = 8, RS_BTH_BYTES = 12, RS_ICRC_BYTES = 4 };

enum rs_packet_kind {
	RS_PACKET_OTHER,
	RS_PACKET_ROCE_V1,
	RS_PACKET_ROCE_V2,
	RS_PACKET_PFC,
	RS_PACKET_PAUSE,
	RS_PACKET_INFINIBAND,
	RS_PACKET_CUT, /* It ends before the headers that would say what it is. */
	RS_PACKET_KINDS
};

/* How a packet relates to the PSNs of its QP. */
enum rs_psn_role {
	RS_PSN_NONE,
	RS_PSN_REQUEST,	      /* A SEND or WRITE: the next request has the next PSN. */
	RS_PSN_OTHER_REQUEST, /* A READ or an atomic, which may use up any number. */
	RS_PSN_RESPONSE,      /* A READ response that is not the last. */
	RS_PSN_LAST_RESPONSE,
};

/* What counts are kept by. IPv4 is mapped into IPv6, as in a GID. */
struct rs_flow_key {
	uint8_t source[RS_ADDRESS_BYTES], destination[RS_ADDRESS_BYTES];
	uint32_t qp; /* RS_NO_QP for a pause, whose source is then a MAC address. */
};

#define RS_NO_QP UINT32_MAX

struct rs_packet {
	enum rs_packet_kind kind;
	bool mirrored; /* It came inside ERSPAN. */
	struct rs_flow_key key;
	size_t header_bytes; /* Of those captured, the ones that cannot be payload. */

	uint8_t tos, opcode;
	uint32_t psn;
	enum rs_psn_role role;
	uint32_t payload_bytes; /* On the wire, whatever was captured. */
	bool cnp, ce, nak, rnr_nak;
	bool cut_ack; /* It ends before the byte that tells an ACK from a NAK. */
	/* From the IP header to the ICRC; NULL unless that is all there, and plain RoCE v2. */
	const uint8_t *whole;
	size_t whole_bytes;

	/* By priority, and 0 for those not named. A link pause has only the first. */
	uint16_t quanta[RS_PAUSE_PRIORITIES];
};

static inline bool rs_packet_is_roce(const struct rs_packet *packet)
{
	return packet->kind == RS_PACKET_ROCE_V1 || packet->kind == RS_PACKET_ROCE_V2;
}

static inline bool rs_packet_is_wanted(const struct rs_packet *packet)
{
	return rs_packet_is_roce(packet) || packet->kind == RS_PACKET_PFC ||
	       packet->kind == RS_PACKET_PAUSE;
}

/* @link_type is one of libpcap's DLT_ values. */
bool rs_can_decode(int link_type);
void rs_decode(int link_type, const uint8_t *bytes, size_t size, struct rs_packet *packet);

/* For a packet that is whole. */
bool rs_icrc_matches(const struct rs_packet *packet);
