/* The layers around RoCE: link headers, VLANs, IP, ERSPAN; and pause frames. */
#include "packet.h"

#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <pcap/dlt.h>
#include <string.h>

#include "byte_cursor.h"

enum { ROCE_PORT = 4791, TYPE_ROCE_V1 = 0x8915, OPCODE_PAUSE = 0x0001, OPCODE_PFC = 0x0101 };
enum { IPV4_BYTES = 20, VLAN_BYTES = 4, SLL_BYTES = 16, SLL2_BYTES = 20 };
enum { GRE_CHECKSUM = 0x80, GRE_KEY = 0x20, GRE_SEQUENCE = 0x10, GRE_FIELD_BYTES = 4 };
enum { ERSPAN_II_BYTES = 8, ERSPAN_III_BYTES = 12, ERSPAN_III_OPTION_BYTES = 8 };
enum { ERF_BYTES = 16, ERF_EXTENSION_BYTES = 8, ERF_MORE = 0x80, ERF_ETHERNET_PAD = 2 };
enum { ERF_ETHERNET = 2, ERF_INFINIBAND = 21, ERF_INFINIBAND_LINK = 25 };

/* A layer returns the EtherType of the next, or this. ETH_P_TEB stands for an Ethernet header. */
enum { DONE = 0 };

struct frame {
	struct rs_bytes bytes;
	const uint8_t *sender; /* Its MAC address; NULL if the link header has none. */
	struct rs_packet *packet;
};

static unsigned ethernet(struct frame *frame)
{
	const uint8_t *header = rs_take(&frame->bytes, ETH_HLEN);

	if (!header)
		return DONE;
	frame->sender = header + ETH_ALEN;
	return rs_be16(frame->sender + ETH_ALEN);
}

static unsigned cooked(struct frame *frame, size_t size, size_t type_at, size_t sender_at)
{
	const uint8_t *header = rs_take(&frame->bytes, size);

	if (!header)
		return DONE;
	frame->sender = header + sender_at;
	return rs_be16(header + type_at);
}

static unsigned raw_ip(const struct frame *frame)
{
	return frame->bytes.left && frame->bytes.at[0] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP;
}

static unsigned erf_record(struct frame *frame)
{
	const uint8_t *header = rs_take(&frame->bytes, ERF_BYTES);
	const uint8_t *last = header ? header + 8 : NULL;
	int type = last ? *last & ~ERF_MORE : 0;

	if (type == ERF_INFINIBAND || type == ERF_INFINIBAND_LINK)
		frame->packet->kind = RS_PACKET_INFINIBAND;
	while (last && *last & ERF_MORE)
		last = rs_take(&frame->bytes, ERF_EXTENSION_BYTES);
	if (!last || type != ERF_ETHERNET || !rs_take(&frame->bytes, ERF_ETHERNET_PAD))
		return DONE;
	return ETH_P_TEB;
}

static unsigned vlan(struct frame *frame)
{
	const uint8_t *tag = rs_take(&frame->bytes, VLAN_BYTES);

	return tag ? rs_be16(tag + 2) : DONE;
}

static unsigned mac_control(struct frame *frame)
{
	const uint8_t *words = rs_take(&frame->bytes, 4), *times;
	struct rs_packet *packet = frame->packet;

	if (words && rs_be16(words) == OPCODE_PAUSE) {
		packet->kind = RS_PACKET_PAUSE;
		packet->quanta[0] = rs_be16(words + 2);
	} else if (words && rs_be16(words) == OPCODE_PFC &&
		   (times = rs_take(&frame->bytes, sizeof(packet->quanta)))) {
		packet->kind = RS_PACKET_PFC;
		for (size_t i = 0; i < RS_PAUSE_PRIORITIES; i++)
			packet->quanta[i] = words[3] >> i & 1 ? rs_be16(times + 2 * i) : 0;
	}
	packet->key = (struct rs_flow_key){ .qp = RS_NO_QP };
	if (frame->sender)
		memcpy(packet->key.source, frame->sender, RS_MAC_BYTES);
	return DONE;
}

static unsigned erspan(struct frame *frame)
{
	const uint8_t *gre = rs_take(&frame->bytes, GRE_FIELD_BYTES), *header;
	size_t size;

	if (!gre || (rs_be16(gre + 2) != ETH_P_ERSPAN && rs_be16(gre + 2) != ETH_P_ERSPAN2))
		return DONE;
	size = (size_t)__builtin_popcount(gre[0] & (GRE_CHECKSUM | GRE_KEY | GRE_SEQUENCE));
	if (!rs_take(&frame->bytes, size * GRE_FIELD_BYTES))
		return DONE;
	frame->packet->mirrored = true;
	/* Type I has neither a sequence number nor a header of its own. */
	if (rs_be16(gre + 2) == ETH_P_ERSPAN)
		return !(gre[0] & GRE_SEQUENCE) || rs_take(&frame->bytes, ERSPAN_II_BYTES)
			       ? ETH_P_TEB
			       : DONE;
	header = rs_take(&frame->bytes, ERSPAN_III_BYTES);
	if (!header || (header[11] & 1 && !rs_take(&frame->bytes, ERSPAN_III_OPTION_BYTES)))
		return DONE;
	/* Its frame type is 2 for an IP packet without an Ethernet header. */
	return (header[10] >> 2 & 0x1f) == 2 ? raw_ip(frame) : ETH_P_TEB;
}

/* @ip is NULL if extension headers stand between it and UDP. */
static unsigned udp(struct frame *frame, const uint8_t *ip)
{
	const uint8_t *header = rs_take(&frame->bytes, RS_UDP_BYTES);
	struct rs_packet *packet = frame->packet;
	size_t length, captured = frame->bytes.left;

	if (!header || rs_be16(header + 2) != ROCE_PORT ||
	    rs_be16(header + 4) < RS_UDP_BYTES + RS_BTH_BYTES)
		return DONE;
	/* Not the frame's length: a mirror may have cut the frame, or left its FCS on. */
	length = rs_be16(header + 4) - (size_t)RS_UDP_BYTES;
	if (!rs_decode_transport(&frame->bytes, length, packet))
		return DONE;
	packet->kind = RS_PACKET_ROCE_V2;
	if (ip && length <= captured && length >= RS_BTH_BYTES + RS_ICRC_BYTES) {
		packet->whole = ip;
		packet->whole_bytes = (size_t)(header - ip) + RS_UDP_BYTES + length;
	}
	return DONE;
}

static unsigned above_ip(struct frame *frame, uint8_t protocol, const uint8_t *ip)
{
	if (protocol == IPPROTO_UDP)
		return udp(frame, ip);
	return protocol == IPPROTO_GRE ? erspan(frame) : DONE;
}

static void map_ipv4(uint8_t *address, const uint8_t *ipv4)
{
	static const uint8_t prefix[12] = { [10] = 0xff, [11] = 0xff };

	memcpy(address, prefix, sizeof(prefix));
	memcpy(address + sizeof(prefix), ipv4, RS_ADDRESS_BYTES - sizeof(prefix));
}

/* A first fragment stands for its whole packet, since UDP's length does. The others are nothing. */
static unsigned ipv4(struct frame *frame)
{
	const uint8_t *header = rs_take(&frame->bytes, IPV4_BYTES);
	size_t size = header ? (size_t)(header[0] & 0xf) * 4 : 0;

	if (size < IPV4_BYTES || header[0] >> 4 != 4 || rs_be16(header + 6) & IP_OFFMASK ||
	    !rs_take(&frame->bytes, size - IPV4_BYTES))
		return DONE;
	frame->packet->tos = header[1];
	map_ipv4(frame->packet->key.source, header + 12);
	map_ipv4(frame->packet->key.destination, header + 16);
	return above_ip(frame, header[9], size == IPV4_BYTES ? header : NULL);
}

/* RoCE v1's GRH has the same shape. */
static const uint8_t *ipv6_header(struct frame *frame)
{
	const uint8_t *header = rs_take(&frame->bytes, RS_IPV6_BYTES);

	if (!header || header[0] >> 4 != 6)
		return NULL;
	frame->packet->tos = (uint8_t)(rs_be16(header) >> 4);
	memcpy(frame->packet->key.source, header + 8, RS_ADDRESS_BYTES);
	memcpy(frame->packet->key.destination, header + 24, RS_ADDRESS_BYTES);
	return header;
}

static unsigned ipv6(struct frame *frame)
{
	const uint8_t *header = ipv6_header(frame);
	uint8_t next = header ? header[6] : IPPROTO_NONE;

	while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS ||
	       next == IPPROTO_FRAGMENT || next == IPPROTO_AH) {
		const uint8_t *extension = rs_take(&frame->bytes, 8);
		size_t unit = next == IPPROTO_AH ? 4 : 8;

		if (!extension ||
		    (next == IPPROTO_FRAGMENT ? rs_be16(extension + 2) >> 3 != 0
					      : !rs_take(&frame->bytes, extension[1] * unit)))
			return DONE;
		next = extension[0];
		header = NULL;
	}
	return above_ip(frame, next, header);
}

static unsigned roce_v1(struct frame *frame)
{
	const uint8_t *header = ipv6_header(frame);

	if (header && rs_decode_transport(&frame->bytes, rs_be16(header + 4), frame->packet))
		frame->packet->kind = RS_PACKET_ROCE_V1;
	return DONE;
}

static unsigned next_layer(struct frame *frame, unsigned type)
{
	switch (type) {
	case ETH_P_TEB:
		return ethernet(frame);
	case ETH_P_8021Q:
	case ETH_P_8021AD:
	case ETH_P_QINQ1:
		return vlan(frame);
	case ETH_P_IP:
		return ipv4(frame);
	case ETH_P_IPV6:
		return ipv6(frame);
	case TYPE_ROCE_V1:
		return roce_v1(frame);
	case ETH_P_PAUSE:
		return mac_control(frame);
	default:
		return DONE;
	}
}

static unsigned link_layer(struct frame *frame, int link_type)
{
	switch (link_type) {
	case DLT_EN10MB:
		return ETH_P_TEB;
	case DLT_LINUX_SLL:
		return cooked(frame, SLL_BYTES, 14, 6);
	case DLT_LINUX_SLL2:
		return cooked(frame, SLL2_BYTES, 0, 12);
	case DLT_RAW:
	case DLT_IPV4:
	case DLT_IPV6:
		return raw_ip(frame);
	case DLT_ERF:
		return erf_record(frame);
	case DLT_INFINIBAND:
		frame->packet->kind = RS_PACKET_INFINIBAND;
		return DONE;
	default:
		return DONE;
	}
}

void rs_decode(int link_type, const uint8_t *bytes, size_t size, struct rs_packet *packet)
{
	struct frame frame = { .bytes = { bytes, size, false }, .packet = packet };

	*packet = (struct rs_packet){ 0 };
	/* Every layer takes some bytes, so this ends. */
	for (unsigned type = link_layer(&frame, link_type); type != DONE;)
		type = next_layer(&frame, type);
	if (packet->kind == RS_PACKET_OTHER && frame.bytes.ran_out)
		packet->kind = RS_PACKET_CUT;
	packet->header_bytes = size - frame.bytes.left;
}

bool rs_can_decode(int link_type)
{
	struct rs_packet packet;

	/* Only a link header that we know can be found missing. */
	rs_decode(link_type, (const uint8_t *)"", 0, &packet);
	return packet.kind == RS_PACKET_CUT;
}
